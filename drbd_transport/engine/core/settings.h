/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_SETTINGS_H
#define DRDMA_SETTINGS_H

#include <linux/bitmap.h>

#include "uapi/linux/drbd_rdma_netlink.h"

#define DRDMA_ALL_SETTINGS GENMASK(DRDMA_A_SETTING_POLICY, DRDMA_A_SETTING_VECTORS)
/* In place of a port */
#define DRDMA_DEFAULTS 0

struct drdma_settings {
	u32 given; /* a bit for each that has a value, by its netlink attribute */
	int node; /* NUMA_NO_NODE for the adapter's */
	int traffic_class; /* negative to leave it alone */
	enum drdma_policy policy;
	DECLARE_BITMAP(vectors, DRDMA_MAX_VECTORS); /* empty for all */
};

void drdma_settings_get(u16 port, struct drdma_settings *settings);
int drdma_settings_traffic_class(u16 port);
bool drdma_settings_next(unsigned long *port, struct drdma_settings *settings);
int drdma_settings_change(u16 port, u32 reset, const struct drdma_settings *change,
			  const char **cause);
void drdma_settings_exit(void);

/* open.c */
void drdma_settings_apply(void);

#endif
