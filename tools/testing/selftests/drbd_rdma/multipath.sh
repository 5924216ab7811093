#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A DRBD 9 connection of several paths loses nothing with any but the last.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

# start_paths COUNT [NET OPTIONS]
start_paths() {
	on_both "$(add_provider 1)"
	with_paths "$@" | install_resource 0
	bring_up
	await_usable "$1"
}

# Without a disk, every read crosses the paths too, and a disconnect is an I/O error.
start_diskless_load() {
	on a "drbdadm detach r0"
	await_state a ' disk:Diskless'
	start_load a "$@"
}

# await_paths NODE COUNT: as DRBD's events have it
await_paths() { await "$1" "[ \$(drbdsetup events2 --now r0 | grep -c established:yes) = $2 ]"; }

test_eight_paths_all_carry_data() {
	start_paths 8
	await_paths a 8
	await_paths b 8
	write_verified a
	assert "paths with under 100 KB" "$(connections a | grep -cE 'bytes-sent:[0-9]{6}')" = 8
	assert_replicas_equal
	assert_never_disconnected
}

await_path_states() {
	await a "drbd-rdma status | grep -o 'state:[a-z]*' | xargs | grep -x 'state:$1 state:$2'"
}

sent_on_last_path() { connections a | tail -n 1 | values path bytes-sent; }

test_standby_path_takes_over_and_gives_way_again() {
	local idle

	on_both "modprobe drbd_rdma path_policy=standby"
	start_paths 2 "$IMPATIENT"
	start_diskless_load 16384
	await_path_states up standby
	cut_link 0
	await_path_states connecting up
	await_progress a
	mend_link 0
	await_path_states up standby
	idle=$(sent_on_last_path)
	await_progress a 200
	stop_load a
	assert "the standby path was used" $(($(sent_on_last_path) - idle)) -lt $((100 * 16384))
	assert_never_disconnected
}

# path_command NODE new|del LINK
path_command() {
	local ends=("${SUBNETS[$3]}".{1,2}:7789)

	if [ "$1" = a ]; then
		on a "drbdsetup $2-path r0 1 ${ends[0]} ${ends[1]}"
	else
		on b "drbdsetup $2-path r0 0 ${ends[1]} ${ends[0]}"
	fi
}

test_paths_are_added_and_removed_under_load() {
	local round nodes=(a b)

	start_paths 2
	start_diskless_load
	for ((round = 0; round < ROUNDS; round++)); do
		path_command "${nodes[round % 2]}" del $((round % 2))
		await_paths "${nodes[1 - round % 2]}" 1
		# The other node still has two, but only one that works.
		if path_command "${nodes[1 - round % 2]}" del $((1 - round % 2)); then
			fail "the last working path was deleted"
		fi
		await_progress a
		path_command "${nodes[round % 2]}" new $((round % 2))
		await_usable 2
	done
	stop_load a
	assert_never_disconnected
}
tag test_paths_are_added_and_removed_under_load lockdep

# Every third cut lasts until the path is given up, so that it has to rejoin.
test_path_cuts_cost_no_disconnect() {
	local round

	start_paths 2
	start_diskless_load 16384
	for ((round = 0; round < ROUNDS; round++)); do
		break_link $((round % 2)) "$round"
		await_usable 1
		await_progress a 100
		[ $((round % 3)) != 2 ] || await_paths a 1
		mend_link $((round % 2))
		await_usable 2
	done
	await_paths a 2
	stop_load a
	assert "nothing was sent again" "$(counter a sent resent)" -gt 0
	assert_never_disconnected
}

test_pings_survive_the_loss_of_an_idle_path() {
	local link

	start_paths 2
	on_both "drbdsetup net-options r0 \$([ \$(hostname) = a ] && echo 1 || echo 0) --ping-int=1"
	for link in 0 1; do
		cut_link $link
		await_paths a 1
		await_paths b 1
		mend_link $link
		await_usable 2
	done
	assert_never_disconnected
}
tag test_pings_survive_the_loss_of_an_idle_path full

test_slow_path_is_not_given_up() {
	start_paths 2
	on_both "$(impair 1 "delay 50ms rate 4mbit")"
	start_load a
	sleep 10 # longer than the timeout
	stop_load a
	assert "a link was lost" "$(engine_lines a)$(engine_lines b)" = 00
	assert_replicas_equal
	assert_never_disconnected
}
tag test_slow_path_is_not_given_up full

test_one_device_goes_and_returns() {
	start_paths 2 "$IMPATIENT"
	start_diskless_load
	on b "timeout $((30 * SLOWDOWN)) rdma link delete ${PROVIDER}1"
	await_paths a 1
	await_progress a
	on b "$(add_provider 1)"
	await_usable 2
	stop_load a
	assert_never_disconnected
}

test_losing_every_path_is_a_disconnect() {
	start_paths 2 "$IMPATIENT"
	start_load a
	cut_link 0
	cut_link 1
	await_on_both connection:Connecting
	await_progress a
	mend_link 1
	await_replicating
	mend_link 0
	await_usable 2
	stop_load a
	assert_replicas_equal
}

run_tests "$@"
