// SPDX-License-Identifier: GPL-2.0-only
/* Sets of vectors, written as the kernel writes sets of CPUs: 0-3,8 */
#include <ctype.h>

#include "vector_list.h"

static bool take_vector(const char **text, unsigned long *vector)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*vector = strtoul(*text, &end, 10);
	*text = end;
	return *vector < DRDMA_MAX_VECTORS;
}

bool vector_list_parse(struct vector_list *list, const char *text)
{
	unsigned long first, last;

	memset(list, 0, sizeof(*list));
	if (!strcmp(text, "all"))
		return true;
	do {
		if (!take_vector(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_vector(&text, &last) || last < first)
				return false;
		}
		for (; first <= last; first++)
			list->words[first / 32] |= 1U << first % 32;
	} while (*text++ == ',');
	return !text[-1];
}

static bool has(const struct vector_list *list, unsigned int vector)
{
	return vector < DRDMA_MAX_VECTORS && list->words[vector / 32] & 1U << vector % 32;
}

void vector_list_print(const struct vector_list *list)
{
	unsigned int first, last;
	bool any = false;

	for (first = 0; first < DRDMA_MAX_VECTORS; first = last + 1) {
		last = first;
		if (!has(list, first))
			continue;
		while (has(list, last + 1))
			last++;
		printf("%s%u", any ? "," : "", first);
		if (last != first)
			printf("-%u", last);
		any = true;
	}
	if (!any)
		fputs("all", stdout);
}
