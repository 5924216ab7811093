/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_ADDRESS_H
#define DRDMA_ADDRESS_H

#include <linux/in.h>
#include <linux/in6.h>
#include <net/ipv6.h>

union drdma_address {
	struct sockaddr sa;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* With ipv6.disable=1 there are no tables, and a lookup of a route would oops. */
static inline int drdma_address_set(union drdma_address *address, const struct sockaddr *from)
{
	memset(address, 0, sizeof(*address));
	if (from->sa_family == AF_INET)
		address->v4 = *(const struct sockaddr_in *)from;
	else if (from->sa_family == AF_INET6 && ipv6_mod_enabled())
		address->v6 = *(const struct sockaddr_in6 *)from;
	else
		return -EAFNOSUPPORT;
	return 0;
}

/* Both families keep the port in the same place. */
static inline u16 drdma_address_port(const union drdma_address *address)
{
	return ntohs(address->v4.sin_port);
}

static inline bool drdma_same_host(const union drdma_address *a, const union drdma_address *b)
{
	if (a->sa.sa_family != b->sa.sa_family)
		return false;
	if (a->sa.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return ipv6_addr_equal(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* The same link-local address can be on several interfaces. */
static inline bool drdma_same_endpoint(const union drdma_address *a, const union drdma_address *b)
{
	return drdma_same_host(a, b) && drdma_address_port(a) == drdma_address_port(b) &&
	       (a->sa.sa_family == AF_INET || a->v6.sin6_scope_id == b->v6.sin6_scope_id);
}

#endif
