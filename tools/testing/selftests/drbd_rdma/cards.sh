#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# DRBD on the debug build's profiles of real cards.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

DEFAULT_TAGS=full

use_card() { on "$1" "modprobe drbd_rdma; echo $2 >/sys/module/drbd_rdma/parameters/card"; }

# replicate_on A:B...: each pair of cards in turn
replicate_on() {
	local cards

	needs_fault_injection
	start
	for cards; do
		echo "on $cards"
		use_card a "${cards%:*}"
		use_card b "${cards#*:}"
		on a "drbdadm disconnect r0"
		await_on_both connection:'(StandAlone|Connecting)'
		on a "drbdadm connect r0"
		await_replicating
		on_both "dmesg | grep -c 'Connection closed' >/tmp/closed"
		on a "offset_io write /dev/drbd0 $RANDOM 0:1048576 512:69632 0:512 0:4096 1536:4608"
		assert "the replicas differ" "$(checksum a)" = "$(checksum b)"
		on_both "dmesg | grep -c 'Connection closed' | cmp - /tmp/closed"
	done
	assert_replicas_equal
}

test_each_card_replicates() {
	local card pairs=()

	for card in "${CARDS[@]}"; do pairs+=("$card:$card"); done
	replicate_on "${pairs[@]}"
}

test_unlike_cards_replicate() {
	replicate_on mlx5:erdma erdma:bnxt_re-p5 cxgb4:irdma-x722 least:swiotlb
}

test_ignored_vector_is_shown() {
	needs_fault_injection
	on a "modprobe drbd_rdma card=bnxt_re-p5"
	on b "modprobe drbd_rdma card=irdma-e810 adapter_node=0"
	start
	on a "drbd-rdma status | grep -w vector-ignored:yes; drbd-rdma vectors | grep -w ignored:yes"
	assert "paths that say so" "$(on b "drbd-rdma status" | count vector-ignored)" = 0
	on b "drbd-rdma vectors | grep -w ignored:no"
	assert "vectors that claim a node" "$(on b "drbd-rdma vectors" | count numa-node)" = 0
}

run_tests "$@"
