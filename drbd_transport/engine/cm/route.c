// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the IP stack says of addresses and routes. rdma_cm takes the first interface that has
 * an address, and never looks again. Nothing here sleeps.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "route.h"

/* Under RCU */
static bool has_address(struct net_device *dev, const union drdma_address *address)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (address->sa.sa_family == AF_INET6)
		return IS_ENABLED(CONFIG_IPV6) &&
		       ipv6_chk_addr(dev_net(dev), &address->v6.sin6_addr, dev, true);
	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (ifa->ifa_local == address->v4.sin_addr.s_addr)
				return true;
	return false;
}

/* Return: NULL, or the route with a reference. */
static struct dst_entry *find_dst(struct net *net, const union drdma_address *local,
				  const union drdma_address *peer)
{
	if (peer->sa.sa_family == AF_INET) {
		struct flowi4 flow = { .saddr = local->v4.sin_addr.s_addr,
				       .daddr = peer->v4.sin_addr.s_addr };
		struct rtable *route = ip_route_output_key(net, &flow);

		return IS_ERR(route) ? NULL : &route->dst;
	}
	if (IS_ENABLED(CONFIG_IPV6)) {
		struct flowi6 flow = { .flowi6_oif = local->v6.sin6_scope_id,
				       .saddr = local->v6.sin6_addr,
				       .daddr = peer->v6.sin6_addr };

		return ip6_route_output(net, NULL, &flow);
	}
	return NULL;
}

struct drdma_route drdma_route_find(struct net *net, const union drdma_address *local,
				    const union drdma_address *peer)
{
	struct dst_entry *dst = find_dst(net, local, peer);
	struct drdma_route route = {};
	struct net_device *dev;

	if (dst && !dst->error) {
		rcu_read_lock();
		dev = READ_ONCE(dst->dev);
		if (!(dev->flags & IFF_LOOPBACK) && has_address(dev, local))
			route.ifindex = dev->ifindex;
		route.mtu = dst_mtu(dst);
		rcu_read_unlock();
	}
	dst_release(dst);
	return route;
}

/* Return true if several interfaces have the address, and it names none of them. */
bool drdma_address_is_shared(struct net *net, const union drdma_address *address)
{
	struct net_device *dev;
	unsigned int count = 0;

	if (address->sa.sa_family == AF_INET6 && address->v6.sin6_scope_id)
		return false;
	rcu_read_lock();
	for_each_netdev_rcu(net, dev)
		count += has_address(dev, address);
	rcu_read_unlock();
	return count > 1;
}

/* Under RCU. Return: NULL if it is gone. */
static struct net_device *interface_of(const struct rdma_cm_id *cm_id)
{
	const struct rdma_dev_addr *dev_addr = &cm_id->route.addr.dev_addr;

	return dev_get_by_index_rcu(dev_addr->net, dev_addr->bound_dev_if);
}

/* When a bond fails over, its address stays, and the GIDs move to another device. */
bool drdma_cm_id_lost_address(const struct rdma_cm_id *cm_id)
{
	const struct rdma_addr *addr = &cm_id->route.addr;
	struct net_device *dev;
	bool lost;

	if (!addr->dev_addr.bound_dev_if)
		return false;
	rcu_read_lock();
	dev = interface_of(cm_id);
	lost = !dev || !has_address(dev, (const union drdma_address *)&addr->src_addr) ||
	       (addr->dev_addr.sgid_attr && rdma_protocol_roce(cm_id->device, cm_id->port_num) &&
		IS_ERR(rdma_read_gid_attr_ndev_rcu(addr->dev_addr.sgid_attr)));
	rcu_read_unlock();
	return lost;
}

/* The route that its packets would take now */
struct drdma_route drdma_cm_id_route(const struct rdma_cm_id *cm_id)
{
	const struct rdma_addr *addr = &cm_id->route.addr;

	return drdma_route_find(addr->dev_addr.net, (const union drdma_address *)&addr->src_addr,
				(const union drdma_address *)&addr->dst_addr);
}

/* Return: 0 if the interface is gone. */
unsigned int drdma_cm_id_interface_mtu(const struct rdma_cm_id *cm_id)
{
	struct net_device *dev;
	unsigned int mtu;

	rcu_read_lock();
	dev = interface_of(cm_id);
	mtu = dev ? READ_ONCE(dev->mtu) : 0;
	rcu_read_unlock();
	return mtu;
}
