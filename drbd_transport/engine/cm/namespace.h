/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_NAMESPACE_H
#define DRDMA_NAMESPACE_H

#include <rdma/rdma_cm.h>

#define DRDMA_NAMESPACE_DELETED "the network namespace has been deleted"

/* For the layer's slow calls. Not WQ_MEM_RECLAIM: rdma_cm may wait for queues that are not. */
extern struct workqueue_struct *drdma_cm_queue;

struct rdma_cm_id *drdma_cm_id_create(struct net *net, rdma_cm_event_handler handler,
				      void *context);
void drdma_cm_id_adopt(struct rdma_cm_id *cm_id);
void drdma_cm_id_destroy(struct rdma_cm_id *cm_id);
int drdma_cm_init(void);
void drdma_cm_exit(void);

#endif
