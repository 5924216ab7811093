/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ADDRESS_H
#define ADDRESS_H

#include <netinet/in.h>

#include "util.h"

union address {
	struct sockaddr sa;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

bool address_copy(union address *address, const void *sockaddr, size_t size);
bool address_parse(union address *address, const char *text);
char *address_text(const union address *address, bool with_port);
bool address_same_host(const union address *address, const struct sockaddr *other);
bool address_is_wildcard(const union address *address);

#endif
