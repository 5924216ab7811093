/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_SCHEDULE_H
#define DRDMA_SCHEDULE_H

#include <linux/jiffies.h>

#include "uapi/linux/drbd_rdma_netlink.h"

/* The longest that an ack waits for a frame to ride on */
#define DRDMA_ACK_DELAY msecs_to_jiffies(20)

struct drdma_conn;
struct drdma_link;

enum drdma_wait drdma_schedule_frames(struct drdma_conn *conn);
void drdma_schedule_question(struct drdma_link *link);

#endif
