/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_NAMESPACE_H
#define DRDMA_NAMESPACE_H

#include <rdma/rdma_cm.h>

extern const char *const drdma_namespace_deleted;

struct rdma_cm_id *drdma_cm_id_create(struct net *net, rdma_cm_event_handler handler,
				      void *context);
void drdma_cm_id_adopt(struct rdma_cm_id *cm_id);
void drdma_cm_id_destroy(struct rdma_cm_id *cm_id);
int drdma_namespaces_init(void);
void drdma_namespaces_exit(void);

#endif
