// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bio.h>
#include <drbd_transport.h>

static_assert(DRBD_TRANSPORT_API_VERSION == 21);

/* Before 9.2.14, this had a third argument. */
static __maybe_unused void probe(struct drbd_transport_ops *ops)
{
	ops->recv_pages = NULL;
	drbd_free_pages(NULL, NULL);
}
