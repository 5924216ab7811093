#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Connecting to LINBIT's transport, which runs on b.

LINBIT=b TEST_PREFIX=linbit_
# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

test_either_end_dials() {
	local first second

	configure "connect-int 120;"
	for first in a b; do
		second=$(tr ab ba <<<$first)
		on $first "drbdadm up r0"
		await $first "rdma resource show cm_id | grep LISTEN"
		sleep 1 # for its own request to be refused
		on "$second" "drbdadm up r0"
		await_on_both replication:Established
		connections a | grep -w protocol:linbit
		on a "drbdadm down r0"
		on b "drbdadm down r0"
	done
	assert "sessions in the log" "$(on a "dmesg | grep -c 'by the linbit protocol'")" = 2
}

test_protocol_can_be_turned_off() {
	configure "connect-int 1;"
	on a "modprobe drbd_rdma linbit=0"
	on_both "drbdadm up r0"
	assert_logged a "no valid hello"
	await_state a connection:Connecting
	on a "echo 1 >/sys/module/drbd_rdma/parameters/linbit"
	on b "drbdadm down r0; drbdadm up r0"
	await_on_both replication:Established
}

test_simultaneous_connects() {
	local round

	start
	for ((round = 0; round < ROUNDS; round++)); do
		on_both "drbdadm disconnect --force r0"
		await_on_both connection:StandAlone
		on_both "drbdadm connect r0"
		await_replicating
	done
	write_verified a
	assert_replicas_equal
}

test_disconnects_are_orderly() {
	local node

	start
	for node in a b; do
		on $node "drbdadm disconnect r0; drbdadm connect r0"
		await_replicating
	done
	on_both "dmesg | grep -F 'conn( Connected -> TearDown'"
	on_both "! dmesg | grep -E 'Connected -> (NetworkFailure|BrokenPipe|Timeout)'"
}

test_lost_path_costs_at_most_a_resync() {
	local link

	on_both "$(add_provider 1)"
	with_paths 2 "ping-int 4; connect-int 4; timeout 35; ping-timeout 30;" | install_resource 0
	bring_up
	start_load a
	for link in 0 1; do
		await a "[ \$(grep -c usable:yes /sys/kernel/debug/drbd_rdma/connections) = 2 ]"
		cut_link $link
		await_progress a 100
		mend_link $link
		await_replicating
	done
	stop_load a
	assert_replicas_equal
}
tag test_lost_path_costs_at_most_a_resync full

run_tests "$@"
