/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_RECEIVE_H
#define DRDMA_RECEIVE_H

#include "buffer.h"

struct drdma_conn;

int drdma_buffers_create(struct drdma_link *link);
void drdma_buffers_destroy(struct drdma_link *link);
void drdma_buffer_recycle(struct drdma_buffer *buffer);
void drdma_shrink_receives(struct drdma_link *link);
void drdma_tend_receives(struct drdma_link *link);

/* read.c */
void drdma_deliver_control(struct drdma_conn *conn);

#endif
