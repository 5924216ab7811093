/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_HANDSHAKE_H
#define DRDMA_HANDSHAKE_H

struct drdma_link;
struct drdma_request;
struct ib_wc;

void drdma_handshake_adopt(struct drdma_link *link, struct drdma_request *request);
void drdma_handshake_overtaken(struct drdma_link *link, const struct ib_wc *wc);
void drdma_handshake(struct drdma_link *link);

#endif
