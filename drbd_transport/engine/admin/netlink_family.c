// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registering the generic netlink family without holding up anyone else.
 *
 * Registering and unregistering wait for every request that is under way, in any
 * family, and hold back all new ones meanwhile. DRBD runs a fence-peer handler from
 * inside a request, and the handler may make requests itself. So we wait for a moment
 * at which there is none. DRBD 9 also loads this module from inside a request.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/genetlink.h>
#include <net/sock.h>

#include "netlink.h"

#define POLL_INTERVAL msecs_to_jiffies(10)
/* A kernel socket's own, and that of netlink's hash table */
#define IDLE_REFERENCES 2

static DECLARE_COMPLETION(registration_over);
static bool registered;

/*
 * A request runs in its sender, which has a reference on the kernel's socket and has
 * charged the message to it. The charge alone would also count a dump that nobody reads.
 */
static bool is_serving(struct sock *sk)
{
	return sk_rmem_alloc_get(sk) && refcount_read(&sk->sk_refcnt) > IDLE_REFERENCES;
}

static bool request_is_under_way(void)
{
	bool found = false;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		found |= is_serving(net->genl_sock);
	rcu_read_unlock();
	return found;
}

static void register_family(struct work_struct *work)
{
	int err;

	if (request_is_under_way()) {
		queue_delayed_work(system_long_wq, to_delayed_work(work), POLL_INTERVAL);
		return;
	}
	err = genl_register_family(&drdma_family);
	if (err)
		pr_err("the drbd-rdma command will not work: cannot register with netlink (%pe)\n",
		       ERR_PTR(err));
	smp_store_release(&registered, !err); /* pairs with drdma_netlink_is_registered() */
	/* Whoever has subscribed since a moment ago may have missed an event. */
	if (!err)
		genl_set_err(&drdma_family, &init_net, 0, 0, -ENOBUFS);
	complete(&registration_over);
}

static DECLARE_DELAYED_WORK(registration, register_family);

bool drdma_netlink_is_registered(void)
{
	return smp_load_acquire(&registered); /* pairs with register_family() */
}

/* Waits for as long as registering takes if nothing is in its way. */
void __init drdma_netlink_init(void)
{
	queue_delayed_work(system_long_wq, &registration, 0);
	wait_for_completion_timeout(&registration_over, HZ / 5);
}

void drdma_netlink_exit(void)
{
	cancel_delayed_work_sync(&registration);
	if (!registered)
		return;
	while (request_is_under_way())
		schedule_timeout_idle(POLL_INTERVAL);
	genl_unregister_family(&drdma_family);
}
