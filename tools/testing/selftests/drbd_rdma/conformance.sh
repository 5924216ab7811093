#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What DRBD's administrators and tools expect of any transport.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

assert_unused() { await "$1" "grep -x 0 /sys/module/$FRONT_END/refcnt" 3; }

test_use_count_returns_to_zero() {
	start
	on a "drbdsetup del-peer r0 1"
	assert_unused a

	on b "drbdadm disconnect --force r0
		if drbdsetup new-path r0 0 ipv4:${IPV4[b]}:7790 ipv6:[2001:db8::1]:7790; then false; fi
		if drbdsetup new-peer r0 2 --_name=c --transport=rdma --protocol=A --allow-two-primaries; then false; fi
		drbdsetup del-peer r0 0"
	assert_unused b
}
only_for drbd9 test_use_count_returns_to_zero

assert_ends_were_orderly() {
	on_both "! dmesg | grep -E 'link lost|(Connected|TearDown) -> (NetworkFailure|BrokenPipe|Timeout)'"
}

test_peer_sees_an_orderly_disconnect() {
	start
	on b "drbdadm disconnect r0"
	assert_logged a "conn( Connected -> TearDown"
	assert_ends_were_orderly
}

# DRBD may refuse one of the two requests, so each node has one more try.
test_crossing_disconnects() {
	local round

	start
	for ((round = 0; round < ROUNDS; round++)); do
		on_both "timeout $((30 * SLOWDOWN)) drbdadm disconnect r0 || drbdadm disconnect r0"
		await_on_both connection:StandAlone
		on_both "drbdadm connect r0"
		await_replicating
	done
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}
only_for drbd9 test_crossing_disconnects

test_primary_pulls_ahead_on_a_slow_link() {
	start "protocol A; on-congestion pull-ahead; congestion-fill 512k; ping-timeout 50; timeout 90;"
	on a "$(impair 0 "rate 4mbit")"
	write_random a /dev/drbd0 0 4
	assert_logged a "-> Ahead"
	mend_link 0
	assert_logged b "-> Behind"
	await_replicating
	assert_replicas_equal
	assert_never_disconnected
}
tag test_primary_pulls_ahead_on_a_slow_link full

test_two_primaries_write_at_once() {
	start "protocol C; allow-two-primaries yes;"
	on b "drbdadm primary r0"
	write_random a /dev/drbd0 0 4 &
	write_random b /dev/drbd0 4 4
	wait $!
	assert_replicas_equal
	assert_never_disconnected
}

# From LINBIT's announcement and benchmark, and from users' reports
test_settings_from_the_field() {
	local settings mib=0

	for settings in "sndbuf-size 10M; rcvbuf-size 10M; max-buffers 4096;" \
		"sndbuf-size 10M; rcvbuf-size 10M; max-buffers 20000; socket-check-timeout 10; ping-timeout 30;" \
		"sndbuf-size 1M; rcvbuf-size 2M; max-buffers 36k; max-epoch-size 20000; protocol B;"; do
		prepare_nodes
		with_paths 1 "$settings" | install_resource 0
		bring_up
		write_random a /dev/drbd0 $((mib += 2)) 2
		assert_replicas_equal
		stop
	done
	assert "the log has complaints" "$(engine_lines a)$(engine_lines b)" = 00
}
tag test_settings_from_the_field full
only_for drbd9 test_settings_from_the_field

run_tests "$@"
