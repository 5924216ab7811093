/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_LINK_H
#define DRDMA_LINK_H

#include <linux/timer.h>
#include <rdma/rdma_cm.h>

#include "address.h"
#include "credit.h"
#include "health.h"
#include "hello.h"
#include "linbit_flow.h"
#include "rtt.h"
#include "traffic.h"

struct drdma_framing;
struct drdma_send_slot;

#define DRDMA_SEND_SLOTS 20U

/*
 * A Soft-iWARP listener frees itself, and is used afterwards, if a connection is
 * closed before it has accepted it. So only a call that hangs is interrupted.
 */
#define DRDMA_CONNECT_GRACE (1UL * HZ)

/* A link only ever moves down this list. */
enum drdma_link_state {
	DRDMA_LINK_NEW,
	DRDMA_LINK_RESOLVING_ADDRESS,
	DRDMA_LINK_RESOLVING_ROUTE,
	DRDMA_LINK_PREPARING, /* the device is known, the queues are not yet there */
	DRDMA_LINK_DIALLING,
	DRDMA_LINK_GREETING, /* connected; the peer's first frame is awaited */
	DRDMA_LINK_UP,
	DRDMA_LINK_DEAD,
};

/*
 * One attempt to connect a path: cm id, queue pair, completion queue, rings.
 * The path's thread owns it. What handlers share with it is under conn->lock,
 * and once the link is dead they post nothing and start no timer.
 */
struct drdma_link {
	struct drdma_conn *conn;
	struct drdma_path *path; /* not for handlers: an abandoned link outlives it */
	u32 path_id;
	union drdma_address local, remote; /* the path's */

	enum drdma_link_state state;
	int error;
	const char *cause; /* static; NULL if there is nothing to log */
	const char *reason; /* static; the RDMA core's words for it, or NULL */
	bool routine; /* the cause is part of normal connecting */
	bool dialled;
	bool joins; /* a session that is up, rather than starting one */
	bool was_up;
	bool answered; /* rdma_connect() or rdma_accept() has succeeded */
	bool established; /* rdma_cm says so */
	bool post_failed; /* so some work requests may never complete */
	struct timer_list step_timer;
	struct task_struct *blocked; /* inside rdma_connect() or rdma_accept() */
	unsigned long dialled_at;
	struct work_struct abandon_work;

	struct rdma_cm_id *cm_id;
	struct drdma_device *device;
	struct list_head device_node;
	unsigned int vector;
	int node; /* where its memory should be, or NUMA_NO_NODE */
	bool bounces; /* its DMA goes through swiotlb */
	int traffic_class; /* negative unless the dialler has set one */
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct drdma_hello peer;
	const struct drdma_framing *framing; /* native, until the peer's hello tells */
	struct drdma_credits credits;
	struct drdma_health health;
	struct drdma_linbit_flow linbit; /* that framing's, instead of the two above */
	struct drdma_rtt rtt;
	struct drdma_traffic traffic;

	/* While it is up */
	struct list_head session_node;
	u32 bit; /* stands for it in masks of the session's links */

	/* Sending */
	unsigned int send_sges;
	unsigned int max_units; /* in a frame that both its ends can take */
	struct drdma_send_slot *slots[DRDMA_SEND_SLOTS];
	unsigned int nr_slots; /* only the thread changes it */
	unsigned int max_slots;
	bool slots_wanted;
	u32 frames_written; /* to the streams, when the thread last looked */
	struct list_head free_slots;
	struct ib_send_wr *batch;
	struct ib_send_wr **batch_end;
	unsigned int sends_posted;
	unsigned int data_posted;
	unsigned int data_depth; /* the most data frames to have posted */
	unsigned int partials_posted;
	bool wants_data; /* in this batch */
	u32 next_control; /* the first unacknowledged control frame that it has not had */
	u32 told_grant[DRDMA_NR_STREAMS];
	unsigned long ack_deadline;
	bool owes_ack;
	bool frame_due; /* send one now, an empty one if need be */
	u8 due_flags;

	/* Receiving */
	u32 frame_size;
	unsigned int receive_sges;
	struct list_head buffers;
	unsigned int nr_buffers;
	unsigned int max_buffers;
	unsigned int receive_depth; /* of the queue pair */
	unsigned int receives_posted;
	unsigned int recent_frames; /* with stream bytes, since the thread last looked */
	unsigned long starved_at; /* when the peer last ran out of credits */
	unsigned int times_starved; /* by what may be pings, in close succession */
	bool starved; /* the peer wants more receives */
	u32 pages_on_node[]; /* of @buffers, by NUMA node */
};

struct drdma_link *drdma_link_alloc(struct drdma_path *path);
bool drdma_link_set_state(struct drdma_link *link, enum drdma_link_state state);
bool drdma_link_wait(struct drdma_link *link, enum drdma_link_state state);
void drdma_link_fail_because(struct drdma_link *link, int error, const char *cause,
			     const char *reason);
void drdma_link_fail(struct drdma_link *link, int error, const char *cause);
void drdma_link_lost(struct drdma_link *link, const char *cause);
const char *drdma_link_state_name(enum drdma_link_state state);

/* teardown.c */
void drdma_link_destroy(struct drdma_link *link);

static inline void drdma_link_fail_locked(struct drdma_link *link, int error, const char *cause)
{
	drdma_link_fail_because(link, error, cause, NULL);
}

/* For a link that is no longer wanted; nothing is logged. */
static inline void drdma_link_cancel_locked(struct drdma_link *link)
{
	drdma_link_fail_locked(link, -ECANCELED, NULL);
}

#endif
