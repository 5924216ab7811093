// SPDX-License-Identifier: GPL-2.0-only
/* Checking netlink attributes against a table, and turning them into text and JSON. */
#include <linux/genetlink.h>

#include "escape.h"
#include "field.h"

void malformed(void)
{
	errx(EXIT_FAILED, "the kernel has sent a message that is not valid");
}

static bool is_valid(const struct field *field, const struct nlattr *attr)
{
	static const enum mnl_attr_data_type types[] = {
		[FIELD_FLAG] = MNL_TYPE_FLAG,	 [FIELD_U8] = MNL_TYPE_U8,
		[FIELD_U16] = MNL_TYPE_U16,	 [FIELD_U32] = MNL_TYPE_U32,
		[FIELD_U64] = MNL_TYPE_U64,	 [FIELD_STRING] = MNL_TYPE_NUL_STRING,
		[FIELD_BYTES] = MNL_TYPE_UNSPEC,
	};
	union address address;

	if (field->kind == FIELD_ADDRESS)
		return address_copy(&address, mnl_attr_get_payload(attr),
				    mnl_attr_get_payload_len(attr));
	return !mnl_attr_validate(attr, types[field->kind]);
}

static void parse(const void *start, size_t size, const struct field *fields, size_t count,
		  const struct nlattr **attrs)
{
	const struct nlattr *attr;
	size_t type;

	for (type = 0; type < count; type++)
		attrs[type] = NULL;
	mnl_attr_for_each_payload(start, size) {
		type = mnl_attr_get_type(attr);
		if (type >= count || fields[type].kind == FIELD_UNKNOWN)
			continue;
		if (!is_valid(&fields[type], attr))
			malformed();
		attrs[type] = attr;
	}
	if ((const char *)attr < (const char *)start + size)
		malformed();
	for (type = 0; type < count; type++)
		if (fields[type].required && !attrs[type])
			malformed();
}

void fields_parse_after(const struct nlmsghdr *message, size_t header_size,
			const struct field *fields, size_t count, const struct nlattr **attrs)
{
	size_t size = mnl_nlmsg_get_payload_len(message);

	if (size < header_size)
		malformed();
	parse(mnl_nlmsg_get_payload_offset(message, header_size), size - header_size, fields, count,
	      attrs);
}

void fields_parse(const struct nlmsghdr *message, const struct field *fields, size_t count,
		  const struct nlattr **attrs)
{
	fields_parse_after(message, GENL_HDRLEN, fields, count, attrs);
}

void fields_parse_nest(const struct nlattr *nest, const struct field *fields, size_t count,
		       const struct nlattr **attrs)
{
	parse(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), fields, count, attrs);
}

/* For a number of any size. Return: 0 if @attr is NULL. */
unsigned long long attr_number(const struct nlattr *attr)
{
	switch (attr ? mnl_attr_get_payload_len(attr) : 0) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	}
	return 0;
}

union address attr_address(const struct nlattr *attr)
{
	union address address;

	address_copy(&address, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
	return address;
}

/* A later kernel may have more values. */
const char *word_for(const char *const *words, uint64_t value)
{
	for (; *words; words++)
		if (!value--)
			return *words;
	return "unknown";
}

static unsigned long long scaled(const struct field *field, const struct nlattr *attr)
{
	return attr_number(attr) / (field->divisor ?: 1);
}

/* Return: one word, to be freed; NULL if the attribute is absent, unless it is a flag. */
char *field_text(const struct field *field, const struct nlattr *attr)
{
	union address address;

	if (field->kind == FIELD_FLAG)
		return format("%s", attr ? "yes" : "no");
	if (!attr)
		return NULL;
	if (field->kind == FIELD_STRING)
		return escape(mnl_attr_get_str(attr), ESCAPE_WORD);
	if (field->kind == FIELD_ADDRESS) {
		address = attr_address(attr);
		return address_text(&address, true);
	}
	if (field->words)
		return format("%s", word_for(field->words, attr_number(attr)));
	return format("%llu", scaled(field, attr));
}

static struct json_object *field_json(const struct field *field, const struct nlattr *attr)
{
	scoped_char *text = NULL;

	if (field->kind == FIELD_FLAG)
		return json_object_new_boolean(!!attr);
	if (field->kind == FIELD_STRING)
		return json_text(mnl_attr_get_str(attr));
	if (field->kind != FIELD_ADDRESS && !field->words)
		return json_object_new_uint64(scaled(field, attr));
	text = field_text(field, attr);
	return json_text(text);
}

/* Return: an object of all that are present and have a name. */
struct json_object *fields_json(const struct field *fields, size_t count,
				const struct nlattr *const *attrs)
{
	struct json_object *object = allocated(json_object_new_object());
	size_t i;

	for (i = 0; i < count; i++)
		if (fields[i].name && (attrs[i] || fields[i].kind == FIELD_FLAG))
			json_set(object, fields[i].name, field_json(&fields[i], attrs[i]));
	return object;
}
