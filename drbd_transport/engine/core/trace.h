/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints. "path" and "conn" are the ids that netlink shows. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM drbd_rdma

#if !defined(DRDMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define DRDMA_TRACE_H

#include <linux/tracepoint.h>

#include "path.h"

/* clang-format off */
#define DRDMA_PATH_STATES(EM, LAST)			\
	EM(DRDMA_PATH_DOWN, "down")			\
	EM(DRDMA_PATH_CONNECTING, "connecting")		\
	EM(DRDMA_PATH_UP, "up")				\
	EM(DRDMA_PATH_STANDBY, "standby")		\
	LAST(DRDMA_PATH_STALLED, "stalled")

#define DRDMA_CONN_STATES(EM, LAST)			\
	EM(DRDMA_CONN_CLOSED, "closed")			\
	EM(DRDMA_CONN_OPENING, "opening")		\
	EM(DRDMA_CONN_UP, "up")				\
	LAST(DRDMA_CONN_BROKEN, "broken")

#define DRDMA_STREAMS(EM, LAST)				\
	EM(DRDMA_DATA, "data")				\
	EM(DRDMA_CONTROL, "control")			\
	LAST(DRDMA_NO_STREAM, "none")

#define DRDMA_WAITS(EM, LAST)				\
	EM(DRDMA_WAIT_NONE, "none")			\
	EM(DRDMA_WAIT_PEER, "peer")			\
	EM(DRDMA_WAIT_SEND_BUFFER, "send-buffer")	\
	EM(DRDMA_WAIT_QUEUE, "queue")			\
	LAST(DRDMA_WAIT_MEMORY, "memory")

#define DRDMA_DEFINE(value, name) TRACE_DEFINE_ENUM(value);
#define DRDMA_NAME(value, name) { value, name },
#define DRDMA_LAST_NAME(value, name) { value, name }
#define DRDMA_SHOW(value, list) __print_symbolic(value, list(DRDMA_NAME, DRDMA_LAST_NAME))

DRDMA_PATH_STATES(DRDMA_DEFINE, DRDMA_DEFINE)
DRDMA_CONN_STATES(DRDMA_DEFINE, DRDMA_DEFINE)
DRDMA_STREAMS(DRDMA_DEFINE, DRDMA_DEFINE)
DRDMA_WAITS(DRDMA_DEFINE, DRDMA_DEFINE)

TRACE_EVENT(drbd_rdma_conn_state,
	TP_PROTO(const struct drdma_conn *conn),
	TP_ARGS(conn),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u8, state)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->conn = conn->id;
		__entry->state = conn->state;
		__entry->error = conn->error;
	),
	TP_printk("conn=%u state=%s error=%d", __entry->conn,
		  DRDMA_SHOW(__entry->state, DRDMA_CONN_STATES), __entry->error)
);

TRACE_EVENT(drbd_rdma_path_state,
	TP_PROTO(const struct drdma_entry *path),
	TP_ARGS(path),
	TP_STRUCT__entry(
		__field(u32, path)
		__field(u16, port)
		__field(u8, state)
	),
	TP_fast_assign(
		__entry->path = path->id;
		__entry->port = drdma_address_port(path->local);
		__entry->state = path->state;
	),
	TP_printk("path=%u port=%u state=%s", __entry->path, __entry->port,
		  DRDMA_SHOW(__entry->state, DRDMA_PATH_STATES))
);

TRACE_EVENT(drbd_rdma_link_state,
	TP_PROTO(const struct drdma_link *link, const char *state),
	TP_ARGS(link, state),
	TP_STRUCT__entry(
		__field(u32, path)
		__field(int, error)
		__array(char, state, 20)
		__array(char, cause, 80)
	),
	TP_fast_assign(
		__entry->path = link->path_id;
		__entry->error = link->failure.error;
		strscpy_pad(__entry->state, state, 20);
		memset(__entry->cause, 0, 80);
		drdma_failure_text(&link->failure, __entry->cause, 80);
	),
	TP_printk("path=%u state=%s error=%d %s", __entry->path, __entry->state, __entry->error,
		  __entry->cause)
);

TRACE_EVENT(drbd_rdma_post_send,
	TP_PROTO(const struct drdma_link *link, u8 stream, const struct drdma_out_frame *frame),
	TP_ARGS(link, stream, frame),
	TP_STRUCT__entry(
		__field(u32, path)
		__field(u32, seq)
		__field(u16, bytes)
		__field(u8, units)
		__field(u8, stream)
	),
	TP_fast_assign(
		__entry->path = link->path_id;
		__entry->seq = frame ? frame->start.seq : 0;
		__entry->bytes = frame ? frame->nr_bytes : 0;
		__entry->units = frame ? frame->nr_units : 0;
		__entry->stream = stream;
	),
	TP_printk("path=%u stream=%s seq=%u units=%u bytes=%u", __entry->path,
		  DRDMA_SHOW(__entry->stream, DRDMA_STREAMS), __entry->seq, __entry->units,
		  __entry->bytes)
);

DECLARE_EVENT_CLASS(drbd_rdma_post,
	TP_PROTO(const struct drdma_link *link, unsigned int posted, int error),
	TP_ARGS(link, posted, error),
	TP_STRUCT__entry(
		__field(u32, path)
		__field(u32, posted)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->path = link->path_id;
		__entry->posted = posted;
		__entry->error = error;
	),
	TP_printk("path=%u posted=%u error=%d", __entry->path, __entry->posted, __entry->error)
);

DEFINE_EVENT(drbd_rdma_post, drbd_rdma_doorbell,
	TP_PROTO(const struct drdma_link *link, unsigned int posted, int error),
	TP_ARGS(link, posted, error)
);

DEFINE_EVENT(drbd_rdma_post, drbd_rdma_post_recv,
	TP_PROTO(const struct drdma_link *link, unsigned int posted, int error),
	TP_ARGS(link, posted, error)
);

TRACE_EVENT(drbd_rdma_completion,
	TP_PROTO(const struct drdma_link *link, const struct ib_wc *wc, bool is_receive),
	TP_ARGS(link, wc, is_receive),
	TP_STRUCT__entry(
		__field(u32, path)
		__field(u32, status)
		__field(u32, vendor_err)
		__field(u32, length)
		__field(bool, is_receive)
	),
	TP_fast_assign(
		__entry->path = link->path_id;
		__entry->status = wc->status;
		__entry->vendor_err = wc->status ? wc->vendor_err : 0;
		__entry->length = is_receive && !wc->status ? wc->byte_len : 0;
		__entry->is_receive = is_receive;
	),
	TP_printk("path=%u %s status=%u vendor_err=%#x length=%u", __entry->path,
		  __entry->is_receive ? "receive" : "send", __entry->status, __entry->vendor_err,
		  __entry->length)
);

/* The data stream has begun or ceased to wait; "peer" is a credit stall. */
TRACE_EVENT(drbd_rdma_stall,
	TP_PROTO(const struct drdma_session *session, enum drdma_wait wait, u64 after_ns),
	TP_ARGS(session, wait, after_ns),
	TP_STRUCT__entry(
		__field(u64, after_ns)
		__field(u32, conn)
		__field(u8, was)
		__field(u8, wait)
	),
	TP_fast_assign(
		__entry->after_ns = after_ns;
		__entry->conn = session->conn->id;
		__entry->was = session->tx.wait;
		__entry->wait = wait;
	),
	TP_printk("conn=%u wait=%s was=%s after_ns=%llu", __entry->conn,
		  DRDMA_SHOW(__entry->wait, DRDMA_WAITS), DRDMA_SHOW(__entry->was, DRDMA_WAITS),
		  __entry->after_ns)
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
