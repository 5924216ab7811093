// SPDX-License-Identifier: GPL-2.0-only
/* drbd-rdma vectors */
#include "command.h"
#include "escape.h"
#include "line.h"
#include "vectors.h"

static const struct field vector_fields[DRDMA_A_VECTOR_MAX + 1] = {
	[DRDMA_A_VECTOR_DEVICE] = { FIELD_STRING, "device", .required = true },
	[DRDMA_A_VECTOR_NUMBER] = { FIELD_U32, "vector", .required = true },
	[DRDMA_A_VECTOR_LOAD] = { FIELD_U32, "load", .required = true },
	[DRDMA_A_VECTOR_USABLE] = { FIELD_FLAG, "usable" },
	[DRDMA_A_VECTOR_IGNORED] = { FIELD_FLAG, "ignored" },
	[DRDMA_A_VECTOR_NODE] = { FIELD_U32, "numa-node" },
};

void vector_parse(const struct nlmsghdr *message,
		  const struct nlattr *attrs[DRDMA_A_VECTOR_MAX + 1])
{
	fields_parse(message, vector_fields, ARRAY_SIZE(vector_fields), attrs);
}

static void print_vector(const struct nlmsghdr *message, void *unused)
{
	static const int chosen[] = { DRDMA_A_VECTOR_NUMBER,  DRDMA_A_VECTOR_LOAD,
				      DRDMA_A_VECTOR_USABLE,  DRDMA_A_VECTOR_NODE,
				      DRDMA_A_VECTOR_IGNORED, 0 };
	const struct nlattr *attrs[ARRAY_SIZE(vector_fields)];
	scoped_char *device = NULL;
	struct line line = {};

	vector_parse(message, attrs);
	device = escape(mnl_attr_get_str(attrs[DRDMA_A_VECTOR_DEVICE]), ESCAPE_WORD);
	line_word(&line, device);
	line_fields(&line, vector_fields, attrs, chosen);
	line_break(&line);
}

static void append_vector(const struct nlmsghdr *message, void *array)
{
	const struct nlattr *attrs[ARRAY_SIZE(vector_fields)];

	vector_parse(message, attrs);
	json_append(array, fields_json(vector_fields, ARRAY_SIZE(vector_fields), attrs));
}

enum exit_code run_vectors(const struct arguments *arguments)
{
	struct netlink netlink;

	netlink_open(&netlink);
	if (arguments->options[OPTION_JSON]) {
		struct json_object *array = allocated(json_object_new_array());

		netlink_dump(&netlink, DRDMA_CMD_GET_VECTORS, append_vector, array);
		json_print(array);
	} else {
		netlink_dump(&netlink, DRDMA_CMD_GET_VECTORS, print_vector, NULL);
	}
	netlink_close(&netlink);
	return EXIT_OK;
}
