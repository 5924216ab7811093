/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_ALLOCATION_H
#define DRDMA_ALLOCATION_H

#include <linux/gfp.h>

/*
 * For a path's thread. Closing waits for that, and DRBD gives up the writes that
 * may hold all memory only after closing. So the thread must be able to fail.
 */
#define DRDMA_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#endif
