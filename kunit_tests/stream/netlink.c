// SPDX-License-Identifier: GPL-2.0-only
/* Requests and their answers, over a kernel socket that lasts until the case ends. */
#include <linux/in.h>
#include <net/genetlink.h>

#include "../support.h"
#include "netlink.h"

static struct socket *client;
static u16 family;
/* No part of a dump is larger than the largest buffer that it was read into. */
static u8 answer[SZ_8K] __aligned(NLMSG_ALIGNTO), kept[SZ_2K] __aligned(NLMSG_ALIGNTO);

static struct sk_buff *begin_request(struct kunit *test, u16 to, u8 command, u16 flags)
{
	struct sk_buff *skb = alloc_skb(SZ_128, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, skb);
	nlmsg_put(skb, 0, 0, to, 0, NLM_F_REQUEST | flags);
	*(struct genlmsghdr *)skb_put(skb, GENL_HDRLEN) = (struct genlmsghdr){ command, 1 };
	return skb;
}

/* Without an address, netlink would ask for the capabilities of the socket's file. */
static void send_request(struct kunit *test, struct sk_buff *skb)
{
	struct sockaddr_nl kernel = { AF_NETLINK };
	struct msghdr msg = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec kvec = { skb->data, skb->len };
	int ret;

	nlmsg_hdr(skb)->nlmsg_len = skb->len;
	ret = kernel_sendmsg(client, &msg, &kvec, 1, kvec.iov_len);
	consume_skb(skb);
	KUNIT_ASSERT_EQ(test, ret, kvec.iov_len);
}

static int try_receive(struct msghdr *msg)
{
	struct kvec kvec = { answer, sizeof(answer) };

	return kernel_recvmsg(client, msg, &kvec, 1, sizeof(answer), MSG_DONTWAIT);
}

/* The kernel has answered before a request returns. Return: the bytes now in @answer. */
static int receive(struct kunit *test)
{
	struct msghdr msg = {};
	int len = try_receive(&msg);

	KUNIT_ASSERT_GT(test, len, 0);
	KUNIT_ASSERT_FALSE(test, msg.msg_flags & MSG_TRUNC);
	return len;
}

static struct nlattr *require_attr(struct kunit *test, const void *message, int type)
{
	struct nlattr *found = nlmsg_find_attr(message, GENL_HDRLEN, type);

	KUNIT_ASSERT_NOT_NULL_MSG(test, found, "no attribute %d", type);
	return found;
}

static void close_client(void *unused)
{
	sock_release(client);
	client = NULL;
}

static void open_client(struct kunit *test)
{
	struct msghdr msg = {};
	struct sk_buff *skb;

	/* A case that failed within a dump has left the rest of it. */
	if (client) {
		while (try_receive(&msg) > 0)
			continue;
		return;
	}
	KUNIT_ASSERT_EQ(test,
			sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC, &client),
			0);
	defer(test, close_client, NULL);
	skb = begin_request(test, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	nla_put_string(skb, CTRL_ATTR_FAMILY_NAME, DRDMA_GENL_NAME);
	send_request(test, skb);
	receive(test);
	KUNIT_ASSERT_EQ(test, ((struct nlmsghdr *)answer)->nlmsg_type, GENL_ID_CTRL);
	family = nla_get_u16(require_attr(test, answer, CTRL_ATTR_FAMILY_ID));
}

/* Return: the message of the one path with that port. It lasts until the next call. */
static const struct nlmsghdr *get_path(struct kunit *test, u16 port)
{
	const struct sockaddr_in *local;
	unsigned int count = 0;
	struct nlmsghdr *message;
	int left = 0;

	open_client(test);
	send_request(test, begin_request(test, family, DRDMA_CMD_GET_PATHS, NLM_F_DUMP));
	for (;; message = nlmsg_next(message, &left)) {
		if (left <= 0) {
			left = receive(test);
			message = (void *)answer;
		}
		if (message->nlmsg_type == NLMSG_DONE)
			break;
		KUNIT_ASSERT_EQ(test, message->nlmsg_type, family);
		local = nla_data(require_attr(test, message, DRDMA_A_PATH_LOCAL));
		if (ntohs(local->sin_port) != port)
			continue;
		KUNIT_ASSERT_LE(test, message->nlmsg_len, sizeof(kept));
		memcpy(kept, (void *)message, message->nlmsg_len);
		count++;
	}
	KUNIT_ASSERT_EQ_MSG(test, count, 1, "paths with port %u", port);
	return (void *)kept;
}

static u64 number(struct kunit *test, const struct nlattr *attr)
{
	KUNIT_ASSERT_NOT_NULL(test, attr);
	if (nla_len(attr) == sizeof(u64))
		return nla_get_u64(attr);
	KUNIT_ASSERT_EQ(test, nla_len(attr), sizeof(u32));
	return nla_get_u32(attr);
}

u64 netlink_path_number(struct kunit *test, u16 port, int type)
{
	return number(test, require_attr(test, get_path(test, port), type));
}

u64 netlink_conn_number(struct kunit *test, u16 port, int type)
{
	struct nlattr *nest = require_attr(test, get_path(test, port), DRDMA_A_PATH_CONNECTION);

	return number(test, nla_find_nested(nest, type));
}

/* Return: the cause of the path's last failure, or NULL if it has had none. */
const char *netlink_path_error(struct kunit *test, u16 port)
{
	struct nlattr *cause;

	cause = nlmsg_find_attr(get_path(test, port), GENL_HDRLEN, DRDMA_A_PATH_ERROR);
	return cause ? nla_data(cause) : NULL;
}

void netlink_set(struct kunit *test, u16 port, int type, u32 value)
{
	struct nlmsghdr *ack = (void *)answer;
	struct sk_buff *skb;

	open_client(test);
	skb = begin_request(test, family, DRDMA_CMD_SET_SETTINGS, NLM_F_ACK);
	nla_put_u16(skb, DRDMA_A_SETTING_PORT, port);
	nla_put_u32(skb, type, value);
	send_request(test, skb);
	receive(test);
	KUNIT_ASSERT_EQ(test, ack->nlmsg_type, NLMSG_ERROR);
	KUNIT_ASSERT_EQ(test, ((struct nlmsgerr *)nlmsg_data(ack))->error, 0);
}

void netlink_reset(struct kunit *test, u16 port)
{
	netlink_set(test, port, DRDMA_A_SETTING_RESET,
		    GENMASK(DRDMA_A_SETTING_POLICY, DRDMA_A_SETTING_VECTORS));
}
