#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Load the KUnit modules on node a, and print each case's result as TAP.
# TEST_PATTERN picks modules by the names below; with --list, only name them.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

declare -A MODULES=(
	[kunit_logic]=drbd_rdma_test
	[kunit_streams]=drbd_rdma_stream_test
	[kunit_peer]=drbd_rdma_peer_test
	[kunit_drbd9_contract]=drbd_transport_rdma_test
)

report() {
	echo "$1 $((++number)) $2"
	[ "$1" = ok ] || failed=1
}

# A suite's results are KTAP with its cases indented by four; deeper ones are parameters.
report_cases() {
	local line suite cases=0

	while IFS= read -r line; do
		if [[ $line =~ ^\ {4}#\ Subtest:\ (.*) ]]; then
			suite=${BASH_REMATCH[1]}
		elif [[ $line =~ ^\ {4}(ok|not\ ok)\ [0-9]+\ (.*) ]]; then
			report "${BASH_REMATCH[1]}" "$suite.${BASH_REMATCH[2]}"
			cases=$((cases + 1))
		elif [[ $line = "not ok "* ]]; then
			report "not ok" "$suite"
		fi
	done
	[ $cases != 0 ]
}

run_module() {
	local module=${MODULES[$1]} results log result=ok failed_before=$failed

	results=$(on a "modprobe $module; cat /sys/kernel/debug/kunit/*/results") || result="not ok"
	report_cases <<<"$results" || result="not ok"
	on a "rmmod $module
		for module in drbd_transport_rdma drbd9_double drbd_rdma_sock drbd_rdma; do
			if [ -e /sys/module/\$module ]; then rmmod \$module; fi
		done
		$(no_verbs_objects)" || result="not ok"
	log=$(take_kernel_log a) || result="not ok"
	! grep -qE "$KERNEL_TROUBLE" <<<"$log" || result="not ok"
	report "$result" "$1_leaves_nothing_behind"
	[ "$failed" = "$failed_before" ] || {
		grep -E -m 5 -A 40 "FAILED at|$KERNEL_TROUBLE" <<<"$log" || tail -n 100 <<<"$log"
	} | sed 's/^/# /'
}

# The logic needs no device, so once is enough.
[ "$PROVIDER" = rxe ] || unset "MODULES[kunit_logic]"
# The other double differs only in what the contract suite sees.
[ "${CORE-}" != double-chain ] || MODULES=([kunit_drbd9_contract]=drbd_transport_rdma_test)
mapfile -t tests < <(printf '%s\n' "${!MODULES[@]}" | sort | grep -E -- "${TEST_PATTERN-}")
begin_tap "$@"

number=0 failed=0
# kunit_peer dials from the second address to be a stranger.
on a "ip address replace 192.0.2.101/24 dev eth0; $(only_provider)" || report "not ok" provider
for name in "${tests[@]}"; do
	ON_TIMEOUT=900 run_module "$name"
done
echo "1..$number"
exit $failed
