#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The released version, on b, works with this one, on a.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

RELEASED=/opt/released

# insmod fails if a module of that name is loaded, and modprobe then leaves it alone.
load_released() {
	on b "test -e $RELEASED" || skip "the released commit is not in this tree's history"
	on b "modprobe -a drbd rdma_cm; insmod $RELEASED/drbd_rdma.ko; insmod $RELEASED/$FRONT_END.ko"
}

# replicate LISTENER DIALLER [CONNECT_INT]: each is the primary in turn.
replicate() {
	local node

	load_released
	configure "connect-int ${3:-120};"
	connect_from "$2" "$1"
	declare_in_sync r0
	for node in a b; do
		on $node "drbdadm primary r0"
		write_verified $node
		assert_replicas_equal
		assert "the data took another way" "$(counter $node sent bytes)" -gt $((9 << 20))
	done
	assert_never_disconnected
}

test_released_peer_dials() { replicate a b; }
test_released_peer_listens() { replicate b a; }

# It would send packets that our port cannot take, so its request is rejected.
test_released_peer_with_a_larger_mtu_is_connected_to() {
	set_mtu a 1500
	replicate a b 10
	assert_logged a "the peer insists on larger packets than the local MTU: 1024 bytes"
}

# Its session ends with its link, so our queue pair must not give up after 2 seconds.
test_link_to_a_released_peer_waits_as_long_as_before() {
	load_released
	start "$PATIENT"
	start_load a
	on a "echo cutting the link >/dev/kmsg; $(impair 0 "loss 100%")"
	assert_logged a "link lost"
	on a dmesg | tr -d '[]' | awk '/cutting the link/ { cut = $1 } /link lost/ && !lost { lost = $1 }
		END { exit !cut || lost - cut < 3 }' || fail "the queue pair gave up early"
	mend_link 0
	stop_load a
	assert_replicas_equal
}
tag test_link_to_a_released_peer_waits_as_long_as_before once

test_released_peer_survives_the_loss_of_a_path() {
	load_released
	on_both "$(add_provider 1)"
	with_paths 2 | install_resource 0
	bring_up
	await_usable 2
	start_load a 16384
	cut_link 0
	await_usable 1
	await_progress a
	mend_link 0
	await_usable 2
	stop_load a
	assert_replicas_equal
	assert_never_disconnected
}
only_for drbd9 test_released_peer_survives_the_loss_of_a_path

# What a command tells of an idle connection, less the figures that move
answers() {
	on "$1" "$2 status --json; $2 vectors --json; $2 metrics; $2 events --now; $2 show" |
		sed -E '/^# HELP/d; s/[0-9]+([.e-]+[0-9]+)*/0/g' | tr -s ', ' '\n' | sort -u
}

# use_command NODE COMMAND
use_command() {
	on "$1" "$2 set --port=7790 --vectors=1 --path-policy=standby
		$2 show | grep -Fx 'drbd-rdma set --port=7790 --vectors=1 --path-policy=standby'
		$2 status r0 | grep 'path local:.* state:up'
		$2 status --json | grep -E '\"bytes-(sent|received)\": *[0-9]{7}'
		$2 metrics | grep '^drbd_rdma_path_sent_bytes_total{resource=\"r0\"'
		$2 events --now | grep '^exists path name:r0 .* state:up'
		$2 check | grep '^ok  *path: '"
}

test_released_command_and_ours_drive_either_module() {
	local node ours theirs

	load_released
	start
	write_random a /dev/drbd0 0 1
	use_command a $RELEASED/drbd-rdma
	use_command b drbd-rdma
	for node in a b; do
		ours=$(answers $node drbd-rdma) theirs=$(answers $node $RELEASED/drbd-rdma)
		assert "what only the released command tells on $node" -z "$(comm -13 <(echo "$ours") <(echo "$theirs"))"
	done
}

run_tests "$@"
