/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUG_TAP_H
#define DRDMA_DEBUG_TAP_H

#include <rdma/rdma_cm.h>

/**
 * struct drdma_tap - a test's access to one queue pair of the engine
 * @qp: NULL once the engine has destroyed it; the path's next one is not tapped
 * @muted: its sends vanish and never complete, as on a link that is cut
 * @flags_sent: collects the flags of its native frames
 * @probes: counts the RDMA writes that are posted
 * @flags_to_add: for its next native frame of a stream, which clears this
 */
struct drdma_tap {
	struct ib_qp *qp;
	bool muted;
	atomic_t flags_sent;
	atomic_t probes;
	atomic_t flags_to_add;
};

int drdma_tap_attach(struct drdma_tap *tap, __be16 local_port, __be16 peer_port);
int drdma_tap_fail(struct drdma_tap *tap);
void drdma_tap_detach(struct drdma_tap *tap);

struct ib_qp *drdma_tap_create_qp(struct rdma_cm_id *cm_id, struct ib_pd *pd,
				  struct ib_qp_init_attr *attr);
int drdma_tap_destroy_qp(struct ib_qp *qp);
int drdma_tap_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr);

#endif
