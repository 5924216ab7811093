/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A double of the DRBD 9 core. It calls a transport in the order that the core
 * does, records what the transport reports, and notes any breach of the contract.
 */
#ifndef DRBD9_DOUBLE_H
#define DRBD9_DOUBLE_H

#include <linux/bio.h>
#include <linux/in.h>
#include <linux/mutex.h>

#include <drbd_protocol.h>
#include <drbd_transport.h>
#include <net_conf.h>

#define DOUBLE_MAX_PATHS 2

enum double_phase {
	DOUBLE_IDLE,
	DOUBLE_PREPARED,
	DOUBLE_ACTIVE, /* from the call of connect() until free() has returned */
	DOUBLE_DESTROYED,
};

/* One end of a connection */
struct drbd_double {
	const struct drbd_transport_ops *ops;
	struct drbd_transport *transport;
	struct mutex conf_update; /* held where the core holds its own, for lockdep */
	struct double_net_conf conf;
	struct drbd_path *paths[DOUBLE_MAX_PATHS];
	unsigned int nr_paths;
	enum double_phase phase;
	const char *breach; /* the first one */

	bool disconnecting;
	atomic_t paths_up, paths_down;
	unsigned int send_timeouts; /* the one that reaches ko-count ends the send */

	/* The control stream */
	atomic_t delivering;
	atomic_t control_len;
	u8 control[SZ_32K];
	long timeout_on_packet; /* unless 0, set from within each delivery */
	atomic_t timeouts, closes;
	unsigned long last_timeout; /* jiffies */

	/* The receiver's pages */
	long pages_in_use;
	unsigned long allocated, added; /* these number the pages, to tell exchanged ones */
	unsigned int single_pages, exchanged_pages, throttled_calls;
	unsigned int failing_alloc, failing_add; /* unless 0, that many calls from now */
};

/* connection.c */
struct drbd_double *double_create(void);
int double_configure(struct drbd_double *core, const struct double_net_conf *conf);
int double_add_path(struct drbd_double *core, const struct sockaddr_in *local,
		    const struct sockaddr_in *peer);
bool double_remove_last_path(struct drbd_double *core);
void double_exit_namespace(struct drbd_double *core);
int double_prepare(struct drbd_double *core);
int double_connect(struct drbd_double *core);
void double_disconnect(struct drbd_double *core);
void double_destroy(struct drbd_double *core);
void double_free(struct drbd_double *core);
struct drbd_double *double_of(struct drbd_transport *t);

/* bio.c or chain.c; the tests get bios from both. */
int double_recv_payload(struct drbd_double *core, struct bio_list *bios, size_t size);
int double_send_payload(struct drbd_double *core, struct bio *bio, bool splice);

/* pages.c */
bool double_admit_allocation(struct drbd_double *core);
struct page *double_alloc_page(struct drbd_double *core, gfp_t gfp, unsigned int order);
void double_free_page(struct drbd_double *core, struct page *page);
int double_add_page(struct drbd_double *core, struct bio_list *into, struct page *page,
		    unsigned int len, unsigned int start);
int double_recv_bio(struct drbd_double *core, struct bio_list *bios, size_t size);
void double_free_bios(struct drbd_double *core, struct bio_list *bios);

/* Not a KUnit assertion: the transport calls from its own threads and timers. */
static inline void double_require(struct drbd_double *core, bool kept, const char *breach)
{
	if (!kept)
		cmpxchg(&core->breach, NULL, breach);
}

#endif
