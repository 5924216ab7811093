/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_NETLINK_H
#define DRDMA_NETLINK_H

#include "core/snapshot.h"

struct sk_buff;

extern struct genl_family drdma_family;

void drdma_netlink_announce(struct drdma_entry *entry, enum drdma_command event);

/* netlink_family.c */
bool drdma_netlink_is_registered(void);
void drdma_netlink_init(void);
void drdma_netlink_exit(void);

/* netlink_path.c */
int drdma_netlink_put_path(struct sk_buff *skb, struct drdma_entry *entry);

#endif
