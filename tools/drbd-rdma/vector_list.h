/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VECTOR_LIST_H
#define VECTOR_LIST_H

#include <linux/drbd_rdma_netlink.h>

#include "util.h"

/* As netlink has it. Without any, all vectors are allowed. */
struct vector_list {
	uint32_t words[DRDMA_MAX_VECTORS / 32];
};

bool vector_list_parse(struct vector_list *list, const char *text);
void vector_list_print(const struct vector_list *list);

#endif
