/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the text of drdma_conn_show(). A line or key that is missing fails the case. */
#ifndef DRDMA_TEST_SHOW_H
#define DRDMA_TEST_SHOW_H

#include <linux/in.h>
#include <linux/seq_file.h>

#include "drbd_rdma.h"
#include "support.h"

/* For the case's thread only. Return: the text, which lasts until the next call. */
static inline const char *show(struct kunit *test, struct drdma_conn *conn)
{
	static char text[SZ_16K];
	struct seq_file file = { .buf = text, .size = sizeof(text) };

	drdma_conn_show(conn, &file);
	KUNIT_ASSERT_FALSE(test, seq_has_overflowed(&file));
	text[file.count] = '\0';
	return text;
}

/* Return: the first line that begins with @start, apart from its indent. */
static inline const char *line_of(struct kunit *test, const char *text, const char *start)
{
	const char *line = text;

	while (*line && !strstarts(line, start))
		line = skip_spaces(strchrnul(line, '\n'));
	KUNIT_ASSERT_TRUE_MSG(test, *line, "no line '%s' in:\n%s", start, text);
	return line;
}

static inline const char *path_line_of(struct kunit *test, const char *text,
				       const struct sockaddr_in *local)
{
	char start[48];

	snprintf(start, sizeof(start), "path local:%pISpc ", local);
	return line_of(test, text, start);
}

/* Return: the value, which ends at a space or a newline. */
static inline const char *value_of(struct kunit *test, const char *line, const char *key)
{
	int len = strcspn(line, "\n");
	const char *found;
	char label[32];

	snprintf(label, sizeof(label), " %s:", key);
	found = strnstr(line, label, len);
	KUNIT_ASSERT_NOT_NULL_MSG(test, found, "no '%s' in: %.*s", key, len, line);
	return found + strlen(label);
}

static inline bool value_is(struct kunit *test, const char *line, const char *key, const char *word)
{
	const char *value = value_of(test, line, key);

	return strstarts(value, word) && strcspn(value, "\n ") == strlen(word);
}

static inline u64 number_of(struct kunit *test, const char *line, const char *key)
{
	const char *value = value_of(test, line, key);
	char digits[24];
	u64 number;

	snprintf(digits, sizeof(digits), "%.*s", (int)strcspn(value, "\n "), value);
	KUNIT_ASSERT_EQ_MSG(test, kstrtou64(digits, 10, &number), 0, "%s is '%s'", key, digits);
	return number;
}

#endif
