// SPDX-License-Identifier: GPL-2.0-only
/* The engine's lines, caught at printk's tracepoint, which no log level hides them from. */
#include <trace/events/printk.h>

#include "../../drbd_transport/debug/kernel.h"
#include "log.h"

#define PREFIX "drbd_rdma: "

static DEFINE_RAW_SPINLOCK(lock); /* guards all below */
static unsigned int count; /* of the lines since log_begin() */
static char text[512]; /* those lines, as far as they fit */

static void on_line(void *data, const char *line, size_t len)
{
	unsigned long flags;
	size_t used;

	if (len < strlen(PREFIX) || !str_has_prefix(line, PREFIX))
		return;
	/* Soft-iWARP may report this, too, of a link that fails. */
	if (strnstr(line, "queue pair event: QP fatal error", len))
		return;
	raw_spin_lock_irqsave(&lock, flags);
	count++;
	used = strlen(text);
	snprintf(text + used, sizeof(text) - used, "\n%.*s", (int)len, line);
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* The rate limit is lifted, so that it cannot hide a line. */
int log_attach(struct kunit_suite *suite)
{
	WRITE_ONCE(drdma_debug_kernel.log_all, true);
	return register_trace_console(on_line, NULL);
}

void log_detach(struct kunit_suite *suite)
{
	WRITE_ONCE(drdma_debug_kernel.log_all, false);
	unregister_trace_console(on_line, NULL);
	tracepoint_synchronize_unregister();
}

/* Forget the lines so far. */
void log_begin(void)
{
	raw_spin_lock_irq(&lock);
	count = 0;
	text[0] = '\0';
	raw_spin_unlock_irq(&lock);
}

unsigned int log_lines(void)
{
	unsigned int lines;

	raw_spin_lock_irq(&lock);
	lines = count;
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
