/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_WRITE_H
#define DRDMA_WRITE_H

#include "send_queue.h"

size_t drdma_next_in_page(const struct iov_iter *from, struct drdma_unit *unit);

#endif
