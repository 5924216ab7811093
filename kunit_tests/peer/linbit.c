// SPDX-License-Identifier: GPL-2.0-only
/* Messages, written from Documentation/linbit-protocol.rst and not with the engine's code. */
#include "linbit.h"

struct linbit *linbit_create(struct kunit *test, struct peer *peer)
{
	struct linbit *linbit = test_alloc(test, sizeof(*linbit));

	linbit->peer = peer;
	linbit->credits[DRDMA_CONTROL] = 1;
	linbit->engine_credits[DRDMA_CONTROL] = 1;
	return linbit;
}

static const u8 *stream_bytes(struct kunit *test, enum drdma_stream_id id, size_t position)
{
	struct scene *scene = test->priv;

	return scene->victim.bytes + id * STREAM_SIZE + position;
}

static void take_grant(struct kunit *test, struct linbit *linbit, const __be32 *words, size_t size)
{
	u32 payer = be32_to_cpu(words[3]);

	KUNIT_ASSERT_EQ(test, size, 16);
	KUNIT_ASSERT_EQ(test, be32_to_cpu(words[0]), 0x5257494e);
	KUNIT_ASSERT_LT(test, payer, DRDMA_NR_STREAMS);
	KUNIT_ASSERT_GT_MSG(test, linbit->engine_credits[payer], 0, "a grant without a credit");
	linbit->engine_credits[payer]--;
	linbit->credits[DRDMA_DATA] += be32_to_cpu(words[1]);
	linbit->credits[DRDMA_CONTROL] += be32_to_cpu(words[2]);
	linbit->grants++;
}

static void take_message(struct kunit *test, struct linbit *linbit, const void *bytes, size_t size)
{
	u32 immediate = be32_to_cpu(linbit->peer->received.ex.imm_data), id = immediate >> 30;
	typeof(linbit->streams[0]) *stream;

	KUNIT_ASSERT_TRUE(test, linbit->peer->received.wc_flags & IB_WC_WITH_IMM);
	if (immediate == GRANT) {
		take_grant(test, linbit, bytes, size);
		return;
	}
	KUNIT_ASSERT_LT(test, id, DRDMA_NR_STREAMS);
	stream = &linbit->streams[id];
	KUNIT_ASSERT_EQ(test, immediate, KIND(id) | (stream->messages + 1));
	KUNIT_ASSERT_GT_MSG(test, linbit->engine_credits[id], 1, "the last credit is a grant's");
	KUNIT_ASSERT_TRUE(test, size && size <= SZ_4K);
	KUNIT_ASSERT_EQ(test, memcmp(bytes, stream_bytes(test, id, stream->len), size), 0);
	linbit->engine_credits[id]--;
	stream->sizes[stream->messages++] = size;
	stream->len += size;
}

/* Take in what the engine has sent. Return: @linbit, for use in a condition. */
struct linbit *linbit_poll(struct kunit *test, struct linbit *linbit)
{
	const void *bytes;
	size_t size;

	while ((bytes = peer_receive(linbit->peer, &size)))
		take_message(test, linbit, bytes, size);
	return linbit;
}

void linbit_grant(struct kunit *test, struct linbit *linbit, u32 data, u32 control)
{
	u32 payer = linbit->credits[DRDMA_DATA] ? DRDMA_DATA : DRDMA_CONTROL;
	__be32 words[] = { cpu_to_be32(0x5257494e), cpu_to_be32(data), cpu_to_be32(control),
			   cpu_to_be32(payer) };

	KUNIT_ASSERT_GT(test, linbit->credits[payer]--, 0);
	linbit->engine_credits[DRDMA_DATA] += data;
	linbit->engine_credits[DRDMA_CONTROL] += control;
	memcpy(linbit->peer->out, words, sizeof(words));
	peer_send_immediate(test, linbit->peer, sizeof(words), GRANT);
}

/* Send @len bytes from @position of a stream as message @number, with or without a credit. */
void linbit_force(struct kunit *test, struct linbit *linbit, enum drdma_stream_id id, u32 number,
		  size_t position, size_t len)
{
	memcpy(linbit->peer->out, stream_bytes(test, id, position), len);
	peer_send_immediate(test, linbit->peer, len, KIND(id) | number);
}

/* The same, once the credits allow it. */
void linbit_send(struct kunit *test, struct linbit *linbit, enum drdma_stream_id id, u32 number,
		 size_t position, size_t len)
{
	ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->credits[id] > 1);
	linbit->credits[id]--;
	linbit_force(test, linbit, id, number, position, len);
}
