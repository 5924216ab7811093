/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_BUFFER_H
#define DRDMA_BUFFER_H

#include <rdma/ib_verbs.h>

#include "receive_queue.h"

#define DRDMA_BUFFER_PAGES ((unsigned int)DIV_ROUND_UP(DRDMA_MAX_FRAME_SIZE, PAGE_SIZE))

struct drdma_link;

/*
 * One receive, mapped for as long as the link lives. Each SGE is a single page, or
 * a compound one if the device has too few. While a stream holds it, it can
 * outlive the link, unmapped.
 */
struct drdma_buffer {
	struct drdma_in_frame frame;
	struct drdma_link *link; /* under conn->lock, like the next three */
	struct list_head link_node;
	bool held; /* by a stream */
	u8 payer; /* the stream whose credit it took, where each has its own */
	int node; /* where its pages should be */
	bool exchangeable; /* its pages may be given to the reader */
	u8 order; /* of each SGE's page */
	unsigned int nr_sges;
	unsigned int nr_dirty; /* SGEs that the CPU has taken over from the device */
	struct ib_cqe cqe;
	struct page *pages[DRDMA_BUFFER_PAGES]; /* tail pages too */
	struct ib_sge sges[DRDMA_BUFFER_PAGES];
};

static inline struct drdma_buffer *drdma_buffer_of(struct drdma_in_frame *frame)
{
	return container_of(frame, struct drdma_buffer, frame);
}

struct drdma_buffer *drdma_buffer_alloc(struct drdma_link *link, gfp_t gfp);
void drdma_buffer_count(const struct drdma_buffer *buffer, int change);
void drdma_buffer_unmap(struct drdma_buffer *buffer);
void drdma_buffer_free(struct drdma_buffer *buffer);
void drdma_buffer_to_cpu(struct drdma_buffer *buffer, u32 len);
void drdma_buffer_to_device(struct drdma_buffer *buffer);
void drdma_buffer_copy(const struct drdma_buffer *buffer, void *to, u32 offset, u32 len);
bool drdma_buffer_has_whole_page(const struct drdma_buffer *buffer);
struct page *drdma_buffer_nearer_page(const struct drdma_buffer *buffer, struct page *offered);
bool drdma_buffer_exchange(struct drdma_buffer *buffer, struct page **page);

#endif
