/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_TEND_H
#define DRDMA_TEND_H

#include <linux/types.h>

struct drdma_conn;
struct drdma_link;

void drdma_want_receives(struct drdma_link *link, u32 len);
void drdma_want_rings(struct drdma_conn *conn);
int drdma_grow_rings(struct drdma_link *link);
void drdma_tend(struct drdma_link *link);
void drdma_tend_rings(struct drdma_link *link);

#endif
