// SPDX-License-Identifier: GPL-2.0-only
/* The list of protocols, and which of them a peer speaks. */
#include "protocol.h"

static const struct drdma_protocol *const *protocols;
struct drdma_protocol_limits drdma_protocol_limits;

/* @list ends with NULL. */
void drdma_protocols_init(const struct drdma_protocol *const *list)
{
	struct drdma_protocol_limits *most = &drdma_protocol_limits;

	for (protocols = list; *list; list++) {
		most->link_size = max(most->link_size, (*list)->link_size);
		most->session_size = max(most->session_size, (*list)->session_size);
		most->rq_depth_if_unknown = max(most->rq_depth_if_unknown,
						(*list)->rq_depth_if_unknown);
	}
}

/* For a request or a reply. Return: the peer's protocol, or NULL with *@reason set. */
const struct drdma_protocol *drdma_protocol_parse(struct rdma_cm_id *cm_id, const void *data,
						  size_t len, struct drdma_hello *hello,
						  enum drdma_reject_reason *reason)
{
	const struct drdma_protocol *const *each;

	for (each = protocols; *each; each++) {
		*reason = (*each)->parse_hello(cm_id, data, len, hello);
		if (*reason != DRDMA_REJECT_MALFORMED)
			break;
	}
	return *reason ? NULL : *each;
}
