#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The Wireshark dissector reads a capture of the rig's first link. dissector_check.py judges it.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

CHECKOUT=$(dirname "$0")/../../../..

# qmp COMMAND ARGUMENTS: to the QEMU of a. Only the first qmp_capabilities succeeds.
qmp() {
	local line

	printf '{"execute": "qmp_capabilities"} {"execute": "%s", "arguments": {%s}, "id": "test"}\n' \
		"$1" "$2" 1<>"$RIG_DIR/a.qmp.in"
	while read -r -t 30 line; do
		[[ $line != *'"id": "test"'* ]] || break
	done <>"$RIG_DIR/a.qmp.out"
	[[ $line = *'"return"'* ]] || fail "QEMU did not do $1: $line"
}

# Outside the guest, no packet is missed, and any kernel will do.
start_capture() {
	qmp object-add '"qom-type": "filter-dump", "id": "capture", "netdev": "link0",
		"file": "'"$1"'"'
}

stop_capture() { qmp object-del '"id": "capture"'; }

# traffic NODE: the bytes and frames that it has sent, then those that it has received.
traffic() {
	local state line key

	state=$(connections "$1")
	for line in sent received; do
		for key in bytes frames; do values $line $key <<<"$state" | total; done
	done | xargs
}

# quiet_moment CAPTURE: its size and the traffic of a, once nothing is under way.
quiet_moment() {
	local a b size end=$((SECONDS + 20 * SLOWDOWN))

	while ((SECONDS < end)); do
		a=$(traffic a)
		read -ra b < <(traffic b)
		size=$(stat -c %s "$1")
		if [ "$a" = "${b[*]:2} ${b[*]:0:2}" ] && [ "$a" = "$(traffic a)" ]; then
			echo "$size $a"
			return
		fi
	done
	fail "the counters do not settle: $a on a, ${b[*]} on b"
}

# Only DRBD 9 tells the listener whom to expect.
provoke_rejection() {
	on b "sed 's/${IPV4[a]}:/192.0.2.3:/' /etc/drbd.d/r0.res >/tmp/stranger.conf
		sed -i '1i global { usage-count no; }' /tmp/stranger.conf
		drbdadm -c /tmp/stranger.conf up r0"
	on a "drbdadm up r0"
	assert_logged a "no path to the connecting address"
	on_both "drbdadm down r0"
}

test_dissector_reads_a_capture() {
	local capture=${RIG_DIR-}/capture.pcap before after frame_size

	[ -p "${RIG_DIR-}/a.qmp.in" ] || skip "only the rig's links can be captured"
	# shellcheck source=scripts/rig/lib.sh
	(. "$CHECKOUT/scripts/rig/lib.sh" && need_packages python3 tshark)

	configure
	start_capture "$capture"
	trap stop_capture EXIT
	[ "$CORE" != drbd9 ] || provoke_rejection
	bring_up
	before=$(quiet_moment "$capture")
	on a "seq 100000 >/tmp/numbers
		dd if=/tmp/numbers of=/dev/drbd0 bs=192k count=1 oflag=direct status=none
		dd if=/tmp/numbers of=/dev/drbd0 bs=512 count=16 oflag=direct status=none"
	after=$(quiet_moment "$capture")
	frame_size=$(connections a | values path frame-size | sort -u)
	on a "drbdadm down r0"
	trap - EXIT
	stop_capture

	# shellcheck disable=SC2086 # lists of numbers
	"$(dirname "$0")/dissector_check.py" "$CHECKOUT/tools/wireshark/drbd_rdma.lua" "$capture" \
		--core "$CORE" --provider "$PROVIDER" --frame-size "$frame_size" \
		--before $before --after $after
}
tag test_dissector_reads_a_capture once

run_tests "$@"
