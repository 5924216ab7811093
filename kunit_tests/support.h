/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded randomness and reference bytes, for every suite. */
#ifndef DRDMA_TEST_SUPPORT_H
#define DRDMA_TEST_SUPPORT_H

#include <kunit/test.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#define DEFAULT_SEED 7789

/* Each test module has its own, as the parameter "seed". */
extern unsigned int drdma_test_seed;

static inline void report_seed(void *data)
{
	struct kunit *test = data;

	if (test->status == KUNIT_FAILURE)
		kunit_err(test, "to repeat this, load the module with seed=%u\n", drdma_test_seed);
}

/* Every case starts from the seed, so none depends on those before it. */
static inline struct rnd_state *test_rng(struct kunit *test)
{
	struct rnd_state *rng = kunit_kmalloc(test, sizeof(*rng), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rng);
	prandom_seed_state(rng, drdma_test_seed);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, report_seed, test), 0);
	return rng;
}

static inline u32 below(struct rnd_state *rng, u32 limit)
{
	return prandom_u32_state(rng) % limit;
}

static inline bool one_in(struct rnd_state *rng, u32 n)
{
	return !below(rng, n);
}

/* From 1 to @most. Every order of magnitude is as likely, and whole pages are common. */
static inline u32 random_size(struct rnd_state *rng, u32 most)
{
	u32 size = 1 + below(rng, 2U << below(rng, ilog2(most) + 1));

	return min(one_in(rng, 4) ? round_up(size, SZ_4K) : size, most);
}

/* A failed assertion ends the thread, so what cleanup uses cannot be on the stack. */
static inline void *test_alloc(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

/* @action runs when the case ends, before those that were deferred earlier. */
static inline void defer(struct kunit *test, kunit_action_t *action, void *data)
{
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, action, data), 0);
}

static inline void put_test_pages(void *page)
{
	put_page(page);
}

/* Return: one page of @size bytes, compound if need be. */
static inline struct page *test_pages(struct kunit *test, size_t size)
{
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP, get_order(size));

	KUNIT_ASSERT_NOT_NULL(test, page);
	defer(test, put_test_pages, page);
	return page;
}

/* A test stream is a pattern of this many random bytes, over and over. */
#define PATTERN_SIZE ((size_t)SZ_1M)

static inline struct page *test_pattern(struct kunit *test, struct rnd_state *rng)
{
	struct page *pattern = test_pages(test, PATTERN_SIZE);
	u64 *words = page_address(pattern), state = prandom_u32_state(rng);
	size_t i;

	/* Knuth's MMIX generator: prandom_bytes_state() is slow under emulation. */
	for (i = 0; i < PATTERN_SIZE / sizeof(*words); i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		words[i] = state ^ state >> 32;
	}
	return pattern;
}

static inline void *pattern_at(struct page *pattern, size_t position)
{
	return page_address(pattern) + position % PATTERN_SIZE;
}

/* Return: how many bytes from @position on lie together. */
static inline size_t pattern_run(size_t position)
{
	return PATTERN_SIZE - position % PATTERN_SIZE;
}

static inline bool is_pattern(struct page *pattern, size_t position, const void *bytes, size_t len)
{
	size_t first = min(len, pattern_run(position));

	return !memcmp(bytes, pattern_at(pattern, position), first) &&
	       !memcmp(bytes + first, pattern_at(pattern, 0), len - first);
}

#endif
