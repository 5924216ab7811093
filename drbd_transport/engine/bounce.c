// SPDX-License-Identifier: GPL-2.0-only
/*
 * Our share of swiotlb. Its pool serves the whole machine, disks included, and
 * receives stay mapped. A link always gets its least, but grows only within the share.
 */
#include "bounce.h"
#include "link.h"

/* A quarter of the default pool. No module can ask for the real size. */
#define SHARE SZ_16M

static atomic_long_t charged;

/* @link may from now on have @bytes more mapped, or fewer. In any context. */
void drdma_bounce_charge(const struct drdma_link *link, long bytes)
{
	if (link->bounces)
		atomic_long_add(bytes, &charged);
}

bool drdma_bounce_allows_growth(const struct drdma_link *link)
{
	return !link->bounces || atomic_long_read(&charged) < SHARE;
}
