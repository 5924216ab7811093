// SPDX-License-Identifier: GPL-2.0-only
/* What sysfs says of RDMA ports, and which one is behind a network interface. */
#include <glob.h>
#include <unistd.h>

#include "port.h"
#include "system.h"

/* The number that begins sysfs's "4: RNIC" */
#define NODE_RNIC 4

#define GID_DIGITS 32
#define GUID_DIGITS 16
#define ETHERNET_DIGITS 12
#define IPOIB_DIGITS 40

/* Return: 0 if it cannot be read. */
long read_number(const char *directory, const char *name)
{
	scoped_char *text = read_file("%s/%s", directory, name);

	return text ? strtol(text, NULL, 10) : 0;
}

enum fabric fabric_of(const char *port)
{
	scoped_char *layer = read_file("%s/link_layer", port);

	if (read_number(port, "../../node_type") == NODE_RNIC)
		return IWARP;
	return layer && !strcmp(layer, "Ethernet") ? ROCE : INFINIBAND;
}

/* Return: DEVICE/NUMBER, as rdma(8) has it, to be freed. */
char *port_name(const char *port)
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
char *find_port(const char *interface)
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

/* Return: its interface, to be freed; NULL for any other driver. */
char *soft_roce_parent(const char *port)
{
	return read_file("%s/../../parent", port);
}

bool is_soft_iwarp(const char *device)
{
	scoped_char *description = read_file("/sys/class/infiniband/%s/node_desc", device);

	return description && !strcmp(description, "Software iWARP stack");
}

/* The caller frees the result. */
char *unused_soft_roce_name(void)
{
	unsigned int number;

	for (number = 0;; number++) {
		scoped_char *device = format("/sys/class/infiniband/rxe%u", number);

		if (access(device, F_OK))
			return format("rxe%u", number);
	}
}
