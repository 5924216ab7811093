// SPDX-License-Identifier: GPL-2.0-only
/*
 * The choice of a completion vector. The caller does the locking.
 *
 * The listening port is the one stable number that differs between resources,
 * but ports 4, 8 or 100 apart collide under a plain modulo. So the port only
 * says where the search for the least loaded vector starts.
 */
#include <linux/minmax.h>
#include <linux/slab.h>

#include "drbd_rdma_compat.h"
#include "vector.h"

int drdma_vectors_init(struct drdma_vectors *vectors, unsigned int count)
{
	INIT_LIST_HEAD(&vectors->claims);
	vectors->count = max(count, 1U);
	vectors->load = kcalloc(vectors->count, sizeof(*vectors->load), GFP_KERNEL);
	return vectors->load ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_vectors_init);

void drdma_vectors_destroy(struct drdma_vectors *vectors)
{
	kfree(vectors->load);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_vectors_destroy);

static struct drdma_vector_claim *find_sibling(struct drdma_vectors *vectors,
					       const struct drdma_vector_claim *claim)
{
	struct drdma_vector_claim *other;

	if (!claim->shared)
		return NULL;
	list_for_each_entry(other, &vectors->claims, node)
		if (other->shared && other->port == claim->port)
			return other;
	return NULL;
}

static unsigned int least_loaded(const unsigned int *load, unsigned int usable, u16 port)
{
	unsigned int best = port % usable, i;

	for (i = 1; i < usable; i++) {
		unsigned int vector = (port + i) % usable;

		if (load[vector] < load[best])
			best = vector;
	}
	return best;
}

/* Set @claim->vector, given its port and the number of online @cpus. */
void drdma_vector_claim(struct drdma_vectors *vectors, struct drdma_vector_claim *claim,
			unsigned int cpus)
{
	struct drdma_vector_claim *sibling = find_sibling(vectors, claim);

	if (sibling) {
		claim->vector = sibling->vector;
	} else {
		claim->vector = least_loaded(vectors->load, min(vectors->count, cpus), claim->port);
		vectors->load[claim->vector]++;
	}
	list_add(&claim->node, &vectors->claims);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_vector_claim);

void drdma_vector_release(struct drdma_vectors *vectors, struct drdma_vector_claim *claim)
{
	list_del(&claim->node);
	if (!find_sibling(vectors, claim))
		vectors->load[claim->vector]--;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_vector_release);
