// SPDX-License-Identifier: GPL-2.0-only
/* drbd-rdma set, and show, which prints what set reads */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "command.h"
#include "path.h"
#include "system.h"
#include "vector_list.h"

static const struct field setting_fields[DRDMA_A_SETTING_MAX + 1] = {
	[DRDMA_A_SETTING_PORT] = { FIELD_U16 },	  [DRDMA_A_SETTING_VECTORS] = { FIELD_BYTES },
	[DRDMA_A_SETTING_NODE] = { FIELD_U32 },	  [DRDMA_A_SETTING_TRAFFIC_CLASS] = { FIELD_U32 },
	[DRDMA_A_SETTING_POLICY] = { FIELD_U32 },
};

static const struct setting {
	enum option_id option;
	int attr;
	const char *expected;
	const char *minus_one; /* for a number: the word for -1, and its range */
	long max;
} settings[] = {
	{ OPTION_VECTORS, DRDMA_A_SETTING_VECTORS, "all, or numbers below 1024 such as 0-3,8", NULL,
	  0 },
	{ OPTION_NUMA_NODE, DRDMA_A_SETTING_NODE, "a node's number or adapter", "adapter",
	  INT_MAX },
	{ OPTION_TRAFFIC_CLASS, DRDMA_A_SETTING_TRAFFIC_CLASS, "0 to 255 or unset", "unset", 255 },
	{ OPTION_PATH_POLICY, DRDMA_A_SETTING_POLICY, "stripe or standby", NULL, 0 },
};

/* Bit N of a mask stands for the attribute with that number. */
struct change {
	long port; /* 0 for the defaults */
	uint32_t given_mask;
	uint32_t reset_mask;
	struct vector_list vectors;
	long numbers[DRDMA_A_SETTING_MAX + 1];
};

struct ports {
	uint16_t *list;
	size_t count;
};

/* Decimal, or hexadecimal as traffic classes are often written; never octal. */
static bool parse_number(const char *text, long min, long max, long *number)
{
	char *end;

	if (!isdigit((unsigned char)text[*text == '-']))
		return false;
	errno = 0;
	*number = strtol(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	return !errno && !*end && *number >= min && *number <= max;
}

static bool parse_value(const struct setting *setting, const char *text, struct change *change)
{
	long *number = &change->numbers[setting->attr];

	if (setting->attr == DRDMA_A_SETTING_VECTORS)
		return vector_list_parse(&change->vectors, text);
	if (setting->attr == DRDMA_A_SETTING_POLICY) {
		for (*number = 0; policy_words[*number]; ++*number)
			if (!strcmp(text, policy_words[*number]))
				return true;
		return false;
	}
	return parse_number(strcmp(text, setting->minus_one) ? text : "-1", -1, setting->max,
			    number);
}

static void parse_settings(const struct arguments *arguments, struct change *change)
{
	const struct setting *setting;

	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		const char *text = arguments->options[setting->option];
		bool is_default = text && !strcmp(text, "default");
		scoped_char *problem = format("--%s takes %s, not", option_name(setting->option),
					      setting->expected);

		if (is_default || arguments->options[OPTION_RESET])
			change->reset_mask |= 1U << setting->attr;
		if (!text || is_default)
			continue;
		if (!parse_value(setting, text, change))
			bad_argument(problem, text);
		change->given_mask |= 1U << setting->attr;
	}
	if (!change->given_mask && !change->reset_mask)
		errx(EXIT_USAGE, "nothing to set; see 'drbd-rdma --help'");
}

static void send_change(struct netlink *netlink, const struct change *change)
{
	struct nlmsghdr *request = netlink_begin(netlink, DRDMA_CMD_SET_SETTINGS);
	size_t i, words = ARRAY_SIZE(change->vectors.words);

	while (words && !change->vectors.words[words - 1])
		words--;
	if (change->port)
		mnl_attr_put_u16(request, DRDMA_A_SETTING_PORT, change->port);
	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		int attr = settings[i].attr;

		if (!(change->given_mask & 1U << attr))
			continue;
		if (attr == DRDMA_A_SETTING_VECTORS)
			mnl_attr_put(request, attr, words * sizeof(uint32_t),
				     change->vectors.words);
		else
			mnl_attr_put_u32(request, attr, change->numbers[attr]);
	}
	if (change->reset_mask)
		mnl_attr_put_u32(request, DRDMA_A_SETTING_RESET, change->reset_mask);
	netlink_commit(netlink);
}

static void add_port(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *attrs[ARRAY_SIZE(setting_fields)];
	struct ports *ports = context;

	fields_parse(message, setting_fields, ARRAY_SIZE(attrs), attrs);
	if (!attrs[DRDMA_A_SETTING_PORT])
		return;
	ports->list = grow_array(ports->list, ports->count, sizeof(*ports->list));
	ports->list[ports->count++] = attr_number(attrs[DRDMA_A_SETTING_PORT]);
}

static void send_to_all_ports(struct netlink *netlink, struct change *change)
{
	struct ports ports = {};
	size_t i;

	netlink_dump(netlink, DRDMA_CMD_GET_SETTINGS, add_port, &ports);
	for (i = 0; i < ports.count; i++) {
		change->port = ports.list[i];
		send_change(netlink, change);
	}
	free(ports.list);
}

/* At boot, settings are restored before DRBD has asked for the module. */
static void load_and_open(struct netlink *netlink)
{
	static const char *const modprobe[] = { "modprobe", "drbd_rdma", NULL };
	scoped_char *output = NULL;
	size_t length;

	if (netlink_try_open(netlink))
		return;
	if (netlink_why_unreachable())
		errx(EXIT_FAILED, "%s", netlink_why_unreachable());
	output = run_program(modprobe, &length);
	if (!output)
		errx(EXIT_NOT_LOADED, "the module drbd_rdma is not loaded, and modprobe failed; %s",
		     geteuid() ? "that needs root" : "see 'drbd-rdma check'");
	netlink_open(netlink);
}

enum exit_code run_set(const struct arguments *arguments)
{
	const char *port = arguments->options[OPTION_PORT];
	bool each_port = port && !strcmp(port, "all");
	struct change change = {};
	struct netlink netlink;

	if (port && !each_port && !parse_number(port, 1, UINT16_MAX, &change.port))
		bad_argument("--port takes 1 to 65535, not", port);
	parse_settings(arguments, &change);
	if (each_port && change.given_mask)
		errx(EXIT_USAGE,
		     "--port=all only takes settings back; omit it to set the defaults");

	load_and_open(&netlink);
	if (each_port)
		send_to_all_ports(&netlink, &change);
	else
		send_change(&netlink, &change);
	netlink_close(&netlink);
	return EXIT_OK;
}

static void print_value(const struct setting *setting, const struct nlattr *attr)
{
	size_t size = mnl_attr_get_payload_len(attr);
	struct vector_list vectors = {};

	if (setting->attr == DRDMA_A_SETTING_VECTORS) {
		if (size > sizeof(vectors))
			malformed();
		memcpy(&vectors, mnl_attr_get_payload(attr), size);
		vector_list_print(&vectors);
	} else if (setting->attr == DRDMA_A_SETTING_POLICY) {
		fputs(word_for(policy_words, attr_number(attr)), stdout);
	} else if ((int32_t)attr_number(attr) == -1) {
		fputs(setting->minus_one, stdout);
	} else {
		printf("%d", (int32_t)attr_number(attr));
	}
}

static void print_command(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *attrs[ARRAY_SIZE(setting_fields)];
	const struct setting *setting;

	fields_parse(message, setting_fields, ARRAY_SIZE(attrs), attrs);
	fputs("drbd-rdma set", stdout);
	if (attrs[DRDMA_A_SETTING_PORT])
		printf(" --port=%u", mnl_attr_get_u16(attrs[DRDMA_A_SETTING_PORT]));
	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (!attrs[setting->attr])
			continue;
		printf(" --%s=", option_name(setting->option));
		print_value(setting, attrs[setting->attr]);
	}
	putchar('\n');
}

enum exit_code run_show(const struct arguments *arguments)
{
	struct netlink netlink;

	netlink_open(&netlink);
	puts("drbd-rdma set --port=all --reset");
	netlink_dump(&netlink, DRDMA_CMD_GET_SETTINGS, print_command, NULL);
	netlink_close(&netlink);
	return EXIT_OK;
}
