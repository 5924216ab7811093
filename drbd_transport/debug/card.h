/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUG_CARD_H
#define DRDMA_DEBUG_CARD_H

#include "verbs/driver.h"

enum drdma_card_fault {
	DRDMA_CARD_SOUND,
	DRDMA_CARD_INLINE_EMPTY, /* an inline send carries no bytes */
	DRDMA_CARD_INLINE_CUT, /* above 32 bytes, it is rounded down to 16 */
	DRDMA_CARD_SGES_ROUNDED, /* up to a power of two, which has to be within the limit */
};

/* What a software provider is made to look like, as far as its own limits allow */
struct drdma_card {
	const char *name;
	struct drdma_limits limits;
	u32 max_inline;
	enum drdma_card_fault fault;
};

/* Those that the engine has to work with. There is also one named "unfit". */
extern const struct drdma_card drdma_cards[16];

int drdma_card_assign(const char *name, __be16 local_port, __be16 peer_port);
void drdma_card_unassign_all(void);

const struct drdma_card *drdma_card_of(const struct rdma_cm_id *cm_id);
enum rdma_driver_id drdma_card_driver_id(const struct ib_device *ib);
struct drdma_limits drdma_card_limits(const struct rdma_cm_id *cm_id);
int drdma_card_admit_qp(const struct drdma_card *card, struct ib_qp_cap *cap);
void drdma_card_spoil_send(const struct drdma_card *card, const struct ib_send_wr *wr);
int drdma_card_accept(struct rdma_cm_id *cm_id, struct rdma_conn_param *param);

#endif
