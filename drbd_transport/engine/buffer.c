// SPDX-License-Identifier: GPL-2.0-only
/* Receive buffers: their pages, and all DMA handling of them. */
#include <linux/highmem.h>
#include <linux/slab.h>

#include "bounce.h"
#include "buffer.h"
#include "device.h"
#include "geometry.h"
#include "link.h"

static struct ib_device *device_of(const struct drdma_buffer *buffer)
{
	return buffer->link->device->ib;
}

static u32 segment_size(const struct drdma_buffer *buffer)
{
	return PAGE_SIZE << buffer->order;
}

static bool map_page(struct drdma_buffer *buffer, struct page *page, u64 *dma)
{
	*dma = ib_dma_map_page(device_of(buffer), page, 0, segment_size(buffer), DMA_FROM_DEVICE);
	return !ib_dma_mapping_error(device_of(buffer), *dma);
}

static bool add_segment(struct drdma_buffer *buffer, gfp_t gfp)
{
	struct page *page = alloc_pages_node(buffer->node, gfp | __GFP_COMP, buffer->order);
	struct ib_sge *sge = &buffer->sges[buffer->nr_sges];
	struct drdma_link *link = buffer->link;
	unsigned int i;

	if (!page)
		return false;
	if (!map_page(buffer, page, &sge->addr)) {
		put_page(page);
		return false;
	}
	drdma_bounce_charge(link, segment_size(buffer));
	sge->length = drdma_receive_part(segment_size(buffer), link->frame_size, buffer->nr_sges);
	sge->lkey = link->device->pd->local_dma_lkey;
	for (i = 0; i < 1U << buffer->order; i++)
		buffer->pages[(buffer->nr_sges << buffer->order) + i] = page + i;
	buffer->nr_sges++;
	return true;
}

/* Return: a mapped buffer that is on no list, or NULL. */
struct drdma_buffer *drdma_buffer_alloc(struct drdma_link *link, gfp_t gfp)
{
	u32 segment = drdma_receive_segment(PAGE_SIZE, link->frame_size, link->receive_sges);
	struct drdma_buffer *buffer;

	buffer = kzalloc_node(sizeof(*buffer), gfp, link->node);
	if (!buffer)
		return NULL;
	buffer->link = link;
	buffer->node = link->node;
	buffer->order = get_order(segment);
	/* Through swiotlb, an exchange is two copies instead of one. */
	buffer->exchangeable = !buffer->order && !link->bounces;

	while (buffer->nr_sges * segment < link->frame_size) {
		if (!add_segment(buffer, gfp)) {
			drdma_buffer_free(buffer);
			return NULL;
		}
	}
	return buffer;
}

/* The buffer joins its link's list, with a @change of 1, or leaves it. Under conn->lock. */
void drdma_buffer_count(const struct drdma_buffer *buffer, int change)
{
	unsigned int i;

	WRITE_ONCE(buffer->link->nr_buffers, buffer->link->nr_buffers + change);
	for (i = 0; i < buffer->nr_sges << buffer->order; i++)
		buffer->link->pages_on_node[page_to_nid(buffer->pages[i])] += change;
}

/* Cut the buffer loose from its link. What it holds stays readable. */
void drdma_buffer_unmap(struct drdma_buffer *buffer)
{
	unsigned int i;

	for (i = 0; i < buffer->nr_sges; i++)
		ib_dma_unmap_page(device_of(buffer), buffer->sges[i].addr, segment_size(buffer),
				  DMA_FROM_DEVICE);
	drdma_bounce_charge(buffer->link, -(long)(buffer->nr_sges * segment_size(buffer)));
	buffer->link = NULL;
}

void drdma_buffer_free(struct drdma_buffer *buffer)
{
	unsigned int i;

	if (buffer->link)
		drdma_buffer_unmap(buffer);
	for (i = 0; i < buffer->nr_sges; i++)
		put_page(buffer->pages[i << buffer->order]);
	kfree(buffer);
}

/* After a completion of @len bytes, before any of them is read. */
void drdma_buffer_to_cpu(struct drdma_buffer *buffer, u32 len)
{
	u32 segment = segment_size(buffer);

	for (; buffer->nr_dirty * segment < len; buffer->nr_dirty++)
		ib_dma_sync_single_for_cpu(device_of(buffer), buffer->sges[buffer->nr_dirty].addr,
					   drdma_receive_part(segment, len, buffer->nr_dirty),
					   DMA_FROM_DEVICE);
}

/* Before the buffer is posted. */
void drdma_buffer_to_device(struct drdma_buffer *buffer)
{
	while (buffer->nr_dirty)
		ib_dma_sync_single_for_device(device_of(buffer),
					      buffer->sges[--buffer->nr_dirty].addr,
					      segment_size(buffer), DMA_FROM_DEVICE);
}

/* Copy by position in the frame. */
void drdma_buffer_copy(const struct drdma_buffer *buffer, void *to, u32 offset, u32 len)
{
	while (len) {
		u32 part = min_t(u32, len, PAGE_SIZE - offset_in_page(offset));

		memcpy_from_page(to, buffer->pages[offset / PAGE_SIZE], offset_in_page(offset),
				 part);
		to += part;
		offset += part;
		len -= part;
	}
}

/* For the reader. Are the stream's next bytes exactly a page that it can exchange? */
bool drdma_buffer_has_whole_page(const struct drdma_buffer *buffer)
{
	unsigned int index;
	u32 offset;

	return buffer->exchangeable && drdma_next_in_receive(PAGE_SIZE, &buffer->frame.layout,
							     &index, &offset) == PAGE_SIZE;
}

/*
 * The reader's pages come from wherever it runs, and by exchange would soon be all
 * that the buffer has. Return: a new page to take instead, if that is better.
 */
struct page *drdma_buffer_nearer_page(const struct drdma_buffer *buffer, struct page *offered)
{
	int node = buffer->node;

	if (node == NUMA_NO_NODE || node == page_to_nid(offered) || !node_state(node, N_MEMORY))
		return NULL;
	return alloc_pages_node(node, GFP_NOWAIT | __GFP_THISNODE | __GFP_NOWARN, 0);
}

/*
 * Swap that whole page with *@page, unless the latter cannot be mapped.
 * The caller then owns it, unmapped, and consumes those bytes.
 * Under conn->lock, which keeps the link from unmapping meanwhile.
 */
bool drdma_buffer_exchange(struct drdma_buffer *buffer, struct page **page)
{
	unsigned int index;
	u32 offset;
	u64 dma;

	drdma_next_in_receive(PAGE_SIZE, &buffer->frame.layout, &index, &offset);
	if (buffer->link) {
		if (!map_page(buffer, *page, &dma))
			return false;
		ib_dma_unmap_page(device_of(buffer), buffer->sges[index].addr, PAGE_SIZE,
				  DMA_FROM_DEVICE);
		buffer->sges[index].addr = dma;
		buffer->link->pages_on_node[page_to_nid(buffer->pages[index])]--;
		buffer->link->pages_on_node[page_to_nid(*page)]++;
	}
	swap(buffer->pages[index], *page);
	return true;
}
