/* SPDX-License-Identifier: GPL-2.0-only */
/* A client of the netlink family. A path or attribute that is missing fails the case. */
#ifndef DRDMA_TEST_NETLINK_H
#define DRDMA_TEST_NETLINK_H

#include <kunit/test.h>

#include "uapi/linux/drbd_rdma_netlink.h"

/* @port is a path's local one, in host order. */
u64 netlink_path_number(struct kunit *test, u16 port, int type);
u64 netlink_conn_number(struct kunit *test, u16 port, int type);
const char *netlink_path_error(struct kunit *test, u16 port);

void netlink_set(struct kunit *test, u16 port, int type, u32 value);
void netlink_reset(struct kunit *test, u16 port);

#endif
