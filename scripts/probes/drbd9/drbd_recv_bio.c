// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bio.h>
#include <drbd_transport.h>

static_assert(DRBD_TRANSPORT_API_VERSION >= 21 && DRBD_TRANSPORT_API_VERSION <= 24);
struct drbd_transport_ops probe = { .recv_bio = NULL };
