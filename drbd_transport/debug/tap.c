// SPDX-License-Identifier: GPL-2.0-only
/* The engine's queue pairs, for a test to find by a path's ports and to interfere with. */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "card.h"
#include "drbd_rdma_wire.h"
#include "kernel.h"
#include "tap.h"

struct entry {
	struct hlist_node node;
	struct ib_qp *qp;
	const struct drdma_card *card; /* or NULL */
	struct drdma_tap *tap;
	__be16 source_port, target_port;
	bool swallows;
	bool has_sent; /* a connect that lost a crossing has not */
};

static DEFINE_SPINLOCK(entries_lock); /* the table, and all that is in it */
static DEFINE_MUTEX(destroy_lock); /* keeps a tapped queue pair in being; precedes entries_lock */
static DEFINE_HASHTABLE(entries, 6);

static struct entry *find(struct ib_qp *qp)
{
	struct entry *entry;

	hash_for_each_possible(entries, entry, node, (uintptr_t)qp)
		if (entry->qp == qp)
			break;
	return entry;
}

/* IPv6 has it in the same place. */
static __be16 port_of(const struct sockaddr_storage *address)
{
	return ((const struct sockaddr_in *)address)->sin_port;
}

struct ib_qp *drdma_tap_create_qp(struct rdma_cm_id *cm_id, struct ib_pd *pd,
				  struct ib_qp_init_attr *attr)
{
	struct entry *entry = kzalloc(sizeof(*entry), GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	struct ib_qp *qp;
	int err;

	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->card = drdma_card_of(cm_id);
	err = entry->card ? drdma_card_admit_qp(entry->card, &attr->cap) : 0;
	qp = err ? ERR_PTR(err) : drdma_driver_create_qp(cm_id, pd, attr);
	if (IS_ERR(qp)) {
		kfree(entry);
		return qp;
	}
	entry->qp = qp;
	entry->source_port = port_of(&cm_id->route.addr.src_addr);
	entry->target_port = port_of(&cm_id->route.addr.dst_addr);
	spin_lock_bh(&entries_lock);
	hash_add(entries, &entry->node, (uintptr_t)entry->qp);
	spin_unlock_bh(&entries_lock);
	return qp;
}

int drdma_tap_destroy_qp(struct ib_qp *qp)
{
	struct entry *entry;

	if (atomic_dec_if_positive(&drdma_debug_kernel.qp_destroy_failures) >= 0)
		return -ETIMEDOUT;
	mutex_lock(&destroy_lock);
	spin_lock_bh(&entries_lock);
	entry = find(qp);
	if (entry->tap)
		WRITE_ONCE(entry->tap->qp, NULL);
	hash_del(&entry->node);
	spin_unlock_bh(&entries_lock);
	mutex_unlock(&destroy_lock);
	kfree(entry);
	return ib_destroy_qp(qp);
}

/* In a debug build, a DMA address is a pointer. */
static struct drdma_wire_footer *footer_of(const struct ib_send_wr *wr)
{
	const struct ib_sge *last = &wr->sg_list[wr->num_sge - 1];

	return (void *)(uintptr_t)last->addr + last->length - sizeof(struct drdma_wire_footer);
}

static void pass_frame(struct drdma_tap *tap, const struct ib_send_wr *wr)
{
	struct drdma_wire_footer *footer = footer_of(wr);

	if (footer->stream != DRDMA_NO_STREAM)
		footer->flags |= atomic_xchg(&tap->flags_to_add, 0);
	atomic_or(footer->flags, &tap->flags_sent);
}

int drdma_tap_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr)
{
	const struct ib_send_wr *each;
	struct entry *entry;
	bool muted;

	spin_lock_bh(&entries_lock);
	entry = find(qp);
	entry->has_sent = true;
	for (each = wr; each && READ_ONCE(drdma_debug_kernel.swallow_data); each = each->next)
		entry->swallows |= each->num_sge && footer_of(each)->stream == DRDMA_DATA;
	muted = entry->swallows || (entry->tap && READ_ONCE(entry->tap->muted));
	for (each = wr; each && entry->tap; each = each->next)
		if (each->opcode == IB_WR_SEND) /* LINBIT's messages have immediate data */
			pass_frame(entry->tap, each);
		else if (each->opcode == IB_WR_RDMA_WRITE)
			atomic_inc(&entry->tap->probes);
	for (each = wr; each && entry->card; each = each->next)
		drdma_card_spoil_send(entry->card, each);
	spin_unlock_bh(&entries_lock);
	return muted ? 0 : ib_post_send(qp, wr, bad_wr);
}

/**
 * drdma_tap_attach() - tap the queue pair of a path that is up
 * @tap: zeroed
 * @local_port: the path's, which a queue pair has if it was accepted
 * @peer_port: the path's, which a queue pair has if it connected
 *
 * Return: 0, -ENOENT unless exactly one queue pair fits, or -EBUSY if it has a tap.
 */
int drdma_tap_attach(struct drdma_tap *tap, __be16 local_port, __be16 peer_port)
{
	struct entry *entry, *found = NULL;
	unsigned int bucket, count = 0;
	int err;

	spin_lock_bh(&entries_lock);
	hash_for_each(entries, bucket, entry, node) {
		if (entry->has_sent &&
		    (entry->source_port == local_port || entry->target_port == peer_port)) {
			found = entry;
			count++;
		}
	}
	err = count != 1 ? -ENOENT : found->tap ? -EBUSY : 0;
	if (!err) {
		found->tap = tap;
		tap->qp = found->qp;
	}
	spin_unlock_bh(&entries_lock);
	return err;
}
EXPORT_SYMBOL_GPL(drdma_tap_attach);

/* Put the queue pair into the error state. The engine may notice before the provider returns. */
int drdma_tap_fail(struct drdma_tap *tap)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int err;

	mutex_lock(&destroy_lock);
	err = tap->qp ? ib_modify_qp(tap->qp, &attr, IB_QP_STATE) : -ENOENT;
	mutex_unlock(&destroy_lock);
	return err;
}
EXPORT_SYMBOL_GPL(drdma_tap_fail);

void drdma_tap_detach(struct drdma_tap *tap)
{
	spin_lock_bh(&entries_lock);
	if (tap->qp)
		find(tap->qp)->tap = NULL;
	spin_unlock_bh(&entries_lock);
}
EXPORT_SYMBOL_GPL(drdma_tap_detach);
