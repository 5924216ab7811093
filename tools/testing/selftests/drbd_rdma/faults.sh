# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Verified load, and the faults that tests and the soak put in its way.

# start_load NODE [WRITE_SIZE] ... stop_load NODE: writes that are read back, and must never fail.
start_load() {
	on "$1" "rm -f /tmp/load.*
		(LOAD_PAUSE=${LOAD_PAUSE:-0} verified_load write /dev/drbd0 ${LOAD_SEED:-$RANDOM} ${2:-0} /tmp/load.tally /tmp/load.stop ||
			touch /tmp/load.failed
		touch /tmp/load.done) >/tmp/load.log 2>&1 &"
	await "$1" "test -s /tmp/load.tally"
	await_progress "$1"
}

# await_progress NODE [WRITES [TALLY]]: until the load has made that many more.
await_progress() {
	local total="\$((\$(od -An -v -tu4 ${3:-/tmp/load.tally} | sed 's/  */+/g')))"

	await "$1" "[ $total -ge \${goal:=\$(($total + ${2:-16}))} ] || [ -e /tmp/load.failed ]"
}

stop_load() {
	on "$1" "touch /tmp/load.stop"
	await "$1" "test -e /tmp/load.done"
	on "$1" "cat /tmp/load.log; test ! -e /tmp/load.failed"
}

# Scripts for one end of a link: impair LINK NETEM_OPTIONS, and mend LINK.
#
# Soft-RoCE fails any queue pair whose packet the interface refuses, as it does while
# a qdisc is exchanged or the link is down. If that is the CM's, the device connects
# no more. So netem is there from the start, and a link that was down gets a new device.
impair() { echo "tc qdisc replace dev eth$1 root netem limit 10000 ${2-rate 0bit}"; }

mend() {
	echo "$(impair "$1")
		if [ \$((\$(cat /sys/class/net/eth$1/flags) & 1)) = 0 ]; then
			ip link set eth$1 up
			if [ -e /sys/class/infiniband/rxe$1 ]; then
				rdma link delete rxe$1
				rdma link add rxe$1 type rxe netdev eth$1
			fi
		fi"
}

cut_link() { on_both "$(impair "$1" "loss 100%")"; }
mend_link() { on_both "$(mend "$1")"; }

# pin_neighbour NODE PEER
pin_neighbour() {
	local entry="${IPV4[$2]} dev eth0"

	on "$1" "ip neighbour replace $entry lladdr $(on "$2" "cat /sys/class/net/eth0/address") nud permanent"
	undo_later "$1" "ip neighbour delete $entry"
}

# A connect gets as far as its request, however slow the guests are. What ARP has learnt would expire.
cut_link_behind_arp() {
	pin_neighbour a b
	pin_neighbour b a
	cut_link 0
}

# drop_in_bursts NODE COUNT [LINK]: all that it sends, for 0.1 s each time. One tc keeps the times.
drop_in_bursts() {
	on "$1" "for i in \$(seq $2); do
			echo $(impair "${3:-0}" "loss 100%" | cut -c 4-); sleep 0.1
			echo $(impair "${3:-0}" | cut -c 4-); sleep 0.55
		done | tc -batch -"
}

# set_mtu NODE BYTES
set_mtu() {
	undo_later "$1" "ip link set eth0 mtu 4200"
	on "$1" "ip link set eth0 mtu $2"
}

# move_addresses FROM_LINK TO_LINK. Soft-RoCE's device on the first connects no more afterwards.
move_addresses() {
	local node

	for node in a b; do
		on $node "ip address del ${IPV4[$node]}/24 dev eth$1; ip address add ${IPV4[$node]}/24 dev eth$2"
	done
}

# break_link LINK KIND: silently, by losing what one node sends, or by taking a port down.
break_link() {
	case $(($2 % 5)) in
	0) cut_link "$1" ;;
	1) on a "ip link set eth$1 down" ;;
	2) on a "$(impair "$1" "loss 100%")" ;;
	3) on b "ip link set eth$1 down" ;;
	4) on b "$(impair "$1" "loss 100%")" ;;
	esac
}

# squeeze_memory ROUNDS: a script that leaves 16 MiB available until /tmp/ballast is removed.
#
# The ballast must not call the OOM killer itself. So it grows in steps, the watermarks
# stay put, and KASAN keeps the thirty-second of all memory that its quarantine grows to.
squeeze_memory() {
	local spare=16384

	[ "${FLAVOUR-}" != sanitizer ] || spare=$((spare + 32768))
	echo "mount -o remount,size=100% /
		echo 0 >/proc/sys/vm/watermark_boost_factor
		size=0
		for i in 1 2 3; do
			size=\$(awk -v size=\$size -v i=\$i '/^MemAvailable/ {
				print size + int((\$2 - $spare) * (i < 3 ? 0.9 : 1)) }' /proc/meminfo)
			fallocate -l \${size}K /tmp/ballast
		done
		for i in \$(seq $1); do echo 3 >/proc/sys/vm/drop_caches; sleep 0.3; done"
}

# The profiles of drbd_transport/debug/card.c
# shellcheck disable=SC2034
CARDS=(mlx5 mlx4 irdma-{e810,x722} bnxt_re-p{5,7} cxgb4 qedr hns-hip0{8,9} erdma hfi1 vmw_pvrdma ionic
	least swiotlb)

needs_fault_injection() {
	on a "modinfo -p drbd_rdma | grep -q fail_nth" || skip "only a debug build injects faults"
}

# fail_nth NODE CALL N: N = 1 is the next call whose name begins so.
fail_nth() { on "$1" "cd /sys/module/drbd_rdma/parameters; printf '$2\0' >fail_call; echo $3 >fail_nth"; }
await_failure() { await "$1" "grep -x 0 /sys/module/drbd_rdma/parameters/fail_nth"; }

# seconds HUNDREDTHS: for sleep
seconds() { printf '%d.%02d' $(($1 / 100)) $(($1 % 100)); }

# await_usable COUNT: on both nodes, so many links are up and not stalled.
await_usable() {
	local node

	for node in a b; do
		await $node "[ \$(grep -c usable:yes /sys/kernel/debug/drbd_rdma/connections) = $1 ]"
	done
}
