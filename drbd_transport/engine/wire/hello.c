// SPDX-License-Identifier: GPL-2.0-only
/* Coding of the private data that opens a link. */
#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "hello.h"

/* A request on InfiniBand and RoCE has room for 56 bytes. */
static_assert(sizeof(struct drdma_wire_hello) == 40);

void drdma_hello_encode(struct drdma_wire_hello *wire, const struct drdma_hello *hello)
{
	*wire = (struct drdma_wire_hello){
		.magic = cpu_to_be32(DRDMA_MAGIC),
		.length = sizeof(*wire),
		.version = DRDMA_VERSION,
		.min_version = DRDMA_VERSION,
		.service = hello->service,
		.features = cpu_to_be32(hello->features),
		.frame_size = cpu_to_be32(hello->frame_size),
		.session = cpu_to_be64(hello->session),
		.joins = cpu_to_be64(hello->joins),
		.port = cpu_to_be16(hello->port),
		.reject_reason = hello->reject_reason,
		.mtu = hello->mtu,
	};
}

/*
 * @data may be NULL, padded, or longer in a later version.
 * Return: why the hello is unusable, or DRDMA_ACCEPTED.
 */
enum drdma_reject_reason drdma_hello_decode(struct drdma_hello *hello, const void *data, size_t len)
{
	const struct drdma_wire_hello *wire = data;

	if (!data || len < sizeof(*wire) || be32_to_cpu(wire->magic) != DRDMA_MAGIC ||
	    wire->length < sizeof(*wire) || wire->length > len)
		return DRDMA_REJECT_MALFORMED;
	if (wire->min_version > DRDMA_VERSION || wire->version < DRDMA_VERSION)
		return DRDMA_REJECT_VERSION;

	*hello = (struct drdma_hello){
		.session = be64_to_cpu(wire->session),
		.joins = be64_to_cpu(wire->joins),
		.features = be32_to_cpu(wire->features),
		.frame_size = be32_to_cpu(wire->frame_size),
		.port = be16_to_cpu(wire->port),
		.version = wire->version,
		.service = wire->service,
		.reject_reason = wire->reject_reason,
	};
	if (hello->features & DRDMA_FEATURE_MTU)
		hello->mtu = wire->mtu;
	if (!hello->reject_reason && (!hello->session || hello->frame_size < DRDMA_MIN_FRAME_SIZE))
		return DRDMA_REJECT_MALFORMED;
	return DRDMA_ACCEPTED;
}

/* Worded to make sense in the logs of both ends. */
const char *drdma_reject_text(enum drdma_reject_reason reject_reason)
{
	switch (reject_reason) {
	case DRDMA_REJECT_MALFORMED:
		return "no valid hello; both nodes must run drbd-rdma";
	case DRDMA_REJECT_VERSION:
		return "the nodes have no protocol version in common";
	case DRDMA_REJECT_SERVICE:
		return "one node uses 'transport rdma' and the other 'address sdp'";
	case DRDMA_REJECT_ADDRESS:
		return "the listener has no path to the connecting address";
	case DRDMA_REJECT_SESSION:
		return "the link belongs to no current session";
	case DRDMA_REJECT_BUSY:
		return "the listener is already connected or connecting";
	case DRDMA_REJECT_CROSSED:
		return "both nodes connected at once";
	case DRDMA_REJECT_RESOURCES:
		return "the listener is short of memory or has a full backlog";
	case DRDMA_REJECT_DEVICE:
		return "the listener's RDMA device has failed or refused a queue pair";
	case DRDMA_REJECT_FRAME_SIZE:
		return "the listener's device takes smaller frames than the first path's";
	case DRDMA_REJECT_DEADLINE:
		return "the listener's queues were not ready in time";
	case DRDMA_REJECT_NAMESPACE:
		return "the listener's network namespace has been deleted";
	case DRDMA_REJECT_MTU:
		return "the listener's MTU is below the other node's";
	default:
		return "rejected for an unknown reason";
	}
}
