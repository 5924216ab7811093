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

# Such writes are copied, where larger ones are referenced.
test_small_writes_pull_ahead_too() {
	start "protocol A; sndbuf-size 4M; on-congestion pull-ahead; congestion-fill 400k;
		ping-timeout 50; timeout 90;"
	on a "$(impair 0 "rate 2mbit")
		dd if=/dev/urandom of=/dev/drbd0 bs=2k count=2048 oflag=direct status=none
		dmesg | grep -e '-> Ahead'"
	mend_link 0
	await_replicating
	assert_replicas_equal
	assert_never_disconnected
}
tag test_small_writes_pull_ahead_too full

# While the handler runs, the request that has started it keeps a lock of generic netlink.
test_loading_and_unloading_leave_a_fence_handler_free() {
	local fencing="fencing resource-only;" section=net step

	[ "$CORE" = drbd9 ] || section=disk
	on a "cat >/tmp/fence <<'END'
#!/bin/sh
: >/tmp/fencing
until [ -e /tmp/go ]; do sleep 0.1; done
drbdsetup show r0 >/dev/null
exit 4
END
		chmod +x /tmp/fence; modprobe rdma_cm"
	TRANSPORT=tcp resource_file 0 7789 |
		sed "s|^ *$section {|handlers { fence-peer /tmp/fence; } & $fencing|" | install_resource 0
	for step in "modprobe drbd_rdma" "rmmod drbd_rdma"; do
		on_both "drbdadm adjust r0"
		if [[ $step = modprobe* ]]; then declare_in_sync r0; else await_replicating; fi
		on b "drbdadm down r0"
		await_state a connection:Connecting
		on a "rm -f /tmp/fencing /tmp/go /tmp/done.*
			(drbdadm primary r0 && : >/tmp/done.primary) >/dev/null 2>&1 &"
		await a "test -e /tmp/fencing"
		on a "($step && : >/tmp/done.step) >/dev/null 2>&1 & sleep $SLOWDOWN; : >/tmp/go"
		await a "test -e /tmp/done.primary -a -e /tmp/done.step" 10
		[[ $step != modprobe* ]] || await a "drbd-rdma vectors"
		on a "drbdadm secondary r0"
	done
}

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
