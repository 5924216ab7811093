// SPDX-License-Identifier: GPL-2.0-only
/*
 * drdma_hello_decode() gives the verdict of wire-format.rst, and encoding gives
 * an accepted hello back. The input is the private data, which libFuzzer hands
 * over in a buffer of just its size.
 */
#include "fuzz.h"
#include "wire/hello.h"

#define HELLO_SIZE 40

static enum drdma_reject_reason verdict(const u8 *data, size_t size)
{
	if (size < HELLO_SIZE || memcmp(data, "DRMA", 4) || data[4] < HELLO_SIZE || data[4] > size)
		return DRDMA_REJECT_MALFORMED;
	if (data[5] < 1 || data[6] > 1)
		return DRDMA_REJECT_VERSION;
	/* A rejection needs no session and no frame size. */
	if (data[34] || (number_at(data + 16, 8) && number_at(data + 12, 4) >= 8192))
		return DRDMA_ACCEPTED;
	return DRDMA_REJECT_MALFORMED;
}

/* The length and the versions are the sender's own, and need not survive. */
static void check_encoding(const struct drdma_hello *hello, const u8 *data)
{
	struct drdma_wire_hello wire;
	const u8 *bytes = (u8 *)&wire;

	memset(&wire, 0x5a, sizeof(wire));
	drdma_hello_encode(&wire, hello);
	assert(verdict(bytes, sizeof(wire)) == DRDMA_ACCEPTED);
	assert(!memcmp(bytes + 7, data + 7, 35 - 7));
	assert(bytes[35] == hello->mtu && !number_at(bytes + 36, 4));
}

static void check_hello(const u8 *data, size_t size)
{
	struct drdma_hello hello;
	enum drdma_reject_reason reject_reason = drdma_hello_decode(&hello, data, size);

	assert(reject_reason == verdict(data, size));
	if (reject_reason)
		return;
	assert(hello.service == data[7]);
	assert(hello.features == number_at(data + 8, 4));
	assert(hello.frame_size == number_at(data + 12, 4));
	assert(hello.session == number_at(data + 16, 8));
	assert(hello.joins == number_at(data + 24, 8));
	assert(hello.port == number_at(data + 32, 2));
	assert(hello.reject_reason == data[34]);
	assert(hello.mtu == (data[11] & 8 ? data[35] : 0));
	/* The peer chooses the number, and the text is logged. */
	assert(*drdma_reject_text(hello.reject_reason));
	check_encoding(&hello, data);
}

int fuzz_one(const u8 *data, size_t size)
{
	struct drdma_hello hello;

	assert(drdma_hello_decode(&hello, NULL, size) == DRDMA_REJECT_MALFORMED);
	check_hello(data, size);
	return 0;
}
