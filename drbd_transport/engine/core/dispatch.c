// SPDX-License-Identifier: GPL-2.0-only
/* From a listener's request to the path or the server that it is for. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "path.h"
#include "protocol.h"
#include "settings.h"

/* Like DRBD, go by the peer's IP address. Its port only decides among several. */
static enum drdma_reject_reason offer_request(struct list_head *takers,
					      struct drdma_request *request)
{
	enum drdma_reject_reason reason = DRDMA_REJECT_ADDRESS;
	struct drdma_taker *taker, *chosen = NULL;

	if (request->hello.reject_reason)
		return DRDMA_REJECT_MALFORMED;
	if (list_empty(takers))
		return DRDMA_REJECT_BUSY;

	list_for_each_entry(taker, takers, acceptor.list) {
		if (taker->peer && !drdma_same_host(taker->peer, &request->cm->peer))
			continue;
		if (taker->service != request->hello.service)
			reason = DRDMA_REJECT_SERVICE;
		else if (!chosen ||
			 (taker->peer && drdma_address_port(taker->peer) == request->hello.port))
			chosen = taker;
	}
	return chosen ? chosen->offer(chosen, request) : reason;
}

static bool drdma_dispatch(struct list_head *takers, const struct drdma_cm_request *cm)
{
	struct drdma_request request = { .cm = cm };
	enum drdma_reject_reason reason;

	request.protocol = drdma_protocol_parse(cm->cm_id, cm->data, cm->len, &request.hello,
						&reason);
	if (!cm->peer.sa.sa_family)
		reason = DRDMA_REJECT_ADDRESS;
	reason = reason ?: offer_request(takers, &request);
	if (!reason)
		return true;

	/* Those two are part of normal connecting. */
	if (reason != DRDMA_REJECT_BUSY && reason != DRDMA_REJECT_CROSSED)
		pr_warn_ratelimited("%pISpc: rejected %pISc: %s\n", &cm->local, &cm->peer,
				    drdma_reject_text(reason));
	drdma_reject(cm->cm_id, reason);
	return false;
}

static void dispatch_leave(struct drdma_acceptor *acceptor)
{
	struct drdma_taker *taker = container_of(acceptor, struct drdma_taker, acceptor);

	if (taker->leave)
		taker->leave(taker);
}

const struct drdma_listener_ops drdma_dispatch_ops = {
	.request = drdma_dispatch,
	.leave = dispatch_leave,
	.traffic_class = drdma_settings_traffic_class,
};
