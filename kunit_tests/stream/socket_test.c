// SPDX-License-Identifier: GPL-2.0-only
/* The socket front end, used as the kernel's own DRBD uses it. */
#include <linux/bvec.h>
#include <net/tcp.h>

#include "drbd_rdma_compat.h"
#include "pair.h"

/* Spelled out, since it is drbd-utils that fixes the number. */
#define AF_SDP 27

struct sockets {
	struct page *pattern;
	void *buffer;
	struct sockaddr_in address;
	struct socket *listener, *client, *server;
	size_t sent, received;

	void (*original_state_change)(struct sock *sk);
	atomic_t doorbells;
};

static void release_socket(void *sock)
{
	sock_release(sock);
}

static void adopt(struct kunit *test, struct socket *sock)
{
	defer(test, release_socket, sock);
	sock->sk->sk_sndtimeo = PATIENCE;
	sock->sk->sk_rcvtimeo = PATIENCE;
}

/* With small buffers, so that a writer is easy to stall. */
static struct socket *bound_socket(struct kunit *test, struct sockaddr_in address)
{
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, sock_create_kern(&init_net, AF_SDP, SOCK_STREAM, IPPROTO_TCP, &sock),
			0);
	adopt(test, sock);
	sock->sk->sk_sndbuf = SZ_128K;
	sock->sk->sk_rcvbuf = SZ_128K;
	sock->sk->sk_userlocks |= SOCK_SNDBUF_LOCK | SOCK_RCVBUF_LOCK;
	address.sin_family = AF_SDP;
	KUNIT_ASSERT_EQ(test,
			kernel_bind(sock, (struct sockaddr_unsized *)&address, sizeof(address)), 0);
	return sock;
}

static void incoming_connection(struct sock *sk)
{
	struct sockets *s = sk->sk_user_data;

	s->original_state_change(sk);
	if (sk->sk_state == TCP_ESTABLISHED)
		atomic_inc(&s->doorbells);
}

static void set_callback(struct sock *sk, void (*state_change)(struct sock *), void *data)
{
	write_lock_bh(&sk->sk_callback_lock);
	sk->sk_state_change = state_change;
	sk->sk_user_data = data;
	write_unlock_bh(&sk->sk_callback_lock);
}

static long listen(void *data)
{
	struct sockets *s = data;

	return kernel_listen(s->listener, 5);
}

static struct sockets *about_to_listen(struct kunit *test)
{
	struct sockets *s = test_alloc(test, sizeof(*s));

	s->pattern = test_pattern(test, test_rng(test));
	s->buffer = page_address(test_pages(test, PATTERN_SIZE));
	s->address = fresh_address();
	s->address.sin_family = AF_SDP;
	s->listener = bound_socket(test, s->address);
	s->original_state_change = s->listener->sk->sk_state_change;
	set_callback(s->listener->sk, incoming_connection, s);
	return s;
}

/* In another thread, or it would count as the listener of this one's dials. */
static struct sockets *listening(struct kunit *test)
{
	struct sockets *s = about_to_listen(test);

	KUNIT_ASSERT_EQ(test, job_result(test, job_start(test, listen, s)), 0);
	return s;
}

static int connect(struct sockets *s)
{
	return kernel_connect(s->client, (struct sockaddr_unsized *)&s->address, sizeof(s->address),
			      0);
}

static int dial(struct kunit *test, struct sockets *s)
{
	s->client = bound_socket(test, loopback_address(0));
	return connect(s);
}

static struct sockets *connected(struct kunit *test)
{
	struct sockets *s = listening(test);

	KUNIT_ASSERT_EQ(test, dial(test, s), 0);
	KUNIT_ASSERT_EQ(test, kernel_accept(s->listener, &s->server, 0), 0);
	adopt(test, s->server);
	set_callback(s->server->sk, s->original_state_change, NULL);
	return s;
}

/* From the client */
static int send(struct sockets *s, size_t len, int flags)
{
	struct msghdr msg = { .msg_flags = flags | MSG_NOSIGNAL };
	struct bio_vec bvec;
	int ret;

	len = min(len, pattern_run(s->sent));
	bvec_set_page(&bvec, s->pattern, len, s->sent % PATTERN_SIZE);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &bvec, 1, len);
	ret = sock_sendmsg(s->client, &msg);
	s->sent += max(ret, 0);
	return ret;
}

/* At the server. Return: -EILSEQ if the bytes are not the stream's next. */
static int receive(struct sockets *s, size_t len, int flags)
{
	struct kvec kvec = { s->buffer, len };
	struct msghdr msg = {};
	int ret;

	ret = kernel_recvmsg(s->server, &msg, &kvec, 1, len, flags | MSG_NOSIGNAL);
	if (ret > 0 && !is_pattern(s->pattern, s->received, s->buffer, ret))
		return -EILSEQ;
	if (ret > 0 && !(flags & MSG_PEEK))
		s->received += ret;
	return ret;
}

/* DRBD's data and meta socket, both waiting before it accepts the first */
static void callback_announces_each_connection(struct kunit *test)
{
	struct sockets *s = listening(test);
	struct socket *clients[2];
	unsigned int i;

	KUNIT_EXPECT_EQ(test, kernel_accept(s->listener, &s->server, O_NONBLOCK), -EAGAIN);
	for (i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, dial(test, s), 0);
		clients[i] = s->client;
		ASSERT_EVENTUALLY(test, atomic_read(&s->doorbells) == i + 1);
	}
	for (i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, kernel_accept(s->listener, &s->server, O_NONBLOCK), 0);
		adopt(test, s->server);
		KUNIT_EXPECT_PTR_EQ(test, s->server->sk->sk_user_data, (void *)s);
		s->client = clients[i];
		KUNIT_ASSERT_EQ(test, send(s, 8, 0), 8);
		KUNIT_ASSERT_EQ(test, receive(s, 8, MSG_WAITALL), 8);
	}
}

static void accepted_socket_outlives_its_listener(struct kunit *test)
{
	struct sockets *s = connected(test);

	kunit_release_action(test, release_socket, s->listener);
	KUNIT_ASSERT_EQ(test, send(s, 5000, 0), 5000);
	KUNIT_EXPECT_EQ(test, receive(s, 5000, MSG_WAITALL), 5000);
	KUNIT_EXPECT_EQ(test, dial(test, s), -ECONNREFUSED);
}

static void unaccepted_socket_goes_with_its_listener(struct kunit *test)
{
	struct sockets *s = listening(test);

	KUNIT_ASSERT_EQ(test, dial(test, s), 0);
	ASSERT_EVENTUALLY(test, atomic_read(&s->doorbells) == 1);
	kunit_release_action(test, release_socket, s->listener);
	ASSERT_EVENTUALLY(test, send(s, 1, MSG_DONTWAIT) == -EPIPE);
}

/* As DRBD does on each node: one thread listens, and then dials the other. */
struct drbd_node {
	struct sockets *own, *other;
	struct completion listens;
	struct completion *go;
	unsigned int delay_us;
};

static long listen_and_dial(void *data)
{
	struct drbd_node *node = data;
	int err = listen(node->own);

	complete(&node->listens);
	err = err ?: wait_for_completion_interruptible(node->go);
	fsleep(node->delay_us);
	return err ?: connect(node->other);
}

/* Return: the direction whose dial has succeeded. */
static struct sockets *cross(struct kunit *test, unsigned int delay_us)
{
	struct sockets *s[2] = { about_to_listen(test), about_to_listen(test) };
	struct drbd_node *nodes = test_alloc(test, 2 * sizeof(*nodes));
	struct completion *go = test_alloc(test, sizeof(*go));
	struct job *jobs[2];
	long results[2];
	unsigned int i;

	init_completion(go);
	for (i = 0; i < 2; i++) {
		s[i]->client = bound_socket(test, loopback_address(0));
		nodes[i] = (struct drbd_node){ s[!i], s[i], .go = go, .delay_us = i * delay_us };
		init_completion(&nodes[i].listens);
	}
	for (i = 0; i < 2; i++) {
		jobs[i] = job_start(test, listen_and_dial, &nodes[i]);
		wait_for_completion(&nodes[i].listens);
	}
	complete_all(go);
	for (i = 0; i < 2; i++)
		results[i] = job_result(test, jobs[i]);

	KUNIT_ASSERT_EQ_MSG(test, max(results[0], results[1]), 0, "neither dial stands");
	KUNIT_ASSERT_EQ_MSG(test, min(results[0], results[1]), -EAGAIN, "after %u us", delay_us);
	return s[!results[1]];
}

/* From both at once, to the second after the first is through */
static void one_of_two_crossing_dials_stands(struct kunit *test)
{
	static const unsigned int delays_ms[] = { 0, 0, 0, 2, 10, 30, 100, 1000 };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(delays_ms); i++) {
		struct sockets *s = cross(test, delays_ms[i] * USEC_PER_MSEC);

		ASSERT_EVENTUALLY(test, atomic_read(&s->doorbells) == 1);
		KUNIT_ASSERT_EQ(test, kernel_accept(s->listener, &s->server, O_NONBLOCK), 0);
		adopt(test, s->server);
		KUNIT_ASSERT_EQ(test, send(s, 8, 0), 8);
		KUNIT_ASSERT_EQ(test, receive(s, 8, MSG_WAITALL), 8);
	}
}

/* Its own dial has told the listener of a peer at the guest's second address. */
static void stranger_is_refused(struct kunit *test)
{
	struct sockets *own = about_to_listen(test), *absent = about_to_listen(test);
	struct drbd_node *node = test_alloc(test, sizeof(*node));

	absent->address.sin_addr.s_addr = htonl(LOOPBACK_HOST + 100);
	absent->client = bound_socket(test, loopback_address(0));
	*node = (struct drbd_node){ own, absent, .go = &node->listens };
	init_completion(&node->listens);
	KUNIT_ASSERT_LT(test, job_result(test, job_start(test, listen_and_dial, node)), 0);

	KUNIT_EXPECT_EQ(test, dial(test, own), -ECONNREFUSED);
	own->client = bound_socket(test,
				   (struct sockaddr_in){ .sin_addr = absent->address.sin_addr });
	KUNIT_EXPECT_EQ(test, connect(own), 0);
}

static long receive_twenty(void *s)
{
	return receive(s, 20, MSG_WAITALL);
}

static void receive_flags(struct kunit *test)
{
	struct sockets *s = connected(test);
	struct job *job;

	KUNIT_EXPECT_EQ(test, receive(s, 4, MSG_DONTWAIT), -EAGAIN);
	KUNIT_EXPECT_EQ(test, receive(s, 4, MSG_DONTWAIT | MSG_PEEK), -EAGAIN);
	KUNIT_ASSERT_EQ(test, send(s, 10, 0), 10);
	KUNIT_EXPECT_EQ(test, receive(s, 4, MSG_PEEK), 4);
	KUNIT_EXPECT_EQ(test, receive(s, 4, MSG_DONTWAIT | MSG_PEEK), 4);
	KUNIT_EXPECT_EQ(test, receive(s, 100, 0), 10);

	KUNIT_ASSERT_EQ(test, send(s, 10, 0), 10);
	KUNIT_ASSERT_EQ(test, receive(s, 1, MSG_PEEK), 1);
	job = job_start(test, receive_twenty, s);
	job_await_sleep(test, job);
	KUNIT_ASSERT_EQ(test, send(s, 15, 0), 15);
	KUNIT_EXPECT_EQ(test, job_result(test, job), 20);
}

static void timeouts(struct kunit *test)
{
	struct sockets *s = connected(test);
	unsigned long start = jiffies;
	struct socket *none;
	int ret;

	s->server->sk->sk_rcvtimeo = MOMENT;
	KUNIT_EXPECT_EQ(test, receive(s, 1, MSG_WAITALL), -EAGAIN);
	KUNIT_EXPECT_GE(test, jiffies - start, MOMENT);
	s->listener->sk->sk_rcvtimeo = MOMENT;
	KUNIT_EXPECT_EQ(test, kernel_accept(s->listener, &none, 0), -EAGAIN);

	s->client->sk->sk_sndtimeo = MOMENT;
	while ((ret = send(s, SZ_64K, MSG_SPLICE_PAGES)) > 0)
		KUNIT_ASSERT_LT(test, s->sent, PATTERN_SIZE);
	KUNIT_EXPECT_EQ(test, ret, -EAGAIN);
	KUNIT_EXPECT_GT(test, page_count(s->pattern), 1);
	/* DRBD paces its resync by these. */
	KUNIT_EXPECT_EQ(test, s->client->sk->sk_sndbuf, SZ_128K);
	KUNIT_EXPECT_GT(test, s->client->sk->sk_wmem_queued, 0);

	/* A timeout loses nothing. */
	s->server->sk->sk_rcvtimeo = PATIENCE;
	KUNIT_EXPECT_EQ(test, receive(s, s->sent, MSG_WAITALL), s->sent);
	ASSERT_EVENTUALLY(test, !READ_ONCE(s->client->sk->sk_wmem_queued));
	ASSERT_EVENTUALLY(test, page_count(s->pattern) == 1);
}

static void signals_end_a_receive_as_with_tcp(struct kunit *test)
{
	struct sockets *s = connected(test);
	struct job *job = job_start(test, receive_twenty, s);

	job_signal(job);
	KUNIT_EXPECT_EQ(test, job_result(test, job), -EINTR);
	s->server->sk->sk_rcvtimeo = MAX_SCHEDULE_TIMEOUT;
	job = job_start(test, receive_twenty, s);
	job_signal(job);
	KUNIT_EXPECT_EQ(test, job_result(test, job), -ERESTARTSYS);
}

static void tcp_helpers_strand_no_bytes(struct kunit *test)
{
	struct sockets *s = connected(test);

	tcp_sock_set_nodelay(s->client->sk);
	tcp_sock_set_quickack(s->server->sk, 2);
	tcp_sock_set_cork(s->client->sk, true);
	KUNIT_ASSERT_EQ(test, send(s, 32, MSG_MORE), 32);
	KUNIT_ASSERT_EQ(test, send(s, 8192, MSG_SPLICE_PAGES), 8192);
	tcp_sock_set_cork(s->client->sk, false);
	KUNIT_EXPECT_EQ(test, receive(s, 8224, MSG_WAITALL), 8224);

	tcp_sock_set_cork(s->client->sk, true);
	KUNIT_ASSERT_EQ(test, send(s, 32, 0), 32);
	KUNIT_EXPECT_EQ(test, receive(s, 32, MSG_WAITALL), 32);
}

static void shutdown_gives_the_data_and_then_zero(struct kunit *test)
{
	struct sockets *s = connected(test);

	KUNIT_ASSERT_EQ(test, send(s, 10, MSG_MORE), 10);
	KUNIT_ASSERT_EQ(test, kernel_sock_shutdown(s->client, SHUT_RDWR), 0);
	KUNIT_EXPECT_EQ(test, send(s, 10, 0), -EPIPE);
	KUNIT_EXPECT_EQ(test, receive(s, 20, MSG_WAITALL), 10);
	KUNIT_EXPECT_EQ(test, receive(s, 20, MSG_WAITALL), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(callback_announces_each_connection),
	KUNIT_CASE(accepted_socket_outlives_its_listener),
	KUNIT_CASE(unaccepted_socket_goes_with_its_listener),
	KUNIT_CASE_SLOW(one_of_two_crossing_dials_stands),
	KUNIT_CASE(stranger_is_refused),
	KUNIT_CASE(receive_flags),
	KUNIT_CASE(timeouts),
	KUNIT_CASE(signals_end_a_receive_as_with_tcp),
	KUNIT_CASE(tcp_helpers_strand_no_bytes),
	KUNIT_CASE(shutdown_gives_the_data_and_then_zero),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_socket", .test_cases = cases };

kunit_test_suite(suite);
