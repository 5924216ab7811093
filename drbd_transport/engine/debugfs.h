/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUGFS_H
#define DRDMA_DEBUGFS_H

struct drdma_conn;

void drdma_debugfs_add(struct drdma_conn *conn);
void drdma_debugfs_remove(struct drdma_conn *conn);
void drdma_debugfs_init(void);
void drdma_debugfs_exit(void);

#endif
