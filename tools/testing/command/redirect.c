// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into drbd-rdma, this has it talk to kernel.py instead of netlink, and
 * find /sys and /proc in its working directory.
 */
#include <errno.h>
#include <glob.h>
#include <libmnl/libmnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

struct mnl_socket {
	int fd;
};

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	struct mnl_socket *nl = malloc(sizeof(*nl));

	if (!nl || bus != NETLINK_GENERIC)
		abort();
	nl->fd = socket(AF_UNIX, SOCK_SEQPACKET | flags, 0);
	return nl;
}

int mnl_socket_bind(struct mnl_socket *nl, unsigned int groups, pid_t pid)
{
	struct sockaddr_un address = { AF_UNIX, "netlink" };

	return groups || pid ? -1 : connect(nl->fd, (struct sockaddr *)&address, sizeof(address));
}

/* To join a group is to send its bare number, and wait for the echo. */
int mnl_socket_setsockopt(const struct mnl_socket *nl, int type, void *value, socklen_t size)
{
	if (type != NETLINK_ADD_MEMBERSHIP)
		return 0;
	return send(nl->fd, value, size, 0) < 0 || recv(nl->fd, value, size, 0) < 0 ? -1 : 0;
}

int mnl_socket_get_fd(const struct mnl_socket *nl)
{
	return nl->fd;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *request, size_t size)
{
	return send(nl->fd, request, size, 0);
}

/* A single byte is an errno. */
ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buffer, size_t size)
{
	ssize_t length = recv(nl->fd, buffer, size, 0);

	if (length > 1)
		return length;
	errno = length == 1 ? *(unsigned char *)buffer : EPIPE;
	return -1;
}

int mnl_socket_close(struct mnl_socket *nl)
{
	close(nl->fd);
	free(nl);
	return 0;
}

static const char *relative(const char *name)
{
	return name + strspn(name, "/");
}

typeof(fopen) __real_fopen;
typeof(glob) __real_glob;
typeof(access) __real_access;

FILE *__wrap_fopen(const char *name, const char *mode)
{
	return __real_fopen(relative(name), mode);
}

int __wrap_glob(const char *pattern, int flags, void *on_error, glob_t *result)
{
	return __real_glob(relative(pattern), flags, on_error, result);
}

int __wrap_access(const char *name, int mode)
{
	return __real_access(relative(name), mode);
}
