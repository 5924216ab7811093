// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--version")) {
		puts("drbd-rdma " VERSION);
		return 0;
	}
	fputs("usage: drbd-rdma --version\n", stderr);
	return 2;
}
