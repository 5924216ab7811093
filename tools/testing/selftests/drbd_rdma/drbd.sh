# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Driving DRBD on the nodes a and b, the same way for both cores.
#
# NODE_SHELL  called as "NODE_SHELL NODE SCRIPT"; runs SCRIPT there, as root
# CORE        intree or drbd9: the DRBD that modprobe loads there
# PROVIDER    rxe or siw
# SLOWDOWN    by how much to stretch timeouts
# LINBIT      the node, if any, that runs LINBIT's transport instead of ours

# shellcheck source=tools/testing/selftests/drbd_rdma/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

PROVIDER=${PROVIDER:-rxe}
SLOWDOWN=${SLOWDOWN:-1}
DISK_MIB=${DISK_MIB:-16}
SUBNETS=(192.0.2 198.51.100)
declare -A IPV4=([a]=192.0.2.1 [b]=192.0.2.2)
# Only real hosts have other names, and a device that the tests did not make.
declare -A NODE_NAME=([a]=a [b]=b) RDMA_DEVICE=()
if [ "${CORE-}" = drbd9 ]; then FRONT_END=drbd_transport_rdma; else FRONT_END=drbd_rdma_sock; fi

LINBIT_MODULE='/opt/linbit/drbd_transport_rdma.ko*'
LOAD_LINBIT="modprobe -a drbd rdma_cm; insmod $LINBIT_MODULE"
# It gives a send half of ping-timeout, which an emulated node does not always meet.
LINBIT_OPTIONS="ping-timeout 40; timeout 90;"

# The script stops at its first error.
on() { "$NODE_SHELL" "$1" "set -e; $2"; }

on_both() {
	local status=0

	on a "$1" &
	on b "$1" || status=$?
	wait $! && return $status
}

# await NODE CONDITION [SECONDS]: on a slow kernel, starting programs would take the whole CPU.
await() {
	on "$1" "read -r now _ </proc/uptime; end=\$((\${now%.*} + $((${3:-40} * SLOWDOWN))))
		until { $2; } >/dev/null 2>&1; do
			read -r now _ </proc/uptime
			[ \${now%.*} -lt \$end ] || exit 1
			sleep $((SLOWDOWN > 4 ? 2 : 0)).2
		done" || fail "on $1, this did not come true: $2"
}

# await_state NODE PATTERN [RESOURCE]
await_state() { await "$1" "drbdsetup events2 --now ${3:-r0} | grep -E '$2'"; }

await_on_both() {
	await_state a "$@" &
	await_state b "$@"
	wait $!
}

# Twice: at first a node may tell of a connection whose loss it has not yet noticed.
# shellcheck disable=SC2120
await_replicating() {
	await_on_both 'replication:Established peer-disk:UpToDate' "$@"
	await_on_both 'replication:Established peer-disk:UpToDate' "$@"
}

add_provider() { echo "rdma link add ${PROVIDER}$1 type $PROVIDER netdev eth$1"; }

# A script that leaves no RDMA device but one of PROVIDER on the first link.
only_provider() {
	echo "modprobe ${PROVIDER/rxe/rdma_rxe}
		for device in \$(ls /sys/class/infiniband); do
			[ \$device = ${PROVIDER}0 ] || rdma link delete \$device
		done
		[ -e /sys/class/infiniband/${PROVIDER}0 ] || $(add_provider 0)"
}

prepare_nodes() {
	on_both "modprobe brd rd_nr=${DISKS:-1} rd_size=$(((DISK_MIB + 1) * 1024)); $(only_provider)"
	[ -z "${LINBIT-}" ] || on "$LINBIT" "$LOAD_LINBIT"
}

runs_ours() { [ "$1" != "${LINBIT-}" ]; }

# For tests that wait for a timeout
# shellcheck disable=SC2034
IMPATIENT="ping-int 3; connect-int 3; timeout 25; ping-timeout $((5 * SLOWDOWN));"
# And for those that must not meet one
# shellcheck disable=SC2034
PATIENT="ping-int 40; connect-int 40; ping-timeout 250; timeout 120;"

# The only lines that differ from a configuration for TCP
transport_option() { [ "$CORE" != drbd9 ] || echo "transport ${TRANSPORT:-rdma};"; }

address_of() {
	if [ "$CORE" = drbd9 ] || [ "${TRANSPORT-}" = tcp ]; then
		echo "ipv4 ${IPV4[$1]}"
	else
		echo "sdp ${IPV4[$1]}"
	fi
}

# resource_file NUMBER PORT [NET OPTIONS]
resource_file() {
	local stretched='' options

	if [[ ${3-} != *timeout* ]]; then
		[ "$SLOWDOWN" = 1 ] ||
			stretched="ping-timeout $((5 * SLOWDOWN)); timeout 90;"
		[ -z "${LINBIT-}" ] || stretched=$LINBIT_OPTIONS
	fi
	options="$stretched ${3-}"
	# Each connect would otherwise pause for the whole of a longer ping-timeout.
	[[ $options != *ping-timeout* || $options = *socket-check* ]] || options+=" socket-check-timeout 5;"
	cat <<-END
		resource r$1 {
		  device minor $1;
		  disk /dev/ram$1;
		  meta-disk internal;
		  disk { size ${DISK_MIB}M; c-plan-ahead 0; c-min-rate 0; resync-rate 1G; }
		  net { $(transport_option) $options }
		  on ${NODE_NAME[a]} { address $(address_of a):$2; }
		  on ${NODE_NAME[b]} { address $(address_of b):$2; }
		}
	END
}

# with_connections NET_OPTIONS TEXT: r0 for DRBD 9, with explicit connection sections.
with_connections() {
	resource_file 0 7789 "$1" | sed -e 's/on a {/& node-id 0;/; s/on b {/& node-id 1;/; $d'
	echo "$2 }"
}

# with_paths COUNT [NET OPTIONS]: they alternate between the links, and go up in port.
with_paths() {
	local i port paths=

	for ((i = 0; i < $1; i++)); do
		port=$((7789 + i / 2))
		paths+="path { host a address ${SUBNETS[i % 2]}.1:$port; "
		paths+="host b address ${SUBNETS[i % 2]}.2:$port; } "
	done
	with_connections "${2-}" "connection { $paths }"
}

# install_resource NUMBER: its file is on standard input.
install_resource() {
	local peers=

	[ "$CORE" != drbd9 ] || peers=--max-peers=2
	on_both "cat >/etc/drbd.d/r$1.res <<'END'
$(cat)
END
		drbdadm create-md $peers --force r$1 >/tmp/create-md.log 2>&1 ||
			{ cat /tmp/create-md.log; false; }"
}

# install_example NAME: a resource file of the manual, unchanged, as r0 on the first RAM disk.
install_example() {
	local here=${BASH_SOURCE[0]%/*} examples

	examples=$here/examples
	[ -d "$examples" ] || examples=$here/../../../../Documentation/examples
	on_both "mkdir -p /dev/vg0; ln -sf /dev/ram0 /dev/vg0/r0"
	install_resource 0 <"$examples/$1.res"
}

# configure [NET OPTIONS]
configure() { resource_file 0 7789 "${1-}" | install_resource 0; }

# connect_from ACTIVE PASSIVE: bring r0 up. Its connect-int has to be long.
connect_from() {
	on "$1" "modprobe rdma_cm"
	on "$2" "drbdadm up r0"
	await "$2" "rdma resource show cm_id | grep LISTEN && drbd-rdma status | grep 'nobody listens'"
	on "$1" "drbdadm up r0"
}

# Both disks are zeroed, so the first resync can be left out.
declare_in_sync() {
	await_on_both 'replication:Established peer-disk:Inconsistent' "$1"
	on a "drbdadm new-current-uuid --clear-bitmap $1/0"
	await_replicating "$1"
}

# bring_up [NUMBER]: a configured resource, in sync, with a as its primary
# shellcheck disable=SC2120
bring_up() {
	local node

	on_both "drbdadm up r${1:-0}"
	declare_in_sync "r${1:-0}"
	for node in "${!RDMA_DEVICE[@]}"; do
		on "$node" "rdma resource show cq dev ${RDMA_DEVICE[$node]} | grep drbd_rdma" ||
			fail "${NODE_NAME[$node]} does not replicate through ${RDMA_DEVICE[$node]}"
	done
	on a "drbdadm primary r${1:-0}"
}

# start [NET OPTIONS]
# shellcheck disable=SC2120
start() {
	configure "${1-}"
	bring_up
}

# stop [DRBD]: take everything down and unload it, but for DRBD itself if that argument is empty.
# Any use count left over fails this.
# shellcheck disable=SC2120
stop() {
	local node

	# In turn, since DRBD may refuse crossing requests, and b may hold a's only disk.
	for node in a b; do
		on $node "for file in /etc/drbd.d/*.res; do
				[ ! -e \$file ] || timeout $((30 * SLOWDOWN)) drbdadm down all
				break
			done"
	done
	on_both "modules=
		for module in $FRONT_END drbd_transport_tcp drbd_rdma ${1-drbd} brd; do
			[ ! -e /sys/module/\$module ] || modules=\"\$modules \$module\"
		done
		[ -z \"\$modules\" ] || rmmod \$modules
		rm -f /etc/drbd.d/*.res"
}

# DRBD would mend a lost connection by a resync, and so hide it.
assert_never_disconnected() {
	on_both "! dmesg | grep 'Connection closed'"
}

connections() { on "$1" "cat /sys/kernel/debug/drbd_rdma/connections"; }

# values LINE KEY: each value of KEY on the lines of standard input that start with LINE.
# Fails if there is none.
values() {
	awk -v line="$1" -v key="$2:" '$1 == line {
		for (i = 2; i <= NF; i++)
			if (index($i, key) == 1)
				print found = substr($i, length(key) + 1)
	} END { exit found == "" }' || fail "no line '$1' has a value for '$2'"
}

total() { awk '{ sum += $1 } END { if (NR) printf "%.0f\n", sum }'; }

# counter NODE LINE KEY: the sum of those values in connections()
counter() { connections "$1" | values "$2" "$3" | total; }
