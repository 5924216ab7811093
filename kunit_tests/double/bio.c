// SPDX-License-Identifier: GPL-2.0-only
/* The double's block data, by the bio interface of DRBD 9.3.2 and later. */
#include <linux/module.h>

#include "double.h"

struct page *drbd_alloc_pages(struct drbd_transport *t, gfp_t gfp, unsigned int bytes)
{
	unsigned int order = ilog2(max_t(unsigned int, bytes >> PAGE_SHIFT, 1));
	struct drbd_double *core = double_of(t);

	return double_admit_allocation(core) ? double_alloc_page(core, gfp, order) : NULL;
}
EXPORT_SYMBOL_GPL(drbd_alloc_pages);

void drbd_free_page(struct drbd_transport *t, struct page *page)
{
	double_free_page(double_of(t), page);
}
EXPORT_SYMBOL_GPL(drbd_free_page);

int drbd_bio_add_page(struct drbd_transport *t, struct bio_list *into, struct page *page,
		      unsigned int len, unsigned int start)
{
	return double_add_page(double_of(t), into, page, len, start) ?: len;
}
EXPORT_SYMBOL_GPL(drbd_bio_add_page);

int double_recv_payload(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	return core->ops->recv_bio(core->transport, bios, size);
}
EXPORT_SYMBOL_GPL(double_recv_payload);

int double_send_payload(struct drbd_double *core, struct bio *bio, bool splice)
{
	return core->ops->send_bio(core->transport, bio, splice ? MSG_SPLICE_PAGES : 0);
}
EXPORT_SYMBOL_GPL(double_send_payload);
