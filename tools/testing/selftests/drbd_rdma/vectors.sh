#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Completion queues are spread over the vectors. Meant for nodes with four CPUs.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

DISKS=8
TRACING=/sys/kernel/tracing

# The vectors that the verbs layer was asked for, for the queues that still exist.
queues_per_vector() {
	on "$1" "cat $TRACING/trace" | awk '
		match($0, /cq\.id=[0-9]+/) { id = substr($0, RSTART, RLENGTH) }
		/ cq_alloc:/ && match($0, /comp_vector=[0-9]+/) { vector[id] = substr($0, RSTART + 12, RLENGTH - 12) }
		/ cq_free:/ { delete vector[id] }
		END {
			for (id in vector)
				count[vector[id]]++
			print count[0] + 0, count[1] + 0, count[2] + 0, count[3] + 0
		}'
}

placement() { connections "$1" | sed -n 's/.*local:\([^ ]*\).* vector:\([0-9]*\).*/\1 \2/p' | sort -u; }

test_eight_resources_on_ports_four_apart() {
	local i node before expected="2 2 2 2"

	[ "$(on a nproc)" = 4 ] || skip "the nodes do not have four CPUs"
	# The kernel's own DRBD has a data and a meta socket for each.
	[ "$CORE" = drbd9 ] || expected="4 4 4 4"
	for i in {0..7}; do
		resource_file "$i" $((7788 + 4 * i)) "ping-timeout 50;" | install_resource "$i"
	done
	on_both "echo >$TRACING/trace
		echo rdma_core:cq_alloc rdma_core:cq_free >$TRACING/set_event
		drbdadm up all"
	for node in a b; do
		await $node "[ \$(drbdsetup events2 --now all | grep -c replication:Established) = 8 ]" 120
	done

	for node in a b; do
		assert "queues per vector on $node" "$(queues_per_vector $node)" = "$expected"
		assert "pairs of port and vector on $node" "$(placement $node | wc -l)" = 8
	done

	before=$(placement a)
	on a "drbdadm disconnect r5; drbdadm connect r5"
	await_state a replication:Established r5
	assert "a reconnect moved a queue" "$(placement a)" = "$before"
	on_both "echo >$TRACING/set_event"
}
tag test_eight_resources_on_ports_four_apart once

vector_of() { on a "drbd-rdma status $1" | grep -o 'vector:[0-9]*' | sort -u | xargs; }

come_up() {
	on_both "drbdadm up $1"
	await_state a replication:Established "$1"
}

test_new_paths_take_the_lightest_usable_vector() {
	local i

	[ "$(on a nproc)" = 4 ] || skip "the nodes do not have four CPUs"
	for i in {0..5}; do
		resource_file "$i" $((7788 + 4 * i)) "ping-timeout 50;" | install_resource "$i"
	done
	for i in {0..3}; do come_up "r$i"; done
	assert "r2" "$(vector_of r2)" = vector:2
	on a "drbdadm down r2"
	come_up r4
	assert "after r2 went" "$(vector_of r4)" = vector:2

	undo_later a "echo 1 >/sys/devices/system/cpu/cpu3/online"
	on a "drbdadm down r1; echo 0 >/sys/devices/system/cpu/cpu3/online
		drbdadm disconnect r3; drbdadm connect r3"
	await_state a replication:Established r3
	assert "a path whose vector became unusable" "$(vector_of r3)" = vector:1
	come_up r5
	# Vector 3 is the emptiest. The others are equal, and port 7808 is 2 modulo 3.
	assert "with three CPUs" "$(vector_of r5)" = vector:2
}
tag test_new_paths_take_the_lightest_usable_vector full

run_tests "$@"
