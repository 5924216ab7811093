#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# DRBD 9 replicates from within a network namespace on a, as in a pod that restarts.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

INSIDE="nsenter -n/run/netns/pod"
IPV4=([a]=${SUBNETS[1]}.1 [b]=${SUBNETS[1]}.2)

set_up_link() { echo "ip link set eth1 up; ip address replace ${IPV4[a]}/24 dev eth1"; }

create_pod() {
	on a "ip netns add pod; ip link set eth1 netns pod
		$INSIDE sh -ec '$(set_up_link); $(add_provider 1)'"
}

prepare_pod() {
	undo_later a "ip netns delete pod 2>/dev/null; drbdsetup down r0
		for _ in \$(seq 100); do [ -e /sys/class/net/eth1 ] || sleep 0.2; done; $(set_up_link)"
	on b "$(add_provider 1)"
	create_pod
	configure
}

# The interface returns once the namespace has exited.
assert_deleting_cleans_up() {
	on a "ip netns delete pod"
	await_state a connection:StandAlone
	await a "test -e /sys/class/net/eth1"
	on a "! rdma resource show cq | grep drbd_rdma"
}

test_deleted_namespace_ends_a_waiting_connection() {
	prepare_pod
	on a "$INSIDE drbdadm up r0"
	await a "$INSIDE rdma resource show cm_id | grep 'LISTEN.*drbd_rdma'"
	assert_deleting_cleans_up
	assert_logged a "the network namespace has been deleted"
}
only_for rxe test_deleted_namespace_ends_a_waiting_connection

test_replication_moves_to_a_new_namespace() {
	prepare_pod
	# RoCE's UDP port. The rig's Soft-iWARP works in any namespace.
	[ "$PROVIDER" = siw ] || on a "$INSIDE grep -q :12B7 /proc/net/udp" ||
		skip "this kernel's Soft-RoCE works in the initial namespace only"
	on a "$INSIDE drbdadm up r0"
	on b "drbdadm up r0"
	declare_in_sync r0
	on a "drbdadm primary r0"
	start_load a
	assert_never_disconnected

	assert_deleting_cleans_up
	await_state b connection:Connecting
	await_progress a
	create_pod
	on a "$INSIDE drbdadm adjust r0"
	await_replicating
	stop_load a
	assert_replicas_equal
}
tag test_replication_moves_to_a_new_namespace iwarp

run_tests "$@"
