// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: offset_io write|check DEVICE SEED OFFSET:SIZE...
 *
 * Direct I/O with a buffer that starts OFFSET bytes into a page. The requests
 * lie one after another on the device, and every word depends on SEED and on
 * its place there, so a misplaced byte shows as well as a wrong one.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define POISON 0xa5

static unsigned char expected(uint64_t seed, off_t position)
{
	uint64_t word = (position / 8 + 1) * 0x9e3779b97f4a7c15 + seed * 0xd1342543de82ef95;

	return (word ^ word >> 29) >> position % 8 * 8;
}

/* Return: the number of wrong bytes, those around the buffer included. */
static size_t transfer(int fd, bool writing, uint64_t seed, off_t position, size_t offset,
		       size_t size)
{
	size_t i, wrong = 0, length = offset + size + getpagesize();
	unsigned char *map;
	ssize_t done;

	map = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (map == MAP_FAILED)
		err(2, "mmap");
	memset(map, POISON, length);
	for (i = 0; writing && i < size; i++)
		map[offset + i] = expected(seed, position + i);

	done = writing ? pwrite(fd, map + offset, size, position) :
			 pread(fd, map + offset, size, position);
	if (done != (ssize_t)size)
		err(2, "%zd of %zu bytes at offset %zu", done, size, offset);

	for (i = 0; i < length; i++) {
		bool inside = i >= offset && i < offset + size;

		wrong += map[i] != (inside ? expected(seed, position + i - offset) : POISON);
	}
	munmap(map, length);
	return wrong;
}

int main(int argc, char **argv)
{
	int fd, i, status = 0;
	off_t position = 0;
	bool writing;

	if (argc < 5 || (strcmp(argv[1], "write") && strcmp(argv[1], "check")))
		errx(2, "usage: offset_io write|check DEVICE SEED OFFSET:SIZE...");
	writing = !strcmp(argv[1], "write");
	fd = open(argv[2], O_DIRECT | (writing ? O_WRONLY : O_RDONLY));
	if (fd < 0)
		err(2, "%s", argv[2]);

	for (i = 4; i < argc; i++) {
		size_t offset, size, wrong;

		if (sscanf(argv[i], "%zu:%zu", &offset, &size) != 2)
			errx(2, "'%s' is not OFFSET:SIZE", argv[i]);
		wrong = transfer(fd, writing, strtoull(argv[3], NULL, 0), position, offset, size);
		if (wrong) {
			warnx("%s: %zu wrong bytes", argv[i], wrong);
			status = 1;
		}
		position += size;
	}
	return status;
}
