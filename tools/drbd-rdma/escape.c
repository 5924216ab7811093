// SPDX-License-Identifier: GPL-2.0-only
/* Making any bytes safe to print, whatever the locale. */
#include "escape.h"
#include "util.h"

/* Return: the length of the character at @text, or 0 if that is not UTF-8. */
static size_t decode(const unsigned char *text, uint32_t *code)
{
	static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length, i;

	*code = *text;
	if (*text < 0x80)
		return 1;
	if (*text < 0xc0 || *text >= 0xf8)
		return 0;
	length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	*code &= 0x7f >> length;
	for (i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* With Unicode's line separators, and its overrides of the writing direction */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool needs_hex(uint32_t code, enum escape_style style)
{
	if (style == ESCAPE_JSON)
		return false;
	if (style == ESCAPE_LABEL)
		return is_control(code) && code != '\n';
	return is_control(code) || code == '\\' || code == '"' ||
	       (code == ' ' && style == ESCAPE_WORD);
}

/* The caller frees the result. */
char *escape(const char *text, enum escape_style style)
{
	const unsigned char *in = (const unsigned char *)text;
	char *result = allocated(calloc(strlen(text) + 1, strlen("\\\\xNN"))), *out = result;

	while (*in) {
		uint32_t code;
		size_t length = decode(in, &code);

		/* After its first byte, the rest of a character is not UTF-8 any more. */
		if (!length || needs_hex(code, style)) {
			out += sprintf(out, "%s\\x%02x", style == ESCAPE_LABEL ? "\\" : "", *in++);
		} else if (style == ESCAPE_LABEL && strchr("\\\"\n", *in)) {
			out += sprintf(out, "\\%c", *in == '\n' ? 'n' : *in);
			in++;
		} else {
			out = mempcpy(out, in, length);
			in += length;
		}
	}
	return result;
}
