/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_NETLINK_H
#define DRDMA_NETLINK_H

#include "report.h"

struct sk_buff;

void drdma_netlink_announce(const struct drdma_report *report, enum drdma_command event);
void drdma_netlink_init(void);
void drdma_netlink_exit(void);

/* netlink_path.c */
int drdma_netlink_put_path(struct sk_buff *skb, const struct drdma_report *report);

#endif
