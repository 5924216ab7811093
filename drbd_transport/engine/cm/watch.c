// SPDX-License-Identifier: GPL-2.0-only
/* The listeners, and through them their users, follow changes of interfaces and addresses. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "listener.h"
#include "namespace.h"

/* The RDMA core updates its GIDs from a workqueue, so look again, for a second in all. */
#define RECHECKS 8

static atomic_t rechecks_left;

static void drdma_recheck(struct work_struct *work)
{
	int left = atomic_dec_if_positive(&rechecks_left);

	if (!drdma_listeners_recheck() || left > 0)
		queue_delayed_work(drdma_cm_queue, to_delayed_work(work), (HZ >> max(left, 1)) + 1);
}

static DECLARE_DELAYED_WORK(recheck_work, drdma_recheck);

/* Under RTNL, or in atomic context */
static int drdma_network_event(struct notifier_block *block, unsigned long event, void *data)
{
	atomic_set(&rechecks_left, RECHECKS);
	mod_delayed_work(drdma_cm_queue, &recheck_work, 0);
	return NOTIFY_DONE;
}

static struct notifier_block interface_notifier = { .notifier_call = drdma_network_event };
static struct notifier_block ipv4_notifier = { .notifier_call = drdma_network_event };
static struct notifier_block ipv6_notifier = { .notifier_call = drdma_network_event };

int drdma_watch_init(void)
{
	int err = register_netdevice_notifier(&interface_notifier);

	if (err)
		return err;
	/* These fail only for a block that is already registered. */
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void drdma_watch_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&interface_notifier);
	cancel_delayed_work_sync(&recheck_work);
}
