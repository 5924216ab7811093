/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_BOUNCE_H
#define DRDMA_BOUNCE_H

#include <linux/sizes.h>
#include <linux/types.h>

/* Of a link whose DMA is bounced: three units and the tail */
#define DRDMA_BOUNCED_FRAME_SIZE ((u32)SZ_16K)

struct drdma_link;

void drdma_bounce_charge(const struct drdma_link *link, long bytes);
bool drdma_bounce_allows_growth(const struct drdma_link *link);

#endif
