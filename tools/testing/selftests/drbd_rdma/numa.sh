#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Where memory and vectors go. Meant for nodes with two NUMA nodes of two CPUs each.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

NODES_DIR=/sys/devices/system/node

needs_two_numa_nodes() {
	[ "$(on b "cat $NODES_DIR/node*/cpulist" | xargs)" = "0-1 2-3" ] ||
		skip "the nodes do not have two NUMA nodes of two CPUs"
}

# shown NODE PATTERN: the different words of its status that match
shown() { on "$1" "drbd-rdma status --verbose" | grep -oE "\<$2" | sort -u | xargs; }

# With these CPUs do DRBD on b, and the paths' threads, allocate.
run_on_cpus() {
	on b "for task in /proc/[0-9]*; do
			read -r name <\$task/comm || continue
			case \$name in drbd_r*) taskset -p $1 \${task#/proc/} >/dev/null ;; esac
		done"
}

assert_all_counted() {
	assert "pages that the receives have, less those reported" "$(on b "drbd-rdma status --verbose" |
		tr ' ' '\n' | awk -F: '$1 == "window" { sum += 17 * $2; seen = 1 } $1 ~ /^pages-on-node/ { sum -= $2 }
			END { print sum; exit !seen }')" = 0
}

assert_all_on() {
	assert_all_counted
	assert "the receive pages" "$(shown b 'pages-on-node-[0-9]+')" = "pages-on-node-$1"
	assert "the send ring" "$(shown b 'ring-node:[0-9]+')" = "ring-node:$1"
}

test_pages_stay_on_the_configured_numa_node() {
	local node

	needs_two_numa_nodes
	on b "drbd-rdma set --numa-node=1"
	start
	for node in 1 0; do
		run_on_cpus $((node ? 3 : 12))
		write_random a /dev/drbd0 0 4
		assert_all_on $node
		on b "drbd-rdma set --port=7789 --numa-node=0; drbdadm disconnect r0; drbdadm connect r0"
		await_replicating
	done
	assert_replicas_equal
}
tag test_pages_stay_on_the_configured_numa_node once

test_numa_node_of_the_adapter_has_pages_and_vector() {
	needs_two_numa_nodes
	needs_fault_injection
	on b "modprobe drbd_rdma card=mlx5 adapter_node=1"
	# Its search starts at vector 2, which is the first of node 0.
	resource_file 0 7790 | install_resource 0
	bring_up
	run_on_cpus 3
	write_random a /dev/drbd0 0 4
	assert_all_on 1
	assert "the vector" "$(shown b 'vector:[0-9]+')" = vector:0
	assert_replicas_equal
}
tag test_numa_node_of_the_adapter_has_pages_and_vector full

# The ballast only prefers the node, so that it fills it without calling the OOM killer.
test_full_numa_node_only_moves_the_pages() {
	needs_two_numa_nodes
	undo_later b "umount /mnt"
	on b "drbd-rdma set --numa-node=1
		mount -t tmpfs -o size=100%,mpol=prefer:1 ballast /mnt
		fallocate -l \$(awk '/MemFree/ { print \$4 + 32768 }' $NODES_DIR/node1/meminfo)K /mnt/ballast"
	start
	on b "fallocate -l 32M /mnt/more"
	write_verified a
	assert "where the pages should be" "$(shown b 'numa-node:[0-9]+')" = numa-node:1
	shown b 'pages-on-node-[0-9]+' | grep node-0 || fail "node 1 was not full"
	assert_all_counted
	assert_replicas_equal
	assert_never_disconnected
}
tag test_full_numa_node_only_moves_the_pages full

run_tests "$@"
