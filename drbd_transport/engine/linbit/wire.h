/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The wire format of LINBIT's RDMA transport, the same from DRBD 9.2.0 to 9.3.3.
 * Documentation/linbit-protocol.rst has the rules.
 */
#ifndef DRDMA_LINBIT_WIRE_H
#define DRDMA_LINBIT_WIRE_H

#include <linux/bits.h>
#include <linux/types.h>

/* Every message is a SEND whose immediate data is its kind and its number. */
#define DRDMA_LINBIT_KIND_SHIFT 30
#define DRDMA_LINBIT_NUMBER GENMASK(29, 0)
#define DRDMA_LINBIT_FIRST_NUMBER 1U
/* The other two kinds are the streams, with the values of enum drdma_stream_id. */
#define DRDMA_LINBIT_GRANT 2U

#define DRDMA_LINBIT_MESSAGE_SIZE 4096U
#define DRDMA_LINBIT_MAGIC 0x5257494e /* "RWIN" */

struct drdma_linbit_wire_grant {
	__be32 magic;
	__be32 credits[2]; /* additional ones, for each stream */
	__be32 payer; /* the stream whose credit this message has cost */
} __packed;

/* LINBIT's rdma2 opens with a longer grant of the same magic, whose second word is its payer. */
#define DRDMA_LINBIT_RDMA2_GRANT_SIZE 20U
#define DRDMA_LINBIT_RDMA2_PAYER 2U

#endif
