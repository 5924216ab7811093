// SPDX-License-Identifier: GPL-2.0-only
/*
 * The packet size of a link on InfiniBand and RoCE. Left alone, both ends would take that of
 * the active side, whatever the passive side's port and the switches can carry.
 */
#include "cm/route.h"
#include "path.h"

/* That of the kernel's own cache of path MTUs */
#define LIMIT_LIFETIME (600 * HZ)

/* What the network between two hosts has been seen to carry. DRBD 8.4's paths do not last. */
static struct limit {
	const struct net *net; /* only ever compared */
	union drdma_address local, peer;
	enum ib_mtu port; /* it holds while ours has this MTU */
	enum ib_mtu mtu;
	u64 expires; /* jiffies_64 */
} limits[32];

static DEFINE_SPINLOCK(limits_lock); /* nests in conn->lock */

/* Return: the entry of the path's hosts, or else the oldest, emptied if @claim and else NULL. */
static struct limit *find_limit(const struct drdma_path *path, bool claim)
{
	struct limit *limit, *oldest = limits;

	for (limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		if (limit->net == path->net && drdma_same_host(&limit->local, &path->local) &&
		    drdma_same_host(&limit->peer, &path->peer))
			return limit;
		if (limit->expires < oldest->expires)
			oldest = limit;
	}
	if (!claim)
		return NULL;
	*oldest = (struct limit){ path->net, path->local, path->peer };
	return oldest;
}

static enum ib_mtu roce_mtu(unsigned int ip_mtu)
{
	return iboe_get_mtu(ip_mtu) ?: IB_MTU_256;
}

/* That of the request. On InfiniBand, the subnet manager has chosen it for the whole path. */
static enum ib_mtu requested_mtu(const struct drdma_link *link)
{
	return link->ep.cm_id->route.path_rec->mtu;
}

static enum ib_mtu port_mtu(const struct drdma_link *link)
{
	const struct rdma_cm_id *cm_id = link->ep.cm_id;

	if (rdma_protocol_roce(cm_id->device, cm_id->port_num))
		return roce_mtu(drdma_cm_id_interface_mtu(cm_id));
	return requested_mtu(link);
}

/*
 * Choose the MTU of our hello, once the link has its device. Under conn->lock, like all below.
 * Return: false if the request is for more than the port takes, and its sender cannot adapt.
 */
bool drdma_mtu_offer(struct drdma_link *link)
{
	const struct rdma_cm_id *cm_id = link->ep.cm_id;
	struct drdma_link_mtu *mtu = &link->mtu;
	struct drdma_route route = {};
	struct limit *limit;

	/* Omni-Path has larger sizes, for which a hello has no code. */
	if (drdma_endpoint_is_iwarp(&link->ep) || requested_mtu(link) > IB_MTU_4096)
		return true;
	mtu->port = port_mtu(link);
	mtu->offered = min(mtu->port, requested_mtu(link));
	if (rdma_protocol_roce(cm_id->device, cm_id->port_num))
		route = drdma_cm_id_route(cm_id);
	if (route.ifindex && route.ifindex == cm_id->route.addr.dev_addr.bound_dev_if)
		mtu->offered = min(mtu->offered, roce_mtu(route.mtu));

	spin_lock(&limits_lock);
	limit = find_limit(link->path, false);
	if (limit && limit->port == mtu->port && time_is_after_jiffies64(limit->expires))
		mtu->offered = min(mtu->offered, limit->mtu);
	spin_unlock(&limits_lock);

	return link->ep.active || link->peer.mtu || requested_mtu(link) <= mtu->port;
}

/* Both hellos are known. */
void drdma_mtu_agree(struct drdma_link *link)
{
	struct drdma_link_mtu *mtu = &link->mtu;

	if (!mtu->offered)
		return;
	mtu->agreed = link->peer.mtu;
	mtu->used = mtu->agreed ? min_t(u8, mtu->offered, link->peer.mtu) : requested_mtu(link);
}

/*
 * Small packets cross the link's path, and full-sized ones do not. Go back to a size that has
 * worked, or to what fits Ethernet's usual 1500 bytes. Below the least, the cause is another.
 */
void drdma_mtu_lower(const struct drdma_link *link)
{
	enum ib_mtu used = link->mtu.used, proven = link->path->history.mtu;
	struct limit *limit;

	spin_lock(&limits_lock);
	limit = find_limit(link->path, true);
	limit->port = link->mtu.port;
	limit->mtu = proven && proven < used ? proven : min_t(int, used - 1, IB_MTU_1024);
	limit->expires = limit->mtu ? get_jiffies_64() + LIMIT_LIFETIME : 0;
	spin_unlock(&limits_lock);
}

/* Return true if a link that is up would agree on another MTU now, for our port's sake. */
bool drdma_mtu_has_changed(struct drdma_link *link)
{
	struct drdma_link_mtu *mtu = &link->mtu;
	enum ib_mtu old = mtu->port;

	if (!mtu->port)
		return false;
	mtu->port = port_mtu(link);
	return mtu->agreed && mtu->port != old && (mtu->port < mtu->used || old == mtu->used);
}

/* Return: a static string. */
const char *drdma_mtu_text(enum ib_mtu mtu)
{
	static const char *const texts[] = {
		[IB_MTU_256] = "256 bytes",   [IB_MTU_512] = "512 bytes",
		[IB_MTU_1024] = "1024 bytes", [IB_MTU_2048] = "2048 bytes",
		[IB_MTU_4096] = "4096 bytes",
	};

	return mtu < ARRAY_SIZE(texts) ? texts[mtu] : NULL;
}
