/* SPDX-License-Identifier: GPL-2.0-only */
/* Hides the real header, which needs sockets and timers. */
#ifndef FUZZ_DRBD_RDMA_COMPAT_H
#define FUZZ_DRBD_RDMA_COMPAT_H

#define NO_EXPORT(...)
#define EXPORT_SYMBOL_IF_KUNIT NO_EXPORT

#endif
