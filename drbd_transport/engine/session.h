/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_SESSION_H
#define DRDMA_SESSION_H

#include "hello.h"

struct drdma_conn;
struct drdma_link;

bool drdma_session_wants_links(const struct drdma_conn *conn);
enum drdma_refusal drdma_session_admits(const struct drdma_conn *conn,
					const struct drdma_hello *hello);
bool drdma_session_fits(const struct drdma_link *link);
void drdma_session_set_usable(struct drdma_conn *conn, u32 usable);
void drdma_session_apply_policy(struct drdma_conn *conn);
void drdma_session_add_link(struct drdma_link *link);
const char *drdma_session_ends_with(const struct drdma_link *link);
void drdma_session_remove_link(struct drdma_link *link);
void drdma_session_end(struct drdma_conn *conn, const char *cause);
void drdma_session_cancel(struct drdma_conn *conn);

#endif
