// SPDX-License-Identifier: GPL-2.0-only
/* The engine: byte streams over reliable queue pairs. It knows nothing of DRBD. */
#include <linux/module.h>

#include "debugfs.h"
#include "device.h"
#include "drbd_rdma.h"
#include "listener.h"

static int __init drdma_init(void)
{
	int err;

	err = drdma_listeners_init();
	if (err)
		return err;
	err = drdma_devices_init();
	if (err) {
		drdma_listeners_exit();
		return err;
	}
	drdma_debugfs_init();
	return 0;
}

static void __exit drdma_exit(void)
{
	drdma_debugfs_exit();
	drdma_devices_exit();
	drdma_listeners_exit();
}

module_init(drdma_init);
module_exit(drdma_exit);

MODULE_DESCRIPTION("Byte streams over RDMA for DRBD");
MODULE_LICENSE("GPL");
MODULE_VERSION(DRDMA_RELEASE);
