// SPDX-License-Identifier: GPL-2.0-only
/* The double's receive pages: their count, max-buffers, and the bios they end up in. */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "double.h"

/* Few, so that a large request takes several bios. */
#define BIO_VECS 32

static bool fails_now(unsigned int *countdown)
{
	return *countdown && !--*countdown;
}

/* At max-buffers the core sleeps, whatever @gfp says, and then allocates all the same. */
struct page *drbd_alloc_pages(struct drbd_transport *t, gfp_t gfp, unsigned int bytes)
{
	unsigned int order = ilog2(max_t(unsigned int, bytes >> PAGE_SHIFT, 1));
	struct drbd_double *core = double_of(t);
	struct page *page;

	might_sleep();
	if (core->pages_in_use >= core->conf.max_buffers) {
		core->throttled_calls++;
		schedule_timeout_interruptible(HZ / 10);
	}
	page = fails_now(&core->failing_alloc) ? NULL : alloc_pages(gfp | __GFP_COMP, order);
	if (page) {
		core->pages_in_use += compound_nr(page);
		core->single_pages += !order;
		core->last_allocated = page;
	}
	return page;
}
EXPORT_SYMBOL_GPL(drbd_alloc_pages);

void drbd_free_page(struct drbd_transport *t, struct page *page)
{
	struct drbd_double *core = double_of(t);

	core->pages_in_use -= compound_nr(page);
	double_require(core, core->pages_in_use >= 0, "more pages were freed than allocated");
	double_require(core, page_count(page) == 1, "a freed page is still referenced");
	put_page(page);
}
EXPORT_SYMBOL_GPL(drbd_free_page);

static bool append_bio(struct bio_list *bios)
{
	struct bio *bio = bio_kmalloc(BIO_VECS, GFP_KERNEL);

	if (bio) {
		bio_init(bio, NULL, bio->bi_inline_vecs, BIO_VECS, REQ_OP_WRITE);
		bio_list_add(bios, bio);
	}
	return bio;
}

int drbd_bio_add_page(struct drbd_transport *t, struct bio_list *into, struct page *page,
		      unsigned int len, unsigned int start)
{
	struct drbd_double *core = double_of(t);

	might_sleep();
	double_require(core, !start && !PageTail(page), "a segment starts inside an allocation");
	double_require(core, len && len <= page_size(page) && IS_ALIGNED(len, 512),
		       "a segment has a length that no disk takes");
	if (fails_now(&core->failing_add) || (into->tail->bi_vcnt == BIO_VECS && !append_bio(into)))
		return -ENOMEM;
	core->exchanged_pages += page != core->last_allocated;
	__bio_add_page(into->tail, page, len, start);
	return len;
}
EXPORT_SYMBOL_GPL(drbd_bio_add_page);

/* Whatever the result, the caller frees @bios. */
int double_recv_bio(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	return append_bio(bios) ? core->ops->recv_bio(core->transport, bios, size) : -ENOMEM;
}
EXPORT_SYMBOL_GPL(double_recv_bio);

void double_free_bios(struct drbd_double *core, struct bio_list *bios)
{
	struct bio *bio;
	unsigned int i;

	while ((bio = bio_list_pop(bios))) {
		for (i = 0; i < bio->bi_vcnt; i++)
			drbd_free_page(core->transport, bio->bi_io_vec[i].bv_page);
		bio_uninit(bio);
		kfree(bio);
	}
}
EXPORT_SYMBOL_GPL(double_free_bios);
