/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEVICE_H
#define DRDMA_DEVICE_H

#include <linux/kref.h>
#include <rdma/ib_verbs.h>

#include "vector.h"

struct drdma_link;
struct drdma_path;

/*
 * An attached link keeps @ib and @pd valid. A path's vector claim outlasts its
 * links, and the adapter too, so it keeps only this structure.
 */
struct drdma_device {
	struct kref kref;
	struct list_head node;
	unsigned long serial; /* rises along the list */
	struct list_head links;
	struct completion unused;
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_event_handler events;
	struct drdma_vectors vectors;
	unsigned long mapping_failed_at; /* jiffies; any link writes it, without a lock */
	bool ignores_vectors;
	bool removing;
	bool stranded; /* a queue pair could not be destroyed, and uses @pd */
};

#define DRDMA_MAPPING_SHORTAGE (5 * HZ)

/* Has a send lately found no room for its DMA mapping? */
static inline bool drdma_device_is_short(const struct drdma_device *device)
{
	return jiffies - READ_ONCE(device->mapping_failed_at) < DRDMA_MAPPING_SHORTAGE;
}

struct drdma_vector_cursor {
	unsigned long serial;
	unsigned int vector;
};

typedef int (*drdma_vector_fn)(const struct drdma_device *device, unsigned int vector, void *data);

int drdma_device_attach(struct drdma_link *link);
void drdma_device_detach(struct drdma_link *link);
void drdma_device_strand(struct drdma_link *link);
void drdma_device_release_vector(struct drdma_path *path);
int drdma_devices_walk(struct drdma_vector_cursor *cursor, drdma_vector_fn visit, void *data);
int drdma_devices_init(void);
void drdma_devices_exit(void);

#endif
