/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names by which the front end knows the DRBD 9 core, and no others. Layouts
 * and values are the double's own: what is built with these fits no real drbd.ko.
 */
#ifndef DRBD9_DOUBLE_TRANSPORT_H
#define DRBD9_DOUBLE_TRANSPORT_H

#include <linux/gfp.h>
#include <linux/list.h>
#include <linux/mm_types.h>
#include <linux/socket.h>

#include "interface.h"

#define DRBD_TRANSPORT_API_VERSION DOUBLE_INTERFACE

struct bio;
struct bio_list;
struct drbd_page_chain_head;
struct double_net_conf;
struct seq_file;

/* For recv(), beside MSG_DONTWAIT and MSG_NOSIGNAL */
enum {
	CALLER_BUFFER = 0x1,
	GROW_BUFFER = 0x2
};

#define GFP_TRY (GFP_NOIO | __GFP_NOWARN)

enum drbd_stream {
	DATA_STREAM,
	CONTROL_STREAM
};

enum drbd_tr_event {
	TIMEOUT,
	CLOSED_BY_PEER
};

enum drbd_tr_free_op {
	DESTROY_TRANSPORT,
	CLOSE_CONNECTION
};

enum drbd_tr_hints {
	NODELAY,
	NOSPACE,
	QUICKACK,
	CORK,
	UNCORK
};

/* Bits in the flags of a transport, and of a path */
enum {
	RESOLVE_CONFLICTS,
	NET_CONGESTED
};

enum {
	TR_ESTABLISHED
};

struct drbd_transport {
	unsigned long flags;
	const char *log_prefix;
	struct drbd_transport_class *class;
};

struct drbd_path {
	unsigned long flags;
	struct drbd_transport *transport;
	struct net *net;
	struct sockaddr_storage my_addr, peer_addr;
};

struct drbd_transport_stats {
	int send_buffer_size, send_buffer_used, unacked_send, unread_received;
};

struct drbd_const_buffer {
	unsigned int avail;
	const u8 *buffer;
};

struct drbd_transport_ops {
	/* Configuring */
	int (*init)(struct drbd_transport *t);
	int (*net_conf_change)(struct drbd_transport *t, struct double_net_conf *conf);
	int (*add_path)(struct drbd_path *p);
	bool (*may_remove_path)(struct drbd_path *p);
	void (*remove_path)(struct drbd_path *p);

	/* Connecting */
	int (*prepare_connect)(struct drbd_transport *t);
	int (*connect)(struct drbd_transport *t);
	void (*finish_connect)(struct drbd_transport *t);
	void (*free)(struct drbd_transport *t, enum drbd_tr_free_op how);

	/* Sending */
	int (*send_page)(struct drbd_transport *t, enum drbd_stream s, struct page *page, int start,
			 size_t len, unsigned int flags);
	bool (*hint)(struct drbd_transport *t, enum drbd_stream s, enum drbd_tr_hints what);

	/* Receiving */
	int (*recv)(struct drbd_transport *t, enum drbd_stream s, void **at, size_t len, int flags);
	void (*set_rcvtimeo)(struct drbd_transport *t, enum drbd_stream s, long ticks);
	long (*get_rcvtimeo)(struct drbd_transport *t, enum drbd_stream s);

	/* Block data */
#ifdef DOUBLE_PAGE_CHAINS
	int (*send_zc_bio)(struct drbd_transport *t, struct bio *payload);
	int (*recv_pages)(struct drbd_transport *t, struct drbd_page_chain_head *into, size_t len);
#else
	int (*send_bio)(struct drbd_transport *t, struct bio *payload, unsigned int flags);
#if DOUBLE_INTERFACE >= 23
	int (*recv_bio)(struct drbd_transport *t, struct bio_list *into, size_t len,
			unsigned int *misalign_bits);
#else
	int (*recv_bio)(struct drbd_transport *t, struct bio_list *into, size_t len);
#endif
#endif

	/* Looking */
	bool (*stream_ok)(struct drbd_transport *t, enum drbd_stream s);
	void (*stats)(struct drbd_transport *t, struct drbd_transport_stats *out);
	void (*debugfs_show)(struct drbd_transport *t, struct seq_file *out);
};

struct drbd_transport_class {
	struct module *module;
	const char *name;
	struct list_head list;
	size_t instance_size, path_instance_size;
	struct drbd_transport_ops ops;
#if DOUBLE_INTERFACE >= 24
	bool drain_before_close;
#endif
};

/* connection.c */
int drbd_register_transport_class(struct drbd_transport_class *class, int api, int base_size);
void drbd_unregister_transport_class(struct drbd_transport_class *class);
bool drbd_should_abort_listening(struct drbd_transport *t);
bool drbd_stream_send_timed_out(struct drbd_transport *t, enum drbd_stream s);
void drbd_path_event(struct drbd_transport *t, struct drbd_path *p);

/* control.c */
void drbd_control_data_ready(struct drbd_transport *t, struct drbd_const_buffer *in);
void drbd_control_event(struct drbd_transport *t, enum drbd_tr_event what);

#ifdef DOUBLE_PAGE_CHAINS

/* chain.c */
struct page *drbd_alloc_pages(struct drbd_transport *t, unsigned int count, gfp_t gfp);
void drbd_free_pages(struct drbd_transport *t, struct page *page);

struct drbd_page_chain_head {
	unsigned int nr_pages;
	struct page *head;
};

/* It lies over page->lru, whose first word must stay even. */
struct double_chain_link {
	struct page *next;
	unsigned int len, start;
};

#define double_link(page) ((struct double_chain_link *)&(page)->lru)
#define page_chain_next(page) (double_link(page)->next)
#define page_chain_offset(page) (double_link(page)->start)
#define page_chain_size(page) (double_link(page)->len)

static inline void set_page_chain_next_offset_size(struct page *page, struct page *next,
						   unsigned int start, unsigned int len)
{
	*double_link(page) = (struct double_chain_link){ next, len, start };
}

static inline void drbd_alloc_page_chain(struct drbd_transport *t,
					 struct drbd_page_chain_head *chain, unsigned int count,
					 gfp_t gfp)
{
	struct page *head = drbd_alloc_pages(t, count, gfp);

	*chain = (struct drbd_page_chain_head){ head ? count : 0, head };
}

static inline void drbd_free_page_chain(struct drbd_transport *t,
					struct drbd_page_chain_head *chain)
{
	drbd_free_pages(t, chain->head);
	*chain = (struct drbd_page_chain_head){};
}

#else

/* bio.c */
struct page *drbd_alloc_pages(struct drbd_transport *t, gfp_t gfp, unsigned int bytes);
void drbd_free_page(struct drbd_transport *t, struct page *page);
int drbd_bio_add_page(struct drbd_transport *t, struct bio_list *into, struct page *page,
		      unsigned int len, unsigned int start);

#endif

#endif
