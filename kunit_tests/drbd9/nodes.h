/* SPDX-License-Identifier: GPL-2.0-only */
/* Two doubles of DRBD 9 with a transport each. Data flows from @a to @b. */
#ifndef DRDMA_TEST_NODES_H
#define DRDMA_TEST_NODES_H

#include "../double/double.h"
#include "../loopback.h"

#define CALL(core, op, ...)                                          \
	({                                                           \
		struct drbd_double *caller = (core);                 \
		(*caller->ops).op(caller->transport, ##__VA_ARGS__); \
	})

struct nodes {
	struct rnd_state *rng;
	struct page *pattern;
	struct drbd_double *a, *b;
	struct sockaddr_in address_a, address_b;
	size_t sent, received;
};

/* Like DRBD's defaults, but no timeout runs out on a slow machine. */
extern const struct double_net_conf default_conf;

struct sockaddr_in fresh_address(void);
struct drbd_double *node_create(struct kunit *test);
struct job *node_start_connect(struct kunit *test, struct drbd_double *core);
struct drbd_transport_stats node_stats(struct drbd_double *core);

struct nodes *nodes_create(struct kunit *test, const struct double_net_conf *conf);
void nodes_connect(struct kunit *test, struct nodes *n);
struct nodes *nodes_connected(struct kunit *test, const struct double_net_conf *conf);
void nodes_reconnect(struct kunit *test, struct nodes *n, const struct double_net_conf *conf);

int send_small(struct nodes *n, size_t len, unsigned int flags);
int send_payload(struct nodes *n, size_t len, unsigned int flags);
void assert_stream(struct kunit *test, struct nodes *n, const void *bytes, size_t len);
void assert_recv(struct kunit *test, struct nodes *n, size_t len);

#endif
