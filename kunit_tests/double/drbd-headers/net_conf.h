/* SPDX-License-Identifier: GPL-2.0-only */
/* The double's net options: those that the front end or the double reads. */
#ifndef DRBD9_DOUBLE_NET_CONF_H
#define DRBD9_DOUBLE_NET_CONF_H

#include <linux/types.h>

#include "interface.h"

struct double_net_conf {
	u32 sndbuf_size; /* bytes, or 0 */
	u32 rcvbuf_size;
	u32 rdma_ctrl_sndbuf_size;
	u32 rdma_ctrl_rcvbuf_size;
	u32 max_buffers; /* pages */
	u32 connect_int; /* seconds */
	u32 timeout; /* tenths of a second */
	u32 ping_timeo; /* likewise */
	u32 ping_int; /* seconds */
	u32 ko_count;
	bool tls;
};

#endif
