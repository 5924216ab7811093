// SPDX-License-Identifier: GPL-2.0-only
/* drbd-rdma check: the modules, then each local address, then each path. It changes nothing. */
#include <errno.h>

#include "check.h"
#include "command.h"
#include "finding.h"
#include "path.h"

struct host {
	union address address;
	bool is_in_use;
};

/* Distinct local addresses, whatever their ports */
struct hosts {
	struct host *list;
	size_t count;
};

static struct host *add_host(struct hosts *hosts, const union address *address)
{
	size_t i;

	for (i = 0; i < hosts->count; i++)
		if (address_same_host(&hosts->list[i].address, &address->sa))
			return &hosts->list[i];
	hosts->list = grow_array(hosts->list, hosts->count, sizeof(*hosts->list));
	hosts->list[i] = (struct host){ .address = *address };
	return &hosts->list[hosts->count++];
}

static void add_hosts_of_paths(struct hosts *hosts, const struct paths *paths)
{
	size_t i;

	for (i = 0; i < paths->count; i++) {
		const struct path *path = &paths->list[i];
		union address local = attr_address(path->attrs[DRDMA_A_PATH_LOCAL]);

		if (!address_is_wildcard(&local))
			add_host(hosts, &local)->is_in_use |= !!path->attrs[DRDMA_A_PATH_DEVICE];
	}
}

static const char *remedy_for(const struct path *path)
{
	/* Whichever node has noticed it, and so whatever the errno */
	if (strstr(mnl_attr_get_str(path->attrs[DRDMA_A_PATH_ERROR]), "MTU"))
		return "give both nodes the same MTU, and the switches at least as much";
	switch (path_number(path, DRDMA_A_PATH_ERRNO)) {
	case ECONNREFUSED:
		return "bring the resource up on the peer, and compare the two resource files";
	case EHOSTUNREACH:
	case ENETUNREACH:
	case ETIMEDOUT:
		return "check the peer, the route, and firewalls (RoCE uses UDP port 4791)";
	case EADDRINUSE:
		return "choose another port; 'rdma resource show cm_id' lists those in use";
	case EADDRNOTAVAIL:
	case ENODEV:
		return "use a local address that has an RDMA device behind it";
	case EPROTONOSUPPORT:
		return "give the peer 'transport rdma'";
	case ENOMEM:
		return "free some memory, or lower rcvbuf-size";
	}
	return "run 'drbd-rdma check' on the peer, and read both kernel logs";
}

static char *describe(const struct path *path)
{
	const struct field *field = &path_fields[DRDMA_A_PATH_LOCAL];
	scoped_char *local = field_text(field, path->attrs[DRDMA_A_PATH_LOCAL]);
	scoped_char *peer = field_text(field, path->attrs[DRDMA_A_PATH_PEER]);

	return format("%s, %s to %s", *path->resource ? path->resource : "?", local,
		      peer ?: "its peer");
}

static void check_path_mtu(const struct path *path, const char *name)
{
	unsigned long long mtu = path_number(path, DRDMA_A_PATH_MTU);
	unsigned long long port_mtu = path_number(path, DRDMA_A_PATH_PORT_MTU);

	if (mtu < port_mtu) {
		finding(WARNING, "mtu",
			"%s: the peer or a switch takes an MTU of %llu, not our %llu", name, mtu,
			port_mtu);
		remedy("for speed, raise theirs; after a change to a switch, reconnect");
	} else if (mtu > port_mtu) {
		finding(ERROR, "mtu", "%s: connected with an MTU of %llu, but ours is now %llu",
			name, mtu, port_mtu);
		remedy("run 'drbdadm disconnect' and 'drbdadm connect'");
	}
}

/* Return: whether it works. */
static bool check_path(const struct path *path)
{
	const struct nlattr *error = path->attrs[DRDMA_A_PATH_ERROR];
	scoped_char *name = describe(path);

	switch (path_number(path, DRDMA_A_PATH_STATE)) {
	case DRDMA_PATH_UP:
	case DRDMA_PATH_STANDBY:
		check_path_mtu(path, name);
		return true;
	case DRDMA_PATH_STALLED:
		finding(WARNING, "path", "%s: connected, but it makes no progress", name);
		remedy("check the link, and that the switches pass the MTU of both ends");
		break;
	case DRDMA_PATH_DOWN:
		finding(WARNING, "path", "%s: DRBD is not trying to connect", name);
		remedy("run 'drbdadm connect'; if it gave up by itself, the kernel log says why");
		break;
	default:
		finding(error ? ERROR : WARNING, "path", "%s: %s", name,
			error ? mnl_attr_get_str(error) : "still connecting");
		remedy("%s", error ? remedy_for(path) :
				     "check again after connect-int, 10 seconds by default");
	}
	return false;
}

static void check_paths(const struct paths *paths)
{
	size_t i, working = 0;

	for (i = 0; i < paths->count; i++)
		working += check_path(&paths->list[i]);
	if (working) {
		finding(FINE, "path", "%zu of %zu connected", working, paths->count);
	} else if (!paths->count) {
		finding(WARNING, "path", "no resource has an RDMA path");
		remedy("use 'transport rdma;' (DRBD 9) or 'address sdp', then 'drbdadm adjust'");
	}
}

enum exit_code run_check(const struct arguments *arguments)
{
	const char *unreachable = NULL;
	struct hosts hosts = {};
	struct paths paths = {};
	struct netlink netlink;
	union address address;
	size_t i;

	for (i = 0; arguments->operands[i]; i++) {
		if (!address_parse(&address, arguments->operands[i]))
			bad_argument("expected an IP address without a port, not",
				     arguments->operands[i]);
		add_host(&hosts, &address);
	}
	if (netlink_try_open(&netlink)) {
		paths_get(&netlink, &paths);
		netlink_close(&netlink);
	} else {
		unreachable = netlink_why_unreachable();
	}
	add_hosts_of_paths(&hosts, &paths);

	check_modules();
	for (i = 0; i < hosts.count; i++)
		check_address(&hosts.list[i].address, hosts.list[i].is_in_use);
	if (!hosts.count)
		check_devices();
	if (unreachable) {
		finding(WARNING, "path", "%s", unreachable);
		remedy("run this outside the container, to see the paths too");
	} else {
		check_paths(&paths);
	}
	paths_free(&paths);
	free(hosts.list);
	return findings_print(arguments->options[OPTION_JSON]);
}
