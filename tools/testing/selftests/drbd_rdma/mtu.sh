#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# RoCE links use the largest packets that both ports and the switch between them take.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

await_mtu() {
	local node

	for node in a b; do
		await $node "drbd-rdma status --verbose | grep -o ' mtu:[0-9]*' | sort -u | xargs | grep -x mtu:$1"
	done
}

write_both_ways() {
	local node

	for node in a b; do
		on $node "drbdadm primary r0"
		write_random $node /dev/drbd0 0 1
		assert_replicas_equal
	done
	assert_never_disconnected
}

# agree ACTIVE PASSIVE
agree() {
	set_mtu a 1500
	configure "connect-int 120;"
	connect_from "$@"
	declare_in_sync r0
	write_both_ways
	await_mtu 1024
	on b "drbd-rdma check || true" | grep 'takes an MTU of 1024, not our 4096'
}

test_node_with_the_smaller_mtu_connects() { agree a b; }
test_node_with_the_larger_mtu_connects() { agree b a; }
tag test_node_with_the_smaller_mtu_connects once

test_link_follows_the_mtu() {
	start "$PATIENT"
	await_mtu 4096
	start_load a
	set_mtu b 1500
	await_mtu 1024
	await_progress a
	set_mtu b 4200
	await_mtu 4096
	stop_load a
	assert_never_disconnected
	assert_replicas_equal
}
tag test_link_follows_the_mtu plain lockdep

# drop_jumbo_frames NODE: those on their way to it. RoCE has none between 1500 and 2048 bytes.
drop_jumbo_frames() {
	local bit

	on "$1" "modprobe -a sch_ingress cls_u32 act_gact" || skip "this kernel cannot filter by length"
	undo_later "$1" "tc qdisc del dev eth0 ingress"
	on "$1" "tc qdisc add dev eth0 ingress"
	for bit in 0x0800 0x1000; do
		on "$1" "tc filter add dev eth0 ingress protocol ip u32 match u16 $bit $bit at 2 action drop"
	done
}

test_switch_without_jumbo_frames_gets_smaller_packets() {
	local node

	drop_jumbo_frames a
	drop_jumbo_frames b
	start "connect-int 4; timeout 30;"
	on a "drbdadm secondary r0"
	write_both_ways
	await_mtu 1024
	for node in a b; do
		assert "messages on $node" "$(on $node dmesg | count 'as large as the MTU: 4096 bytes')" -le 2
	done
	on_both "dmesg" | grep 'as large as the MTU: 4096 bytes'
}

# TCP keeps the segment size that it has connected with.
test_raising_the_mtu_beyond_the_switch_costs_no_disconnect() {
	set_mtu a 1500
	drop_jumbo_frames b
	start "ping-int 1; timeout 9; ping-timeout $((9 * SLOWDOWN));"
	set_mtu a 4200
	await a "drbd-rdma status --verbose | grep ' mtu:1024 .*port-mtu:4096'"
	on_both "dmesg" | grep 'as large as the MTU: 4096 bytes'
	on a "drbdadm secondary r0"
	write_both_ways
}
tag test_raising_the_mtu_beyond_the_switch_costs_no_disconnect once

for test in $(compgen -A function test_); do only_for rxe "$test"; done

run_tests "$@"
