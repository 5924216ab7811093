// SPDX-License-Identifier: GPL-2.0-only
/*
 * The choice of a completion vector. The caller does the locking.
 *
 * The listening port is the one stable number that differs between resources,
 * but ports 4, 8 or 100 apart collide under a plain modulo. So the port only
 * says where the search for the least loaded vector starts.
 */
#include <linux/bitmap.h>
#include <linux/minmax.h>
#include <linux/numa.h>
#include <linux/slab.h>

#include "uapi/linux/drbd_rdma_netlink.h"
#include "vector.h"

/* On an error, drdma_vectors_destroy() frees what has been set up. */
int drdma_vectors_init(struct drdma_vectors *vectors, unsigned int count)
{
	unsigned int i;

	INIT_LIST_HEAD(&vectors->claims);
	vectors->count = max(count, 1U);
	vectors->load = kcalloc(vectors->count, sizeof(*vectors->load), GFP_KERNEL);
	vectors->nodes = kcalloc(vectors->count, sizeof(*vectors->nodes), GFP_KERNEL);
	if (!vectors->load || !vectors->nodes)
		return -ENOMEM;
	for (i = 0; i < vectors->count; i++)
		vectors->nodes[i] = NUMA_NO_NODE;
	return 0;
}

void drdma_vectors_destroy(struct drdma_vectors *vectors)
{
	kfree(vectors->load);
	kfree(vectors->nodes);
}

static struct drdma_vector_claim *find_sibling(struct drdma_vectors *vectors,
					       const struct drdma_vector_claim *claim)
{
	struct drdma_vector_claim *other;

	if (!claim->shared)
		return NULL;
	list_for_each_entry(other, &vectors->claims, list)
		if (other->shared && other->port == claim->port)
			return other;
	return NULL;
}

static unsigned int nr_usable(const struct drdma_vectors *vectors,
			      const struct drdma_vector_hint *hint)
{
	return min3(vectors->count, hint->cpus, (unsigned int)DRDMA_MAX_VECTORS);
}

bool drdma_vector_any_allowed(const struct drdma_vectors *vectors,
			      const struct drdma_vector_hint *hint)
{
	return hint->allowed && !bitmap_empty(hint->allowed, nr_usable(vectors, hint));
}

bool drdma_vector_suits(const struct drdma_vectors *vectors, const struct drdma_vector_hint *hint,
			unsigned int vector)
{
	return vector < nr_usable(vectors, hint) &&
	       (!drdma_vector_any_allowed(vectors, hint) || test_bit(vector, hint->allowed));
}

/* Load comes first, since sharing an interrupt costs more than crossing nodes. */
static unsigned int cost(const struct drdma_vectors *vectors, const struct drdma_vector_hint *hint,
			 unsigned int vector)
{
	if (!drdma_vector_suits(vectors, hint, vector))
		return UINT_MAX;
	return 2 * vectors->load[vector] +
	       (hint->numa_node != NUMA_NO_NODE && vectors->nodes[vector] != hint->numa_node);
}

static unsigned int cheapest(const struct drdma_vectors *vectors,
			     const struct drdma_vector_hint *hint, u16 port)
{
	unsigned int usable = nr_usable(vectors, hint), best = port % usable, i;

	for (i = 1; i < usable; i++) {
		unsigned int vector = (port + i) % usable;

		if (cost(vectors, hint, vector) < cost(vectors, hint, best))
			best = vector;
	}
	return best;
}

/* Set @claim->vector, given its port. */
void drdma_vector_claim(struct drdma_vectors *vectors, struct drdma_vector_claim *claim,
			const struct drdma_vector_hint *hint)
{
	struct drdma_vector_claim *sibling = find_sibling(vectors, claim);

	if (sibling) {
		claim->vector = sibling->vector;
	} else {
		claim->vector = cheapest(vectors, hint, claim->port);
		vectors->load[claim->vector]++;
	}
	list_add(&claim->list, &vectors->claims);
}

void drdma_vector_release(struct drdma_vectors *vectors, struct drdma_vector_claim *claim)
{
	list_del(&claim->list);
	if (!find_sibling(vectors, claim))
		vectors->load[claim->vector]--;
}
