#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A working connection stays up, whatever runs short: time, CPU, buffers or memory.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

DISKS=2

# write_queued OPTIONS: one pass of fio on a. OPTIONS may name further jobs.
write_queued() {
	on a "fio --minimal --filename=/dev/drbd0 --direct=1 --ioengine=libaio --thread \
		--rw=write --refill_buffers $1 --name=queued >/tmp/fio.log || { cat /tmp/fio.log; false; }"
}

assert_undisturbed() {
	assert_replicas_equal
	assert_never_disconnected
	assert "the log has complaints" "$(engine_lines a)$(engine_lines b)" = 00
}

test_delay_just_under_the_ping_timeout() {
	start "ping-int 2; timeout 19; ping-timeout 15;"
	write_random a /dev/drbd0 0 1
	on_both "$(impair 0 "delay 550ms")"
	sleep 6 # two pings
	on a "dd if=/dev/urandom of=/dev/drbd0 bs=4k count=1 oflag=direct status=none"
	mend_link 0
	assert_undisturbed
}
tag test_delay_just_under_the_ping_timeout once

# Every counter starts 256 short of its wrap.
test_deep_queues_need_no_tuning() {
	start
	write_queued "--bs=128k --iodepth=64"
	write_queued "--bs=512 --iodepth=$((2048 * ROUNDS)) --io_size=${ROUNDS}M"
	assert "the counters did not wrap" "$(counter b received frames)" -gt 512
	assert_undisturbed
}

# Counts stand in for speed, which is the benchmark's: depth must not add work per write.
test_rising_depth_needs_fewer_doorbells() {
	local depth doorbells=() before

	start
	for depth in 1 16 256; do
		before=$(counter a sent doorbells)
		write_queued "--bs=4k --iodepth=$depth --size=1M"
		doorbells[depth]=$(($(counter a sent doorbells) - before))
	done
	assert "doorbells at depth 16" "${doorbells[16]}" -lt "${doorbells[1]}"
	assert "doorbells at depth 256" "${doorbells[256]}" -lt "${doorbells[1]}"
	assert_undisturbed
}
tag test_rising_depth_needs_fewer_doorbells once

test_two_busy_resources_use_two_vectors() {
	if [ "$CORE" = drbd9 ] && on a "test -e /proc/lockdep"; then
		skip "DRBD 9 trips lockdep when it attaches a second resource"
	fi
	start
	resource_file 1 7790 | install_resource 1
	bring_up 1
	assert "vectors in use" "$(connections b | grep -o ' vector:[0-9]*' | sort -u | wc -l)" = 2
	write_queued "--bs=16k --iodepth=16 --size=2M --name=other --filename=/dev/drbd1"
	assert "r1 differs" "$(checksum a 1)" = "$(checksum b 1)"
	assert "r1 was not written" "$(checksum b 1)" != "$(checksum_of_zeroes)"
	assert_undisturbed
}
tag test_two_busy_resources_use_two_vectors full

test_resync_to_a_busy_node() {
	start
	on b "drbdadm disconnect r0"
	write_random a /dev/drbd0 0 8
	undo_later b "killall -q yes || true"
	on b "for i in 1 2 3 4; do yes >/dev/null 2>&1 & done; drbdadm connect r0"
	await_replicating
	on b "killall yes"
	assert "it broke meanwhile" "$(on b "dmesg | grep -c 'Connection closed'")" = 1
	assert_replicas_equal
}
tag test_resync_to_a_busy_node full

# A send that fails must end the connection, not leave a gap.
test_failed_send_beside_a_resync_with_a_small_buffer() {
	needs_fault_injection
	start "sndbuf-size 32k; $IMPATIENT"
	start_load a 16384
	on b "drbdadm invalidate r0"
	fail_nth a ib_post_send 1
	assert_logged a "link lost: the device refused a work request"
	assert_logged b "Connection closed"
	await_replicating
	stop_load a
	assert_replicas_equal
}
tag test_failed_send_beside_a_resync_with_a_small_buffer lockdep

held_kib() {
	on "$1" "awk '/\\[drbd/ { sum += \$1 } END { print int(sum / 1024); exit !sum }' /proc/allocinfo"
}

test_memory_stays_flat_far_past_max_buffers() {
	local a b

	on a "test -e /proc/allocinfo" || skip "the kernel does not profile allocations"
	start "max-buffers 256; rcvbuf-size 512k;"
	write_queued "--bs=64k --iodepth=8 --size=4M"
	a=$(held_kib a) b=$(held_kib b)
	write_queued "--bs=64k --iodepth=8 --size=4M --loops=$ROUNDS"
	assert "a holds more" "$(held_kib a)" -lt $((a + 2048))
	assert "b holds more" "$(held_kib b)" -lt $((b + 2048))
	assert_undisturbed
}
tag test_memory_stays_flat_far_past_max_buffers full

test_replication_under_memory_pressure() {
	local node

	start
	start_load a
	for node in a b; do undo_later $node "rm -f /tmp/ballast"; done
	on_both "$(squeeze_memory "$ROUNDS")"
	await_progress a 200
	stop_load a
	assert_undisturbed
}
tag test_replication_under_memory_pressure once

# max-buffers keeps its default of 8 MiB.
test_large_buffers_and_adjust_under_load() {
	start "sndbuf-size 10M; rcvbuf-size 10M;"
	start_load a
	on a "drbdadm adjust r0
		sed -i 's/sndbuf-size 10M/sndbuf-size 1M/' /etc/drbd.d/r0.res
		drbdadm adjust r0"
	await_progress a
	stop_load a
	assert_undisturbed
	on a "drbdadm disconnect r0; drbdadm connect r0"
	await_replicating
	connections a | grep -w send-buffer:1048576
}
tag test_large_buffers_and_adjust_under_load full

run_tests "$@"
