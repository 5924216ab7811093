/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_MAIN_H
#define DRDMA_MAIN_H

#include <linux/workqueue.h>

/* For slow rdma_cm calls that no I/O waits for. Unloading drains it. */
extern struct workqueue_struct *drdma_workqueue;

#endif
