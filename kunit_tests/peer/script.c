// SPDX-License-Identifier: GPL-2.0-only
/* Hellos and frames, written from Documentation/wire-format.rst and not with the engine's code. */
#include <linux/unaligned.h>

#include "script.h"

void apply_patch(const struct patch *patch, void *end)
{
	__be64 value = cpu_to_be64(patch->value);

	memcpy(end - patch->from_end, (void *)&value + sizeof(value) - patch->size, patch->size);
}

struct script *script_create(struct kunit *test, const u8 *bytes)
{
	struct script *script = test_alloc(test, sizeof(*script));

	script->peer = peer_create(test);
	script->bytes = bytes;
	script->credits = PEER_RECEIVES;
	script->grant = PEER_RECEIVES;
	script->engine_credits = DRDMA_FIRST_CREDITS;
	return script;
}

/* For a peer that listens at @address */
struct drdma_wire_hello script_hello(struct sockaddr_in address)
{
	return (struct drdma_wire_hello){
		.magic = cpu_to_be32(DRDMA_MAGIC),
		.length = sizeof(struct drdma_wire_hello),
		.version = 1,
		.min_version = 1,
		.service = DRDMA_SERVICE_DRBD9,
		.frame_size = cpu_to_be32(PEER_RECEIVE_SIZE),
		/* The highest id wins if the engine's own dial crosses. */
		.session = cpu_to_be64(U64_MAX),
		.port = address.sin_port,
	};
}

/* Return: the engine's request, reply or rejection. */
const struct drdma_wire_hello *script_engine_hello(struct kunit *test, struct script *script)
{
	const struct drdma_wire_hello *hello = (void *)script->peer->private_data;

	KUNIT_ASSERT_GE(test, script->peer->private_len, sizeof(*hello));
	KUNIT_ASSERT_EQ(test, be32_to_cpu(hello->magic), DRDMA_MAGIC);
	KUNIT_ASSERT_GE(test, hello->length, sizeof(*hello));
	KUNIT_ASSERT_LE(test, hello->min_version, 1);
	return hello;
}

static __be32 to_wire(u32 count)
{
	return cpu_to_be32(DRDMA_ORIGIN + count);
}

static u32 from_wire(__be32 counter)
{
	return be32_to_cpu(counter) - DRDMA_ORIGIN;
}

static void check_bytes(struct kunit *test, struct script *script, const void *frame,
			const struct drdma_wire_footer *footer)
{
	const __be16 *extents = (const __be16 *)footer - footer->nr_extents;
	size_t *position = &script->streams[footer->stream].len;
	const void *next[2] = { frame, frame }; /* small byte, and unit */
	unsigned int i;

	for (i = 0; i < footer->nr_extents; i++) {
		u16 extent = get_unaligned_be16(&extents[i]);

		if (extent & DRDMA_EXTENT_UNITS)
			next[0] += (extent & DRDMA_EXTENT_COUNT) * DRDMA_UNIT_SIZE;
	}
	for (i = 0; i < footer->nr_extents; i++) {
		u16 extent = get_unaligned_be16(&extents[i]);
		bool units = extent & DRDMA_EXTENT_UNITS;
		size_t len = (extent & DRDMA_EXTENT_COUNT) * (units ? DRDMA_UNIT_SIZE : 1);
		const u8 *expected = script->bytes + footer->stream * STREAM_SIZE + *position;

		KUNIT_ASSERT_LE(test, next[units] + len - frame, (void *)extents - frame);
		KUNIT_ASSERT_EQ(test, memcmp(next[units], expected, len), 0);
		next[units] += len;
		*position += len;
	}
}

/* The engine has to keep to the rules, whatever its peer does. */
static void take_frame(struct kunit *test, struct script *script, const void *frame, size_t size)
{
	const struct drdma_wire_footer *footer = frame + size - sizeof(*footer);
	unsigned int i;

	KUNIT_ASSERT_GE(test, size, sizeof(*footer));
	KUNIT_ASSERT_LT_MSG(test, script->received, script->credits, "a frame without a credit");
	script->received++;
	script->engine_credits = from_wire(footer->credits);
	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		script->streams[i].engine_ack = from_wire(footer->streams[i].ack);
		script->streams[i].engine_grant = from_wire(footer->streams[i].grant);
	}
	if (footer->stream == DRDMA_NO_STREAM)
		return;

	KUNIT_ASSERT_LT(test, footer->stream, DRDMA_NR_STREAMS);
	KUNIT_ASSERT_LT_MSG(test, from_wire(footer->seq), script->grant, "beyond the grant");
	KUNIT_ASSERT_EQ(test, from_wire(footer->seq), script->streams[footer->stream].frames);
	script->streams[footer->stream].frames++;
	check_bytes(test, script, frame, footer);
}

/* Take in what the engine has sent. Return: @script, for use in a condition. */
struct script *script_poll(struct kunit *test, struct script *script)
{
	const void *frame;
	size_t size;

	while ((frame = peer_receive(script->peer, &size)))
		take_frame(test, script, frame, size);
	return script;
}

u32 script_credits_left(struct kunit *test, struct script *script)
{
	return script_poll(test, script)->engine_credits - script->sent;
}

/*
 * Put frame @n of a stream, with @len bytes, where the peer sends from. It
 * acknowledges nothing, since no case writes enough to need that. Return: its size.
 */
size_t script_build(struct script *script, enum drdma_stream_id id, u32 n, size_t len, u8 flags)
{
	void *frame = script->peer->out;
	struct drdma_wire_footer *footer;
	__be16 *extents = frame + len;
	unsigned int i, count = 0;

	if (len)
		memcpy(frame, script->bytes + id * STREAM_SIZE + n * CHUNK, len);
	if (len / DRDMA_UNIT_SIZE)
		put_unaligned_be16(DRDMA_EXTENT_UNITS | len / DRDMA_UNIT_SIZE, &extents[count++]);
	if (len % DRDMA_UNIT_SIZE)
		put_unaligned_be16(len % DRDMA_UNIT_SIZE, &extents[count++]);

	footer = (void *)&extents[count];
	*footer = (struct drdma_wire_footer){
		.seq = to_wire(n),
		.credits = to_wire(script->credits),
		.nr_extents = count,
		.stream = id,
		.flags = flags,
		.arrived = cpu_to_be16(script->names_join ? DRDMA_ORIGIN + script->received : 0),
	};
	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		footer->streams[i].ack = to_wire(0);
		footer->streams[i].grant = to_wire(script->grant);
	}
	return (void *)(footer + 1) - frame;
}

void script_post(struct kunit *test, struct script *script, size_t size)
{
	script->sent++;
	peer_send(test, script->peer, size);
}

/* Send frame @n of a stream, or an empty frame, with or without a credit. */
void script_force(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n,
		  u8 flags)
{
	size_t len = id == DRDMA_NO_STREAM ? 0 : CHUNK;

	script_post(test, script, script_build(script, id, n, len, flags));
}

/* The same, once the credits allow it. */
void script_send(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n,
		 u8 flags)
{
	u32 reserve = id == DRDMA_DATA ? DRDMA_DATA_RESERVE : DRDMA_CONTROL_RESERVE;

	ASSERT_EVENTUALLY(test, script_credits_left(test, script) > reserve);
	script_force(test, script, id, n, flags);
}

/* Until the engine has all frames up to and including @n */
void script_await_ack(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n)
{
	ASSERT_EVENTUALLY(test, script_poll(test, script)->streams[id].engine_ack == n + 1);
}

/* Exchange first frames. */
void script_greet(struct kunit *test, struct script *script, bool dialled)
{
	if (dialled) {
		unsigned long ticks = MOMENT;

		script_send(test, script, DRDMA_NO_STREAM, 0, DRDMA_FLAG_ACK_REQ);
		while (!script_poll(test, script)->received && ticks--)
			schedule_timeout_uninterruptible(1);
		/* Soft-iWARP can overlook the first frame until another follows. */
		if (!script->received)
			script_send(test, script, DRDMA_NO_STREAM, 0, DRDMA_FLAG_ACK_REQ);
	}
	ASSERT_EVENTUALLY(test, script_poll(test, script)->received);
	if (!dialled)
		script_send(test, script, DRDMA_NO_STREAM, 0, DRDMA_FLAG_RESERVED);
}
