/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_LINBIT_H
#define DRDMA_LINBIT_H

extern const struct drdma_protocol drdma_linbit_protocol;

#endif
