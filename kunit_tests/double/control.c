// SPDX-License-Identifier: GPL-2.0-only
/* The double's end of the control stream. */
#include <linux/module.h>

#include "double.h"

static u32 big_endian(const u8 *bytes, unsigned int len)
{
	u32 value = 0;

	while (len--)
		value = value << 8 | *bytes++;
	return value;
}

/* By offsets, not by the structures that the front end uses. Return: 0 if it is none. */
static u64 packet_size(const u8 *bytes, size_t len)
{
	if (len >= 16 && big_endian(bytes, 4) == DRBD_MAGIC_100)
		return 16ULL + big_endian(bytes + 8, 4);
	if (len >= 8 && big_endian(bytes, 2) == DRBD_MAGIC_BIG)
		return 8ULL + big_endian(bytes + 4, 4);
	if (len >= 8 && big_endian(bytes, 4) == DRBD_MAGIC)
		return 8ULL + big_endian(bytes + 6, 2);
	return 0;
}

static bool is_whole_packets(const u8 *bytes, size_t len)
{
	u64 size;

	for (; len; bytes += size, len -= size) {
		size = packet_size(bytes, len);
		if (!size || size > len)
			return false;
	}
	return true;
}

void drbd_control_data_ready(struct drbd_transport *t, struct drbd_const_buffer *in)
{
	struct drbd_double *core = double_of(t);
	size_t logged = atomic_read(&core->control_len);
	size_t len = min_t(size_t, in->avail, sizeof(core->control) - logged);
	long timeout = READ_ONCE(core->timeout_on_packet);

	double_require(core, atomic_inc_return(&core->delivering) == 1, "deliveries overlap");
	double_require(core, !irqs_disabled(), "a delivery with interrupts off");
	double_require(core, READ_ONCE(core->phase) == DOUBLE_ACTIVE,
		       "a delivery before connect() or after free()");
	double_require(core, is_whole_packets(in->buffer, in->avail),
		       "a delivery that is not whole packets");

	if (timeout)
		core->ops->set_rcvtimeo(t, CONTROL_STREAM, timeout);
	memcpy(core->control + logged, in->buffer, len);
	atomic_set_release(&core->control_len, logged + len);
	in->buffer += in->avail;
	in->avail = 0;
	atomic_dec(&core->delivering);
}
EXPORT_SYMBOL_GPL(drbd_control_data_ready);

void drbd_control_event(struct drbd_transport *t, enum drbd_tr_event what)
{
	struct drbd_double *core = double_of(t);

	double_require(core, READ_ONCE(core->phase) == DOUBLE_ACTIVE,
		       "an event before connect() or after free()");
	if (what == TIMEOUT)
		WRITE_ONCE(core->last_timeout, jiffies);
	atomic_inc(what == TIMEOUT ? &core->timeouts : &core->closes);
}
EXPORT_SYMBOL_GPL(drbd_control_event);
