/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEVICE_H
#define DRDMA_DEVICE_H

#include <linux/kref.h>
#include <rdma/ib_verbs.h>

#include "vector.h"

/*
 * An attached user keeps @ib and @pd valid. An affinity outlasts the adapter, so
 * it keeps only this structure. devices_lock guards the lists and @vectors.
 */
struct drdma_device {
	struct kref kref;
	struct list_head list;
	unsigned long serial; /* rises along the list */
	struct list_head users;
	struct completion unused;
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_event_handler events;
	struct drdma_vectors vectors;
	unsigned long mapping_failed_at; /* jiffies; no lock */
	bool ignores_vectors;
	bool removing;
	bool stranded; /* a queue pair could not be destroyed, and uses @pd */
};

enum drdma_device_event {
	DRDMA_DEVICE_CHANGED, /* a port, a GID or the like; queue pairs may survive it */
	DRDMA_DEVICE_FATAL,
	DRDMA_DEVICE_REMOVAL, /* it waits until every user has detached */
};

/* A queue pair, as its device knows it. @event runs under devices_lock, which guards @list. */
struct drdma_device_user {
	struct list_head list;
	struct drdma_device *device;
	void (*event)(struct drdma_device_user *user, enum drdma_device_event event);
};

/* A completion vector, kept from one queue pair to the next. Under devices_lock. */
struct drdma_affinity {
	struct drdma_device *device;
	struct drdma_vector_claim claim;
};

struct drdma_vector_cursor {
	unsigned long serial;
	unsigned int vector;
};

#define DRDMA_MAPPING_SHORTAGE (5 * HZ)

static inline void drdma_device_mapping_failed(struct drdma_device *device)
{
	WRITE_ONCE(device->mapping_failed_at, jiffies);
}

/* Return true if a send has lately found no room for its DMA mapping. */
static inline bool drdma_device_is_short(const struct drdma_device *device)
{
	return jiffies - READ_ONCE(device->mapping_failed_at) < DRDMA_MAPPING_SHORTAGE;
}

typedef int (*drdma_vector_fn)(const struct drdma_device *device, unsigned int vector, void *data);

int drdma_device_attach(struct drdma_device_user *user, struct ib_device *ib,
			struct drdma_affinity *affinity, struct drdma_vector_hint *hint);
void drdma_device_detach(struct drdma_device_user *user);
void drdma_device_strand(struct drdma_device_user *user);
void drdma_affinity_release(struct drdma_affinity *affinity);
int drdma_devices_walk(struct drdma_vector_cursor *cursor, drdma_vector_fn visit, void *data);
int drdma_devices_init(void);
void drdma_devices_exit(void);

#endif
