// SPDX-License-Identifier: GPL-2.0-only
/* Is there a working RDMA port behind a local address? All of it is read from sysfs. */
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "check.h"
#include "finding.h"
#include "system.h"

#define PORTS "/sys/class/infiniband/*/ports/*"
#define ADD_DEVICE \
	"load the adapter's RDMA driver; without an adapter, 'rdma link add rxe0 type rxe netdev %s'"

/* The numbers that begin sysfs's "4: RNIC" and "4: ACTIVE" */
#define NODE_RNIC 4
#define PORT_INIT 2
#define PORT_ARMED 3
#define PORT_ACTIVE 4

#define GID_DIGITS 32
#define GUID_DIGITS 16
#define ETHERNET_DIGITS 12
#define IPOIB_DIGITS 40

/* RoCE's packets have 256 to 4096 bytes, in powers of two, after so many of headers. */
#define ROCE_HEADERS 96
#define ROCE_MAX_MTU 4096

enum fabric {
	INFINIBAND,
	ROCE,
	IWARP
};

static const char *const fabric_names[] = {
	[INFINIBAND] = "InfiniBand",
	[ROCE] = "RoCE",
	[IWARP] = "iWARP",
};

/* In all of this file, @port is a port's directory. */
static long read_number(const char *directory, const char *name)
{
	scoped_char *text = read_file("%s/%s", directory, name);

	return text ? strtol(text, NULL, 10) : 0;
}

static enum fabric fabric_of(const char *port)
{
	scoped_char *layer = read_file("%s/link_layer", port);

	if (read_number(port, "../../node_type") == NODE_RNIC)
		return IWARP;
	return layer && !strcmp(layer, "Ethernet") ? ROCE : INFINIBAND;
}

/* Return: DEVICE/NUMBER, as rdma(8) has it, to be freed. */
static char *name_of(const char *port)
{
	const char *number = strrchr(port, '/'), *end = number - strlen("/ports");
	const char *device = (const char *)memrchr(port, '/', end - port) + 1;

	return format("%.*s%s", (int)(end - device), device, number);
}

/* Return: the number of digits that are left. */
static size_t drop_colons(char *text)
{
	size_t in, out = 0;

	if (!text)
		return 0;
	for (in = 0; text[in]; in++)
		if (text[in] != ':')
			text[out++] = text[in];
	text[out] = '\0';
	return out;
}

/* IPoIB's hardware address ends with the port's GUID, and iWARP's GID begins with the MAC. */
static bool shares_hardware_address(const char *port, enum fabric fabric, const char *interface)
{
	scoped_char *address = read_file("/sys/class/net/%s/address", interface);
	scoped_char *gid = read_file("%s/gids/0", port);
	size_t digits = drop_colons(address);

	if (drop_colons(gid) != GID_DIGITS)
		return false;
	if (fabric == IWARP)
		return digits == ETHERNET_DIGITS && !strncmp(gid, address, digits);
	return digits == IPOIB_DIGITS &&
	       !strcmp(gid + GID_DIGITS - GUID_DIGITS, address + digits - GUID_DIGITS);
}

/* RoCE has GIDs for each interface above the port, such as a VLAN or a bond. */
static bool has_gid_for(const char *port, const char *interface)
{
	scoped_char *pattern = format("%s/gid_attrs/ndevs/*", port);
	bool found = false;
	glob_t files = {};
	size_t i;

	glob(pattern, 0, NULL, &files);
	for (i = 0; i < files.gl_pathc && !found; i++) {
		scoped_char *name = read_file("%s", files.gl_pathv[i]);

		found = name && !strcmp(name, interface);
	}
	globfree(&files);
	return found;
}

static bool serves(const char *port, const char *interface)
{
	enum fabric fabric = fabric_of(port);

	if (fabric == ROCE)
		return has_gid_for(port, interface);
	return shares_hardware_address(port, fabric, interface);
}

/* Of several, as under a bond, an active one. Return: NULL, or a directory to be freed. */
static char *find_port(const char *interface)
{
	const char *best = NULL;
	glob_t ports = {};
	char *result;
	size_t i;

	glob(PORTS, 0, NULL, &ports);
	for (i = 0; i < ports.gl_pathc; i++) {
		if (!serves(ports.gl_pathv[i], interface))
			continue;
		best = ports.gl_pathv[i];
		if (read_number(best, "state") == PORT_ACTIVE)
			break;
	}
	result = best ? format("%s", best) : NULL;
	globfree(&ports);
	return result;
}

/* @interface may be NULL. */
static void check_port(const char *port, const char *interface, enum severity if_down)
{
	enum fabric fabric = fabric_of(port);
	long state = read_number(port, "state");
	scoped_char *name = name_of(port);

	if (state == PORT_ACTIVE) {
		finding(FINE, "port", "%s (%s) is active", name, fabric_names[fabric]);
	} else if (fabric == INFINIBAND && (state == PORT_INIT || state == PORT_ARMED)) {
		finding(if_down, "port", "%s has a link, but no subnet manager has activated it",
			name);
		remedy("run opensm on one node, or enable the switch's subnet manager");
	} else {
		finding(if_down, "port", "%s (%s) is down", name, fabric_names[fabric]);
		remedy("run 'ip link set %s up', and check the cable and the switch",
		       interface ?: "INTERFACE");
	}
}

static void check_mtu(const char *interface)
{
	scoped_char *directory = format("/sys/class/net/%s", interface);
	long mtu = read_number(directory, "mtu");

	if (mtu >= ROCE_MAX_MTU + ROCE_HEADERS) {
		finding(FINE, "mtu", "%s has MTU %ld; the peer and the switches need as much",
			interface, mtu);
		return;
	}
	finding(WARNING, "mtu", "%s has MTU %ld, too small for RoCE's packets of %d bytes",
		interface, mtu, ROCE_MAX_MTU);
	remedy("for speed, run 'ip link set %s mtu 4200' on all nodes, once the switches allow it",
	       interface);
}

/* Return: its name, to be freed; NULL if none has @address. */
static char *find_interface(const union address *address, bool *is_up)
{
	struct ifaddrs *all, *entry;
	char *name = NULL;

	if (getifaddrs(&all))
		err(EXIT_FAILED, "cannot list the network interfaces");
	for (entry = all; entry && !name; entry = entry->ifa_next) {
		if (!entry->ifa_addr || !address_same_host(address, entry->ifa_addr))
			continue;
		/* An address may have a label such as eth0:1. */
		name = allocated(strndup(entry->ifa_name, strcspn(entry->ifa_name, ":")));
		*is_up = entry->ifa_flags & IFF_UP;
	}
	freeifaddrs(all);
	return name;
}

/* One that @is_in_use by a working path, and is not found here, is in another namespace. */
void check_address(const union address *address, bool is_in_use)
{
	bool is_up = false;
	scoped_char *interface = find_interface(address, &is_up);
	scoped_char *port = interface ? find_port(interface) : NULL;
	scoped_char *text = address_text(address, false);

	if (!interface && is_in_use) {
		finding(FINE, "address", "%s works, in another network namespace", text);
	} else if (!interface) {
		finding(ERROR, "address", "no interface in this network namespace has %s", text);
		remedy("add it with 'ip address add', or correct the resource file");
	} else if (!port) {
		finding(ERROR, "device", "no RDMA device is behind %s, on %s", text, interface);
		remedy("use the address of an RDMA interface, or " ADD_DEVICE, interface);
	} else {
		if (is_up) {
			finding(FINE, "address", "%s is on %s", text, interface);
		} else {
			finding(ERROR, "address", "%s is on %s, which is down", text, interface);
			remedy("run 'ip link set %s up'", interface);
		}
		check_port(port, interface, ERROR);
		if (fabric_of(port) == ROCE)
			check_mtu(interface);
	}
}

/* For when no address is known. A port that is down may then be a spare. */
void check_devices(void)
{
	enum severity if_down = ERROR;
	glob_t ports = {};
	size_t i;

	glob(PORTS, 0, NULL, &ports);
	if (!ports.gl_pathc) {
		finding(ERROR, "device", "this node has no RDMA device");
		remedy(ADD_DEVICE, "INTERFACE");
	}
	for (i = 0; i < ports.gl_pathc; i++)
		if (read_number(ports.gl_pathv[i], "state") == PORT_ACTIVE)
			if_down = WARNING;
	for (i = 0; i < ports.gl_pathc; i++) {
		const char *port = ports.gl_pathv[i];
		scoped_char *interface = read_file("%s/gid_attrs/ndevs/0", port);

		check_port(port, interface, if_down);
		if (interface && fabric_of(port) == ROCE)
			check_mtu(interface);
	}
	globfree(&ports);
}
