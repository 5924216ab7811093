// SPDX-License-Identifier: GPL-2.0-only
/* What DRBD has no option for: the defaults, and where a port differs from them. */
#include <linux/nodemask.h>
#include <linux/slab.h>
#include <linux/stringify.h>
#include <linux/xarray.h>

#include "drbd_rdma_compat.h"
#include "settings.h"

#define BUILT_IN                                                                        \
	{                                                                               \
		.given = DRDMA_ALL_SETTINGS, .node = NUMA_NO_NODE, .traffic_class = -1, \
		.policy = DRDMA_POLICY_STRIPE,                                          \
	}

static const struct drdma_settings built_in = BUILT_IN;

/*
 * Reading needs the array's lock, with bottom halves off, which may nest in
 * conn->lock; or the mutex. Changing needs both.
 */
static DEFINE_MUTEX(change_lock);
static DEFINE_XARRAY_FLAGS(ports, XA_FLAGS_LOCK_BH);
static struct drdma_settings defaults = BUILT_IN;
static unsigned int nr_ports;

static void overlay(struct drdma_settings *to, const struct drdma_settings *from, u32 which)
{
	if (which & BIT(DRDMA_A_SETTING_VECTORS))
		bitmap_copy(to->vectors, from->vectors, DRDMA_MAX_VECTORS);
	if (which & BIT(DRDMA_A_SETTING_NODE))
		to->node = from->node;
	if (which & BIT(DRDMA_A_SETTING_TRAFFIC_CLASS))
		to->traffic_class = from->traffic_class;
	if (which & BIT(DRDMA_A_SETTING_POLICY))
		to->policy = from->policy;
	to->given |= which;
}

/* Those in force for @port. Does not sleep. */
void drdma_settings_get(u16 port, struct drdma_settings *settings)
{
	struct drdma_settings *own;

	xa_lock_bh(&ports);
	*settings = defaults;
	own = xa_load(&ports, port);
	if (own)
		overlay(settings, own, own->given);
	xa_unlock_bh(&ports);
}

int drdma_settings_traffic_class(u16 port)
{
	struct drdma_settings settings;

	drdma_settings_get(port, &settings);
	return settings.traffic_class;
}

/* Find the first port from *@port on that has settings of its own; the defaults come first. */
bool drdma_settings_next(unsigned long *port, struct drdma_settings *settings)
{
	struct drdma_settings *own;

	xa_lock_bh(&ports);
	own = *port == DRDMA_DEFAULTS ? &defaults : xa_find(&ports, port, U16_MAX, XA_PRESENT);
	if (own)
		*settings = *own;
	xa_unlock_bh(&ports);
	return own;
}

static const char *check_values(const struct drdma_settings *change)
{
	if (change->given & BIT(DRDMA_A_SETTING_NODE) && change->node != NUMA_NO_NODE &&
	    (change->node < 0 || change->node >= nr_node_ids || !node_online(change->node)))
		return "no such NUMA node is online";
	if (change->given & BIT(DRDMA_A_SETTING_TRAFFIC_CLASS) &&
	    (change->traffic_class < -1 || change->traffic_class > U8_MAX))
		return "a traffic class is from 0 to 255, or -1 for none";
	return NULL;
}

static void change_defaults(u32 reset, const struct drdma_settings *change)
{
	xa_lock_bh(&ports);
	overlay(&defaults, &built_in, reset);
	overlay(&defaults, change, change->given);
	xa_unlock_bh(&ports);
}

/* Entries are replaced, never changed, so a failure changes nothing. */
static int change_port(u16 port, u32 reset, const struct drdma_settings *change)
{
	struct drdma_settings *old = xa_load(&ports, port), *new = NULL;
	u32 kept = old ? old->given & ~reset : 0;
	int err;

	if (kept | change->given) {
		if (!old && nr_ports == DRDMA_MAX_PORT_SETTINGS)
			return -ENOSPC;
		new = kzalloc(sizeof(*new), GFP_KERNEL);
		if (!new)
			return -ENOMEM;
		if (old)
			overlay(new, old, kept);
		overlay(new, change, change->given);
	}
	err = xa_err(xa_store_bh(&ports, port, new, GFP_KERNEL));
	if (err) {
		kfree(new);
		return err;
	}
	nr_ports += !!new - !!old;
	kfree(old);
	return 0;
}

/**
 * drdma_settings_change() - change all of some settings, or none
 * @port: a local port, or DRDMA_DEFAULTS
 * @reset: the bits of those to take back first
 * @change: the new values, as far as they are given
 * @cause: set to a static string, unless the error speaks for itself
 *
 * Call drdma_settings_apply() afterwards.
 *
 * Return: 0, -EINVAL, -ENOSPC or -ENOMEM.
 */
int drdma_settings_change(u16 port, u32 reset, const struct drdma_settings *change,
			  const char **cause)
{
	int err = 0;

	*cause = check_values(change);
	if (*cause)
		return -EINVAL;

	mutex_lock(&change_lock);
	if (port == DRDMA_DEFAULTS)
		change_defaults(reset, change);
	else
		err = change_port(port, reset, change);
	mutex_unlock(&change_lock);

	if (err == -ENOSPC)
		*cause = "at most " __stringify(DRDMA_MAX_PORT_SETTINGS) " ports can have settings";
	return err;
}

void drdma_settings_exit(void)
{
	struct drdma_settings *own;
	unsigned long port;

	xa_for_each(&ports, port, own) kfree(own);
	xa_destroy(&ports);
}
