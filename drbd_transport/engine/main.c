// SPDX-License-Identifier: GPL-2.0-only
/* The engine: byte streams over reliable queue pairs. It knows nothing of DRBD. */
#include <linux/module.h>

#include "debugfs.h"
#include "device.h"
#include "drbd_rdma.h"
#include "main.h"

struct workqueue_struct *drdma_workqueue;

static int __init drdma_init(void)
{
	int err;

	/* Not WQ_MEM_RECLAIM: rdma_cm may wait for queues that are not. */
	drdma_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!drdma_workqueue)
		return -ENOMEM;
	err = drdma_devices_init();
	if (err) {
		destroy_workqueue(drdma_workqueue);
		return err;
	}
	drdma_debugfs_init();
	return 0;
}

static void __exit drdma_exit(void)
{
	drdma_debugfs_exit();
	destroy_workqueue(drdma_workqueue);
	drdma_devices_exit();
}

module_init(drdma_init);
module_exit(drdma_exit);

MODULE_DESCRIPTION("Byte streams over RDMA for DRBD");
MODULE_LICENSE("GPL");
MODULE_VERSION(DRDMA_RELEASE);
