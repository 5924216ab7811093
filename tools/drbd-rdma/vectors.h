/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VECTORS_H
#define VECTORS_H

#include "netlink.h"

void vector_parse(const struct nlmsghdr *message,
		  const struct nlattr *attrs[DRDMA_A_VECTOR_MAX + 1]);

#endif
