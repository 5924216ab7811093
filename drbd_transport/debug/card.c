// SPDX-License-Identifier: GPL-2.0-only
/*
 * Profiles of real cards, for the software providers. The figures are read from the
 * drivers of Linux 6.12. Where firmware reports one, it is a usual one.
 */
#include <linux/delay.h>
#include <linux/moduleparam.h>
#include <linux/sysfs.h>

#include "card.h"
#include "kernel.h"

#define MAX_ASSIGNMENTS 16
#define IRDMA_ACCEPT_TIMEOUT_MS 12000
/* The kernel's list has it from Linux 6.18 on. */
#define DRIVER_IONIC RDMA_DRIVER_UNKNOWN

const struct drdma_card drdma_cards[] = {
	/* The limits are: driver, send SGEs, receive SGEs, depth. */
	{ "mlx5", { RDMA_DRIVER_MLX5, 30, 32, 32768 }, 512 },
	{ "mlx4", { RDMA_DRIVER_MLX4, 32, 32, 16351 } },
	{ "irdma-e810", { RDMA_DRIVER_IRDMA, 13, 13, 4063 }, 101 },
	{ "irdma-x722", { RDMA_DRIVER_IRDMA, 3, 3, 895 }, 48 },
	{ "bnxt_re-p5", { RDMA_DRIVER_BNXT_RE, 6, 6, 65407 }, 96, DRDMA_CARD_INLINE_EMPTY },
	{ "bnxt_re-p7", { RDMA_DRIVER_BNXT_RE, 13, 13, 4351 }, 96, DRDMA_CARD_INLINE_EMPTY },
	{ "cxgb4", { RDMA_DRIVER_CXGB4, 17, 4, 8190 }, 280 },
	{ "qedr", { RDMA_DRIVER_QEDR, 4, 4, 32767 }, 256 },
	{ "hns-hip08", { RDMA_DRIVER_HNS, 64, 63, 32768 }, 32 },
	{ "hns-hip09", { RDMA_DRIVER_HNS, 64, 64, 32768 }, 1024, DRDMA_CARD_INLINE_CUT },
	{ "erdma", { RDMA_DRIVER_ERDMA, 6, 1, 8192 }, 96 },
	{ "hfi1", { RDMA_DRIVER_HFI1, 96, 96, 16383 } },
	{ "vmw_pvrdma", { RDMA_DRIVER_VMW_PVRDMA, 30, 30, 1024 }, 0, DRDMA_CARD_SGES_ROUNDED },
	{ "ionic", { DRIVER_IONIC, 8, 8, 65535 }, 96 },
	/* The least that the engine takes, and a card in a confidential guest */
	{ "least", { RDMA_DRIVER_UNKNOWN, 2, 1, 16 } },
	{ "swiotlb", { RDMA_DRIVER_MLX5, 30, 32, 32768, .bounces = true }, 512 },
};
EXPORT_SYMBOL_GPL(drdma_cards);

static const struct drdma_card unfit = { "unfit", { RDMA_DRIVER_UNKNOWN, 1, 1, 16 } };

static DEFINE_SPINLOCK(cards_lock); /* guards all below */
static const struct drdma_card *default_card;
static unsigned int nr_assignments;
static struct assignment {
	const struct drdma_card *card;
	__be16 local_port, peer_port;
} assignments[MAX_ASSIGNMENTS];

static const struct drdma_card *find(const char *name)
{
	const struct drdma_card *card;

	for (card = drdma_cards; card < drdma_cards + ARRAY_SIZE(drdma_cards); card++)
		if (sysfs_streq(name, card->name))
			return card;
	return sysfs_streq(name, unfit.name) ? &unfit : NULL;
}

static int set_default(const char *name, const struct kernel_param *kp)
{
	const struct drdma_card *card = find(name);

	if (!card)
		return -EINVAL;
	spin_lock_bh(&cards_lock);
	default_card = card;
	spin_unlock_bh(&cards_lock);
	return 0;
}

static const struct kernel_param_ops card_ops = { .set = set_default };

module_param_cb(card, &card_ops, NULL, 0200);
MODULE_PARM_DESC(card, "Impose this card's limits and faults on new links (debug builds)");

/* For the links of the path with these ports. Return: 0, -ENOENT or -ENOSPC. */
int drdma_card_assign(const char *name, __be16 local_port, __be16 peer_port)
{
	const struct drdma_card *card = find(name);
	int err;

	spin_lock_bh(&cards_lock);
	err = !card ? -ENOENT : nr_assignments == MAX_ASSIGNMENTS ? -ENOSPC : 0;
	if (!err)
		assignments[nr_assignments++] = (struct assignment){ card, local_port, peer_port };
	spin_unlock_bh(&cards_lock);
	return err;
}
EXPORT_SYMBOL_GPL(drdma_card_assign);

void drdma_card_unassign_all(void)
{
	spin_lock_bh(&cards_lock);
	nr_assignments = 0;
	spin_unlock_bh(&cards_lock);
}
EXPORT_SYMBOL_GPL(drdma_card_unassign_all);

/* An id that was accepted has its path's local port, and an active one has the peer's. */
const struct drdma_card *drdma_card_of(const struct rdma_cm_id *cm_id)
{
	const struct sockaddr_in *source = (const void *)&cm_id->route.addr.src_addr;
	const struct sockaddr_in *target = (const void *)&cm_id->route.addr.dst_addr;
	const struct drdma_card *card;
	unsigned int i;

	spin_lock_bh(&cards_lock);
	card = default_card;
	for (i = 0; i < nr_assignments; i++)
		if (assignments[i].local_port == source->sin_port ||
		    assignments[i].peer_port == target->sin_port)
			card = assignments[i].card;
	spin_unlock_bh(&cards_lock);
	return card;
}

enum rdma_driver_id drdma_card_driver_id(const struct ib_device *ib)
{
	enum rdma_driver_id driver;

	spin_lock_bh(&cards_lock);
	driver = default_card ? default_card->limits.driver : drdma_driver_id(ib);
	spin_unlock_bh(&cards_lock);
	return driver;
}

struct drdma_limits drdma_card_limits(const struct rdma_cm_id *cm_id)
{
	struct drdma_limits limits, own = drdma_driver_limits(cm_id);
	const struct drdma_card *card = drdma_card_of(cm_id);

	if (!card)
		return own;
	limits = card->limits;
	limits.send_sges = min(limits.send_sges, own.send_sges);
	limits.receive_sges = min(limits.receive_sges, own.receive_sges);
	limits.depth = min(limits.depth, own.depth);
	return limits;
}

/* The provider then holds the queue pair to @cap. Return: 0 or -EINVAL. */
int drdma_card_admit_qp(const struct drdma_card *card, struct ib_qp_cap *cap)
{
	u32 send_sges = cap->max_send_sge, receive_sges = cap->max_recv_sge;

	if (card->fault == DRDMA_CARD_SGES_ROUNDED) {
		send_sges = roundup_pow_of_two(send_sges);
		receive_sges = roundup_pow_of_two(receive_sges);
	}
	if (send_sges > card->limits.send_sges || receive_sges > card->limits.receive_sges ||
	    max(cap->max_send_wr, cap->max_recv_wr) > card->limits.depth)
		return -EINVAL;
	cap->max_inline_data = min(cap->max_inline_data, card->max_inline);
	return 0;
}

void drdma_card_spoil_send(const struct drdma_card *card, const struct ib_send_wr *wr)
{
	if (!(wr->send_flags & IB_SEND_INLINE) || !wr->num_sge)
		return;
	WARN_ONCE(wr->sg_list->length > card->max_inline, "more is inline than was granted\n");
	if (card->fault == DRDMA_CARD_INLINE_EMPTY)
		wr->sg_list->length = 0;
	else if (card->fault == DRDMA_CARD_INLINE_CUT && wr->sg_list->length > 32)
		wr->sg_list->length = round_down(wr->sg_list->length, 16);
}

/* As irdma's does if the peer has died, an accept may wait, and take a signal for success. */
int drdma_card_accept(struct rdma_cm_id *cm_id, struct rdma_conn_param *param)
{
	int err = rdma_accept(cm_id, param);

	if (!err && param && atomic_dec_if_positive(&drdma_debug_kernel.accept_stalls) >= 0 &&
	    !msleep_interruptible(IRDMA_ACCEPT_TIMEOUT_MS))
		return -ETIMEDOUT;
	return err;
}
