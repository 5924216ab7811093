/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUG_DMA_H
#define DRDMA_DEBUG_DMA_H

#include <rdma/ib_verbs.h>

/* 0 is the address of a mapping that failed. */
u64 drdma_debug_map(struct ib_device *ib, void *memory, size_t size, enum dma_data_direction dir);
void drdma_debug_unmap(struct ib_device *ib, u64 dma, size_t size, enum dma_data_direction dir);
void drdma_debug_sync(struct ib_device *ib, u64 dma, size_t size, enum dma_data_direction dir,
		      bool for_device);
int drdma_debug_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr);
int drdma_debug_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);
void drdma_debug_dealloc_pd(struct ib_pd *pd);

/* The software providers are on no NUMA node. This one is pretended. */
extern int drdma_adapter_node;

#endif
