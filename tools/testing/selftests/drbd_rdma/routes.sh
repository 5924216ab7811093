#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Links and listeners follow addresses and routes to other ports, with no command.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

assert_device() {
	local node

	for node in a b; do
		assert "the device of $node" "$(connections $node | values path device | sort -u)" = "$PROVIDER$1"
	done
}

add_second_device() {
	local node

	on_both "$(add_provider 1)"
	for node in a b; do
		undo_later $node "rdma link delete ${PROVIDER}0; ip address flush dev eth1 to ${IPV4[$node]}
			ip address replace ${IPV4[$node]}/24 dev eth0; ip route flush ${SUBNETS[0]}.0/30"
	done
}

# DRBD would wait for its peer, once the addresses are back and the devices gone.
finish() {
	assert_replicas_equal
	stop ""
}

test_addresses_move_to_spare_ports() {
	add_second_device
	start "$IMPATIENT"
	cut_link 0
	await_on_both connection:Connecting
	move_addresses 0 1
	write_random a /dev/drbd0 0 1
	await_replicating
	assert_device 1
	finish
}

test_addresses_move_under_load_without_a_disconnect() {
	add_second_device
	start "$PATIENT"
	start_load a
	cut_link 0
	move_addresses 0 1
	await_progress a
	stop_load a
	assert_never_disconnected
	assert_device 1
	finish
}
tag test_addresses_move_under_load_without_a_disconnect plain lockdep

route_by() { on_both "ip route replace ${SUBNETS[0]}.0/30 dev eth$1"; }

share_addresses() {
	local node

	add_second_device
	for node in a b; do on $node "ip address add ${IPV4[$node]}/32 dev eth1"; done
}

# Left to itself, rdma_cm takes the same port each time.
test_route_chooses_among_ports_of_one_address() {
	local link

	share_addresses
	configure "connect-int 120;"
	for link in 0 1; do
		route_by $link
		cut_link $((1 - link))
		connect_from a b
		await_on_both replication:Established
		assert_device $link
		on_both "drbdadm down r0"
		mend_link $((1 - link))
	done
}
only_for rxe test_route_chooses_among_ports_of_one_address

# rdma_cm gives the request that b sends first to the wrong device of a.
test_request_on_another_port_of_the_address_is_rejected() {
	add_second_device
	on a "ip address add ${IPV4[a]}/32 dev eth1"
	configure "connect-int 2;"
	connect_from b a
	await_on_both replication:Established
	assert_device 0
	assert "failures of a" "$(engine_lines a)" = 0
}
tag test_request_on_another_port_of_the_address_is_rejected iwarp
only_for siw test_request_on_another_port_of_the_address_is_rejected

# Its queue pair would need seconds to give up.
test_stalled_link_follows_the_route() {
	share_addresses
	route_by 0
	start "$PATIENT"
	cut_link 0
	route_by 1
	write_random a /dev/drbd0 0 1
	assert_logged a "the route to the peer has moved"
	assert_never_disconnected
	assert_device 1
	finish
}
tag test_stalled_link_follows_the_route once lockdep
only_for rxe test_stalled_link_follows_the_route

run_tests "$@"
