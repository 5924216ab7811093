// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel says of a path and its connection. The names in the tables never change. */
#include "escape.h"
#include "path.h"
#include "system.h"

#define THREAD_PREFIX "drbd_r_"
/* The lengths at which a resource's name is cut: by the engine, and by procfs */
#define MAX_NAME 127
#define MAX_NAME_IN_THREAD (63 - strlen(THREAD_PREFIX))

static const char *const state_words[] = {
	[DRDMA_PATH_DOWN] = "down",
	[DRDMA_PATH_LISTENING] = "listening",
	[DRDMA_PATH_CONNECTING] = "connecting",
	[DRDMA_PATH_UP] = "up",
	[DRDMA_PATH_STANDBY] = "standby",
	[DRDMA_PATH_STALLED] = "stalled",
	NULL,
};

static const char *const wait_words[] = {
	[DRDMA_WAIT_NONE] = "no",
	[DRDMA_WAIT_PEER] = "peer",
	[DRDMA_WAIT_SEND_BUFFER] = "send-buffer",
	[DRDMA_WAIT_QUEUE] = "queue",
	[DRDMA_WAIT_MEMORY] = "memory",
	NULL,
};

const char *const policy_words[] = {
	[DRDMA_POLICY_STRIPE] = "stripe",
	[DRDMA_POLICY_STANDBY] = "standby",
	NULL,
};

const struct field path_fields[DRDMA_A_PATH_MAX + 1] = {
	[DRDMA_A_PATH_ID] = { FIELD_U32, "id", .required = true },
	[DRDMA_A_PATH_GENERATION] = { FIELD_U64 },
	[DRDMA_A_PATH_RESOURCE] = { FIELD_STRING },
	[DRDMA_A_PATH_THREAD] = { FIELD_U32 },
	[DRDMA_A_PATH_LOCAL] = { FIELD_ADDRESS, "local", .required = true },
	[DRDMA_A_PATH_PEER] = { FIELD_ADDRESS, "peer" },
	[DRDMA_A_PATH_STATE] = { FIELD_U32, "state", state_words, .required = true },
	[DRDMA_A_PATH_ERROR] = { FIELD_STRING, "last-error" },
	[DRDMA_A_PATH_ERRNO] = { FIELD_U32, "last-errno" },
	[DRDMA_A_PATH_ERROR_AGE_MS] = { FIELD_U64, "last-error-age-ms" },
	[DRDMA_A_PATH_DEVICE] = { FIELD_STRING, "device" },
	[DRDMA_A_PATH_PROTOCOL] = { FIELD_STRING, "protocol" },
	[DRDMA_A_PATH_VECTOR] = { FIELD_U32, "vector" },
	[DRDMA_A_PATH_VECTOR_IGNORED] = { FIELD_FLAG, "vector-ignored" },
	[DRDMA_A_PATH_NODE] = { FIELD_U32, "numa-node" },
	[DRDMA_A_PATH_RING_NODE] = { FIELD_U32, "ring-node" },
	[DRDMA_A_PATH_TRAFFIC_CLASS] = { FIELD_U8, "traffic-class" },
	[DRDMA_A_PATH_MTU] = { FIELD_U32, "mtu" },
	[DRDMA_A_PATH_PORT_MTU] = { FIELD_U32, "port-mtu" },
	[DRDMA_A_PATH_FRAME_SIZE] = { FIELD_U32, "frame-size" },
	[DRDMA_A_PATH_RECEIVES] = { FIELD_U32, "window" },
	[DRDMA_A_PATH_MAX_RECEIVES] = { FIELD_U32, "max-window" },
	[DRDMA_A_PATH_CREDITS] = { FIELD_U32, "credits" },
	[DRDMA_A_PATH_RTT_NS] = { FIELD_U64, "rtt-us", .divisor = 1000 },
	[DRDMA_A_PATH_BYTES_SENT] = { FIELD_U64, "bytes-sent" },
	[DRDMA_A_PATH_BYTES_RECEIVED] = { FIELD_U64, "bytes-received" },
	[DRDMA_A_PATH_FRAMES_SENT] = { FIELD_U64, "frames-sent" },
	[DRDMA_A_PATH_FRAMES_RECEIVED] = { FIELD_U64, "frames-received" },
	[DRDMA_A_PATH_FRAMES_RESENT] = { FIELD_U64, "frames-resent" },
	[DRDMA_A_PATH_DOORBELLS] = { FIELD_U64, "doorbells" },
	[DRDMA_A_PATH_COMPLETIONS] = { FIELD_U64, "completions" },
	[DRDMA_A_PATH_CONNECTS] = { FIELD_U64, "connects" },
	[DRDMA_A_PATH_CONNECTION] = { FIELD_BYTES },
};

const struct field connection_fields[DRDMA_A_CONN_MAX + 1] = {
	[DRDMA_A_CONN_ID] = { FIELD_U32, "id", .required = true },
	[DRDMA_A_CONN_POLICY] = { FIELD_U32, "path-policy", policy_words },
	[DRDMA_A_CONN_SEND_BUFFER] = { FIELD_U32, "send-buffer" },
	[DRDMA_A_CONN_QUEUED] = { FIELD_U32, "queued" },
	[DRDMA_A_CONN_UNREAD] = { FIELD_U32, "unread" },
	[DRDMA_A_CONN_WAIT] = { FIELD_U32, "waiting", wait_words },
	[DRDMA_A_CONN_WAITED_PEER_NS] = { FIELD_U64, "waited-peer-ms", .divisor = 1000000 },
	[DRDMA_A_CONN_WAITED_SEND_BUFFER_NS] = { FIELD_U64, "waited-send-buffer-ms",
						 .divisor = 1000000 },
	[DRDMA_A_CONN_WAITED_QUEUE_NS] = { FIELD_U64, "waited-queue-ms", .divisor = 1000000 },
	[DRDMA_A_CONN_WAITED_MEMORY_NS] = { FIELD_U64, "waited-memory-ms", .divisor = 1000000 },
	[DRDMA_A_CONN_BYTES_COPIED_SENDING] = { FIELD_U64, "bytes-copied-sending" },
	[DRDMA_A_CONN_BYTES_COPIED_RECEIVING] = { FIELD_U64, "bytes-copied-receiving" },
	[DRDMA_A_CONN_PAGES_SPLICED] = { FIELD_U64, "pages-spliced" },
	[DRDMA_A_CONN_PAGES_HANDED_OVER] = { FIELD_U64, "pages-handed-over" },
};

static const struct field pages_fields[DRDMA_A_PAGES_MAX + 1] = {
	[DRDMA_A_PAGES_NODE] = { FIELD_U32, .required = true },
	[DRDMA_A_PAGES_COUNT] = { FIELD_U32, .required = true },
};

/* DRBD 8.4 tells its sockets nothing, but names its threads after the resource. */
static char *find_resource(const struct path *path)
{
	scoped_char *thread = NULL;

	if (path->attrs[DRDMA_A_PATH_RESOURCE])
		return format("%s", mnl_attr_get_str(path->attrs[DRDMA_A_PATH_RESOURCE]));
	thread = read_file("/proc/%u/comm", (uint32_t)path_number(path, DRDMA_A_PATH_THREAD));
	if (!thread || strncmp(thread, THREAD_PREFIX, strlen(THREAD_PREFIX)))
		return allocated(strdup(""));
	return format("%s", thread + strlen(THREAD_PREFIX));
}

static void parse_pages(struct path *path)
{
	const struct nlattr *attr, *attrs[ARRAY_SIZE(pages_fields)];
	struct node_pages *pages;

	mnl_attr_for_each(attr, path->message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) != DRDMA_A_PATH_PAGES)
			continue;
		fields_parse_nest(attr, pages_fields, ARRAY_SIZE(attrs), attrs);
		path->pages = grow_array(path->pages, path->nr_pages, sizeof(*path->pages));
		pages = &path->pages[path->nr_pages++];
		pages->node = attr_number(attrs[DRDMA_A_PAGES_NODE]);
		pages->count = attr_number(attrs[DRDMA_A_PAGES_COUNT]);
	}
}

void path_parse(struct path *path, const struct nlmsghdr *message)
{
	memset(path, 0, sizeof(*path));
	path->message = allocated(calloc(1, MNL_ALIGN(message->nlmsg_len)));
	memcpy(path->message, message, message->nlmsg_len);
	fields_parse(path->message, path_fields, ARRAY_SIZE(path_fields), path->attrs);
	if (path->attrs[DRDMA_A_PATH_CONNECTION])
		fields_parse_nest(path->attrs[DRDMA_A_PATH_CONNECTION], connection_fields,
				  ARRAY_SIZE(connection_fields), path->connection);
	parse_pages(path);
	path->resource = find_resource(path);
}

void path_free(struct path *path)
{
	free(path->message);
	free(path->pages);
	free(path->resource);
}

static void add_path(const struct nlmsghdr *message, void *context)
{
	struct paths *paths = context;

	paths->list = grow_array(paths->list, paths->count, sizeof(*paths->list));
	path_parse(&paths->list[paths->count++], message);
}

static int compare_numbers(const struct nlattr *a, const struct nlattr *b)
{
	return (attr_number(a) > attr_number(b)) - (attr_number(a) < attr_number(b));
}

static int compare_paths(const void *first, const void *second)
{
	const struct path *a = first, *b = second;
	int order = strverscmp(a->resource, b->resource);

	if (!order)
		order = compare_numbers(a->connection[DRDMA_A_CONN_ID],
					b->connection[DRDMA_A_CONN_ID]);
	return order ?: compare_numbers(a->attrs[DRDMA_A_PATH_ID], b->attrs[DRDMA_A_PATH_ID]);
}

void paths_get(struct netlink *netlink, struct paths *paths)
{
	memset(paths, 0, sizeof(*paths));
	netlink_dump(netlink, DRDMA_CMD_GET_PATHS, add_path, paths);
	if (paths->count)
		qsort(paths->list, paths->count, sizeof(*paths->list), compare_paths);
}

void paths_free(struct paths *paths)
{
	while (paths->count)
		path_free(&paths->list[--paths->count]);
	free(paths->list);
	paths->list = NULL;
}

/* Every path belongs to NULL. */
bool path_belongs_to(const struct path *path, const char *resource)
{
	size_t known = path->attrs[DRDMA_A_PATH_RESOURCE] ? MAX_NAME : MAX_NAME_IN_THREAD;

	return !resource || !strncmp(path->resource, resource, known);
}

bool path_begins_resource(const struct paths *paths, size_t i)
{
	return !i || strcmp(paths->list[i].resource, paths->list[i - 1].resource);
}

/* A listener has no connection, and stands alone. */
bool path_begins_connection(const struct paths *paths, size_t i)
{
	const struct nlattr *id = paths->list[i].connection[DRDMA_A_CONN_ID];

	return !id || path_begins_resource(paths, i) ||
	       compare_numbers(id, paths->list[i - 1].connection[DRDMA_A_CONN_ID]);
}

/* The caller frees the result. */
char *path_resource_word(const struct path *path)
{
	return escape(*path->resource ? path->resource : "?", ESCAPE_WORD);
}
