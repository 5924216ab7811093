# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2154 # the variables are those of scripts/soak
# The faults of the soak. Each gets a node and one of its peers, and undoes what it did.

pause_up_to() {
	local hundredths=$((RANDOM % ($1 * 100)))

	sleep "$(seconds $hundredths)"
}

# on_links NODE PEER impair|mend [NETEM_OPTIONS]: NODE's end of all links to PEER
on_links() {
	local link script=

	for link in "${links[@]}"; do script+="$("$3" "$(interface_number "$1" "$2" "$link")" "${@:4}"); "; done
	on "$1" "$script"
}

take_down() {
	local began=${EPOCHREALTIME/./} took

	on "$1" "timeout $((30 * SLOWDOWN)) drbdadm down r0"
	took=$(((${EPOCHREALTIME/./} - began) / 1000))
	slowest_down=$((took > slowest_down ? took : slowest_down))
	on "$1" "rmmod $FRONT_END drbd_rdma"
}

# Sets "picked" to the first of two nodes that is not the primary.
pick_secondary() { if [ "$1" = "$primary" ]; then picked=$2; else picked=$1; fi; }

fault_cut_one_path() {
	local i

	pick "${links[@]}"
	i=$(interface_number "$1" "$2" "$picked")
	pick "$(impair "$i" "loss 100%")" "ip link set eth$i down"
	on "$1" "$picked"
	pause_up_to 10
	on "$1" "$(mend "$i")"
	on "$1" "! dmesg | grep 'Connection closed'" || fail "one path cost the connection"
}
only_for drbd9 fault_cut_one_path

fault_cut_all_paths() {
	on_links "$1" "$2" impair "loss 100%"
	pause_up_to 12
	on_links "$1" "$2" mend
}

# Longer than the queue pairs last. DRBD pings a primary's peer only after 10 seconds.
fault_outage_within_the_timeouts() {
	local peer

	pick_secondary "$@"
	peer=$picked
	on_links "$primary" "$peer" impair "loss 100%"
	sleep 2.5
	pause_up_to 3
	on_links "$primary" "$peer" mend
}

fault_change_mtu() {
	local i

	pick "${links[@]}"
	i=$(interface_number "$1" "$2" "$picked")
	pick 1500 2200
	on "$1" "ip link set eth$i mtu $picked"
	pause_up_to 2
	on "$1" "ip link set eth$i mtu 4200"
}
only_for rxe fault_change_mtu

fault_bad_network() {
	pick "loss 2%" "delay 40ms 20ms" "duplicate 10%" "corrupt 1%" "rate 5mbit"
	on_links "$1" "$2" impair "$picked"
	pause_up_to 6
	on_links "$1" "$2" mend
}

fault_disconnect() {
	on "$1" "drbdadm disconnect --force r0"
	pause_up_to 1
	on "$1" "until ! drbdsetup events2 --now r0 | grep ' connection:' | grep -v StandAlone >/dev/null; do sleep 0.2; done
		drbdadm connect r0"
}

fault_down_and_unload() {
	pick_secondary "$@"
	take_down "$picked"
	check_leaks "$picked"
	on "$picked" "drbdadm up r0"
}

fault_down_on_a_cut_link() {
	local node peer

	pick_secondary "$@"
	node=$picked
	for peer in $(peers_of "$node"); do on_links "$node" "$peer" impair "loss 100%"; done
	pause_up_to 2
	take_down "$node"
	for peer in $(peers_of "$node"); do on_links "$node" "$peer" mend; done
	on "$node" "drbdadm up r0"
}

fault_remove_device() {
	local i

	pick "${links[@]}"
	i=$(interface_number "$1" "$2" "$picked")
	on "$1" "timeout $((30 * SLOWDOWN)) rdma link delete $PROVIDER$i"
	pause_up_to 3
	on "$1" "$(add_provider "$i")"
}

fault_memory_pressure() {
	on "$1" "$(squeeze_memory 3)"
	await_progress "$primary"
	on "$1" "rm /tmp/ballast"
}

fault_failing_call() {
	pick ib_post_send ib_post_recv ib_dma_map
	fail_nth "$primary" "$picked" $((RANDOM % 20 + 1))
	await_failure "$primary"
}
[ "$FLAVOUR" != stock ] || unset -f fault_failing_call

# Once nothing leaves the primary, its tally is final as far as the others can know.
fault_kill_primary() {
	local i node counts script='' victim=$primary

	for i in $(interfaces); do script+="$(impair "$i" "loss 100%"); "; done
	counts=$(on "$victim" "$script od -An -v -tu4 /tmp/load.tally")
	check_log "$victim"
	kill -KILL "$(<"$RIG_DIR/$victim.pid")"
	for node in $(peers_of "$victim"); do
		on "$node" "verified_load check /dev/ram0 $LOAD_SEED 0 $counts" ||
			fail "$node lacks a write that $victim had completed"
	done

	# A booting guest holds up its peers' packets, and Soft-RoCE frees a queue pair
	# that has had some under way for 50 seconds. So their links must be gone first.
	for node in $(peers_of "$victim"); do await_state "$node" connection:Connecting; done
	"$TOP/scripts/rig/boot" "$victim"
	pick_secondary "$@"
	primary=$picked
	await_state "$primary" ' disk:UpToDate'
	begin_load
	set_up "$victim"
}
