// SPDX-License-Identifier: GPL-2.0-only
/* The private data that opens a link. */
#include "wire/hello.h"
#include "../support.h"

/* The format is released: if this needs changing, old nodes can no longer connect. */
static const u8 golden[40] = "DRMA" /* magic */
			     "\x28\x01\x01\x02" /* length, version, min_version, service */
			     "\x21\x22\x23\x24" /* features */
			     "\x00\x01\x10\x00" /* frame_size */
			     "\x01\x02\x03\x04\x05\x06\x07\x08" /* session */
			     "\x11\x12\x13\x14\x15\x16\x17\x18" /* joins */
			     "\x1e\x6d" /* port */
			     "\x00\x00\x00\x00\x00\x00"; /* reject_reason, mtu, reserved */

static const struct drdma_hello golden_hello = {
	.session = 0x0102030405060708,
	.joins = 0x1112131415161718,
	.features = 0x21222324,
	.frame_size = 69632,
	.port = 7789,
	.service = DRDMA_SERVICE_SOCKET,
};

static void assert_decodes(struct kunit *test, const void *data, size_t len,
			   const struct drdma_hello *expected)
{
	struct drdma_hello hello;

	KUNIT_ASSERT_EQ(test, drdma_hello_decode(&hello, data, len), DRDMA_ACCEPTED);
	KUNIT_ASSERT_EQ(test, hello.session, expected->session);
	KUNIT_ASSERT_EQ(test, hello.joins, expected->joins);
	KUNIT_ASSERT_EQ(test, hello.features, expected->features);
	KUNIT_ASSERT_EQ(test, hello.frame_size, expected->frame_size);
	KUNIT_ASSERT_EQ(test, hello.port, expected->port);
	KUNIT_ASSERT_EQ(test, hello.service, expected->service);
	KUNIT_ASSERT_EQ(test, hello.reject_reason, expected->reject_reason);
}

static void golden_bytes(struct kunit *test)
{
	struct drdma_wire_hello wire;

	memset(&wire, 0xff, sizeof(wire));
	drdma_hello_encode(&wire, &golden_hello);
	KUNIT_EXPECT_MEMEQ(test, &wire, golden, sizeof(golden));
	assert_decodes(test, golden, sizeof(golden), &golden_hello);
	KUNIT_EXPECT_EQ(test, DRDMA_SERVICE_DRBD9, 1);
}

/* A rejection has neither a session nor a frame size. */
static void golden_reject_reasons(struct kunit *test)
{
	static const u8 in_wire_order[] = {
		DRDMA_REJECT_MALFORMED, DRDMA_REJECT_VERSION,	DRDMA_REJECT_SERVICE,
		DRDMA_REJECT_ADDRESS,	DRDMA_REJECT_SESSION,	DRDMA_REJECT_BUSY,
		DRDMA_REJECT_CROSSED,	DRDMA_REJECT_RESOURCES,
	};
	u8 expected[40] = "DRMA\x28\x01\x01";
	struct drdma_wire_hello wire;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(in_wire_order); i++) {
		struct drdma_hello hello = { .reject_reason = in_wire_order[i] };

		expected[34] = i + 1;
		drdma_hello_encode(&wire, &hello);
		KUNIT_EXPECT_MEMEQ(test, &wire, expected, sizeof(expected));
		assert_decodes(test, expected, sizeof(expected), &hello);
	}
}

static void round_trips(struct kunit *test)
{
	struct rnd_state *rng = test_rng(test);
	struct drdma_wire_hello wire;
	struct drdma_hello hello;
	unsigned int i;

	for (i = 0; i < 1000; i++) {
		prandom_bytes_state(rng, &hello, sizeof(hello));
		hello.session = hello.session ?: 1;
		hello.frame_size = max(hello.frame_size, DRDMA_MIN_FRAME_SIZE);
		drdma_hello_encode(&wire, &hello);
		assert_decodes(test, &wire, sizeof(wire), &hello);
	}
}

static void later_versions_are_understood(struct kunit *test)
{
	u8 padded[56];
	struct drdma_wire_hello *wire = (void *)padded;

	memset(padded, 0xa5, sizeof(padded));
	memcpy(padded, golden, sizeof(golden));
	assert_decodes(test, padded, sizeof(padded), &golden_hello);

	wire->length = sizeof(padded);
	wire->version = DRDMA_VERSION + 1;
	memset(wire->reserved, 0xff, sizeof(wire->reserved));
	assert_decodes(test, padded, sizeof(padded), &golden_hello);
}

static void mtu_counts_only_with_its_feature(struct kunit *test)
{
	struct drdma_wire_hello wire;
	struct drdma_hello hello;
	u8 data[sizeof(golden)];

	memcpy(data, golden, sizeof(data));
	data[35] = 3;
	KUNIT_ASSERT_EQ(test, drdma_hello_decode(&hello, data, sizeof(data)), DRDMA_ACCEPTED);
	KUNIT_EXPECT_EQ(test, hello.mtu, 0);
	data[11] |= 8;
	KUNIT_ASSERT_EQ(test, drdma_hello_decode(&hello, data, sizeof(data)), DRDMA_ACCEPTED);
	KUNIT_EXPECT_EQ(test, hello.mtu, 3);
	drdma_hello_encode(&wire, &hello);
	KUNIT_EXPECT_MEMEQ(test, &wire, data, sizeof(data));
}

static void truncation_is_refused(struct kunit *test)
{
	struct drdma_hello hello;
	size_t len;

	KUNIT_EXPECT_EQ(test, drdma_hello_decode(&hello, NULL, 56), DRDMA_REJECT_MALFORMED);
	for (len = 0; len < sizeof(golden); len++)
		KUNIT_EXPECT_EQ(test, drdma_hello_decode(&hello, golden, len),
				DRDMA_REJECT_MALFORMED);
}

static void bad_fields_are_refused(struct kunit *test)
{
	static const struct {
		const char *what;
		u8 offset, len;
		const char *bytes;
		enum drdma_reject_reason verdict;
	} edits[] = {
		{ "wrong magic", 3, 1, "B", DRDMA_REJECT_MALFORMED },
		{ "length too small", 4, 1, "\x27", DRDMA_REJECT_MALFORMED },
		{ "length beyond the data", 4, 1, "\x29", DRDMA_REJECT_MALFORMED },
		{ "too old", 5, 2, "\0\0", DRDMA_REJECT_VERSION },
		{ "too new", 5, 2, "\2\2", DRDMA_REJECT_VERSION },
		{ "frames too small", 12, 4, "\0\0\x1f\xff", DRDMA_REJECT_MALFORMED },
		{ "frames just large enough", 12, 4, "\0\0\x20\0", DRDMA_ACCEPTED },
		{ "no session", 16, 8, "\0\0\0\0\0\0\0\0", DRDMA_REJECT_MALFORMED },
	};
	struct drdma_hello hello;
	u8 data[sizeof(golden)];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(edits); i++) {
		memcpy(data, golden, sizeof(data));
		memcpy(data + edits[i].offset, edits[i].bytes, edits[i].len);
		KUNIT_EXPECT_EQ_MSG(test, drdma_hello_decode(&hello, data, sizeof(data)),
				    edits[i].verdict, "%s", edits[i].what);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(golden_bytes),
	KUNIT_CASE(golden_reject_reasons),
	KUNIT_CASE(round_trips),
	KUNIT_CASE(later_versions_are_understood),
	KUNIT_CASE(mtu_counts_only_with_its_feature),
	KUNIT_CASE(truncation_is_refused),
	KUNIT_CASE(bad_fields_are_refused),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_hello", .test_cases = cases };

kunit_test_suite(suite);
