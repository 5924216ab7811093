/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_HELLO_H
#define DRDMA_HELLO_H

#include "drbd_rdma_wire.h"

/* struct drdma_wire_hello, in host order */
struct drdma_hello {
	u64 session;
	u64 joins;
	u32 features;
	u32 frame_size;
	u16 port;
	u8 version; /* only decoded */
	u8 service;
	u8 reject_reason;
	u8 mtu; /* 0 without DRDMA_FEATURE_MTU */
};

void drdma_hello_encode(struct drdma_wire_hello *wire, const struct drdma_hello *hello);
enum drdma_reject_reason drdma_hello_decode(struct drdma_hello *hello, const void *data,
					    size_t len);
const char *drdma_reject_text(enum drdma_reject_reason reject_reason);

#endif
