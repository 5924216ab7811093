/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_QUEUE_PAIR_H
#define DRDMA_QUEUE_PAIR_H

struct drdma_link;
struct ib_wc;

int drdma_qp_choose_sizes(struct drdma_link *link);
int drdma_qp_create(struct drdma_link *link);
void drdma_qp_post_failed(struct drdma_link *link, int err);
void drdma_qp_completed(struct drdma_link *link, const struct ib_wc *wc, unsigned int *posted);
void drdma_qp_flush(struct drdma_link *link);
int drdma_qp_destroy(struct drdma_link *link);

#endif
