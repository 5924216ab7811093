#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Losses, outages and slow links that DRBD survives over TCP cost no disconnect.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

DISKS=4

test_short_losses_cost_no_disconnect() {
	local i

	for i in 0 1 2 3; do
		resource_file $i $((7789 + i)) "ping-int 1;" | install_resource $i
	done
	on_both "drbdadm up all"
	for i in 0 1 2 3; do await_on_both replication:Established r$i; done
	drop_in_bursts b $((8 * ROUNDS))
	assert_never_disconnected
}

# The queue pair gives up after 2 seconds.
test_outage_within_the_timeouts_costs_no_disconnect() {
	start "$PATIENT"
	start_load a
	cut_link 0
	sleep 10
	mend_link 0
	await_progress a
	stop_load a
	assert_never_disconnected
	[ "$PROVIDER" != rxe ] || assert_logged a "link restored"
	assert "the log is flooded" "$(engine_lines a)" -le 6
	assert_replicas_equal
}
tag test_outage_within_the_timeouts_costs_no_disconnect plain lockdep

# Its own next ping is two minutes away.
test_idle_node_learns_that_its_peer_has_given_up() {
	start "ping-int 120; connect-int 120; timeout 90; ping-timeout $((5 * SLOWDOWN));"
	cut_link_behind_arp
	on a "drbdadm disconnect --force r0"
	mend_link 0
	on a "drbdadm connect r0"
	await_replicating
}
only_for rxe test_idle_node_learns_that_its_peer_has_given_up

test_small_timeout_costs_no_disconnect() {
	start "timeout 1; ko-count 0; ping-timeout $((30 * SLOWDOWN));"
	on a "$(impair 0 "rate 20mbit")"
	write_random a /dev/drbd0 0 4
	assert_never_disconnected
	assert_replicas_equal
}

# One frame takes longer than all tries of the first queue pair.
test_very_slow_link_is_not_dead() {
	start "$PATIENT"
	on a "$(impair 0 "rate 250kbit")"
	on a "seq 30000 >/tmp/numbers; dd if=/tmp/numbers of=/dev/drbd0 bs=128k count=1 oflag=direct status=none"
	assert_never_disconnected
	mend_link 0
	assert_replicas_equal
}
tag test_very_slow_link_is_not_dead full

run_tests "$@"
