# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The harness: runs each test_* function on freshly prepared nodes and prints TAP.
# TEST_PATTERN, a regular expression, picks tests by name. drbd.sh has the rest.
# TEST_PREFIX precedes those names. ROUNDS is how often a test that repeats a fault does so.
# The nodes are those of NODE_SHELL, or else the real HOSTS of hosts.sh.

# shellcheck source=tools/testing/selftests/drbd_rdma/drbd.sh
. "$(dirname "${BASH_SOURCE[0]}")/drbd.sh"
# shellcheck source=tools/testing/selftests/drbd_rdma/faults.sh
. "$(dirname "${BASH_SOURCE[0]}")/faults.sh"

ROUNDS=${ROUNDS:-3}
KSFT_SKIP=4
KERNEL_TROUBLE='WARNING:|BUG:|Oops|Call Trace|blocked for more|detected stall|lockdep is turned off'
KERNEL_TROUBLE+='|ASSERT|LOGIC BUG|allocated at module unload'

# Print a node's log, and clear it. Linux 7 frees a destroyed workqueue after a grace period, and
# reports it if the module is gone sooner. These two functions allocate nothing else.
take_kernel_log() {
	on "$1" "set -o pipefail; dmesg -c | sed -E '/func:(drbd|drdma)_init has [0-9]+ allocated at module unload/d'"
}

skip() { echo "$*"; exit $KSFT_SKIP; }

# only_for CORE, after a test's definition: on the other core it does not exist.
only_for() { [ "$1" = "${CORE-}" ] || unset -f "$2"; }

assert() {
	local message=$1
	shift
	test "$@" || fail "$message: expected $*"
}

# Writes of 512 bytes to 1 MiB, read back and checked.
write_verified() {
	on "$1" "fio --minimal --filename=/dev/drbd0 --direct=1 --ioengine=libaio --thread \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --randseed=$RANDOM \
		--name=small --rw=randwrite --bsrange=512-8k --iodepth=32 --size=1M --stonewall \
		--name=mixed --rw=randwrite --bsrange=512-1M --iodepth=8 --offset=1M --size=5M --stonewall \
		--name=large --rw=write --bs=1M --iodepth=4 --offset=6M --size=4M --stonewall >/tmp/fio.log ||
		{ cat /tmp/fio.log; false; }"
}

# write_random NODE DEVICE START_MIB MIB
write_random() {
	on "$1" "head -c 65535 /dev/urandom >/tmp/seed
		for i in \$(seq $(($4 * 16 + 1))); do echo /tmp/seed; done | xargs cat >/tmp/random
		dd if=/tmp/random of=$2 bs=1M seek=$3 count=$4 oflag=direct status=none"
}

# checksum NODE [DISK_NUMBER]
checksum() {
	on "$1" "set -o pipefail; dd if=/dev/ram${2:-0} bs=1M count=$DISK_MIB iflag=direct status=none | md5sum"
}

checksum_of_zeroes() { head -c "${DISK_MIB}M" /dev/zero | md5sum; }

# Demoting is ordered behind the writes, so protocol A's have arrived too.
assert_replicas_equal() {
	local a b

	on_both "drbdadm secondary r0"
	await_replicating
	checksum a >"$log.sum" &
	b=$(checksum b)
	wait $!
	a=$(<"$log.sum")
	assert "the replicas differ" "$a" = "$b"
	assert "nothing was written" "$a" != "$(checksum_of_zeroes)"
}

assert_logged() { await "$1" "dmesg | grep -F -e '$2'"; }

# The kernel's notes on taint, at the first load, bear the module's name too.
engine_lines() { on "$1" "dmesg | grep -E ' drbd_rdma(_sock)?: ' | grep -vc taint || true"; }

# One spinning thread would take half of a guest's two CPUs.
assert_idle() {
	local sample="head -n 1 /proc/stat"

	on "$1" "$sample; sleep 2; $sample" | awk '{ busy = $2 + $4 + $7 + $8 - busy; idle = $5 - idle }
		END { exit 2 * busy > idle }' || fail "$1 is not idle"
}

# undo_later NODE SCRIPT: for changes that would outlast a failed test.
undo_later() { on "$1" "echo '$2' >>/tmp/undo"; }

no_verbs_objects() {
	echo "! for kind in cm_id qp cq pd; do rdma resource show \$kind; done | grep -E 'drbd|type RC'"
}

clean_up() {
	on_both "touch /tmp/load.stop; [ ! -e /tmp/undo ] || sh /tmp/undo; rm -f /tmp/undo; $(mend 0); $(mend 1)"
	stop
	on_both "$(no_verbs_objects)"
}

needs_linbit() {
	[ -z "${LINBIT-}" ] || on "$LINBIT" "test -e $LINBIT_MODULE" ||
		skip "DRBD9_MODULES has no drbd_transport_rdma.ko"
}

# Return: as the test. Its output is in $log.
run_test() {
	local status node

	(set -e; needs_linbit; on_both "$(mend 0); $(mend 1)"; prepare_nodes; "$1") >"$log" 2>&1
	status=$?
	(set -e; clean_up) >>"$log" 2>&1
	# shellcheck disable=SC2181 # in a condition, the subshell would ignore its -e
	[ $? = 0 ] || status=1

	for node in a b; do
		if ! take_kernel_log $node >"$log.$node"; then
			status=1
			# Only the console says why a node has died, and the next boot replaces it.
			[ -z "${RIG_CONSOLES-}" ] || tail -n 120 "$RIG_CONSOLES/$node.log" >>"$log"
		fi
		! grep -E -m 1 -A 40 "$KERNEL_TROUBLE" "$log.$node" >>"$log" || status=1
	done
	[ $status = 0 ] || [ $status = $KSFT_SKIP ] || tail -n 60 "$log".[ab] >>"$log"
	return $status
}

# With --list, only name the array "tests". Exits if there is nothing more to do.
begin_tap() {
	if [ "${1-}" = --list ]; then
		[ ${#tests[@]} = 0 ] || printf '%s\n' "${tests[@]}"
		exit
	fi
	echo "TAP version 13"
	if [ -z "${NODE_SHELL-}" ]; then
		echo "1..0 # SKIP ${NO_NODES-no nodes: neither NODE_SHELL nor HOSTS is set}"
		exit $KSFT_SKIP
	fi
}

run_tests() {
	local tests name number=0 failed=0 began log runner=run_test

	mapfile -t tests < <(compgen -A function test_ | sed "s/^test_/${TEST_PREFIX-}/" | grep -E -- "${TEST_PATTERN-}")
	[ -z "${ON_REAL_HOSTS-}" ] || NODE_SHELL=on_host runner=run_on_hosts
	begin_tap "$@"
	echo "1..${#tests[@]}"

	log=$(mktemp)
	for name in "${tests[@]}"; do
		number=$((number + 1)) began=$SECONDS
		$runner "test_${name#"${TEST_PREFIX-}"}"
		case $? in
		0) echo "ok $number $name # $((SECONDS - began)) s" ;;
		"$KSFT_SKIP") echo "ok $number $name # SKIP $(tail -n 1 "$log")" ;;
		*)
			sed 's/^/# /' "$log"
			echo "not ok $number $name"
			failed=1
			;;
		esac
	done
	rm -f "$log" "$log".{a,b,sum}
	[ $failed = 0 ]
}

if [ -n "${HOSTS-}" ] && [ -z "${NODE_SHELL-}" ]; then
	# shellcheck source=tools/testing/selftests/drbd_rdma/hosts.sh
	. "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"
fi
