// SPDX-License-Identifier: GPL-2.0-only
/* The double's transport class, and the life of a connection. */
#include <linux/kmod.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "double.h"

/* An allocation of its own, so that slab debugging sees the transport overrun it. */
struct instance {
	struct drbd_double *core;
	struct drbd_transport transport; /* the class's private part follows */
};

static DEFINE_MUTEX(class_lock);
static struct drbd_transport_class *rdma_class;

static struct instance *instance_of(struct drbd_transport *t)
{
	return container_of(t, struct instance, transport);
}

struct drbd_double *double_of(struct drbd_transport *t)
{
	return instance_of(t)->core;
}

int drbd_register_transport_class(struct drbd_transport_class *class, int api, int base_size)
{
	int err = 0;

	if (api != DRBD_TRANSPORT_API_VERSION || base_size != sizeof(struct drbd_transport) ||
	    strcmp(class->name, "rdma"))
		return -EINVAL;
	mutex_lock(&class_lock);
	if (rdma_class)
		err = -EEXIST;
	else
		rdma_class = class;
	mutex_unlock(&class_lock);
	return err;
}
EXPORT_SYMBOL_GPL(drbd_register_transport_class);

void drbd_unregister_transport_class(struct drbd_transport_class *class)
{
	mutex_lock(&class_lock);
	rdma_class = NULL;
	mutex_unlock(&class_lock);
}
EXPORT_SYMBOL_GPL(drbd_unregister_transport_class);

static struct drbd_transport_class *get_class(void)
{
	struct drbd_transport_class *class;

	mutex_lock(&class_lock);
	class = rdma_class && try_module_get(rdma_class->module) ? rdma_class : NULL;
	mutex_unlock(&class_lock);
	return class;
}

/* Return: an end with neither options nor a path, or NULL. */
struct drbd_double *double_create(void)
{
	struct drbd_transport_class *class = get_class();
	struct instance *instance;
	struct drbd_double *core;

	if (!class && !request_module("drbd_transport_rdma"))
		class = get_class();
	if (!class)
		return NULL;
	core = kvzalloc(sizeof(*core), GFP_KERNEL);
	instance = kzalloc(offsetof(struct instance, transport) + class->instance_size, GFP_KERNEL);
	if (!core || !instance)
		goto err_free;

	instance->core = core;
	core->ops = &class->ops;
	core->transport = &instance->transport;
	core->transport->log_prefix = "double";
	mutex_init(&core->conf_update);
	if (core->ops->init(core->transport))
		goto err_free;
	double_require(core, core->transport->class == class, "init() did not set the class");
	core->transport->class = class;
	return core;

err_free:
	kfree(instance);
	kvfree(core);
	module_put(class->module);
	return NULL;
}
EXPORT_SYMBOL_GPL(double_create);

int double_configure(struct drbd_double *core, const struct double_net_conf *conf)
{
	struct double_net_conf proposed = *conf;
	int err;

	mutex_lock(&core->conf_update);
	err = core->ops->net_conf_change(core->transport, &proposed);
	if (!err)
		core->conf = proposed;
	mutex_unlock(&core->conf_update);
	return err;
}
EXPORT_SYMBOL_GPL(double_configure);

int double_add_path(struct drbd_double *core, const struct sockaddr_in *local,
		    const struct sockaddr_in *peer)
{
	struct drbd_path *path;
	int err;

	if (core->nr_paths == DOUBLE_MAX_PATHS)
		return -ENOSPC;
	path = kzalloc(core->transport->class->path_instance_size, GFP_KERNEL);
	if (!path)
		return -ENOMEM;
	path->transport = core->transport;
	path->net = &init_net;
	memcpy(&path->my_addr, local, sizeof(*local));
	memcpy(&path->peer_addr, peer, sizeof(*peer));

	mutex_lock(&core->conf_update);
	err = core->ops->add_path(path);
	if (err)
		kfree(path);
	else
		core->paths[core->nr_paths++] = path;
	mutex_unlock(&core->conf_update);
	return err;
}
EXPORT_SYMBOL_GPL(double_add_path);

static void drop_last_path(struct drbd_double *core)
{
	struct drbd_path *path = core->paths[--core->nr_paths];

	core->ops->remove_path(path);
	kfree(path);
}

/* Return: whether the transport allowed it. */
bool double_remove_last_path(struct drbd_double *core)
{
	bool allowed;

	mutex_lock(&core->conf_update);
	allowed = core->ops->may_remove_path(core->paths[core->nr_paths - 1]);
	if (allowed)
		drop_last_path(core);
	mutex_unlock(&core->conf_update);
	return allowed;
}
EXPORT_SYMBOL_GPL(double_remove_last_path);

/* For a connection that is closed. The core does not ask. */
void double_exit_namespace(struct drbd_double *core)
{
	while (core->nr_paths)
		drop_last_path(core);
}
EXPORT_SYMBOL_GPL(double_exit_namespace);

static void finish_connect(struct drbd_double *core)
{
	mutex_lock(&core->conf_update);
	core->ops->finish_connect(core->transport);
	mutex_unlock(&core->conf_update);
}

/* The core goes straight on to connect(); a test may do things in between. */
int double_prepare(struct drbd_double *core)
{
	int err;

	mutex_lock(&core->conf_update);
	WRITE_ONCE(core->phase, DOUBLE_PREPARED);
	err = core->ops->prepare_connect(core->transport);
	mutex_unlock(&core->conf_update);
	if (err)
		finish_connect(core);
	return err;
}
EXPORT_SYMBOL_GPL(double_prepare);

/* In a kernel thread, which plays the receiver. */
int double_connect(struct drbd_double *core)
{
	int err;

	WRITE_ONCE(core->phase, DOUBLE_ACTIVE);
	err = core->ops->connect(core->transport);
	finish_connect(core);
	return err;
}
EXPORT_SYMBOL_GPL(double_connect);

static void free_transport(struct drbd_double *core, enum drbd_tr_free_op how)
{
	unsigned int i;

	core->ops->free(core->transport, how);
	WRITE_ONCE(core->phase, how == DESTROY_TRANSPORT ? DOUBLE_DESTROYED : DOUBLE_IDLE);
	for (i = 0; i < core->nr_paths; i++)
		double_require(core, !test_bit(TR_ESTABLISHED, &core->paths[i]->flags),
			       "a path is established after free()");
}

void double_disconnect(struct drbd_double *core)
{
	mutex_lock(&core->conf_update);
	free_transport(core, CLOSE_CONNECTION);
	mutex_unlock(&core->conf_update);
}
EXPORT_SYMBOL_GPL(double_disconnect);

/* The instance stays until double_free(), as it does while the core has a reference. */
void double_destroy(struct drbd_double *core)
{
	if (core->phase == DOUBLE_DESTROYED)
		return;
	mutex_lock(&core->conf_update);
	free_transport(core, DESTROY_TRANSPORT);
	while (core->nr_paths)
		drop_last_path(core);
	mutex_unlock(&core->conf_update);
	double_require(core, !core->pages_in_use, "the count of pages in use is off");
}
EXPORT_SYMBOL_GPL(double_destroy);

/* After double_destroy(). */
void double_free(struct drbd_double *core)
{
	module_put(core->transport->class->module);
	kfree(instance_of(core->transport));
	kvfree(core);
}
EXPORT_SYMBOL_GPL(double_free);

bool drbd_should_abort_listening(struct drbd_transport *t)
{
	flush_signals(current);
	return READ_ONCE(double_of(t)->disconnecting) || kthread_should_stop();
}
EXPORT_SYMBOL_GPL(drbd_should_abort_listening);

bool drbd_stream_send_timed_out(struct drbd_transport *t, enum drbd_stream s)
{
	struct drbd_double *core = double_of(t);

	return ++core->send_timeouts >= core->conf.ko_count || s == CONTROL_STREAM;
}
EXPORT_SYMBOL_GPL(drbd_stream_send_timed_out);

void drbd_path_event(struct drbd_transport *t, struct drbd_path *p)
{
	struct drbd_double *core = double_of(t);
	enum double_phase phase = READ_ONCE(core->phase);

	might_sleep();
	double_require(core, phase == DOUBLE_PREPARED || phase == DOUBLE_ACTIVE,
		       "a path event after free()");
	atomic_inc(test_bit(TR_ESTABLISHED, &p->flags) ? &core->paths_up : &core->paths_down);
}
EXPORT_SYMBOL_GPL(drbd_path_event);

MODULE_DESCRIPTION("Test double of the DRBD 9 core");
MODULE_LICENSE("GPL");
