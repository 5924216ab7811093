// SPDX-License-Identifier: GPL-2.0-only
/* A connected socket's bytes, and the parts of TCP's state that DRBD uses. */
#include <net/tcp.h>

#include "socket.h"

/* DRBD tells a signal on its data socket from one on its meta socket by this. */
static int socket_result(ssize_t ret, long timeout)
{
	return ret == -EINTR ? sock_intr_errno(timeout) : ret;
}

int rdma_sock_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	long timeout = sock_sndtimeo(sock->sk, msg->msg_flags & MSG_DONTWAIT);
	struct rdma_sock *rs = rdma_sk(sock->sk);
	unsigned int flags = 0;
	ssize_t ret;

	if (!rs->conn)
		return -ENOTCONN;
	if (msg->msg_flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (msg->msg_flags & MSG_MORE)
		flags |= DRDMA_WRITE_MORE;
	if (msg->msg_flags & MSG_SPLICE_PAGES)
		flags |= DRDMA_WRITE_SPLICE;

	mutex_lock(&rs->write_lock);
	ret = drdma_write(rs->conn, DRDMA_DATA, &msg->msg_iter, flags, timeout);
	mutex_unlock(&rs->write_lock);
	return socket_result(ret, timeout);
}

int rdma_sock_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags)
{
	long timeout = sock_rcvtimeo(sock->sk, flags & MSG_DONTWAIT);
	struct rdma_sock *rs = rdma_sk(sock->sk);
	unsigned int read_flags = 0;
	ssize_t ret;

	if (!rs->conn)
		return -ENOTCONN;
	if (flags & (MSG_OOB | MSG_TRUNC))
		return -EOPNOTSUPP;
	if (flags & MSG_WAITALL)
		read_flags |= DRDMA_READ_ALL;
	if (flags & MSG_PEEK)
		read_flags |= DRDMA_READ_PEEK;
	iov_iter_truncate(&msg->msg_iter, len);

	mutex_lock(&rs->read_lock);
	ret = drdma_read(rs->conn, &msg->msg_iter, read_flags, timeout);
	mutex_unlock(&rs->read_lock);
	return socket_result(ret, timeout);
}

/*
 * tcp_sock_set_cork() and tcp_sock_set_nodelay() set bits in the socket and end
 * in release_sock(), which brings us here, under the socket's spinlock.
 */
void rdma_sock_release_cb(struct sock *sk)
{
	struct rdma_sock *rs = rdma_sk(sk);
	bool corked = rs->tcp.nonagle & TCP_NAGLE_CORK;
	bool push = rs->tcp.nonagle & TCP_NAGLE_PUSH;

	if (!rs->conn)
		return;
	rs->tcp.nonagle &= ~TCP_NAGLE_PUSH;
	/* Uncorking sets the push bit too, but is not to keep small writes apart. */
	if (corked != rs->corked)
		drdma_cork(rs->conn, DRDMA_DATA, corked);
	else if (push)
		drdma_push(rs->conn, DRDMA_DATA);
	rs->corked = corked;
}

/* DRBD paces its resync by the first two, and shows the others in debugfs. */
void rdma_sock_stats_changed(void *owner, const struct drdma_queue_stats *stats)
{
	struct rdma_sock *rs = owner;

	WRITE_ONCE(sk_of(rs)->sk_wmem_queued, stats->used);
	WRITE_ONCE(sk_of(rs)->sk_sndbuf, stats->limit);
	WRITE_ONCE(rs->tcp.write_seq, stats->queued);
	WRITE_ONCE(rs->tcp.rcv_nxt, stats->unread);
}
