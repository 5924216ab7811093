/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FIELD_H
#define FIELD_H

#include <libmnl/libmnl.h>

#include "address.h"
#include "json_output.h"

enum field_kind {
	FIELD_UNKNOWN,
	FIELD_FLAG,
	FIELD_U8,
	FIELD_U16,
	FIELD_U32,
	FIELD_U64,
	FIELD_STRING,
	FIELD_ADDRESS,
	FIELD_BYTES,
};

/* What an attribute holds. A table of these is indexed by the attributes' numbers. */
struct field {
	enum field_kind kind;
	const char *name; /* in text and JSON; NULL if it is not printed as it is */
	const char *const *words; /* for the values from 0, and then NULL */
	unsigned int divisor; /* to the unit in @name */
	bool required;
};

__noreturn void malformed(void);

/* These check all that they put into @attrs, which has @count entries, like @fields. */
void fields_parse(const struct nlmsghdr *message, const struct field *fields, size_t count,
		  const struct nlattr **attrs);
void fields_parse_after(const struct nlmsghdr *message, size_t header_size,
			const struct field *fields, size_t count, const struct nlattr **attrs);
void fields_parse_nest(const struct nlattr *nest, const struct field *fields, size_t count,
		       const struct nlattr **attrs);

unsigned long long attr_number(const struct nlattr *attr);
union address attr_address(const struct nlattr *attr);

const char *word_for(const char *const *words, uint64_t value);
char *field_text(const struct field *field, const struct nlattr *attr);
struct json_object *fields_json(const struct field *fields, size_t count,
				const struct nlattr *const *attrs);

#endif
