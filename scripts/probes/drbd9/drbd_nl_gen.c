// SPDX-License-Identifier: GPL-2.0-only
#include <linux/drbd.h>
#include <linux/drbd_genl.h>
#include <linux/drbd_nl_gen.h>

/* The kernel's own DRBD has headers of the same names, but not this option. */
struct net_conf probe = { .rdma_ctrl_rcvbuf_size = 0 };
