/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUG_FAULT_H
#define DRDMA_DEBUG_FAULT_H

#include <linux/atomic.h>
#include <linux/llist.h>

/* A call that can fail. The engine's are listed once they have been reached. */
struct drdma_fault_site {
	struct llist_node node;
	const char *caller;
	const char *call;
	atomic_t calls;
	atomic_t countdown; /* the call that takes this to 0 fails */
};

extern struct llist_head drdma_fault_sites;

bool drdma_fault_strikes(struct drdma_fault_site *site);
gfp_t drdma_fault_check_gfp(gfp_t gfp);

#define DRDMA_FAULT(text)                                                                   \
	({                                                                                  \
		static struct drdma_fault_site site = { .caller = __func__, .call = text }; \
		drdma_fault_strikes(&site);                                                 \
	})

#endif
