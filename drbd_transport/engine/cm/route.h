/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_ROUTE_H
#define DRDMA_ROUTE_H

#include <rdma/rdma_cm.h>

#include "address.h"

/* Zeroed if there is no route */
struct drdma_route {
	int ifindex; /* 0 unless the route leaves by an interface that has the local address */
	unsigned int mtu;
};

struct drdma_route drdma_route_find(struct net *net, const union drdma_address *local,
				    const union drdma_address *peer);
bool drdma_address_is_shared(struct net *net, const union drdma_address *address);
bool drdma_cm_id_lost_address(const struct rdma_cm_id *cm_id);
struct drdma_route drdma_cm_id_route(const struct rdma_cm_id *cm_id);
unsigned int drdma_cm_id_interface_mtu(const struct rdma_cm_id *cm_id);

#endif
