#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Connections come and go, over and over, at awkward moments.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

assert_still_replicates() {
	await_replicating
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}

test_up_and_down_without_pause() {
	configure
	on a "for i in \$(seq $ROUNDS); do drbdadm up r0; drbdadm down r0; echo \$i; done"
	bring_up
	assert_still_replicates
}

# In every third round, one node leaves again within half a second.
test_simultaneous_connects() {
	local round nodes=(a b)

	start "$IMPATIENT"
	for ((round = 0; round < ROUNDS; round++)); do
		on_both "drbdadm disconnect --force r0"
		await_on_both connection:StandAlone
		on_both "drbdadm connect r0
			if [ $((round % 3)) = 2 ] && [ \$(hostname) = ${nodes[round % 2]} ]; then
				sleep $(seconds $((RANDOM % 50)))
				drbdadm disconnect --force r0
				until drbdadm connect r0; do sleep 0.2; done
			fi"
		await_replicating
	done
	assert_still_replicates
}

test_disconnect_and_reconnect_under_load() {
	local node

	start
	start_load a
	for node in a b; do
		on "$node" "drbdadm disconnect r0"
		await_state "$node" connection:StandAlone
		on "$node" "drbdadm connect r0"
		await_replicating
	done
	stop_load a
	assert_replicas_equal
}

test_down_and_unload_under_load() {
	local round

	start
	start_load a
	for ((round = 0; round < ROUNDS; round += 3)); do
		on b "drbdadm down r0; rmmod $FRONT_END drbd_rdma; drbdadm up r0"
		await_replicating
	done
	stop_load a
	assert_replicas_equal
}
tag test_down_and_unload_under_load iwarp

# Each attempt gets as far as chance lets it, and what it leaves may be answered late.
test_connects_are_stopped_on_a_broken_network() {
	local round nodes=(a b) losses=(100 30 60)

	start "$IMPATIENT"
	on a "drbdadm disconnect --force r0"
	for ((round = 0; round < ROUNDS; round++)); do
		on "${nodes[round % 2]}" "$(impair 0 "loss ${losses[round % 3]}% delay 30ms")"
		await_state a connection:StandAlone
		on a "drbdadm connect r0
			sleep $(seconds $((round % 3 ? RANDOM % 100 : 0)))
			timeout $((10 * SLOWDOWN)) drbdadm disconnect --force r0"
		mend_link 0
	done
	await_state a connection:StandAlone
	on a "drbdadm connect r0"
	assert_still_replicates
}

# The absent peer c shares a's listener with b.
test_peers_and_paths_change_while_dialled() {
	local here=${IPV4[a]}:7789

	start "connect-int 1; timeout 9; ping-timeout $((5 * SLOWDOWN));"
	on a "drbdadm disconnect r0
		for i in \$(seq $ROUNDS); do
			drbdsetup new-peer r0 2 --_name=c --transport=rdma
			drbdsetup new-path r0 2 $here 192.0.2.3:7789
			drbdsetup connect r0 2
			drbdsetup del-path r0 1 $here ${IPV4[b]}:7789
			drbdsetup new-path r0 1 $here ${IPV4[b]}:7789
			drbdsetup connect r0 1
			drbdsetup del-peer r0 2 --force
			drbdsetup disconnect r0 1 --force
			echo \$i
		done
		drbdadm connect r0"
	await_replicating
	on a "dmesg | grep -c 'b: Connection closed' >/tmp/closes || true
		drbdsetup new-peer r0 2 --_name=c --transport=rdma
		drbdsetup new-path r0 2 $here 192.0.2.3:7789
		drbdsetup connect r0 2
		drbdsetup del-peer r0 2 --force
		[ \$(dmesg | grep -c 'b: Connection closed') = \$(cat /tmp/closes) ]"
	assert_still_replicates
}
tag test_peers_and_paths_change_while_dialled lockdep
only_for drbd9 test_peers_and_paths_change_while_dialled

run_tests "$@"
