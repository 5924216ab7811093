// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: netlink_request
 *
 * Send the requests that drbd-rdma would refuse to make. Each line of standard input is
 * a command's number, and then attributes as TYPE:SIZE:VALUE, little-endian and padded with
 * zeroes. Each gets one line: the errno, and the kernel's words.
 */
#include <err.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static struct {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	char attrs[4096];
} message;

static void begin(int family, int command)
{
	memset(&message, 0, sizeof(message));
	message.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN);
	message.header.nlmsg_type = family;
	message.header.nlmsg_flags = NLM_F_REQUEST;
	message.genl.cmd = command;
	message.genl.version = 1;
}

static void *put(int type, unsigned int size)
{
	struct nlattr *attr = (struct nlattr *)((char *)&message + message.header.nlmsg_len);

	if (size > 1024 || message.header.nlmsg_len > 2048)
		errx(2, "the request is too long");
	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + size;
	message.header.nlmsg_len += NLA_ALIGN(attr->nla_len);
	return attr + 1;
}

static void exchange(int fd)
{
	if (send(fd, &message, message.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &message, sizeof(message), 0) < 0)
		err(1, "netlink");
}

static void *find(size_t header_size, int type)
{
	size_t offset = NLMSG_LENGTH(header_size);

	while (offset < message.header.nlmsg_len) {
		struct nlattr *attr = (struct nlattr *)((char *)&message + offset);

		if (attr->nla_type == type)
			return attr + 1;
		offset += NLA_ALIGN(attr->nla_len);
	}
	return NULL;
}

static void request(int fd, int family, const char *line)
{
	const struct nlmsgerr *ack = NLMSG_DATA(&message.header);
	unsigned int type, size, i;
	unsigned char *payload;
	int command, length;
	long long value;

	if (sscanf(line, "%d%n", &command, &length) != 1)
		errx(2, "no command in: %s", line);
	begin(family, command);
	message.header.nlmsg_flags |= NLM_F_ACK;
	for (line += length; sscanf(line, "%u:%u:%lld%n", &type, &size, &value, &length) == 3;
	     line += length)
		for (payload = put(type, size), i = 0; i < size && i < sizeof(value); i++)
			payload[i] = value >> 8 * i;
	exchange(fd);
	printf("%d %s\n", -ack->error, (char *)find(sizeof(*ack), NLMSGERR_ATTR_MSG) ?: "-");
}

int main(void)
{
	static const char name[] = "drbd_rdma";
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), on = 1, family;
	char line[256];

	if (fd < 0 || setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(1, "socket");
	begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	memcpy(put(CTRL_ATTR_FAMILY_NAME, sizeof(name)), name, sizeof(name));
	exchange(fd);
	if (message.header.nlmsg_type != GENL_ID_CTRL)
		errx(1, "%s is not loaded", name);
	family = *(__u16 *)find(GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);
	while (fgets(line, sizeof(line), stdin))
		request(fd, family, line);
	return 0;
}
