// SPDX-License-Identifier: GPL-2.0-only
#include <linux/types.h>
#include <linux/drbd.h>
#include <linux/drbd_nl_types.h>

struct drbd_net_conf probe = { .rdma_ctrl_rcvbuf_size = 0 };
