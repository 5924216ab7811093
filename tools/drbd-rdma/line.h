/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LINE_H
#define LINE_H

#include "field.h"

/* A line of key:value words on standard output, as drbdsetup prints them */
struct line {
	int indent;
	bool wraps;
	int column;
};

void line_word(struct line *line, const char *word);
void line_pair(struct line *line, const char *key, const char *value);
void line_fields(struct line *line, const struct field *fields, const struct nlattr *const *attrs,
		 const int *chosen);
void line_break(struct line *line);

#endif
