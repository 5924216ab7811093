#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Moving a live resource from TCP to RDMA and back, as Documentation/migrating.rst describes.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/testing/selftests/drbd_rdma/expect.sh
. "$(dirname "$0")/expect.sh"

ROWS="sqlite3 /mnt/db 'select count(*) from t'"

# It commits one row after another until /tmp/load.stop is there, and prints the number of each.
start_database() {
	on a "mkfs.ext4 -q -E nodiscard /dev/drbd0; mount -t ext4 /dev/drbd0 /mnt; rm -f /tmp/load.*"
	undo_later a "until [ -e /tmp/load.done ]; do sleep 0.2; done; umount /mnt 2>/dev/null || true"
	on a "({ echo 'pragma synchronous = full; create table t (x);'
		until [ -e /tmp/load.stop ]; do
			echo 'insert into t values (randomblob(1000)) returning rowid;'; sleep 0.1
		done; } | sqlite3 -bail /mnt/db || touch /tmp/load.failed; touch /tmp/load.done) >/tmp/load.log 2>&1 &"
	await_commits
}

await_commits() {
	await a "[ \$(wc -l </tmp/load.log) -ge \${goal:=\$((\$(wc -l </tmp/load.log) + 5))} ]"
}

# guarded TRANSPORT: r0, which fails its writes without quorum and leaves a mark if it fences.
guarded() {
	local guards='handlers { fence-peer "touch /tmp/fenced; exit 7"; }'
	local section=disk port=7789

	if [ "$CORE" = drbd9 ]; then
		guards+=' options { quorum majority; on-no-quorum io-error; }'
		section=net
	fi
	# Soft-iWARP's listener must not meet a plain TCP client.
	[ "$PROVIDER/$1" != siw/rdma ] || port=7790
	TRANSPORT=$1 resource_file 0 $port | sed "s/ $section {/& fencing resource-and-stonith;/; \$i $guards"
}

# The secondary first
move_to() {
	on_both "cat >/etc/drbd.d/r0.res <<'END'
$(guarded "$1")
END"
	on b "drbdadm adjust r0"
	on a "drbdadm adjust r0"
	await_replicating
}

probe_on_both() {
	on b "drbd-rdma probe $1 >/tmp/probe 2>&1 &"
	expect "${2:-0}" "drbd-rdma probe $1" "${@:3}"
	await b "! pidof drbd-rdma"
}

test_live_move_under_a_database() {
	local rows

	on a "command -v sqlite3 && modprobe ext4" || skip "the nodes lack sqlite3 or ext4"
	TRANSPORT=tcp start
	start_database
	move_to tcp
	probe_on_both r0 0 "^ok +probe: r0.*${IPV4[a]} to ${IPV4[b]}: .* round trip [1-9].* MiB/s out"
	on b "grep '^ok  *probe' /tmp/probe"
	on_both "$(no_links)"
	assert_never_disconnected

	move_to rdma
	await_commits
	assert "no data has come by RDMA" "$(counter b received bytes)" -gt 5000
	expect 0 "drbd-rdma check r0" '^ok +replication: '
	move_to tcp
	await_commits
	on_both "$(no_links)"
	move_to rdma
	await_commits
	on a "[ ! -e /tmp/fenced ]"

	stop_load a
	rows=$(on a "tail -n 1 /tmp/load.log; umount /mnt")
	assert_replicas_equal
	undo_later b "umount /mnt"
	assert "the peer's database" "$(on b "drbdadm primary r0; mount -t ext4 /dev/drbd0 /mnt
		sqlite3 /mnt/db 'pragma integrity_check'; $ROWS" | xargs)" = "ok $rows"
}

# The kernel that has Soft-iWARP has no file system.
test_live_move_under_load() {
	local transport findings=('^ok +probe: ')

	TRANSPORT=tcp start
	LOAD_PAUSE=20 start_load a 4096
	[ "$PROVIDER" != siw ] || findings+=('^warning device: .*Soft-iWARP')
	probe_on_both r0 0 "${findings[@]}"
	for transport in rdma tcp; do
		move_to $transport
		await_progress a
	done
	stop_load a
	assert_replicas_equal
}
tag test_live_move_under_load iwarp

test_probe_names_the_cause() {
	TRANSPORT=tcp start
	# It may be built in.
	! on b "modprobe -r rdma_cm ib_cm" ||
		expect 5 "drbd-rdma probe r0 --wait=3" '^error +probe: .*did not answer' 'on the peer at the same time'
	on b "modprobe rdma_cm"
	expect 5 "drbd-rdma probe r0 --wait=2" '^error +probe: .*nobody listens' 'on the peer at the same time'
	expect 4 "unshare -U drbd-rdma probe r0" 'not permitted'
	on a "timeout -s INT 1 drbd-rdma probe r0 || true; $(no_links)"

	set_mtu b 1500
	probe_on_both r0 0 '^ok +probe: .* MTU 1024' '^warning mtu: .* not our 4096'
	on a "rdma link delete ${PROVIDER}0"
	expect 5 "drbd-rdma probe r0 --wait=2" '^error +probe: .*no RDMA device' 'reported above for eth0'
	assert_never_disconnected
}
tag test_probe_names_the_cause once lockdep
only_for rxe test_probe_names_the_cause

run_tests "$@"
