/* SPDX-License-Identifier: GPL-2.0-only */
/* As much of DRBD's three packet headers as it takes to find a packet's end. */
#ifndef DRBD9_DOUBLE_PROTOCOL_H
#define DRBD9_DOUBLE_PROTOCOL_H

#include <linux/sizes.h>
#include <linux/types.h>

#define DRBD_SOCKET_BUFFER_SIZE SZ_4K

/* Each header starts with its magic number. @length is the body's, big-endian. */
#define DRBD_MAGIC 0x83740267
struct p_header80 {
	u8 before[6];
	u16 length;
} __packed;

#define DRBD_MAGIC_BIG 0x835a
struct p_header95 {
	u8 before[4];
	u32 length;
} __packed;

#define DRBD_MAGIC_100 0x8620ec20
struct p_header100 {
	u8 before[8];
	u32 length;
	u8 after[4];
} __packed;

#endif
