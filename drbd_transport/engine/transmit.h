/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_TRANSMIT_H
#define DRDMA_TRANSMIT_H

#include <linux/jiffies.h>

/* The longest that an ack waits for a frame to ride on */
#define DRDMA_ACK_DELAY msecs_to_jiffies(20)

struct drdma_conn;
struct drdma_link;
struct timer_list;

void drdma_transmit(struct drdma_conn *conn);
void drdma_transmit_soon(struct drdma_conn *conn);
void drdma_transmit_timer(struct timer_list *timer);
void drdma_probe(struct drdma_link *link);

#endif
