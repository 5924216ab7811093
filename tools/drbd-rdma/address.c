// SPDX-License-Identifier: GPL-2.0-only
/* IPv4 and IPv6 addresses, written as the kernel's log has them. */
#include <arpa/inet.h>

#include "address.h"

/* Return: false if the @size bytes are no whole address. */
bool address_copy(union address *address, const void *sockaddr, size_t size)
{
	memset(address, 0, sizeof(*address));
	memcpy(address, sockaddr, size < sizeof(*address) ? size : sizeof(*address));
	return (address->sa.sa_family == AF_INET && size >= sizeof(address->v4)) ||
	       (address->sa.sa_family == AF_INET6 && size >= sizeof(address->v6));
}

/* @text has no port. */
bool address_parse(union address *address, const char *text)
{
	memset(address, 0, sizeof(*address));
	if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
		address->sa.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
		address->sa.sa_family = AF_INET6;
	return address->sa.sa_family;
}

/* The caller frees the result. */
char *address_text(const union address *address, bool with_port)
{
	char host[INET6_ADDRSTRLEN];

	if (address->sa.sa_family == AF_INET) {
		inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host));
		if (with_port)
			return format("%s:%u", host, ntohs(address->v4.sin_port));
	} else {
		inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host));
		if (with_port)
			return format("[%s]:%u", host, ntohs(address->v6.sin6_port));
	}
	return format("%s", host);
}

bool address_same_host(const union address *address, const struct sockaddr *other)
{
	if (address->sa.sa_family != other->sa_family)
		return false;
	if (other->sa_family == AF_INET)
		return address->v4.sin_addr.s_addr ==
		       ((const struct sockaddr_in *)other)->sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&address->v6.sin6_addr,
				  &((const struct sockaddr_in6 *)other)->sin6_addr);
}

bool address_is_wildcard(const union address *address)
{
	union address wildcard;

	memset(&wildcard, 0, sizeof(wildcard));
	wildcard.sa.sa_family = address->sa.sa_family;
	return address_same_host(address, &wildcard.sa);
}
