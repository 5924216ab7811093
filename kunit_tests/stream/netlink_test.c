// SPDX-License-Identifier: GPL-2.0-only
/* Dumps that are too large to set up through DRBD. The guest's drbd-rdma reads them. */
#include <linux/umh.h>

#include "netlink.h"
#include "pair.h"

static bool holds(const char *condition)
{
	char *argv[4] = { "/bin/sh", "-c", (char *)condition, NULL };
	char *envp[2] = { "PATH=/usr/sbin:/bin:/busybox", NULL };

	return !call_usermodehelper(argv[0], argv, envp, UMH_WAIT_PROC);
}

static void dump_has_each_of_1024_paths_once(struct kunit *test)
{
	unsigned int i, j;

	for (i = 0; i < 1024 / DRDMA_MAX_PATHS / 2; i++) {
		struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);

		for (j = 1; j < DRDMA_MAX_PATHS; j++)
			pair_add_path(test, pair);
	}
	KUNIT_ASSERT_TRUE(test, holds("drbd-rdma status | grep ' path ' >/tmp/paths"));
	KUNIT_EXPECT_TRUE(test, holds("test $(wc -l </tmp/paths) = 1024"));
	KUNIT_EXPECT_TRUE(test, holds("test $(sort -u /tmp/paths | wc -l) = 1024"));
}

static void reset_ports(void *test)
{
	u16 port;

	for (port = 1; port <= DRDMA_MAX_PORT_SETTINGS; port++)
		netlink_reset(test, port);
	netlink_reset(test, 5000);
}

static void ports_with_settings_have_a_limit(struct kunit *test)
{
	u16 port;

	defer(test, reset_ports, test);
	for (port = 1; port <= DRDMA_MAX_PORT_SETTINGS; port++)
		netlink_set(test, port, DRDMA_A_SETTING_TRAFFIC_CLASS, 0);
	KUNIT_EXPECT_TRUE(test, holds("test $(drbd-rdma show | grep -c 'port=[0-9]') = 4096"));
	KUNIT_EXPECT_TRUE(test, holds("drbd-rdma set --port=5000 --numa-node=0 2>&1 | grep 4096"));
	KUNIT_EXPECT_TRUE(test, holds("drbd-rdma set --port=7 --numa-node=0"));
	KUNIT_EXPECT_TRUE(test, holds("drbd-rdma set --port=7 --reset"));
	KUNIT_EXPECT_TRUE(test, holds("drbd-rdma set --port=5000 --numa-node=0"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(dump_has_each_of_1024_paths_once),
	KUNIT_CASE_SLOW(ports_with_settings_have_a_limit),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_netlink", .test_cases = cases };

kunit_test_suite(suite);
