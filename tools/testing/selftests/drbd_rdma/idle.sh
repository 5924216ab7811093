# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What paths cost when they have nothing to do.

LEAST_RECEIVES=6

await_least_memory() {
	await "$1" "sleep 1; grep -oE ' (receives|slots|rings):[^ ]*' /sys/kernel/debug/drbd_rdma/connections |
		sort -u | xargs | grep -x 'receives:$LEAST_RECEIVES rings:least slots:6'"
}

# How often the paths' threads have gone to sleep
thread_wakeups() {
	on "$1" "cat /proc/[0-9]*/status 2>/dev/null || true" | awk '
		$1 == "Name:" { ours = $2 ~ /^drbd_rdma\// }
		ours && $1 == "voluntary_ctxt_switches:" { sum += $2 }
		END { print sum; exit !sum }'
}
