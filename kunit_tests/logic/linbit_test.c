// SPDX-License-Identifier: GPL-2.0-only
/* The numbers and credits of LINBIT's protocol. Its transport fixes these bytes, not we. */
#include "linbit/flow.h"
#include "../support.h"

static void golden_immediates(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, drdma_linbit_immediate(DRDMA_DATA, DRDMA_ORIGIN), 0x00000001);
	KUNIT_EXPECT_EQ(test, drdma_linbit_immediate(DRDMA_CONTROL, DRDMA_ORIGIN), 0x40000001);
	KUNIT_EXPECT_EQ(test, DRDMA_LINBIT_GRANT << DRDMA_LINBIT_KIND_SHIFT, 0x80000000);
	/* Numbers start at 1, but wrap to 0. */
	KUNIT_EXPECT_EQ(test, drdma_linbit_immediate(DRDMA_DATA, DRDMA_ORIGIN + 0x3ffffffe),
			0x3fffffff);
	KUNIT_EXPECT_EQ(test, drdma_linbit_immediate(DRDMA_CONTROL, DRDMA_ORIGIN + 0x3fffffff),
			0x40000000);
}

static void numbers_survive_both_wraps(struct kunit *test)
{
	static const u32 nears[] = { 0, DRDMA_ORIGIN, DRDMA_ORIGIN + 0x3fffffff,
				     DRDMA_ORIGIN + 0xbfffffff };
	unsigned int i;
	int distance;

	for (i = 0; i < ARRAY_SIZE(nears); i++)
		for (distance = -300; distance <= 300; distance++) {
			u32 seq = nears[i] + distance;
			u32 immediate = drdma_linbit_immediate(distance & 1, seq);

			KUNIT_ASSERT_EQ(test, drdma_linbit_seq(immediate, nears[i]), seq);
		}
}

static void open_flow(struct drdma_linbit_flow *flow, u32 data, u32 control)
{
	drdma_linbit_flow_init(flow);
	drdma_linbit_open_window(flow, DRDMA_DATA, data);
	drdma_linbit_open_window(flow, DRDMA_CONTROL, control);
}

static void golden_first_grants(struct kunit *test)
{
	static const u8 theirs[16] = "RWIN\0\0\0\x81\0\0\0\x03\0\0\0\x01";
	static const u8 ours[16] = "RWIN\0\0\0\x70\0\0\0\x0f\0\0\0\0";
	struct drdma_linbit_wire_grant wire;
	struct drdma_linbit_flow flow;

	open_flow(&flow, 112, 16);
	KUNIT_EXPECT_FALSE(test, drdma_linbit_may_grant(&flow));
	KUNIT_ASSERT_NULL(test, drdma_linbit_take_grant(&flow, (const void *)theirs));
	KUNIT_EXPECT_EQ(test, flow.available[DRDMA_DATA], 129);
	KUNIT_EXPECT_EQ(test, flow.available[DRDMA_CONTROL], 4);
	KUNIT_ASSERT_TRUE(test, drdma_linbit_may_grant(&flow) && drdma_linbit_grant_due(&flow));
	drdma_linbit_make_grant(&flow, &wire);
	KUNIT_EXPECT_MEMEQ(test, &wire, ours, sizeof(ours));
	KUNIT_EXPECT_EQ(test, flow.available[DRDMA_DATA], 128);
}

/* Return: whether @from had a grant to send. */
static bool pass_grant(struct kunit *test, struct drdma_linbit_flow *from,
		       struct drdma_linbit_flow *to)
{
	struct drdma_linbit_wire_grant wire;

	if (!drdma_linbit_may_grant(from) || !drdma_linbit_grant_due(from))
		return false;
	drdma_linbit_make_grant(from, &wire);
	KUNIT_ASSERT_NULL(test, drdma_linbit_charge(to, be32_to_cpu(wire.payer)));
	KUNIT_ASSERT_NULL(test, drdma_linbit_take_grant(to, &wire));
	to->ungranted[be32_to_cpu(wire.payer)]++;
	return true;
}

/* Whatever the traffic, grants stop once all is read, and leave each stream able to send. */
static void grants_settle_and_leave_no_stream_stuck(struct kunit *test)
{
	struct rnd_state *rng = test_rng(test);
	unsigned int round, step, end, id;

	for (round = 0; round < 200; round++) {
		u32 unread[2][DRDMA_NR_STREAMS] = {};
		struct drdma_linbit_flow flows[2];

		for (end = 0; end < 2; end++)
			open_flow(&flows[end], DRDMA_LINBIT_MIN_WINDOW + below(rng, 20),
				  DRDMA_LINBIT_MIN_WINDOW + below(rng, 4));
		flows[0].heard = true;
		for (step = 0; step < 500; step++) {
			end = below(rng, 2);
			id = below(rng, DRDMA_NR_STREAMS);
			if (one_in(rng, 3)) {
				pass_grant(test, &flows[end], &flows[!end]);
			} else if (one_in(rng, 3) && unread[end][id]) {
				unread[end][id]--;
				flows[end].ungranted[id]++;
			} else if (drdma_linbit_allows(&flows[end], id)) {
				flows[end].available[id]--;
				KUNIT_ASSERT_NULL(test, drdma_linbit_charge(&flows[!end], id));
				unread[!end][id]++;
			}
		}

		for (id = 0; id < 2 * DRDMA_NR_STREAMS; id++)
			flows[id / 2].ungranted[id % 2] += unread[id / 2][id % 2];
		step = 0;
		while (pass_grant(test, &flows[0], &flows[1]) ||
		       pass_grant(test, &flows[1], &flows[0]))
			KUNIT_ASSERT_LT(test, ++step, 8);
		for (id = 0; id < 2 * DRDMA_NR_STREAMS; id++)
			KUNIT_ASSERT_TRUE(test, drdma_linbit_allows(&flows[id / 2], id % 2));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(golden_immediates),
	KUNIT_CASE(numbers_survive_both_wraps),
	KUNIT_CASE(golden_first_grants),
	KUNIT_CASE(grants_settle_and_leave_no_stream_stuck),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_linbit_flow", .test_cases = cases };

kunit_test_suite(suite);
