/* SPDX-License-Identifier: GPL-2.0-only */
/* RDMA ports. A @port is its directory in sysfs. */
#ifndef PORT_H
#define PORT_H

#include "util.h"

#define PORTS "/sys/class/infiniband/*/ports/*"

/* The numbers that begin sysfs's "4: ACTIVE" */
#define PORT_INIT 2
#define PORT_ARMED 3
#define PORT_ACTIVE 4

enum fabric {
	INFINIBAND,
	ROCE,
	IWARP
};

long read_number(const char *directory, const char *name);
enum fabric fabric_of(const char *port);
char *port_name(const char *port);
char *find_port(const char *interface);
char *soft_roce_parent(const char *port);
bool is_soft_iwarp(const char *device);
char *unused_soft_roce_name(void);

#endif
