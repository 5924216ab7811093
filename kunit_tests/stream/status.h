/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine tells of a pair. Paths are counted from 0, in the order of their adding. */
#ifndef DRDMA_TEST_STATUS_H
#define DRDMA_TEST_STATUS_H

#include "netlink.h"
#include "pair.h"

/* What a link starts with, by Documentation/architecture.rst */
#define LEAST_RECEIVES 6
#define LEAST_SLOTS 6

/* From drdma_conn_show() */
u64 end_counter(struct kunit *test, struct end *end, const char *line, const char *key);
bool end_has_rings(struct kunit *test, struct end *end, const char *size);
u64 link_number(struct kunit *test, struct end *end, unsigned int path, const char *key);
bool link_has(struct kunit *test, struct end *end, unsigned int path, const char *key,
	      const char *word);
unsigned int end_links(struct kunit *test, struct end *end);
void await_links(struct kunit *test, struct pair *pair, unsigned int count);
void await_sent(struct kunit *test, struct end *end);
bool nothing_is_under_way(struct kunit *test, struct pair *pair);
void await_stillness(struct kunit *test, struct pair *pair);

static inline struct drdma_queue_stats end_stats(struct end *end)
{
	struct drdma_queue_stats stats;

	drdma_conn_stats(end->conn, &stats);
	return stats;
}

/* For netlink */
static inline u16 port_of(struct end *end, unsigned int path)
{
	return ntohs(end->paths[path].local.sin_port);
}

#endif
