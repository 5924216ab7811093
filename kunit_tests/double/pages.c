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

/* At max-buffers the core sleeps, whatever the gfp mask, and then allocates all the same. */
bool double_admit_allocation(struct drbd_double *core)
{
	might_sleep();
	if (core->pages_in_use >= core->conf.max_buffers) {
		core->throttled_calls++;
		schedule_timeout_interruptible(HZ / 10);
	}
	core->added = core->allocated;
	return !fails_now(&core->failing_alloc);
}

struct page *double_alloc_page(struct drbd_double *core, gfp_t gfp, unsigned int order)
{
	struct page *page = alloc_pages(gfp | __GFP_COMP, order);

	if (page) {
		core->pages_in_use += compound_nr(page);
		core->single_pages += !order;
		set_page_private(page, ++core->allocated);
	}
	return page;
}

void double_free_page(struct drbd_double *core, struct page *page)
{
	core->pages_in_use -= compound_nr(page);
	double_require(core, core->pages_in_use >= 0, "more pages were freed than allocated");
	double_require(core, page_count(page) == 1, "a freed page is still referenced");
	put_page(page);
}

static bool append_bio(struct bio_list *bios)
{
	struct bio *bio = bio_kmalloc(BIO_VECS, GFP_KERNEL);

	if (bio) {
		/* Its vectors follow it; kernels differ on what they call them. */
		bio_init(bio, NULL, (struct bio_vec *)(bio + 1), BIO_VECS, REQ_OP_WRITE);
		bio_list_add(bios, bio);
	}
	return bio;
}

int double_add_page(struct drbd_double *core, struct bio_list *into, struct page *page,
		    unsigned int len, unsigned int start)
{
	might_sleep();
	double_require(core, !start && !PageTail(page), "a segment starts inside an allocation");
	double_require(core, len && len <= page_size(page) && IS_ALIGNED(len, 512),
		       "a segment has a length that no disk takes");
	if (fails_now(&core->failing_add) || (into->tail->bi_vcnt == BIO_VECS && !append_bio(into)))
		return -ENOMEM;
	core->exchanged_pages += page_private(page) != ++core->added;
	__bio_add_page(into->tail, page, len, start);
	return 0;
}

/* Whatever the result, the caller frees @bios. */
int double_recv_bio(struct drbd_double *core, struct bio_list *bios, size_t size)
{
	return append_bio(bios) ? double_recv_payload(core, bios, size) : -ENOMEM;
}
EXPORT_SYMBOL_GPL(double_recv_bio);

void double_free_bios(struct drbd_double *core, struct bio_list *bios)
{
	struct bio *bio;
	unsigned int i;

	while ((bio = bio_list_pop(bios))) {
		for (i = 0; i < bio->bi_vcnt; i++)
			double_free_page(core, bio->bi_io_vec[i].bv_page);
		bio_uninit(bio);
		kfree(bio);
	}
}
EXPORT_SYMBOL_GPL(double_free_bios);
