// SPDX-License-Identifier: GPL-2.0-only
/* Bringing a link up through rdma_cm, by dialling or by accepting. */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <rdma/ib_cm.h>

#include "connection.h"
#include "device.h"
#include "framing.h"
#include "handshake.h"
#include "link.h"
#include "namespace.h"
#include "path.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"
#include "session.h"
#include "settings.h"

/* The most that is finite everywhere: Soft-RoCE takes 7 to mean for ever. */
#define RETRY_COUNT 6
/*
 * How long an unanswered request keeps the connection's other paths from
 * dialling. A healthy peer may first have to get out of a dial of its own.
 */
#define DIAL_TURN (3 * DRDMA_CONNECT_GRACE)
#define UNFIT "the device takes smaller frames than the first path's; upgrade the peer"

static bool advance(struct drdma_link *link, enum drdma_link_state state)
{
	bool advanced;

	spin_lock_bh(&link->conn->lock);
	advanced = drdma_link_set_state(link, state);
	spin_unlock_bh(&link->conn->lock);
	return advanced;
}

static bool succeeded(struct drdma_link *link, int err, const char *cause)
{
	if (err)
		drdma_link_fail(link, err, cause);
	return !err;
}

static void refused(struct drdma_link *link, enum drdma_refusal refusal)
{
	if (link->state == DRDMA_LINK_DEAD)
		return;
	link->routine = !refusal || refusal == DRDMA_REFUSED_BUSY;
	if (refusal == DRDMA_REFUSED_CROSSED)
		drdma_link_cancel_locked(link);
	else
		drdma_link_fail_locked(link, -ECONNREFUSED,
				       refusal ? drdma_refusal_text(refusal) : "nobody listens");
}

static bool port_is_closed(struct rdma_cm_id *cm_id, int status)
{
	if (rdma_protocol_iwarp(cm_id->device, cm_id->port_num))
		return status == -ECONNREFUSED;
	return status == IB_CM_REJ_INVALID_SERVICE_ID;
}

/* Until it has the CM's last message, an end disconnects by rejecting. */
static bool peer_has_withdrawn(struct drdma_link *link, struct rdma_cm_id *cm_id, int status)
{
	if (link->dialled && link->state <= DRDMA_LINK_DIALLING)
		return false;
	return rdma_protocol_iwarp(cm_id->device, cm_id->port_num) ||
	       status == IB_CM_REJ_CONSUMER_DEFINED || status == IB_CM_REJ_TIMEOUT;
}

static void on_rejected(struct drdma_link *link, struct rdma_cm_id *cm_id,
			const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	enum drdma_refusal fault;
	struct drdma_hello hello;

	if (peer_has_withdrawn(link, cm_id, event->status)) {
		drdma_link_lost(link,
				link->state > DRDMA_LINK_DIALLING ? "the peer disconnected" : NULL);
		return;
	}
	fault = drdma_hello_decode(&hello, param->private_data, param->private_data_len);
	if (!fault || fault == DRDMA_REFUSED_VERSION)
		refused(link, fault ?: hello.refusal);
	else if (port_is_closed(cm_id, event->status))
		refused(link, DRDMA_ACCEPTED);
	else
		drdma_link_fail_because(link, -ECONNREFUSED, "the connection was rejected",
					rdma_reject_msg(cm_id, event->status));
}

/* The status is an errno, or a code of the InfiniBand CM. */
static void fail_by_event(struct drdma_link *link, const struct rdma_cm_event *event, int error,
			  const char *cause)
{
	drdma_link_fail_because(link, event->status < 0 ? event->status : error, cause,
				rdma_event_msg(event->event));
}

static enum drdma_refusal judge_reply(struct drdma_link *link, const struct drdma_hello *hello)
{
	if (!drdma_hello_is_implied(hello) && hello->version != DRDMA_VERSION)
		return DRDMA_REFUSED_VERSION;
	if (hello->refusal || hello->service != link->conn->ops->service)
		return DRDMA_REFUSED_MALFORMED;
	if (link->joins)
		return drdma_session_admits(link->conn, hello);
	return hello->joins ? DRDMA_REFUSED_MALFORMED : DRDMA_ACCEPTED;
}

static void take_reply(struct drdma_link *link, const void *private_data, size_t len)
{
	enum drdma_refusal refusal;
	struct drdma_hello hello;

	refusal = drdma_framing_read_hello(link->cm_id, private_data, len, &hello);
	refusal = refusal ?: judge_reply(link, &hello);
	if (refusal) {
		drdma_link_fail_locked(link, -EPROTO, drdma_refusal_text(refusal));
		return;
	}
	drdma_link_set_state(link, DRDMA_LINK_GREETING);
	link->peer = hello;
	link->framing = drdma_framing_of(&hello);
	link->framing->connected(link);
}

static void on_established(struct drdma_link *link, const struct rdma_conn_param *param)
{
	WRITE_ONCE(link->established, true);
	if (link->state == DRDMA_LINK_DIALLING)
		take_reply(link, param->private_data, param->private_data_len);
}

/*
 * A receive has come before the reply to a dial. Only LINBIT's transport sends
 * unasked, and only it sends immediate data. Under conn->lock.
 */
void drdma_handshake_overtaken(struct drdma_link *link, const struct ib_wc *wc)
{
	if (wc->wc_flags & IB_WC_WITH_IMM)
		take_reply(link, NULL, 0);
}

/*
 * If the peer cannot repeat its last frames, they must not be overtaken by its
 * disconnect. So flush the receives, and let the first of those end the link.
 * Return: whether that is under way.
 */
static bool flush_behind_frames(struct drdma_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool wanted;

	spin_lock_bh(&link->conn->lock);
	wanted = link->state == DRDMA_LINK_UP && !link->framing->retains_frames &&
		 link->receives_posted;
	spin_unlock_bh(&link->conn->lock);
	/* The queue pair outlives the cm id, and so this handler. */
	return wanted && !ib_modify_qp(link->qp, &attr, IB_QP_STATE);
}

/* rdma_cm's queues are shared by all its users, so leave the work to the thread. */
static int link_event(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct drdma_link *link = cm_id->context;

	if (event->event == RDMA_CM_EVENT_DISCONNECTED && flush_behind_frames(link))
		return 0;

	spin_lock_bh(&link->conn->lock);
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		drdma_link_set_state(link, DRDMA_LINK_RESOLVING_ROUTE);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		drdma_link_set_state(link, DRDMA_LINK_PREPARING);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		on_established(link, &event->param.conn);
		break;
	case RDMA_CM_EVENT_REJECTED:
		on_rejected(link, cm_id, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		drdma_link_lost(link, "the peer disconnected");
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		fail_by_event(link, event, -EHOSTUNREACH, "the peer's address does not resolve");
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		fail_by_event(link, event, -EHOSTUNREACH, "there is no route to the peer");
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		fail_by_event(link, event, -EHOSTUNREACH, "the RDMA stack could not connect");
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* On a link that is up, the next hop has a new MAC. The old one may still work. */
		if (link->state == DRDMA_LINK_UP)
			drdma_probe(link);
		else
			fail_by_event(link, event, -EHOSTUNREACH, "the peer cannot be reached");
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		/* A bond has failed over. Under RoCE, the queue pair can survive that. */
		if (link->state == DRDMA_LINK_UP)
			drdma_probe(link);
		else
			fail_by_event(link, event, -ENODEV, "the local interface has changed");
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		fail_by_event(link, event, -ENODEV, "the RDMA device is being removed");
		break;
	default:
		break;
	}
	spin_unlock_bh(&link->conn->lock);
	return 0;
}

/* Make a new link the owner of the request's cm id. In its CM handler, under conn->lock. */
void drdma_handshake_adopt(struct drdma_link *link, struct drdma_request *request)
{
	link->dialled = false;
	link->peer = request->hello;
	link->framing = drdma_framing_of(&request->hello);
	link->framing->connected(link);
	link->cm_id = request->cm_id;
	drdma_cm_id_adopt(link->cm_id);
	link->cm_id->context = link;
	link->cm_id->event_handler = link_event;
	drdma_link_set_state(link, DRDMA_LINK_PREPARING);
}

/* Each try waits 4.096 us times two to this power; all together fit the timeout. */
static void set_ack_timeout(struct drdma_link *link)
{
	u64 ns = jiffies_to_nsecs(READ_ONCE(link->conn->params.timeout));

	rdma_set_ack_timeout(link->cm_id, ilog2(div_u64(ns, 4096 * (RETRY_COUNT + 1)) | 1));
}

/* On RoCE the request carries it, for both directions. On InfiniBand it would be a QoS class. */
static void set_traffic_class(struct drdma_link *link)
{
	struct drdma_settings settings;

	drdma_settings_get(drdma_address_port(&link->path->local), &settings);
	if (settings.traffic_class < 0 ||
	    rdma_protocol_ib(link->cm_id->device, link->cm_id->port_num))
		return;
	rdma_set_service_type(link->cm_id, settings.traffic_class);
	link->traffic_class = settings.traffic_class;
}

static void learn_traffic_class(struct drdma_link *link)
{
	const struct sa_path_rec *route = link->cm_id->route.path_rec;

	if (route && route->traffic_class &&
	    rdma_protocol_roce(link->cm_id->device, link->cm_id->port_num))
		link->traffic_class = route->traffic_class;
}

static bool resolve(struct drdma_link *link)
{
	unsigned int ms = jiffies_to_msecs(READ_ONCE(link->conn->params.connect_interval));
	struct drdma_path *path = link->path;
	union drdma_address source = path->local;
	struct rdma_cm_id *cm_id;
	int err;

	cm_id = drdma_cm_id_create(path->net, link_event, link);
	err = PTR_ERR_OR_ZERO(cm_id);
	if (!succeeded(link, err,
		       err == -ENONET ? drdma_namespace_deleted : "no cm id is to be had"))
		return false;
	link->cm_id = cm_id;
	set_ack_timeout(link);

	/* The peer knows us by our address. Our port is the listener's. */
	source.v4.sin_port = 0;
	if (!advance(link, DRDMA_LINK_RESOLVING_ADDRESS))
		return false;
	err = rdma_resolve_addr(cm_id, &source.sa, &path->peer.sa, ms);
	if (!succeeded(link, err, "no RDMA device is behind the local address") ||
	    !drdma_link_wait(link, DRDMA_LINK_RESOLVING_ROUTE))
		return false;
	set_traffic_class(link);
	return succeeded(link, rdma_resolve_route(cm_id, ms), "there is no route to the peer") &&
	       drdma_link_wait(link, DRDMA_LINK_PREPARING);
}

static void end_overlong_turn(struct drdma_link *rival)
{
	if (rival && rival->state == DRDMA_LINK_DIALLING &&
	    time_after(jiffies, rival->dialled_at + DIAL_TURN))
		drdma_link_fail_locked(rival, -ETIMEDOUT,
				       "no answer, so another path gets its turn");
}

/* Return: whether that is settled, one way or the other. */
static bool try_claim_streams(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	bool settled;

	spin_lock_bh(&conn->lock);
	end_overlong_turn(conn->opener);
	/* A dial gives way and is soon repeated. A request waits for the link it displaced. */
	if (conn->state != DRDMA_CONN_OPENING ||
	    (link->dialled && (conn->opener || conn->next_opener)))
		drdma_link_cancel_locked(link);
	if (link->state != DRDMA_LINK_DEAD && !conn->opener) {
		conn->opener = link;
		conn->next_opener = NULL;
	}
	settled = link->state == DRDMA_LINK_DEAD || conn->opener == link;
	spin_unlock_bh(&conn->lock);
	return settled;
}

static void claim_streams(struct drdma_link *link)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct drdma_conn *conn = link->conn;

	/* Not wait_event(): the condition itself wakes this queue when it cancels. */
	add_wait_queue(&conn->state_wait, &wait);
	while (!try_claim_streams(link))
		wait_woken(&wait, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&conn->state_wait, &wait);
}

static bool prepare_streams(struct drdma_link *link)
{
	u32 window = link->max_buffers - DRDMA_DATA_RESERVE;

	if (link->joins)
		return succeeded(link, drdma_session_fits(link) ? 0 : -EMSGSIZE, UNFIT);
	return succeeded(link, drdma_conn_reset_streams(link->conn, window, link->node),
			 "the send buffer could not be allocated");
}

static bool prepare(struct drdma_link *link)
{
	if (!link->joins)
		claim_streams(link);
	return drdma_link_wait(link, DRDMA_LINK_PREPARING) &&
	       succeeded(link, drdma_device_attach(link), "the RDMA device is not usable") &&
	       succeeded(link, drdma_qp_choose_sizes(link), "the device's limits are too low") &&
	       succeeded(link, drdma_qp_create(link), "the device refused a queue pair") &&
	       succeeded(link, drdma_slots_create(link), "the send ring could not be set up") &&
	       succeeded(link, drdma_buffers_create(link), "no receives could be posted") &&
	       prepare_streams(link);
}

static void describe(struct drdma_link *link, struct rdma_conn_param *param,
		     struct drdma_wire_hello *wire)
{
	const struct ib_device_attr *attr = &link->device->ib->attrs;
	struct drdma_hello hello = {
		.session = link->conn->session,
		.joins = link->joins ? link->conn->terms.peer_session : 0,
		.features = drdma_conn_features(link->conn),
		.frame_size = link->frame_size,
		.port = drdma_address_port(&link->path->local),
		.service = link->conn->ops->service,
	};

	drdma_hello_encode(wire, &hello);
	*param = (struct rdma_conn_param){
		.private_data = wire,
		.private_data_len = sizeof(*wire),
		/* We never READ, but an iWARP card may open with an empty one. */
		.responder_resources = min_t(u32, attr->max_qp_rd_atom, 1),
		.initiator_depth = min_t(u32, attr->max_qp_init_rd_atom, 1),
		.retry_count = RETRY_COUNT,
		/* Credits are exact; a miscount is to fail here as it would on iWARP. */
		.rnr_retry_count = 0,
	};
}

/*
 * Before a call that can block on iWARP. Once the link is dead, its timer signals us.
 * Other drivers are spared that, as some would abandon a command to their device.
 * Return: false if it is dead already.
 */
static bool begin_blocking(struct drdma_link *link, enum drdma_link_state state)
{
	bool alive;

	spin_lock_bh(&link->conn->lock);
	alive = drdma_link_set_state(link, state);
	if (alive) {
		if (rdma_protocol_iwarp(link->cm_id->device, link->cm_id->port_num))
			link->blocked = current;
		link->dialled_at = jiffies;
	}
	spin_unlock_bh(&link->conn->lock);
	return alive;
}

static void end_blocking(struct drdma_link *link)
{
	spin_lock_bh(&link->conn->lock);
	link->blocked = NULL;
	spin_unlock_bh(&link->conn->lock);
	flush_signals(current);
}

static void dial(struct drdma_link *link, struct rdma_conn_param *param)
{
	int err;

	if (!begin_blocking(link, DRDMA_LINK_DIALLING))
		return;
	err = rdma_connect(link->cm_id, param);
	end_blocking(link);

	spin_lock_bh(&link->conn->lock);
	link->answered = !err;
	if (err == -ECONNREFUSED)
		refused(link, DRDMA_ACCEPTED);
	else if (err)
		drdma_link_fail_locked(link, err, "the request could not be sent");
	spin_unlock_bh(&link->conn->lock);
}

/* irdma takes the signal for success. The link is dead by then, and is taken apart either way. */
static void accept(struct drdma_link *link, struct rdma_conn_param *param)
{
	int err;

	set_ack_timeout(link);
	learn_traffic_class(link);
	if (!begin_blocking(link, DRDMA_LINK_GREETING))
		return;
	rdma_lock_handler(link->cm_id);
	err = rdma_accept(link->cm_id, param);
	rdma_unlock_handler(link->cm_id);
	end_blocking(link);
	/* Even if it failed: rdma_accept() has then rejected the request itself. */
	link->answered = true;
	succeeded(link, err, "the request could not be accepted");
}

/*
 * In the path's thread. On return the link is up or dead.
 *
 * The first frame can overtake the CM's last message. That needs no
 * rdma_notify(), as ib_cm asks for a lost one again; and a disconnect soon after
 * notifying makes rdma_destroy_id() block for a minute.
 */
void drdma_handshake(struct drdma_link *link)
{
	struct drdma_wire_hello wire;
	struct rdma_conn_param param;

	if ((link->dialled && !resolve(link)) || !prepare(link))
		return;
	describe(link, &param, &wire);
	if (link->dialled)
		dial(link, &param);
	else
		accept(link, &param);
	if (drdma_link_wait(link, DRDMA_LINK_GREETING))
		link->framing->greet(link);
	drdma_link_wait(link, DRDMA_LINK_UP);
}
