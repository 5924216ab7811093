// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bio.h>
#include <drbd_transport.h>

static __maybe_unused int probe(struct drbd_transport_ops *ops, unsigned int *misalign_bits)
{
	return ops->recv_bio(NULL, NULL, 0, misalign_bits);
}
