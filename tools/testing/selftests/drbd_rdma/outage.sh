#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The link, the port or the device fails under a connection of one path.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

test_silent_peer_is_noticed() {
	start "$IMPATIENT"
	cut_link 0
	assert_logged a "PingAck did not arrive in time"
	await_state a connection:Connecting
	assert_idle a
	write_random a /dev/drbd0 0 1
	mend_link 0
	await_replicating
	assert_replicas_equal
}

# However much was in flight, the log has a few lines and the writes are released.
test_link_flaps_under_load() {
	local round

	start "$IMPATIENT"
	start_load a
	for ((round = 0; round < ROUNDS; round++)); do
		break_link 0 "$round"
		if [ $((round % 3)) = 0 ]; then
			await_state a connection:Connecting
			await_progress a
		else
			sleep "$(seconds $((RANDOM % 300)))"
		fi
		mend_link 0
		await_replicating
	done
	stop_load a
	# Each of two sockets can be lost, fail to connect for two causes, and be restored.
	assert "the log is flooded" "$(engine_lines a)" -le $((8 * ROUNDS))
	assert_replicas_equal
}
tag test_link_flaps_under_load lockdep

test_down_needs_no_answer_under_load() {
	start "$IMPATIENT"
	start_load a
	cut_link 0
	on b "timeout $((30 * SLOWDOWN)) drbdadm down r0"
	mend_link 0
	on b "drbdadm up r0"
	await_replicating
	cut_link 0
	on a "timeout $((30 * SLOWDOWN)) drbdadm disconnect --force r0"
	stop_load a
	mend_link 0
	on a "drbdadm connect r0"
	assert_replicas_equal
}

test_device_comes_late_and_goes() {
	configure "$IMPATIENT"
	on a "rdma link delete ${PROVIDER}0"
	on_both "drbdadm up r0"
	assert_logged a "no RDMA device is behind this address"
	on a "$(add_provider 0)"
	declare_in_sync r0
	on a "drbdadm primary r0"
	start_load a
	on a "timeout $((30 * SLOWDOWN)) rdma link delete ${PROVIDER}0"
	await_state a connection:Connecting
	stop_load a
	assert_idle a
	on a "$(add_provider 0)"
	await_replicating
	assert_replicas_equal
}
tag test_device_comes_late_and_goes lockdep

# The listener's id is destroyed while the device goes. That race needs several tries.
test_device_goes_under_a_listener() {
	local round listening="rdma resource show cm_id | grep 'LISTEN.*:7789 '"

	configure
	on a "drbdadm up r0"
	for ((round = 0; round < 5 * ROUNDS; round++)); do
		await a "$listening"
		on a "timeout $((30 * SLOWDOWN)) rdma link delete ${PROVIDER}0; $(add_provider 0)"
	done
	await a "$listening"
}
tag test_device_goes_under_a_listener full

test_gid_changes_cost_no_disconnect() {
	start
	start_load a
	on b "ip address add 192.0.2.22/24 dev eth0; ip address del 192.0.2.22/24 dev eth0"
	await_progress a
	stop_load a
	assert_idle b
	assert_replicas_equal
	assert_never_disconnected
}
tag test_gid_changes_cost_no_disconnect once

packets_sent() { on a "cat /sys/class/net/$1/statistics/tx_packets"; }

# No switch joins the two links, so a node must also take what arrives on its backup.
start_on_bonds() {
	local node

	for node in a b; do
		undo_later $node "rdma link delete ${PROVIDER}0; rmmod bonding
			ip link set eth0 mtu 4200 up; ip link set eth1 mtu 4200 up
			ip address add ${IPV4[$node]}/24 dev eth0"
		on $node "rdma link delete ${PROVIDER}0; modprobe bonding mode=active-backup miimon=100 all_slaves_active=1
			ip -batch - <<END
				address del ${IPV4[$node]}/24 dev eth0
				link set eth0 down master bond0
				link set eth1 down master bond0
				link set bond0 mtu 4200 up
				address add ${IPV4[$node]}/24 dev bond0
END
			rdma link add ${PROVIDER}0 type $PROVIDER netdev bond0"
	done
	start
	start_load a
}

fail_over_and_back() {
	local slave before

	for slave in eth1 eth0; do
		on_both "echo $slave >/sys/class/net/bond0/bonding/active_slave"
		before=$(packets_sent $slave)
		await_progress a 64
		await_replicating
		await_progress a 16
		assert "packets on $slave" "$(packets_sent $slave)" -gt $((before + 16))
	done
	stop_load a
	assert_replicas_equal
}

test_bond_fails_over() {
	start_on_bonds
	fail_over_and_back
	assert_never_disconnected
}
tag test_bond_fails_over iwarp
only_for siw test_bond_fails_over

# Soft-RoCE's queue pairs do not survive a failover.
test_listeners_follow_a_bond() {
	start_on_bonds
	fail_over_and_back
}
tag test_listeners_follow_a_bond full
only_for rxe test_listeners_follow_a_bond

run_tests "$@"
