// SPDX-License-Identifier: GPL-2.0-only
/* usage: open_socket FAMILY. Print the outcome of opening a stream socket. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: open_socket FAMILY");
	puts(socket(atoi(argv[1]), SOCK_STREAM, 0) < 0 ? strerrorname_np(errno) : "opened");
	return 0;
}
