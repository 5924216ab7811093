// SPDX-License-Identifier: GPL-2.0-only
#include "line.h"

#define WIDTH 80
#define CONTINUATION_INDENT 4

/* What follows goes on a continuation line. This also ends the last one. */
void line_break(struct line *line)
{
	if (line->column > 0) {
		putchar('\n');
		line->column = -1;
	}
}

void line_word(struct line *line, const char *word)
{
	if (line->wraps && line->column + 1 + strlen(word) > WIDTH)
		line_break(line);
	if (line->column > 0)
		line->column += printf(" %s", word);
	else
		line->column = printf("%*s%s",
				      line->indent + (line->column ? CONTINUATION_INDENT : 0), "",
				      word);
}

void line_pair(struct line *line, const char *key, const char *value)
{
	scoped_char *word = format("%s:%s", key, value);

	line_word(line, word);
}

/* @chosen lists the numbers of attributes, and ends with 0. Absent ones are left out. */
void line_fields(struct line *line, const struct field *fields, const struct nlattr *const *attrs,
		 const int *chosen)
{
	for (; *chosen; chosen++) {
		scoped_char *value = field_text(&fields[*chosen], attrs[*chosen]);

		if (value)
			line_pair(line, fields[*chosen].name, value);
	}
}
