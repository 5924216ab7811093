// SPDX-License-Identifier: GPL-2.0-only
/* The engine: byte streams over reliable queue pairs. It knows nothing of DRBD. */
#include <linux/module.h>

#include "debugfs.h"
#include "device.h"
#include "drbd_rdma.h"
#include "main.h"
#include "namespace.h"
#include "netlink.h"
#include "settings.h"

struct workqueue_struct *drdma_bind_queue;
struct workqueue_struct *drdma_abandon_queue;

static int __init drdma_init(void)
{
	int err = -ENOMEM;

	/* Not WQ_MEM_RECLAIM: rdma_cm may wait for queues that are not. */
	drdma_bind_queue = alloc_workqueue("drbd_rdma_bind", WQ_UNBOUND, 0);
	if (!drdma_bind_queue)
		return err;
	drdma_abandon_queue = alloc_workqueue("drbd_rdma_abandon", WQ_UNBOUND, 0);
	if (!drdma_abandon_queue)
		goto err_bind_queue;
	err = drdma_namespaces_init();
	if (err)
		goto err_abandon_queue;
	err = drdma_devices_init();
	if (err)
		goto err_namespaces;
	drdma_netlink_init();
	drdma_debugfs_init();
	return 0;

err_namespaces:
	drdma_namespaces_exit();
err_abandon_queue:
	destroy_workqueue(drdma_abandon_queue);
err_bind_queue:
	destroy_workqueue(drdma_bind_queue);
	return err;
}

static void __exit drdma_exit(void)
{
	drdma_debugfs_exit();
	drdma_netlink_exit();
	drdma_settings_exit();
	destroy_workqueue(drdma_abandon_queue);
	drdma_namespaces_exit();
	destroy_workqueue(drdma_bind_queue);
	drdma_devices_exit();
}

module_init(drdma_init);
module_exit(drdma_exit);

MODULE_DESCRIPTION("Byte streams over RDMA for DRBD");
MODULE_LICENSE("GPL");
MODULE_VERSION(DRDMA_RELEASE);
