// SPDX-License-Identifier: GPL-2.0-only
/* What netlink says of a path. Under the report's lock; put_*() return true if there is no room. */
#include <linux/nodemask.h>
#include <net/netlink.h>

#include "connection.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "netlink.h"
#include "path.h"
#include "send.h"

static bool put_path_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, DRDMA_A_PATH_PAD);
}

static bool put_conn_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, DRDMA_A_CONN_PAD);
}

/* Field by field, as the padding is DRBD's caller's. */
static bool put_address(struct sk_buff *skb, int type, const union drdma_address *address)
{
	struct sockaddr_in v4 = { AF_INET, address->v4.sin_port, address->v4.sin_addr };

	if (address->sa.sa_family == AF_INET)
		return nla_put(skb, type, sizeof(v4), &v4);
	return nla_put(skb, type, sizeof(address->v6), &address->v6);
}

static bool put_failure(struct sk_buff *skb, const struct drdma_failure *failure)
{
	char text[DRDMA_CAUSE_SIZE];

	drdma_cause_text(text, failure->cause, failure->reason);
	return nla_put_string(skb, DRDMA_A_PATH_ERROR, text) ||
	       nla_put_u32(skb, DRDMA_A_PATH_ERRNO, -failure->error) ||
	       put_path_u64(skb, DRDMA_A_PATH_ERROR_AGE_MS,
			    jiffies64_to_msecs(get_jiffies_64() - failure->at));
}

static bool put_pages(struct sk_buff *skb, const struct drdma_link *link)
{
	struct nlattr *nest;
	unsigned int node;

	for (node = 0; node < nr_node_ids; node++) {
		if (!link->pages_on_node[node])
			continue;
		nest = nla_nest_start(skb, DRDMA_A_PATH_PAGES);
		if (!nest || nla_put_u32(skb, DRDMA_A_PAGES_NODE, node) ||
		    nla_put_u32(skb, DRDMA_A_PAGES_COUNT, link->pages_on_node[node]))
			return true;
		nla_nest_end(skb, nest);
	}
	return false;
}

/* Only a link that is up is sure to have its device and rings. */
static bool put_link(struct sk_buff *skb, const struct drdma_link *link)
{
	return nla_put_string(skb, DRDMA_A_PATH_DEVICE, link->device->ib->name) ||
	       nla_put_string(skb, DRDMA_A_PATH_PROTOCOL, link->framing->name) ||
	       nla_put_u32(skb, DRDMA_A_PATH_VECTOR, link->vector) ||
	       (link->device->ignores_vectors && nla_put_flag(skb, DRDMA_A_PATH_VECTOR_IGNORED)) ||
	       (link->node != NUMA_NO_NODE && nla_put_u32(skb, DRDMA_A_PATH_NODE, link->node)) ||
	       put_pages(skb, link) ||
	       nla_put_u32(skb, DRDMA_A_PATH_RING_NODE, drdma_slots_node(link)) ||
	       (link->traffic_class >= 0 &&
		nla_put_u8(skb, DRDMA_A_PATH_TRAFFIC_CLASS, link->traffic_class)) ||
	       nla_put_u32(skb, DRDMA_A_PATH_FRAME_SIZE, link->frame_size) ||
	       nla_put_u32(skb, DRDMA_A_PATH_RECEIVES, link->nr_buffers) ||
	       nla_put_u32(skb, DRDMA_A_PATH_MAX_RECEIVES, link->max_buffers) ||
	       nla_put_u32(skb, DRDMA_A_PATH_CREDITS, link->framing->credits(link)) ||
	       (link->rtt.ns && put_path_u64(skb, DRDMA_A_PATH_RTT_NS, link->rtt.ns));
}

static bool put_traffic(struct sk_buff *skb, const struct drdma_path *path)
{
	struct drdma_traffic traffic = path->past_traffic;

	if (path->link)
		drdma_traffic_add(&traffic, &path->link->traffic);
	return put_path_u64(skb, DRDMA_A_PATH_BYTES_SENT, traffic.bytes_sent) ||
	       put_path_u64(skb, DRDMA_A_PATH_BYTES_RECEIVED, traffic.bytes_received) ||
	       put_path_u64(skb, DRDMA_A_PATH_FRAMES_SENT, traffic.frames_sent) ||
	       put_path_u64(skb, DRDMA_A_PATH_FRAMES_RECEIVED, traffic.frames_received) ||
	       put_path_u64(skb, DRDMA_A_PATH_FRAMES_RESENT, traffic.frames_resent) ||
	       put_path_u64(skb, DRDMA_A_PATH_DOORBELLS, traffic.doorbells) ||
	       put_path_u64(skb, DRDMA_A_PATH_COMPLETIONS, traffic.completions) ||
	       put_path_u64(skb, DRDMA_A_PATH_CONNECTS, path->connects);
}

static bool put_waited(struct sk_buff *skb, int type, const struct drdma_conn *conn,
		       enum drdma_wait wait)
{
	u64 ongoing = conn->wait == wait ? ktime_get_ns() - conn->waiting_since : 0;

	return put_conn_u64(skb, type, conn->counters.waited_ns[wait] + ongoing);
}

static bool put_connection(struct sk_buff *skb, struct drdma_conn *conn)
{
	struct nlattr *nest = nla_nest_start(skb, DRDMA_A_PATH_CONNECTION);
	const struct drdma_counters *counters = &conn->counters;
	struct drdma_levels levels;

	drdma_conn_levels_locked(conn, &levels);
	if (!nest || nla_put_u32(skb, DRDMA_A_CONN_ID, conn->id) ||
	    nla_put_u32(skb, DRDMA_A_CONN_POLICY, conn->policy) ||
	    nla_put_u32(skb, DRDMA_A_CONN_SEND_BUFFER, levels.limit) ||
	    nla_put_u32(skb, DRDMA_A_CONN_QUEUED, levels.queued) ||
	    nla_put_u32(skb, DRDMA_A_CONN_UNREAD, levels.unread) ||
	    nla_put_u32(skb, DRDMA_A_CONN_WAIT, conn->wait) ||
	    put_waited(skb, DRDMA_A_CONN_WAITED_PEER_NS, conn, DRDMA_WAIT_PEER) ||
	    put_waited(skb, DRDMA_A_CONN_WAITED_SEND_BUFFER_NS, conn, DRDMA_WAIT_SEND_BUFFER) ||
	    put_waited(skb, DRDMA_A_CONN_WAITED_QUEUE_NS, conn, DRDMA_WAIT_QUEUE) ||
	    put_waited(skb, DRDMA_A_CONN_WAITED_MEMORY_NS, conn, DRDMA_WAIT_MEMORY) ||
	    put_conn_u64(skb, DRDMA_A_CONN_BYTES_COPIED_SENDING, counters->copied_sending) ||
	    put_conn_u64(skb, DRDMA_A_CONN_BYTES_COPIED_RECEIVING, counters->copied_receiving) ||
	    put_conn_u64(skb, DRDMA_A_CONN_PAGES_SPLICED, counters->pages_spliced) ||
	    put_conn_u64(skb, DRDMA_A_CONN_PAGES_HANDED_OVER, counters->pages_handed_over))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool put_details(struct sk_buff *skb, const struct drdma_path *path)
{
	const struct drdma_link *link = path->link;
	struct drdma_conn *conn = path->conn;

	return (conn->name[0] && nla_put_string(skb, DRDMA_A_PATH_RESOURCE, conn->name)) ||
	       put_address(skb, DRDMA_A_PATH_PEER, &path->peer) ||
	       (link && link->state == DRDMA_LINK_UP && put_link(skb, link)) ||
	       put_traffic(skb, path) || put_connection(skb, conn);
}

/* Return: 0, or -EMSGSIZE with some attributes written. */
int drdma_netlink_put_path(struct sk_buff *skb, const struct drdma_report *report)
{
	if (nla_put_u32(skb, DRDMA_A_PATH_ID, report->id) ||
	    put_path_u64(skb, DRDMA_A_PATH_GENERATION, report->generation) ||
	    (report->thread && nla_put_u32(skb, DRDMA_A_PATH_THREAD, report->thread)) ||
	    put_address(skb, DRDMA_A_PATH_LOCAL, report->local) ||
	    nla_put_u32(skb, DRDMA_A_PATH_STATE, report->state) ||
	    (report->failure.cause && put_failure(skb, &report->failure)) ||
	    (report->path && put_details(skb, report->path)))
		return -EMSGSIZE;
	return 0;
}
