# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For the test programs that run on the host. TEST_PATTERN picks checks by name.

# choose_checks [--list]: from the names on standard input. With --list, name them and exit.
choose_checks() {
	mapfile -t checks < <(grep -E -- "${TEST_PATTERN-}")
	[ "${1-}" = --list ] || return 0
	[ ${#checks[@]} = 0 ] || printf '%s\n' "${checks[@]}"
	exit
}

# run_checks [COMMAND...]: run each as a function, or as the last argument of COMMAND. Prints TAP.
# shellcheck disable=SC2120
run_checks() {
	local check result number=0 failed=0

	printf 'TAP version 13\n1..%d\n' ${#checks[@]}
	for check in "${checks[@]}"; do
		(set -eo pipefail; "$@" "$check") 2>&1 | sed 's/^/# /'
		if [ "${PIPESTATUS[0]}" = 0 ]; then result=ok; else result="not ok" failed=1; fi
		echo "$result $((++number)) $check"
	done
	[ $failed = 0 ]
}
