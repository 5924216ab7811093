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

#if DOUBLE_INTERFACE >= 23

static unsigned int misalignment_of(struct bio_list *bios)
{
	unsigned int bits = 0, len = 0;
	struct bvec_iter iter;
	struct bio_vec bvec;
	struct bio *bio;

	bio_list_for_each(bio, bios) {
		bio_for_each_bvec(bvec, bio, iter) {
			bits |= bvec.bv_offset | len;
			len = bvec.bv_len;
		}
	}
	return bits;
}

int double_recv_payload(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	unsigned int bits = UINT_MAX;
	int ret = core->ops->recv_bio(core->transport, bios, size, &bits);

	double_require(core, ret <= 0 || bits == misalignment_of(bios), "misalign_bits is wrong");
	return ret;
}

#else

int double_recv_payload(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	return core->ops->recv_bio(core->transport, bios, size);
}

#endif
EXPORT_SYMBOL_GPL(double_recv_payload);

int double_send_payload(struct drbd_double *core, struct bio *bio, bool splice)
{
	return core->ops->send_bio(core->transport, bio, splice ? MSG_SPLICE_PAGES : 0);
}
EXPORT_SYMBOL_GPL(double_send_payload);
