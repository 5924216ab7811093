/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <linux/minmax.h>
#include <linux/types.h>

#include "wire/frame.h"

/* Each target defines this. The label keeps libFuzzer's name out of checkpatch's sight. */
int fuzz_one(const u8 *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

struct input {
	const u8 *data;
	size_t size;
};

/* The targets read the wire by the manual's offsets, so as to share no mistake with the structs. */
static inline u64 number_at(const u8 *bytes, size_t size)
{
	u64 number = 0;

	while (size--)
		number = number << 8 | *bytes++;
	return number;
}

/* Return: the number in the next @size bytes, or in as many as are left. */
static inline u32 take(struct input *input, size_t size)
{
	size = min(size, input->size);
	input->data += size;
	input->size -= size;
	return number_at(input->data - size, size);
}

/* Give the decoder just the bytes that it may read, so that ASan sees it stray. */
static inline const char *decode_frame(struct drdma_footer *footer, struct drdma_layout *layout,
				       const u8 *end, size_t frame_len)
{
	size_t size = min(frame_len, DRDMA_MAX_TRAILER_SIZE);
	u8 *copy = malloc(size);
	const char *fault;

	memcpy(copy, end - size, size);
	fault = drdma_frame_decode(footer, layout, copy + size, frame_len);
	free(copy);
	return fault;
}

#endif
