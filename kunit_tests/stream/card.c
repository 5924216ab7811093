// SPDX-License-Identifier: GPL-2.0-only
/* Giving a path the profile of a card, until the case ends. */
#include "card.h"

static void unassign(void *unused)
{
	drdma_card_unassign_all();
}

void end_use_card(struct kunit *test, struct end *end, unsigned int path, const char *card)
{
	struct end_path *own = &end->paths[path];

	defer(test, unassign, NULL);
	KUNIT_ASSERT_EQ(test, drdma_card_assign(card, own->local.sin_port, own->peer.sin_port), 0);
}

/* Not yet connected. @params may be NULL. */
struct pair *pair_on_cards(struct kunit *test, const char *of_a, const char *of_b,
			   const struct drdma_params *params)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);

	end_use_card(test, &pair->a, 0, of_a);
	end_use_card(test, &pair->b, 0, of_b);
	pair_configure(pair, params);
	return pair;
}
