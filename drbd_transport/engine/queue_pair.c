// SPDX-License-Identifier: GPL-2.0-only
/* A link's queue pair and completion queue: their sizes, errors and end. */
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "geometry.h"
#include "link.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"
#include "trace.h"

#define MAX_RECEIVES 4096U
/* bnxt_re creates queue pairs for more, and then refuses the sends. */
#define MAX_INLINE 96U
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

static int choose_sizes(struct drdma_link *link)
{
	const struct ib_device_attr *attr = &link->device->ib->attrs;
	u32 wanted, depth = min_t(u32, attr->max_qp_wr, attr->max_cqe / 2);

	link->send_sges = min_t(u32, attr->max_send_sge, DRDMA_MAX_UNITS + 1);
	link->receive_sges = drdma_receive_pages(PAGE_SIZE, attr->max_recv_sge);
	link->frame_size = drdma_receive_size(PAGE_SIZE, link->receive_sges);
	if (link->send_sges < 2 || link->frame_size < DRDMA_MIN_FRAME_SIZE ||
	    depth < 2 * DRDMA_LINBIT_MIN_WINDOW)
		return -EOPNOTSUPP;

	link->max_slots = min(depth, DRDMA_SEND_SLOTS);
	wanted = READ_ONCE(link->conn->params.receive_buffer) / (link->receive_sges * PAGE_SIZE);
	link->max_buffers = clamp(wanted, DRDMA_MIN_RECEIVES, min(depth, MAX_RECEIVES));
	link->receive_depth = max(link->max_buffers, min(depth, receives_for_linbit(link)));
	return 0;
}

int drdma_qp_create(struct drdma_link *link)
{
	struct ib_qp_init_attr init;
	struct ib_cq *cq;
	int err;

	err = choose_sizes(link);
	if (err)
		return err;
	cq = ib_alloc_cq(link->device->ib, link, link->max_slots + link->receive_depth,
			 link->vector, IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;

	/*
	 * No attribute tells how much a device takes inline, so ask for less
	 * until it agrees. There is no event handler: an error flushes the
	 * receives, and some are always posted.
	 */
	link->max_inline = MAX_INLINE;
	for (;;) {
		init = (struct ib_qp_init_attr){
			.send_cq = cq,
			.recv_cq = cq,
			.cap.max_send_wr = link->max_slots,
			.cap.max_recv_wr = link->receive_depth,
			.cap.max_send_sge = link->send_sges,
			.cap.max_recv_sge = link->receive_sges,
			.cap.max_inline_data = link->max_inline,
			.sq_sig_type = IB_SIGNAL_REQ_WR,
			.qp_type = IB_QPT_RC,
		};
		err = rdma_create_qp(link->cm_id, link->device->pd, &init);
		if (!err || !link->max_inline)
			break;
		link->max_inline /= 2;
		if (link->max_inline < sizeof(struct drdma_wire_footer))
			link->max_inline = 0;
	}
	if (err)
		return err;
	link->qp = link->cm_id->qp;
	link->max_inline = min(link->max_inline, init.cap.max_inline_data);
	return 0;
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

/* On return there is no DMA and no completion handler. */
void drdma_qp_destroy(struct drdma_link *link)
{
	if (link->qp)
		ib_destroy_qp(link->qp);
	if (link->cq)
		ib_free_cq(link->cq);
}
