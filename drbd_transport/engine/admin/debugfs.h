/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUGFS_H
#define DRDMA_DEBUGFS_H

void drdma_debugfs_init(void);
void drdma_debugfs_exit(void);

#endif
