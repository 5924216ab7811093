// SPDX-License-Identifier: GPL-2.0-only
/* The double's block data, by the page-chain interface of DRBD 9.2.15 to 9.3.0. */
#include <linux/module.h>

#include "double.h"

struct page *drbd_alloc_pages(struct drbd_transport *t, unsigned int count, gfp_t gfp)
{
	struct drbd_double *core = double_of(t);
	struct page *head = NULL, **end = &head;

	if (!double_admit_allocation(core))
		return NULL;
	while (count--) {
		*end = double_alloc_page(core, gfp | __GFP_NOFAIL, 0);
		set_page_chain_next_offset_size(*end, NULL, 0, 0);
		end = &page_chain_next(*end);
	}
	return head;
}
EXPORT_SYMBOL_GPL(drbd_alloc_pages);

void drbd_free_pages(struct drbd_transport *t, struct page *page)
{
	struct page *next;

	for (; page; page = next) {
		next = page_chain_next(page);
		double_free_page(double_of(t), page);
	}
}
EXPORT_SYMBOL_GPL(drbd_free_pages);

/* Like the core, this makes bios of the chain. */
int double_recv_payload(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	struct drbd_page_chain_head chain = {};
	struct page *page;
	int err;

	err = core->ops->recv_pages(core->transport, &chain, size);
	double_require(core, err <= 0, "recv_pages() returned a size");
	for (page = chain.head; page && !err; page = chain.head) {
		struct page *next = page_chain_next(page);

		err = double_add_page(core, bios, page, page_chain_size(page),
				      page_chain_offset(page));
		if (err)
			break;
		chain.head = next;
		chain.nr_pages--;
	}
	double_require(core, err || !chain.nr_pages, "the chain's count of pages is off");
	drbd_free_page_chain(core->transport, &chain);
	return err ?: size;
}
EXPORT_SYMBOL_GPL(double_recv_payload);

/* What may not be referenced goes through a page of the core. */
int double_send_payload(struct drbd_double *core, struct bio *bio, bool splice)
{
	struct bvec_iter iter;
	struct bio_vec bvec;
	struct page *page;
	int err;

	if (splice)
		return core->ops->send_zc_bio(core->transport, bio);
	bio_for_each_segment(bvec, bio, iter) {
		page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);
		memcpy_from_bvec(page_address(page), &bvec);
		err = core->ops->send_page(core->transport, DATA_STREAM, page, 0, bvec.bv_len, 0);
		put_page(page);
		if (err)
			return err;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(double_send_payload);
