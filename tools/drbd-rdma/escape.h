/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ESCAPE_H
#define ESCAPE_H

/* In each, a byte that is not UTF-8 becomes the four characters \xNN. */
enum escape_style {
	ESCAPE_JSON, /* nothing more, since json-c does the rest */
	ESCAPE_LABEL, /* within the quotes of a Prometheus label */
	ESCAPE_PHRASE, /* for a terminal: also control characters, quotes and backslashes */
	ESCAPE_WORD, /* also spaces */
};

char *escape(const char *text, enum escape_style style);

#endif
