// SPDX-License-Identifier: GPL-2.0-only
/* Paths in a network namespace, which borrows eth1 and has the usual address once more. */
#include <linux/file.h>
#include <linux/proc_ns.h>
#include <linux/umh.h>
#include <net/net_namespace.h>

#include "status.h"

#define NAME "drbd_rdma_test"
#define INSIDE "nsenter -n/run/netns/" NAME " "

static struct pair *tenants;
static DECLARE_COMPLETION(exited);

static int shell(char *script)
{
	char *argv[4] = { "/bin/sh", "-ec", script, NULL };
	char *envp[2] = { "PATH=/sbin:/bin:/busybox", NULL };

	return call_usermodehelper(argv[0], argv, envp, UMH_WAIT_PROC);
}

/* As DRBD's does; but first, the listeners get time to try the exiting namespace again. */
static void __net_exit close_tenants(struct net *net)
{
	if (!tenants || !net_eq(net, tenants->a.net))
		return;
	ssleep(2);
	pair_close(tenants);
	tenants = NULL;
	complete(&exited);
}

static struct pernet_operations pernet_ops = { .exit = close_tenants };

static void remove_namespace(void *data)
{
	struct kunit *test = data;
	int err;

	shell("[ ! -e /run/netns/" NAME " ] || ip netns delete " NAME);
	err = shell("timeout 20 sh -c 'until ls /sys/class/net/eth1; do sleep 0.2; done'");
	KUNIT_EXPECT_EQ(test, err, 0);
}

static void stop_watching(void *unused)
{
	unregister_pernet_device(&pernet_ops);
	tenants = NULL;
}

/* Like DRBD, the pair holds no reference on its namespace. */
static struct pair *pair_in_namespace(struct kunit *test)
{
	struct pair *pair;
	struct file *file;
	struct net *net;

	defer(test, remove_namespace, test);
	KUNIT_ASSERT_EQ(test,
			shell("modprobe rdma_rxe; ip netns add " NAME
			      "; ip link set eth1 netns " NAME "; " INSIDE
			      "sh -ec 'ip link set lo up; ip link set eth1 up; "
			      "ip address add 192.0.2.1/24 dev eth1; "
			      "rdma link add inside type rxe netdev eth1'"),
			0);
	file = filp_open("/run/netns/" NAME, O_RDONLY, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	net = container_of(get_proc_ns(file_inode(file)), struct net, ns);
	fput(file);

	pair = pair_create_in(test, net, DRDMA_SERVICE_DRBD9);
	reinit_completion(&exited);
	KUNIT_ASSERT_EQ(test, register_pernet_device(&pernet_ops), 0);
	defer(test, stop_watching, NULL);
	tenants = pair;
	return pair;
}

static void assert_deleting_ends_it(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, shell("ip netns delete " NAME), 0);
	KUNIT_ASSERT_NE_MSG(test, wait_for_completion_timeout(&exited, PATIENCE), 0,
			    "the namespace did not exit");
}

/* They must not keep it alive for each other either. */
static void listeners_let_a_deleted_namespace_exit(struct kunit *test)
{
	struct pair *pair = pair_in_namespace(test);
	unsigned int i;

	for (i = 1; i < DRDMA_MAX_PATHS / 2; i++)
		pair_add_path(test, pair);
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	KUNIT_ASSERT_EQ(test, shell(INSIDE "rdma resource show cm_id | grep -q LISTEN.*drbd_rdma"),
			0);
	assert_deleting_ends_it(test);
}

/* The engine would look at it once more. The kernel warns if that work is freed with it. */
static void namespace_may_go_right_after_its_last_path(struct kunit *test)
{
	struct pair *pair = pair_in_namespace(test);

	tenants = NULL;
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	pair_close(pair);
	KUNIT_ASSERT_EQ(test, shell("ip netns delete " NAME), 0);
}

static void link_lasts_as_long_as_its_namespace(struct kunit *test)
{
	struct pair *pair = pair_in_namespace(test);

	/* RoCE's UDP port */
	if (shell(INSIDE "grep -q :12B7 /proc/net/udp"))
		kunit_skip(test, "this kernel's Soft-RoCE works in the initial namespace only");
	pair_connect(test, pair);
	KUNIT_EXPECT_TRUE(test, link_has(test, &pair->a, 0, "device", "inside"));

	/* The engine looks at the namespace meanwhile. */
	ssleep(3);
	assert_carries(test, &pair->a, &pair->b, SZ_256K);
	assert_deleting_ends_it(test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(listeners_let_a_deleted_namespace_exit),
	KUNIT_CASE_SLOW(namespace_may_go_right_after_its_last_path),
	KUNIT_CASE_SLOW(link_lasts_as_long_as_its_namespace),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_namespace", .test_cases = cases };

kunit_test_suite(suite);
