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

#include "drbd_rdma_compat.h"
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
EXPORT_SYMBOL_IF_KUNIT(drdma_vectors_init);

void drdma_vectors_destroy(struct drdma_vectors *vectors)
{
	kfree(vectors->load);
	kfree(vectors->nodes);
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

static unsigned int nr_usable(const struct drdma_vectors *vectors,
			      const struct drdma_vector_wish *wish)
{
	return min3(vectors->count, wish->cpus, (unsigned int)DRDMA_MAX_VECTORS);
}

bool drdma_vector_any_allowed(const struct drdma_vectors *vectors,
			      const struct drdma_vector_wish *wish)
{
	return wish->allowed && !bitmap_empty(wish->allowed, nr_usable(vectors, wish));
}

bool drdma_vector_suits(const struct drdma_vectors *vectors, const struct drdma_vector_wish *wish,
			unsigned int vector)
{
	return vector < nr_usable(vectors, wish) &&
	       (!drdma_vector_any_allowed(vectors, wish) || test_bit(vector, wish->allowed));
}

/* Load comes first, since sharing an interrupt costs more than crossing nodes. */
static unsigned int cost(const struct drdma_vectors *vectors, const struct drdma_vector_wish *wish,
			 unsigned int vector)
{
	if (!drdma_vector_suits(vectors, wish, vector))
		return UINT_MAX;
	return 2 * vectors->load[vector] +
	       (wish->node != NUMA_NO_NODE && vectors->nodes[vector] != wish->node);
}

static unsigned int cheapest(const struct drdma_vectors *vectors,
			     const struct drdma_vector_wish *wish, u16 port)
{
	unsigned int usable = nr_usable(vectors, wish), best = port % usable, i;

	for (i = 1; i < usable; i++) {
		unsigned int vector = (port + i) % usable;

		if (cost(vectors, wish, vector) < cost(vectors, wish, best))
			best = vector;
	}
	return best;
}

/* Set @claim->vector, given its port. */
void drdma_vector_claim(struct drdma_vectors *vectors, struct drdma_vector_claim *claim,
			const struct drdma_vector_wish *wish)
{
	struct drdma_vector_claim *sibling = find_sibling(vectors, claim);

	if (sibling) {
		claim->vector = sibling->vector;
	} else {
		claim->vector = cheapest(vectors, wish, claim->port);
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
