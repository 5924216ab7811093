/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_MAIN_H
#define DRDMA_MAIN_H

#include <linux/workqueue.h>

/*
 * For slow calls of rdma_cm and netlink; unloading drains them. They are two because connecting
 * waits for a bind, which is not to queue behind links that wait for a peer or a device.
 */
extern struct workqueue_struct *drdma_bind_queue;
extern struct workqueue_struct *drdma_abandon_queue;

#endif
