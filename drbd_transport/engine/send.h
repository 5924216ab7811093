/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_SEND_H
#define DRDMA_SEND_H

#include <linux/types.h>

#define DRDMA_SEND_SLOTS 20U

struct drdma_link;
struct timer_list;

int drdma_slots_create(struct drdma_link *link);
void drdma_slots_destroy(struct drdma_link *link);
void drdma_transmit(struct drdma_link *link);
void drdma_send_now(struct drdma_link *link, u8 flags);
void drdma_hold_expired(struct timer_list *timer);

#endif
