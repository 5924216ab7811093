/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_VECTOR_H
#define DRDMA_VECTOR_H

#include <linux/list.h>

/* The completion vectors of one device */
struct drdma_vectors {
	struct list_head claims;
	unsigned int count;
	unsigned int *load;
};

struct drdma_vector_claim {
	struct list_head node;
	unsigned int vector;
	u16 port;
	bool shared; /* counts as one with the other shared claims of its port */
};

int drdma_vectors_init(struct drdma_vectors *vectors, unsigned int count);
void drdma_vectors_destroy(struct drdma_vectors *vectors);
void drdma_vector_claim(struct drdma_vectors *vectors, struct drdma_vector_claim *claim,
			unsigned int cpus);
void drdma_vector_release(struct drdma_vectors *vectors, struct drdma_vector_claim *claim);

#endif
