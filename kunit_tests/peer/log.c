// SPDX-License-Identifier: GPL-2.0-only
/* The engine's lines, caught at printk's tracepoint, which no log level hides them from. */
#include <linux/ratelimit.h>
#include <linux/sched.h>
#include <trace/events/printk.h>

#include "log.h"

#define PREFIX "drbd_rdma: "
/* Leaves room for two lines in a case, so that the rate limit cannot hide a second one. */
#define HISTORY (DEFAULT_RATELIMIT_BURST - 1)

static DEFINE_RAW_SPINLOCK(lock); /* guards all below */
static unsigned long printed_at[HISTORY];
static unsigned int total, total_at_begin;
static char text[512]; /* the lines since log_begin(), as far as they fit */

static void on_line(void *data, const char *line, size_t len)
{
	unsigned long flags;
	size_t used;

	if (len < strlen(PREFIX) || !str_has_prefix(line, PREFIX))
		return;
	raw_spin_lock_irqsave(&lock, flags);
	printed_at[total++ % HISTORY] = jiffies;
	used = strlen(text);
	snprintf(text + used, sizeof(text) - used, "\n%.*s", (int)len, line);
	raw_spin_unlock_irqrestore(&lock, flags);
}

int log_attach(struct kunit_suite *suite)
{
	return register_trace_console(on_line, NULL);
}

void log_detach(struct kunit_suite *suite)
{
	unregister_trace_console(on_line, NULL);
	tracepoint_synchronize_unregister();
}

/* Forget the lines so far, and wait until the engine's rate limit lets new ones through. */
void log_begin(void)
{
	unsigned long free_at = jiffies;

	raw_spin_lock_irq(&lock);
	if (total >= HISTORY)
		free_at = printed_at[total % HISTORY] + DEFAULT_RATELIMIT_INTERVAL + 1;
	total_at_begin = total;
	text[0] = '\0';
	raw_spin_unlock_irq(&lock);

	while (time_before(jiffies, free_at))
		schedule_timeout_uninterruptible(HZ / 50);
}

unsigned int log_lines(void)
{
	unsigned int lines;

	raw_spin_lock_irq(&lock);
	lines = total - total_at_begin;
	raw_spin_unlock_irq(&lock);
	return lines;
}

/* Since log_begin() there has been one line, which has @cause in it; or if that is NULL, none. */
void log_expect(struct kunit *test, const char *cause)
{
	char lines[sizeof(text)];

	raw_spin_lock_irq(&lock);
	strscpy(lines, text, sizeof(lines));
	raw_spin_unlock_irq(&lock);

	KUNIT_EXPECT_EQ_MSG(test, log_lines(), cause ? 1 : 0, "logged:%s", lines);
	if (cause)
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(lines, cause), "no '%s' in:%s", cause,
					  lines);
}
