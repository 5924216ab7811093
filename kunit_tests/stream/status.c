// SPDX-License-Identifier: GPL-2.0-only
/* The state of a pair, as debugfs would show it. */
#include "../show.h"
#include "status.h"

/* @line is "sent" or "received". */
u64 end_counter(struct kunit *test, struct end *end, const char *line, const char *key)
{
	return number_of(test, line_of(test, show(test, end->conn), line), key);
}

/* @size is "least" or "grown". */
bool end_has_rings(struct kunit *test, struct end *end, const char *size)
{
	return value_is(test, line_of(test, show(test, end->conn), "connection"), "rings", size);
}

static const char *link_line(struct kunit *test, struct end *end, unsigned int path)
{
	return path_line_of(test, show(test, end->conn), &end->paths[path].local);
}

u64 link_number(struct kunit *test, struct end *end, unsigned int path, const char *key)
{
	return number_of(test, link_line(test, end, path), key);
}

bool link_has(struct kunit *test, struct end *end, unsigned int path, const char *key,
	      const char *word)
{
	return value_is(test, link_line(test, end, path), key, word);
}

/* Return: how many are up. */
unsigned int end_links(struct kunit *test, struct end *end)
{
	const char *text = show(test, end->conn);
	unsigned int i, count = 0;

	for (i = 0; i < end->nr_paths; i++)
		if (end->paths[i].path)
			count += value_is(test, path_line_of(test, text, &end->paths[i].local),
					  "link", "up");
	return count;
}

void await_links(struct kunit *test, struct pair *pair, unsigned int count)
{
	ASSERT_EVENTUALLY(test,
			  end_links(test, &pair->a) == count && end_links(test, &pair->b) == count);
}

/* Until all that was written has been posted, so that the next write starts a frame */
void await_sent(struct kunit *test, struct end *end)
{
	size_t written = end->written[DRDMA_DATA] + end->written[DRDMA_CONTROL];

	ASSERT_EVENTUALLY(test, end_counter(test, end, "sent", "bytes") == written);
}

/* For a pair that has lost no frame. The arrivals are read first, as the counts only rise. */
bool nothing_is_under_way(struct kunit *test, struct pair *pair)
{
	u64 at_a = end_counter(test, &pair->a, "received", "frames");
	u64 at_b = end_counter(test, &pair->b, "received", "frames");

	return end_counter(test, &pair->a, "sent", "frames") == at_b &&
	       end_counter(test, &pair->b, "sent", "frames") == at_a;
}

/* Until all data is acknowledged, and no frame is under way */
void await_stillness(struct kunit *test, struct pair *pair)
{
	ASSERT_EVENTUALLY(test, !end_stats(&pair->a).queued && !end_stats(&pair->b).queued);
	ASSERT_EVENTUALLY(test, nothing_is_under_way(test, pair));
}
