// SPDX-License-Identifier: GPL-2.0-only
/*
 * Endless direct writes that are read back, and the check of a survivor.
 *
 *   verified_load write DEVICE SEED SIZE TALLY STOP
 *   verified_load check DEVICE SEED SIZE COUNT...
 *
 * Each writer goes round its own slots, and checks one before it overwrites it.
 * SIZE is that of every write, or 0 for a mixture. The file TALLY always holds how
 * many writes of each writer have completed, as 32-bit numbers: the COUNTs of a
 * check. Writing ends when the file STOP exists. Each writer rests between its writes
 * for the milliseconds in the variable LOAD_PAUSE, if that is set. Likewise, each write
 * that takes at least LOAD_SLOW milliseconds is printed.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define WRITERS 4
#define SLOTS 16
#define REGION (4 * LARGEST)
#define LARGEST 1048576

static const size_t mixture[SLOTS] = { 4096, 512,  65536,  4096, 16384, 4608, LARGEST, 4096,
				       8192, 1536, 131072, 4096, 69632, 512,  262656,  12288 };

struct writer {
	pthread_t thread;
	unsigned int number;
	uint64_t *expected;
	uint64_t *found;
};

static const char *device_name;
static int device;
static uint64_t seed;
static size_t fixed_size;
static uint32_t *tally;
static const char *stop;

static size_t size_of(uint32_t nth)
{
	return fixed_size ?: mixture[nth % SLOTS];
}

static off_t offset_of(const struct writer *writer, uint32_t nth)
{
	off_t offset = writer->number * REGION;

	for (nth %= SLOTS; nth; nth--)
		offset += size_of(nth - 1);
	return offset;
}

/* No word is the same in two writes, or in two places of one. */
static void fill(struct writer *writer, uint32_t nth)
{
	uint64_t base = seed << 50 | (uint64_t)writer->number << 48 | (uint64_t)nth << 17;
	size_t i;

	for (i = 0; i < size_of(nth) / sizeof(base); i++)
		writer->expected[i] = (base + i) * 0x9e3779b97f4a7c15;
}

static void check(struct writer *writer, uint32_t nth)
{
	ssize_t size = size_of(nth);

	fill(writer, nth);
	if (pread(device, writer->found, size, offset_of(writer, nth)) != size)
		err(1, "reading write %u of writer %u", nth, writer->number);
	if (memcmp(writer->found, writer->expected, size))
		errx(1, "wrong bytes in write %u of writer %u", nth, writer->number);
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void timed_write(struct writer *writer, uint32_t nth)
{
	const char *slow = getenv("LOAD_SLOW");
	ssize_t size = size_of(nth);
	long took = -now_ms();

	if (pwrite(device, writer->expected, size, offset_of(writer, nth)) != size)
		err(1, "write %u of writer %u", nth, writer->number);
	took += now_ms();
	if (slow && took >= strtol(slow, NULL, 10))
		fprintf(stderr, "%s: a write took %ld ms\n", device_name, took);
}

static void *write_until_stopped(void *data)
{
	unsigned long pause = strtoul(getenv("LOAD_PAUSE") ?: "0", NULL, 10);
	struct writer *writer = data;
	uint32_t nth;

	for (nth = 0; access(stop, F_OK); nth++) {
		if (nth >= SLOTS)
			check(writer, nth - SLOTS);
		fill(writer, nth);
		timed_write(writer, nth);
		__atomic_store_n(&tally[writer->number], nth + 1, __ATOMIC_RELAXED);
		if (pause)
			usleep(pause * 1000);
	}
	return NULL;
}

static void write_all(struct writer *writers, const char *tally_file)
{
	int i, fd = open(tally_file, O_RDWR | O_CREAT | O_TRUNC, 0600);
	size_t size = WRITERS * sizeof(*tally);

	if (fd < 0 || ftruncate(fd, size))
		err(1, "%s", tally_file);
	tally = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tally == MAP_FAILED)
		err(1, "%s", tally_file);
	for (i = 0; i < WRITERS; i++)
		if (pthread_create(&writers[i].thread, NULL, write_until_stopped, &writers[i]))
			errx(1, "no thread is to be had");
	for (i = 0; i < WRITERS; i++)
		pthread_join(writers[i].thread, NULL);
}

/* The write after the last completed one may have begun to overwrite its slot. */
static void check_all(struct writer *writers, char **counts)
{
	uint32_t i, nth, count;

	for (i = 0; i < WRITERS; i++) {
		count = strtoul(counts[i], NULL, 10);
		for (nth = count < SLOTS ? 0 : count - SLOTS + 1; nth < count; nth++)
			check(&writers[i], nth);
	}
}

int main(int argc, char **argv)
{
	int i, writing = argc == 7 && !strcmp(argv[1], "write");
	struct writer writers[WRITERS];

	if (!writing && (argc != 5 + WRITERS || strcmp(argv[1], "check")))
		errx(2, "usage: write|check DEVICE SEED SIZE (TALLY STOP | COUNT...)");
	device_name = argv[2];
	device = open(argv[2], (writing ? O_RDWR : O_RDONLY) | O_DIRECT);
	if (device < 0)
		err(1, "%s", argv[2]);
	seed = strtoul(argv[3], NULL, 10);
	fixed_size = strtoul(argv[4], NULL, 10);
	if (fixed_size > REGION / SLOTS)
		errx(2, "SIZE is at most %d", REGION / SLOTS);
	for (i = 0; i < WRITERS; i++) {
		writers[i].number = i;
		writers[i].expected = aligned_alloc(4096, LARGEST);
		writers[i].found = aligned_alloc(4096, LARGEST);
		if (!writers[i].expected || !writers[i].found)
			err(1, "buffers");
	}

	stop = argv[6];
	if (writing)
		write_all(writers, argv[5]);
	else
		check_all(writers, argv + 5);
	return 0;
}
