// SPDX-License-Identifier: GPL-2.0-only
/* A raw endpoint. The case's thread polls its completions, so nothing needs a lock. */
#include <net/net_namespace.h>
#include <rdma/ib_cm.h>

#include "peer.h"

#define MEMORY_SIZE (PEER_SEND_SIZE + PEER_RECEIVES * PEER_RECEIVE_SIZE)

static bool saw(struct peer *peer, enum rdma_cm_event_type event)
{
	return test_bit_acquire(event, &peer->events);
}

static int on_event(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct peer *peer = cm_id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (peer->cm_id)
			return -ECONNREFUSED;
		peer->cm_id = cm_id;
	}
	if (param->private_data && !peer->private_len) {
		memcpy(peer->private_data, param->private_data, param->private_data_len);
		peer->private_len = param->private_data_len;
	}
	/* Whoever sees the bit sees what came with the event. */
	smp_mb__before_atomic();
	set_bit(event->event, &peer->events);
	return 0;
}

static void stop_listening(struct peer *peer)
{
	if (peer->listener)
		rdma_destroy_id(peer->listener);
	peer->listener = NULL;
}

static void release(void *data)
{
	struct peer *peer = data;

	stop_listening(peer);
	peer_disconnect(peer);
	/* The id goes first: rdma_cm uses the queue pair for as long as it lives. */
	if (peer->cm_id)
		rdma_destroy_id(peer->cm_id);
	if (peer->qp)
		ib_destroy_qp(peer->qp);
	if (peer->send_cq)
		ib_destroy_cq(peer->send_cq);
	if (peer->receive_cq)
		ib_destroy_cq(peer->receive_cq);
	if (peer->dma)
		ib_dma_unmap_single(peer->pd->device, peer->dma, MEMORY_SIZE, DMA_BIDIRECTIONAL);
	if (peer->pd)
		ib_dealloc_pd(peer->pd);
}

/* Good for one connection. It goes when the case ends, unless it is destroyed earlier. */
struct peer *peer_create(struct kunit *test)
{
	struct peer *peer = test_alloc(test, sizeof(*peer));

	peer->out = page_address(test_pages(test, MEMORY_SIZE));
	defer(test, release, peer);
	return peer;
}

void peer_destroy(struct kunit *test, struct peer *peer)
{
	kunit_release_action(test, release, peer);
}

static void *checked(struct kunit *test, void *object)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	return object;
}

static struct rdma_cm_id *create_id(struct kunit *test, struct peer *peer)
{
	return checked(test, rdma_create_id(&init_net, on_event, peer, RDMA_PS_TCP, IB_QPT_RC));
}

bool loopback_is_iwarp(struct kunit *test)
{
	struct sockaddr_in address = loopback_address(0);
	struct rdma_cm_id *cm_id = create_id(test, test_alloc(test, sizeof(struct peer)));
	bool iwarp = !rdma_bind_addr(cm_id, (struct sockaddr *)&address) &&
		     rdma_protocol_iwarp(cm_id->device, cm_id->port_num);

	rdma_destroy_id(cm_id);
	return iwarp;
}

static size_t receive_offset(unsigned int index)
{
	return PEER_SEND_SIZE + index * PEER_RECEIVE_SIZE;
}

static void post_receive(struct kunit *test, struct peer *peer, unsigned int index)
{
	struct ib_sge sge = { peer->dma + receive_offset(index), PEER_RECEIVE_SIZE,
			      peer->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(test, ib_post_recv(peer->qp, &wr, NULL), 0);
}

static void create_queues(struct kunit *test, struct peer *peer)
{
	struct ib_cq_init_attr cq_attr = { .cqe = PEER_RECEIVES };
	struct ib_device *device = peer->cm_id->device;
	struct ib_qp_init_attr attr = {
		.cap.max_send_wr = 2,
		.cap.max_recv_wr = PEER_RECEIVES,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};
	unsigned int i;
	u64 dma;

	peer->pd = checked(test, ib_alloc_pd(device, 0));
	dma = ib_dma_map_single(device, peer->out, MEMORY_SIZE, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_FALSE(test, ib_dma_mapping_error(device, dma));
	peer->dma = dma;
	peer->send_cq = checked(test, ib_create_cq(device, NULL, NULL, NULL, &cq_attr));
	peer->receive_cq = checked(test, ib_create_cq(device, NULL, NULL, NULL, &cq_attr));
	attr.send_cq = peer->send_cq;
	attr.recv_cq = peer->receive_cq;
	KUNIT_ASSERT_EQ(test, rdma_create_qp(peer->cm_id, peer->pd, &attr), 0);
	peer->qp = peer->cm_id->qp;
	for (i = 0; i < PEER_RECEIVES; i++)
		post_receive(test, peer, i);
}

static struct rdma_conn_param conn_param(const void *private_data, u8 len)
{
	return (struct rdma_conn_param){
		.private_data = len ? private_data : NULL,
		.private_data_len = len,
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 6,
	};
}

/*
 * It always waits for the answer, as a Soft-iWARP listener does not survive a
 * connection that closes before it is accepted. Return: false if rejected.
 */
bool peer_connect(struct kunit *test, struct peer *peer, struct sockaddr_in from,
		  struct sockaddr_in to, const void *private_data, u8 len)
{
	struct sockaddr *source = (struct sockaddr *)&from, *target = (struct sockaddr *)&to;
	struct rdma_conn_param param = conn_param(private_data, len);
	unsigned int ms = jiffies_to_msecs(PATIENCE);

	from.sin_port = 0;
	peer->cm_id = create_id(test, peer);
	KUNIT_ASSERT_EQ(test, rdma_resolve_addr(peer->cm_id, source, target, ms), 0);
	ASSERT_EVENTUALLY(test, saw(peer, RDMA_CM_EVENT_ADDR_RESOLVED));
	KUNIT_ASSERT_EQ(test, rdma_resolve_route(peer->cm_id, ms), 0);
	ASSERT_EVENTUALLY(test, saw(peer, RDMA_CM_EVENT_ROUTE_RESOLVED));
	create_queues(test, peer);
	KUNIT_ASSERT_EQ(test, rdma_connect(peer->cm_id, &param), 0);
	ASSERT_EVENTUALLY(test, saw(peer, RDMA_CM_EVENT_ESTABLISHED) || peer_was_dropped(peer));
	return saw(peer, RDMA_CM_EVENT_ESTABLISHED);
}

void peer_listen(struct kunit *test, struct peer *peer, struct sockaddr_in address)
{
	peer->listener = create_id(test, peer);
	KUNIT_ASSERT_EQ(test, rdma_bind_addr(peer->listener, (struct sockaddr *)&address), 0);
	KUNIT_ASSERT_EQ(test, rdma_listen(peer->listener, 1), 0);
}

bool peer_was_requested(struct peer *peer)
{
	return saw(peer, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/* The first request, without private data */
void peer_reject(struct kunit *test, struct peer *peer)
{
	ASSERT_EVENTUALLY(test, peer_was_requested(peer));
	stop_listening(peer);
	KUNIT_ASSERT_EQ(test, rdma_reject(peer->cm_id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED), 0);
}

/* Answer the first request. Later ones find the port closed. */
void peer_accept(struct kunit *test, struct peer *peer, const void *private_data, u8 len)
{
	struct rdma_conn_param param = conn_param(private_data, len);
	int err;

	ASSERT_EVENTUALLY(test, peer_was_requested(peer));
	stop_listening(peer);
	create_queues(test, peer);
	rdma_lock_handler(peer->cm_id);
	err = rdma_accept(peer->cm_id, &param);
	rdma_unlock_handler(peer->cm_id);
	KUNIT_ASSERT_EQ(test, err, 0);
}

/* Until ib_cm has had its last message, a disconnect comes as a rejection. */
bool peer_was_dropped(struct peer *peer)
{
	return saw(peer, RDMA_CM_EVENT_DISCONNECTED) || saw(peer, RDMA_CM_EVENT_REJECTED);
}

void peer_disconnect(struct peer *peer)
{
	if (saw(peer, RDMA_CM_EVENT_ESTABLISHED))
		rdma_disconnect(peer->cm_id);
}

static void send(struct kunit *test, struct peer *peer, size_t len, enum ib_wr_opcode opcode,
		 u32 immediate)
{
	struct ib_sge sge = { peer->dma, len, peer->pd->local_dma_lkey };
	struct ib_send_wr wr = { .sg_list = &sge, .num_sge = !!len, .opcode = opcode };
	struct ib_wc wc;

	wr.ex.imm_data = cpu_to_be32(immediate);
	KUNIT_ASSERT_LE(test, len, PEER_SEND_SIZE);
	ib_dma_sync_single_for_device(peer->pd->device, peer->dma, len, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_EQ(test, ib_post_send(peer->qp, &wr, NULL), 0);
	ASSERT_EVENTUALLY(test, ib_poll_cq(peer->send_cq, 1, &wc) > 0 || peer_was_dropped(peer));
	ib_dma_sync_single_for_cpu(peer->pd->device, peer->dma, len, DMA_BIDIRECTIONAL);
}

/* One SEND of the first @len bytes of @peer->out. It is no failure if that ends the link. */
void peer_send(struct kunit *test, struct peer *peer, size_t len)
{
	send(test, peer, len, IB_WR_SEND, 0);
}

void peer_send_immediate(struct kunit *test, struct peer *peer, size_t len, u32 immediate)
{
	send(test, peer, len, IB_WR_SEND_WITH_IMM, immediate);
}

/* Does not wait. Return: the bytes of the next SEND that has arrived, or NULL. */
const void *peer_receive(struct peer *peer, size_t *len)
{
	struct ib_wc wc;

	if (ib_poll_cq(peer->receive_cq, 1, &wc) <= 0 || wc.status != IB_WC_SUCCESS)
		return NULL;
	peer->received = wc;
	*len = wc.byte_len;
	ib_dma_sync_single_for_cpu(peer->pd->device, peer->dma + receive_offset(wc.wr_id), *len,
				   DMA_BIDIRECTIONAL);
	return peer->out + receive_offset(wc.wr_id);
}
