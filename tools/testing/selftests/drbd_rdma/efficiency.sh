#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the transport does not do: copy, wake up, or let one resource starve another.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/testing/selftests/drbd_rdma/idle.sh
. "$(dirname "$0")/idle.sh"

DISKS=2
TRACING=/sys/kernel/tracing

# trace NODE EVENT... and then take_trace NODE
trace() {
	undo_later "$1" "echo >$TRACING/set_event; echo >$TRACING/trace"
	on "$1" "echo >$TRACING/trace; echo '${*:2}' >$TRACING/set_event"
}

take_trace() { on "$1" "echo >$TRACING/set_event; cat $TRACING/trace; echo >$TRACING/trace"; }

test_idle_path_gives_back_its_memory_and_sleeps() {
	local node before calls ours='function[= ][^ ]* \[drbd_(rdma|transport_rdma)'

	trace a timer:timer_start
	start "ping-int 120;"
	assert "our timers are not recognised" "$(take_trace a | count "$ours")" -gt 0
	write_random a /dev/drbd0 0 4
	assert "the sender did not grow" "$(connections a | grep -c rings:grown)" -gt 0
	for node in a b; do await_least_memory $node; done
	# A thread may have begun its last timed sleep before the peer used up the receives.
	sleep 6
	before="$(thread_wakeups a) $(thread_wakeups b) $(counter a sent frames) $(counter b sent frames)"
	trace a timer:timer_expire_entry workqueue:workqueue_execute_start
	sleep 6
	calls=$(take_trace a)
	assert "wake-ups and frames" "$before" = \
		"$(thread_wakeups a) $(thread_wakeups b) $(counter a sent frames) $(counter b sent frames)"
	assert "timers were not traced" "$(count timer_expire_entry: <<<"$calls")" -gt 0
	assert "our timers and work items" "$(count "$ours" <<<"$calls")" = 0
	write_random a /dev/drbd0 4 2
	assert_replicas_equal
}

# DRBD's headers are copied, and are less than 256 bytes a request.
test_no_byte_of_aligned_payload_is_copied() {
	local size requests sent received spliced handed

	start
	for size in 4 64 1024; do
		requests=$((2048 / size))
		sent=$(counter a sent copied) received=$(counter b received copied)
		spliced=$(counter a sent pages-spliced) handed=$(counter b received pages-handed-over)
		on a "fio --minimal --name=aligned --filename=/dev/drbd0 --direct=1 --ioengine=libaio \
			--thread --rw=write --bs=${size}k --iodepth=4 --size=2M >/dev/null"
		assert "pages spliced" $(($(counter a sent pages-spliced) - spliced)) = 512
		assert "pages handed over" $(($(counter b received pages-handed-over) - handed)) = 512
		assert "copied by a" $(($(counter a sent copied) - sent)) -lt $((256 * requests + 2048))
		assert "copied by b" $(($(counter b received copied) - received)) -lt $((256 * requests + 2048))
	done
	assert_replicas_equal
}
only_for drbd9 test_no_byte_of_aligned_payload_is_copied

# On a node with one CPU, the software providers' completions really share it.
test_busy_resource_leaves_room_on_its_vector() {
	on_both "drbd-rdma set --vectors=0"
	start "ping-timeout 20;"
	resource_file 1 7790 "ping-timeout 20;" | install_resource 1
	bring_up 1
	assert "vectors in use" "$(connections b | grep -o ' vector:[0-9]*' | sort -u)" = " vector:0"
	undo_later b "echo 1 >/sys/devices/system/cpu/cpu1/online"
	on b "echo 0 >/sys/devices/system/cpu/cpu1/online"
	# The flood ends only when the other job has.
	on a "timeout $((100 * SLOWDOWN)) fio --minimal --direct=1 --ioengine=libaio --thread --rw=write --refill_buffers \
		--name=flood --filename=/dev/drbd0 --bs=64k --iodepth=32 --time_based --runtime=1d \
		--name=trickle --filename=/dev/drbd1 --bs=4k --size=128k --startdelay=1 --exitall >/dev/null"
	assert "r1 differs" "$(checksum a 1)" = "$(checksum b 1)"
	assert "r1 was not written" "$(checksum b 1)" != "$(checksum_of_zeroes)"
	assert_replicas_equal
	assert_never_disconnected
}
tag test_busy_resource_leaves_room_on_its_vector full

test_tracepoints_agree_with_the_counters() {
	local events frames doorbells

	on a "modprobe drbd_rdma"
	trace a 'drbd_rdma:*'
	start "rcvbuf-size 32k; ping-int 120;"
	write_random a /dev/drbd0 0 1
	sleep 1
	events=$(take_trace a) frames=$(counter a sent frames) doorbells=$(counter a sent doorbells)
	for event in 'conn_state: .*state=up' 'path_state: .*port=7789 state=up' 'link_state: .*state=connected' \
		'post_send: .*stream=data .*units=[1-9]' post_recv: 'completion: .* receive status=0' \
		'stall: .*wait=peer' 'stall: .*was=peer after_ns=[1-9]'; do
		grep -q "drbd_rdma_$event" <<<"$events" || fail "no event $event"
	done
	assert "nothing was counted" $((frames * doorbells)) -gt 0
	# DRBD 8.4 may have given up a socket, and its counters, while connecting.
	assert "sends" "$(grep -c drbd_rdma_post_send: <<<"$events")" -ge "$frames"
	assert "doorbells" "$(grep -c drbd_rdma_doorbell: <<<"$events")" -ge "$doorbells"
	assert "completions" "$(grep -c 'drbd_rdma_completion: .* send ' <<<"$events")" -ge "$frames"
}
tag test_tracepoints_agree_with_the_counters once

run_tests "$@"
