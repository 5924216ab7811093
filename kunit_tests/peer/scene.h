/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A connection of the engine, the victim, faces the scripted peer. Two more, the
 * bystanders, are connected to each other, and one may share the victim's listener.
 */
#ifndef DRDMA_TEST_SCENE_H
#define DRDMA_TEST_SCENE_H

#include "drbd_rdma.h"
#include "log.h"
#include "script.h"

#define SEND_BUFFER SZ_32K

struct end {
	struct drdma_conn *conn;
	struct drdma_path *path;
	const u8 *bytes; /* of the session's streams, in both directions */
	size_t written[DRDMA_NR_STREAMS];
	size_t read;

	/* From the callbacks */
	atomic_t control_read;
	atomic_t breaks;
	bool control_differs;
};

struct scene {
	struct page *pattern;
	void *buffer; /* of STREAM_SIZE */
	struct sockaddr_in victim_address, peer_address;
	struct end victim, bystanders[2];
	struct script *script;
	bool peer_listens; /* and the victim dials; a case may set it before it connects */
};

struct sockaddr_in fresh_address(void);
int scene_create(struct kunit *test, bool share_listener);
int scene_init(struct kunit *test);
void scene_set_deadline(struct scene *scene, unsigned long deadline);
void scene_open(struct kunit *test);
void scene_shake_hands(struct kunit *test, const void *hello, u8 len);
struct script *scene_connected(struct kunit *test);
void scene_finish(struct kunit *test, const char *cause);

ssize_t end_write(struct end *end, enum drdma_stream_id id, size_t len, unsigned int flags,
		  long timeout);
ssize_t end_read(struct kunit *test, struct end *end, size_t len, long timeout);
void assert_gets(struct kunit *test, struct end *end, enum drdma_stream_id id, size_t total);

#endif
