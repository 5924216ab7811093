// SPDX-License-Identifier: GPL-2.0-only
/* A link's queue pair and completion queue: their sizes, errors and end. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "bounce.h"
#include "connection.h"
#include "device.h"
#include "driver.h"
#include "framing.h"
#include "geometry.h"
#include "link.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"
#include "trace.h"

#define MAX_RECEIVES 4096U
#define FLUSH_TIMEOUT HZ

/*
 * A dial needs its queue pair before the answer can tell who the peer is. Most are
 * native, and a provider may double its queue for the 64th entry.
 */
#define UNKNOWN_PEER_RECEIVES 63U

/* Return: the receives to have room for, in case the peer is LINBIT's transport. */
static u32 receives_for_linbit(const struct drdma_link *link)
{
	const struct drdma_conn *conn = link->conn;

	if (link->dialled && !link->joins)
		return drdma_conn_is_socket(conn) ? 0 : UNKNOWN_PEER_RECEIVES;
	if ((link->joins ? conn->terms.framing : link->framing) == &drdma_linbit_framing)
		return DRDMA_LINBIT_RECEIVES;
	return 0;
}

/* Return: 0, or -EOPNOTSUPP if the device's limits are too low. */
int drdma_qp_choose_sizes(struct drdma_link *link)
{
	struct drdma_limits limits = drdma_driver_limits(link->cm_id);
	u32 send_sges = drdma_driver_usable_sges(limits.driver, limits.send_sges);
	u32 receive_sges = drdma_driver_usable_sges(limits.driver, limits.receive_sges);
	u32 most = limits.bounces ? DRDMA_BOUNCED_FRAME_SIZE : DRDMA_MAX_FRAME_SIZE;
	u32 wanted;

	if (send_sges < 2 || !receive_sges || limits.depth < 2 * DRDMA_LINBIT_MIN_WINDOW)
		return -EOPNOTSUPP;

	link->bounces = limits.bounces;
	link->send_sges = min(send_sges, most / DRDMA_UNIT_SIZE);
	link->frame_size = min(drdma_receive_size(PAGE_SIZE, receive_sges), most);
	link->receive_sges = min_t(u32, receive_sges, DIV_ROUND_UP(link->frame_size, PAGE_SIZE));

	link->max_slots = min(limits.depth, DRDMA_SEND_SLOTS);
	wanted = READ_ONCE(link->conn->params.receive_buffer) / PAGE_ALIGN(link->frame_size);
	link->max_buffers = clamp(wanted, DRDMA_MIN_RECEIVES, min(limits.depth, MAX_RECEIVES));
	link->receive_depth = max(link->max_buffers, min(limits.depth, receives_for_linbit(link)));
	return 0;
}

/*
 * This may run in a hard interrupt, so it only logs. An error also flushes the
 * receives, of which some are always posted, and that ends the link.
 */
static void qp_event(struct ib_event *event, void *context)
{
	struct drdma_link *link = context;

	/* A first frame has overtaken the CM's last message, or the queue pair is closing. */
	if (event->event == IB_EVENT_COMM_EST || event->event == IB_EVENT_SQ_DRAINED ||
	    event->event == IB_EVENT_QP_LAST_WQE_REACHED)
		pr_debug("%pISpc to %pISpc: queue pair event: %s\n", &link->local, &link->remote,
			 ib_event_msg(event->event));
	else
		pr_warn_ratelimited("%pISpc to %pISpc: queue pair event: %s\n", &link->local,
				    &link->remote, ib_event_msg(event->event));
}

/* After drdma_qp_choose_sizes(). On an error, drdma_qp_destroy() frees what has been set up. */
int drdma_qp_create(struct drdma_link *link)
{
	struct ib_qp_init_attr init = {
		.event_handler = qp_event,
		.qp_context = link,
		.cap.max_send_wr = link->max_slots,
		.cap.max_recv_wr = link->receive_depth,
		.cap.max_send_sge = link->send_sges,
		.cap.max_recv_sge = link->receive_sges,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	int err;

	cq = ib_alloc_cq(link->device->ib, link, link->max_slots + link->receive_depth,
			 link->vector, IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;

	init.send_cq = cq;
	init.recv_cq = cq;
	err = rdma_create_qp(link->cm_id, link->device->pd, &init);
	if (!err)
		link->qp = link->cm_id->qp;
	return err;
}

/*
 * Providers differ on what they have taken when a post fails, so nothing is
 * taken back here. Teardown frees whatever has not completed.
 */
void drdma_qp_post_failed(struct drdma_link *link, int err)
{
	link->post_failed = true;
	if (err == -ENOTCONN) /* Soft-iWARP, while the peer disconnects */
		drdma_link_lost(link, "the peer disconnected");
	else
		drdma_link_fail_locked(link, err, "the device refused a work request");
}

static void completion_failed(struct drdma_link *link, enum ib_wc_status status)
{
	if (status != IB_WC_WR_FLUSH_ERR)
		drdma_link_fail_locked(link, -EIO, ib_wc_status_msg(status));
	/* A refusal flushes the receives before rdma_cm tells its reason. */
	else if (link->state != DRDMA_LINK_DIALLING)
		drdma_link_lost(link, "the queue pair was shut down, by the peer or the device");
}

/* Account for any completion, under conn->lock. @posted counts its kind. */
void drdma_qp_completed(struct drdma_link *link, const struct ib_wc *wc, unsigned int *posted)
{
	trace_drbd_rdma_completion(link, wc, posted == &link->receives_posted);
	link->traffic.completions++;
	if (unlikely(wc->status != IB_WC_SUCCESS))
		completion_failed(link, wc->status);

	WRITE_ONCE(*posted, *posted - 1);
	if (unlikely(link->state == DRDMA_LINK_DEAD) && !*posted)
		wake_up_all(&link->conn->state_wait);
}

static bool flushed(const struct drdma_link *link)
{
	return !READ_ONCE(link->sends_posted) && !READ_ONCE(link->receives_posted);
}

/*
 * Not ib_drain_qp(): that waits for ever on a device that has died, and warns
 * when Soft-iWARP refuses its marker. Every work request is signalled, so
 * counting them does the same. If some never complete, destroying the queue
 * pair still ends their DMA.
 */
void drdma_qp_flush(struct drdma_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (link->qp && !ib_modify_qp(link->qp, &attr, IB_QP_STATE) && !link->post_failed)
		wait_event_timeout(link->conn->state_wait, flushed(link), FLUSH_TIMEOUT);
}

/*
 * Return: 0 once there is no DMA and no completion handler. After an error, as
 * from stalled firmware, there may still be both, and the call can be repeated.
 */
int drdma_qp_destroy(struct drdma_link *link)
{
	int err = link->qp ? ib_destroy_qp(link->qp) : 0;

	if (!err && link->cq)
		ib_free_cq(link->cq);
	return err;
}
