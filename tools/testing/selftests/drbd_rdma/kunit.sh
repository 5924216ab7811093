#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Load the KUnit modules on node a. Each one's KTAP is nested in the report.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

DEFAULT_TAGS="lockdep iwarp"

test_kunit_logic() { load_suites drbd_rdma_test; }
tag test_kunit_logic quick lockdep
# It needs no device, so once is enough.
only_for rxe test_kunit_logic

test_kunit_streams() { load_suites drbd_rdma_stream_test; }
tag test_kunit_streams quick lockdep iwarp

test_kunit_verbs() { load_suites drbd_rdma_verbs_test; }
test_kunit_cm() { load_suites drbd_rdma_cm_test; }
test_kunit_peer() { load_suites drbd_rdma_peer_test; }
test_kunit_drbd9_contract() { load_suites drbd_transport_rdma_test; }

# What a stream delivers, and how sessions end, on each card
test_kunit_streams_on_each_card() {
	local card suite

	on a "ip address add 192.0.2.101/24 dev eth0; $(only_provider)"
	for card in "${CARDS[@]}"; do
		for suite in bytes session; do
			on a "modprobe drbd_rdma card=$card
				modprobe kunit 'filter=speed>slow' filter_glob=drbd_rdma_$suite
				modprobe drbd_rdma_stream_test; rmmod drbd_rdma_stream_test kunit drbd_rdma"
		done
	done
}
tag test_kunit_streams_on_each_card full
only_for rxe test_kunit_streams_on_each_card

# The other doubles differ only in what the contract suite sees.
[[ ${CORE-} != double-* ]] || unset -f test_kunit_{cm,logic,peer,streams,streams_on_each_card,verbs}

load_suites() {
	local filter=

	[[ ${TEST_TAGS-} != @(quick|iwarp) ]] || filter="'filter=speed>slow'"
	# A stranger connects from the second address.
	on a "ip address add 192.0.2.101/24 dev eth0; $(only_provider)"
	ON_TIMEOUT=$((240 * SLOWDOWN)) on a "modprobe kunit $filter; modprobe $1"
}

unload_suites() {
	on a "for module in drbd_rdma_test $(echo drbd_rdma_{verbs,cm,stream,peer}_test) \
			drbd_transport_rdma_test drbd_transport_rdma drbd9_double drbd_rdma_sock drbd_rdma kunit; do
			if [ -e /sys/module/\$module ]; then rmmod \$module; fi
		done
		ip address del 192.0.2.101/24 dev eth0
		$(no_verbs_objects)"
}

run_kunit() {
	local status

	strictly "$1"
	status=$?
	unload_suites || status=1
	check_kernel_logs a || status=1
	sed -nE 's/^\[[ 0-9.]*\] ( *(KTAP version|# Subtest:|1\.\.[0-9]|(not )?ok [0-9]))/    \1/p' "$log.a" >&3
	grep -q '] *ok [0-9]' "$log.a" || { echo "no case has passed"; status=1; }
	! grep -E -B 20 '\] *not ok [0-9]' "$log.a" || status=1
	return $status
}

run_on_nodes run_kunit "$@"
