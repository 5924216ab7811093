/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_RECEIVE_H
#define DRDMA_RECEIVE_H

#include "buffer.h"

struct drdma_conn;

int drdma_buffers_create(struct drdma_link *link);
int drdma_buffers_add(struct drdma_link *link, unsigned int count, gfp_t gfp);
void drdma_buffers_leave_held(struct drdma_link *link);
void drdma_buffers_destroy(struct drdma_link *link);
const char *drdma_buffer_enqueue(struct drdma_buffer *buffer, enum drdma_stream_id id);
void drdma_buffer_recycle(struct drdma_buffer *buffer);
void drdma_shrink_receives(struct drdma_link *link);

/* read.c */
void drdma_deliver_control(struct drdma_conn *conn);

#endif
