# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2154 # nodes and links
# One resource on all guests of a cluster, each connected to each, under verified writes.
# The caller sets the arrays "nodes" and "links", and may set MESH_OPTIONS for the net section.

# shellcheck source=scripts/rig/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/rig/lib.sh"
# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$TOP/tools/testing/selftests/drbd_rdma/lib.sh"

primary=a

each_node() {
	local node pid pids=()

	for node in "${nodes[@]}"; do
		"$@" "$node" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

mesh() {
	local node peer link near far

	resource_file 0 7789 "${MESH_OPTIONS-}" | sed '/ on . {/d; $d'
	for node in "${nodes[@]}"; do
		echo "on $node { node-id $(($(node_number "$node") - 1)); }"
		for peer in $(peers_of "$node"); do
			[[ $node < $peer ]] || continue
			echo "connection {"
			for link in "${links[@]}"; do
				near=$(link_address "$node" "$peer" "$link") far=$(link_address "$peer" "$node" "$link")
				echo "path { host $node address ${near%/*}:7789; host $peer address ${far%/*}:7789; }"
			done
			echo "}"
		done
	done
	echo "}"
}

# The numbers of the interfaces that each node uses
interfaces() {
	local peer link

	for ((peer = 0; peer < ${#nodes[@]} - 1; peer++)); do
		for link in "${links[@]}"; do echo $((2 * peer + link)); done
	done
}

set_up() {
	local i file options='' script=''

	if [ "$CORE" = drbd9 ]; then file=$(mesh) options=--max-peers=2; else file=$(resource_file 0 7789); fi
	for i in $(interfaces); do script+="$(impair "$i"); $(add_provider "$i"); "; done
	on "$1" "modprobe brd rd_nr=1 rd_size=$(((DISK_MIB + 1) * 1024)); modprobe ${PROVIDER/rxe/rdma_rxe}
		$script
		echo '$file' >/etc/drbd.d/r0.res
		drbdadm create-md $options --force r0 >/dev/null 2>&1
		drbdadm up r0"
}

peers_are() {
	echo "[ \$(drbdsetup events2 --now r0 | grep -c 'replication:Established peer-disk:$1') = $((${#nodes[@]} - 1)) ]"
}

await_peers() { await "$2" "$(peers_are "$1")" 60; }

check_log() {
	take_kernel_log "$1" | tee -a "$RIG_CONSOLES/$1.dmesg" >"$RIG_DIR/log.$1"
	! grep -E -A 40 "$KERNEL_TROUBLE" "$RIG_DIR/log.$1" || fail "the kernel of $1 complained"
}

begin_load() {
	LOAD_SEED=$((RANDOM % 16384))
	on "$primary" "drbdadm primary r0"
	start_load "$primary"
}

start_mesh() {
	each_node set_up
	each_node await_peers Inconsistent
	on a "drbdadm new-current-uuid --clear-bitmap r0/0"
	each_node await_peers UpToDate
	begin_load
}

assert_mesh_equal() {
	local sums

	stop_load "$primary"
	on "$primary" "drbdadm secondary r0"
	each_node await_peers UpToDate
	sums=$(each_node checksum)
	assert "a checksum is missing" "$(grep -c . <<<"$sums")" = ${#nodes[@]}
	assert "the replicas differ" "$(sort -u <<<"$sums" | wc -l)" = 1
}
