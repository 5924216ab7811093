// SPDX-License-Identifier: GPL-2.0-only
/* A link's memory follows the load, and a sender can tell what it is waiting for. */
#include "../../drbd_transport/debug/fault.h"
#include "../../drbd_transport/engine/device.h"
#include "../../drbd_transport/engine/send.h"
#include "pair.h"

#define PING_SIZE 16

static struct drdma_link *link_of(struct end *end)
{
	return list_first_entry(&end->conn->links, struct drdma_link, session_node);
}

static u32 ring_bytes(struct end *end)
{
	return READ_ONCE(end->conn->streams[DRDMA_DATA].out.rings.nr_units) * DRDMA_UNIT_SIZE;
}

static void rings_and_spare_page_are_given_back(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct end *a = &pair->a;

	KUNIT_EXPECT_EQ(test, ring_bytes(a), DRDMA_IDLE_RING_SIZE);
	KUNIT_ASSERT_EQ(test, end_write(a, DRDMA_DATA, SZ_1M, 0, PATIENCE), SZ_1M);
	ASSERT_EVENTUALLY(test, ring_bytes(a) == SZ_4M);
	assert_reads(test, &pair->b, SZ_1M);
	KUNIT_EXPECT_NOT_NULL(test, a->conn->streams[DRDMA_DATA].spare.page);

	ASSERT_EVENTUALLY(test, ring_bytes(a) == DRDMA_IDLE_RING_SIZE);
	ASSERT_EVENTUALLY(test, !READ_ONCE(a->conn->streams[DRDMA_DATA].spare.page));
	ASSERT_EVENTUALLY(test, READ_ONCE(link_of(a)->nr_slots) == DRDMA_MIN_SEND_SLOTS);
	assert_carries(test, a, &pair->b, SZ_1M);
}

static void fail_next_call_in(const char *function)
{
	struct drdma_fault_site *site;

	llist_for_each_entry(site, drdma_fault_sites.first, node)
		if (!strcmp(site->caller, function))
			atomic_set(&site->countdown, 1);
}

static void growing_pauses_after_a_failure(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	unsigned long began = jiffies;

	fail_next_call_in("drdma_rings_alloc");
	while (ring_bytes(&pair->a) == DRDMA_IDLE_RING_SIZE && jiffies - began < PATIENCE) {
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, SZ_4K, 0, PATIENCE), SZ_4K);
		assert_reads(test, &pair->b, SZ_4K);
	}
	KUNIT_EXPECT_EQ(test, ring_bytes(&pair->a), SZ_4M);
	KUNIT_EXPECT_GE(test, jiffies - began, HZ);
}

static void ask_for_receives(struct drdma_link *link)
{
	spin_lock_bh(&link->conn->lock);
	WRITE_ONCE(link->starved, true);
	wake_up_all(&link->conn->state_wait);
	spin_unlock_bh(&link->conn->lock);
}

/* The peer's wish may be older than the shortage. */
static void receives_do_not_grow_while_mappings_are_short(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_link *link = link_of(&pair->a);

	ASSERT_EVENTUALLY(test, pair_is_still(pair));
	WRITE_ONCE(link->device->mapping_failed_at, jiffies);
	ask_for_receives(link);

	ASSERT_EVENTUALLY(test, !READ_ONCE(link->starved));
	KUNIT_EXPECT_EQ(test, READ_ONCE(link->nr_buffers), DRDMA_MIN_RECEIVES);
	WRITE_ONCE(link->device->mapping_failed_at, jiffies - DRDMA_MAPPING_SHORTAGE);
}

/* Return: how many receives b has, once it has read a frame that took a's last credit. */
static unsigned int starve(struct kunit *test, struct pair *pair, size_t len)
{
	ASSERT_EVENTUALLY(test, !drdma_device_is_short(link_of(&pair->b)->device));
	ASSERT_EVENTUALLY(test, pair_is_still(pair));
	spin_lock_bh(&pair->a.conn->lock);
	link_of(&pair->a)->due_flags |= DRDMA_FLAG_STARVED;
	spin_unlock_bh(&pair->a.conn->lock);
	assert_carries(test, &pair->a, &pair->b, len);
	ASSERT_EVENTUALLY(test, !READ_ONCE(link_of(&pair->b)->starved));
	return READ_ONCE(link_of(&pair->b)->nr_buffers);
}

static void receives_grow_for_many_small_frames_but_not_for_pings(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	unsigned int beat;

	for (beat = 0; beat < 3; beat++) {
		ssleep(1);
		/* An end's own ping, and its answer to the one that crossed it */
		starve(test, pair, PING_SIZE);
		KUNIT_ASSERT_EQ(test, starve(test, pair, PING_SIZE), DRDMA_MIN_RECEIVES);
	}
	ASSERT_EVENTUALLY(test, starve(test, pair, PING_SIZE) > DRDMA_MIN_RECEIVES);
}

static void receives_grow_at_once_for_more_than_a_ping(struct kunit *test)
{
	KUNIT_EXPECT_GT(test, starve(test, pair_connected(test, NULL), 64), DRDMA_MIN_RECEIVES);
}

static void slots_do_not_grow_to_use_up_credits(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_link *link = link_of(&pair->b);

	ASSERT_EVENTUALLY(test, !drdma_device_is_short(link->device));
	ask_for_receives(link);

	ASSERT_EVENTUALLY(test, READ_ONCE(link->nr_buffers) > DRDMA_MIN_RECEIVES);
	ASSERT_EVENTUALLY(test, READ_ONCE(link->nr_buffers) == DRDMA_MIN_RECEIVES);
	ASSERT_EVENTUALLY(test, !READ_ONCE(link_of(&pair->a)->slots_wanted));
	KUNIT_EXPECT_EQ(test, READ_ONCE(link_of(&pair->a)->nr_slots), DRDMA_MIN_SEND_SLOTS);
}

static void unread_data_makes_the_sender_wait_for_the_peer(struct kunit *test)
{
	struct drdma_params params = { .send_buffer = SZ_256K, .receive_buffer = 1 };
	struct pair *pair = pair_connected(test, &params);
	struct drdma_conn *conn = pair->a.conn;
	size_t len = write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);

	ASSERT_EVENTUALLY(test, READ_ONCE(conn->wait) == DRDMA_WAIT_PEER);
	assert_reads(test, &pair->b, len);
	ASSERT_EVENTUALLY(test, READ_ONCE(conn->wait) == DRDMA_WAIT_NONE);
	KUNIT_EXPECT_GE(test, conn->counters.waited_ns[DRDMA_WAIT_PEER], jiffies_to_nsecs(MOMENT));
	KUNIT_EXPECT_EQ(test, conn->counters.waited_ns[DRDMA_WAIT_MEMORY], 0);
}

static void unmute(void *unused)
{
	WRITE_ONCE(drdma_muted_qp, NULL);
}

/* Return: what a sender with @send_buffer waits for if no send completes. */
static enum drdma_wait wait_on_a_silent_link(struct kunit *test, u32 send_buffer)
{
	struct drdma_params params = { .send_buffer = send_buffer, .linger = MOMENT };
	struct pair *pair = pair_connected(test, &params);
	struct drdma_link *link = link_of(&pair->a);

	ASSERT_EVENTUALLY(test, pair_is_still(pair));
	WRITE_ONCE(drdma_muted_qp, link->qp);
	defer(test, unmute, NULL);
	/* Nothing arrives, so credits do no harm. */
	spin_lock_bh(&pair->a.conn->lock);
	link->credits.granted += 8;
	spin_unlock_bh(&pair->a.conn->lock);
	write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);
	return READ_ONCE(pair->a.conn->wait);
}

static void own_queue_is_told_from_the_send_buffer(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, wait_on_a_silent_link(test, SZ_256K), DRDMA_WAIT_QUEUE);
	KUNIT_EXPECT_EQ(test, wait_on_a_silent_link(test, SZ_32K), DRDMA_WAIT_SEND_BUFFER);
}

static void failed_mapping_is_a_wait_for_memory(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	assert_carries(test, &pair->a, &pair->b, SZ_4K);
	fail_next_call_in("map_units");
	assert_carries(test, &pair->a, &pair->b, SZ_4K);
	KUNIT_EXPECT_GT(test, pair->a.conn->counters.waited_ns[DRDMA_WAIT_MEMORY], 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(rings_and_spare_page_are_given_back),
	KUNIT_CASE_SLOW(growing_pauses_after_a_failure),
	KUNIT_CASE_SLOW(receives_do_not_grow_while_mappings_are_short),
	KUNIT_CASE_SLOW(receives_grow_for_many_small_frames_but_not_for_pings),
	KUNIT_CASE_SLOW(receives_grow_at_once_for_more_than_a_ping),
	KUNIT_CASE_SLOW(slots_do_not_grow_to_use_up_credits),
	KUNIT_CASE_SLOW(unread_data_makes_the_sender_wait_for_the_peer),
	KUNIT_CASE_SLOW(own_queue_is_told_from_the_send_buffer),
	KUNIT_CASE_SLOW(failed_mapping_is_a_wait_for_memory),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_tend", .test_cases = cases };

kunit_test_suite(suite);
