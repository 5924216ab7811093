// SPDX-License-Identifier: GPL-2.0-only
/* Causing a shortage, and keeping it from the cases that follow. */
#include <linux/sched.h>

#include "shortage.h"

/* For so long after a send's mapping has failed, no link of the device grows. */
#define AFTERMATH (5 * HZ)

static u64 aftermath_ends;

static void end_shortage(void *failures)
{
	atomic_set(failures, 0);
}

/* @failures is one of the counts in drdma_debug_kernel. */
void fail_next(struct kunit *test, atomic_t *failures, int count)
{
	defer(test, end_shortage, failures);
	atomic_set(failures, count);
}

void note_failed_mapping(void)
{
	aftermath_ends = get_jiffies_64() + AFTERMATH;
}

void outwait_failed_mappings(void)
{
	u64 now = get_jiffies_64();

	if (now < aftermath_ends)
		schedule_timeout_uninterruptible(aftermath_ends - now);
}
