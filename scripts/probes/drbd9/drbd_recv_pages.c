// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bio.h>
#include <linux/drbd_limits.h>
#include <drbd_transport.h>

static_assert(DRBD_TRANSPORT_API_VERSION == 21);

/* This came with 9.2.15, the first that lets remove_path() sleep. */
static_assert(DRBD_DRBD8_COMPAT_MODE_DEF >= 0);

static __maybe_unused void probe(struct drbd_transport_ops *ops)
{
	ops->recv_pages = NULL;
}
