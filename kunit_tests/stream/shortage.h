/* SPDX-License-Identifier: GPL-2.0-only */
/* Shortages of memory and of DMA mappings, which end with the case at the latest. */
#ifndef DRDMA_TEST_SHORTAGE_H
#define DRDMA_TEST_SHORTAGE_H

#include "../../drbd_transport/debug/kernel.h"
#include "../support.h"

void fail_next(struct kunit *test, atomic_t *failures, int count);
void note_failed_mapping(void);
void outwait_failed_mappings(void);

#endif
