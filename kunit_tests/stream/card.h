/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_TEST_CARD_H
#define DRDMA_TEST_CARD_H

#include "../../drbd_transport/debug/card.h"
#include "pair.h"

void end_use_card(struct kunit *test, struct end *end, unsigned int path, const char *card);
struct pair *pair_on_cards(struct kunit *test, const char *of_a, const char *of_b,
			   const struct drdma_params *params);

#endif
