#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Connections are made, or refused with a reason, and leave nothing behind.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/testing/selftests/drbd_rdma/idle.sh
. "$(dirname "$0")/idle.sh"

test_autoloads_and_unloads() {
	on_both "test ! -e /sys/module/drbd_rdma"
	start
	on_both "test -e /sys/module/$FRONT_END"
	on a "! rmmod $FRONT_END"
	# An orderly end is no news for either log.
	stop
	on_both "! dmesg | grep 'link lost'"
	prepare_nodes
	start
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}

test_unanswered_dial_has_a_deadline_and_one_message() {
	local message="cannot connect: the peer did not answer in time"

	configure "connect-int 2; timeout 15;"
	cut_link_behind_arp
	on a "drbdadm up r0"
	assert_logged a "$message"
	sleep 6 # another attempt
	assert "the message repeats" "$(on a "dmesg | grep -c '$message'")" = 1
	assert "the engine's lines" "$(engine_lines a)" = 1
}
tag test_unanswered_dial_has_a_deadline_and_one_message once

# Soft-iWARP's connect would go on for two minutes, longer than stop() allows.
test_down_while_dialling_a_silent_peer() {
	configure "connect-int 120;"
	cut_link_behind_arp
	on a "drbdadm up r0"
	await a "grep link:connecting /sys/kernel/debug/drbd_rdma/connections"
	SLOWDOWN=1 stop
}
tag test_down_while_dialling_a_silent_peer iwarp

# Soft-iWARP keeps such a request for 10 seconds, and cannot be told to give up.
test_down_does_not_wait_for_an_answer() {
	configure "connect-int 120;"
	on b "nc -l -p 7789 -e sleep 15 >/dev/null 2>&1 &"
	await b "netstat -ltn | grep :7789"
	on a "drbdadm up r0"
	await a "netstat -tn | grep ':7789 *ESTABLISHED'"
	on a "drbdadm down r0; rdma resource show cq | grep drbd_rdma"
}
tag test_down_does_not_wait_for_an_answer iwarp
only_for siw test_down_does_not_wait_for_an_answer

# If DRBD 8.4 gets both connections, it drops both, and may wait connect-int to try again.
test_crossing_dials_are_settled_at_once() {
	local node

	configure "connect-int 120;"
	cut_link_behind_arp
	on_both "drbdadm up r0"
	for node in a b; do
		await $node "grep link:connecting /sys/kernel/debug/drbd_rdma/connections"
	done
	mend_link 0
	SLOWDOWN=1 await_on_both replication:Established
	on_both "! dmesg | grep 'initial packet'"
	assert "a crossing is no news" "$(engine_lines a) $(engine_lines b)" = "0 0"
}

# retries_leave_nothing: a's attempts fail for a while, and do not add up.
retries_leave_nothing() {
	sleep $((2 * ROUNDS))
	assert "cm ids pile up" "$(on a "rdma resource show cm_id" | wc -l)" -le 4
	assert "the use count grows" "$(on a "cat /sys/module/$FRONT_END/refcnt")" -le 6
}

test_peer_starts_late() {
	configure "connect-int 1; timeout 9; ping-timeout $((5 * SLOWDOWN));"
	on b "modprobe rdma_cm"
	on a "drbdadm up r0"
	retries_leave_nothing
	assert "a closed port is no news" "$(engine_lines a)" = 0
	on b "drbdadm up r0"
	await_on_both replication:Established
}
tag test_peer_starts_late once

test_unreachable_address_is_named_once() {
	local address

	# Nobody has the first, and the second has no route.
	for address in 192.0.2.9 203.0.113.9; do
		resource_file 0 7789 "connect-int 1; timeout 9;" | sed "s/${IPV4[b]}/$address/" |
			install_resource 0
		on a "drbdadm up r0"
		assert_logged a "to $address:7789: cannot connect"
		retries_leave_nothing
		on a "drbdadm down r0"
		assert "the log repeats" "$(on a "dmesg | grep -c 'to $address:7789'")" -le 2
	done
}
tag test_unreachable_address_is_named_once once

test_each_call_of_loading_can_fail() {
	local nth

	needs_fault_injection
	for ((nth = 1; ; nth++)); do
		on a "modprobe drbd_rdma fail_nth=$nth 2>/dev/null && rmmod drbd_rdma || true"
		[ "$(on a dmesg | count 'injecting a failure')" = $nth ] || break
	done
	assert "few calls were made" $nth -gt 6
	start
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}
tag test_each_call_of_loading_can_fail full

# The first calls are the front end's and the listener's; KUnit has the later ones.
test_first_calls_of_coming_up_can_fail() {
	local nth

	needs_fault_injection
	start "connect-int 1; timeout 9; ping-timeout $((5 * SLOWDOWN));"
	for ((nth = 1; nth <= ROUNDS; nth++)); do
		on a "drbdadm down r0"
		fail_nth a "" $nth
		on a "drbdadm up r0 || { drbdadm down r0; drbdadm up r0; }"
		await_failure a
		await_replicating
	done
	on a "drbdadm primary r0"
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}
tag test_first_calls_of_coming_up_can_fail lockdep

test_receives_grow_and_shrink() {
	local idle

	start
	idle=$((LEAST_RECEIVES * $(connections b | grep -c link:up)))
	write_random a /dev/drbd0 0 4
	assert "the receive queue did not grow" "$(counter b path receives)" -gt $idle
	await_least_memory b
	write_random a /dev/drbd0 4 2
	assert_replicas_equal
	assert_never_disconnected
}
tag test_receives_grow_and_shrink once

test_user_space_gets_no_socket() {
	on a "modprobe drbd_rdma_sock"
	assert "family 27" "$(on a "open_socket 27")" = EAFNOSUPPORT
}
only_for intree test_user_space_gets_no_socket

# As security.rst has it
test_blacklist_keeps_a_socket_call_from_loading_the_modules() {
	on a "open_socket 27; rmmod drbd_rdma_sock drbd_rdma"
	undo_later a "rm /etc/modprobe.d/drbd-rdma.conf"
	on a "mkdir -p /etc/modprobe.d; echo blacklist drbd_rdma_sock >/etc/modprobe.d/drbd-rdma.conf
		open_socket 27; test ! -e /sys/module/drbd_rdma
		modprobe drbd_rdma_sock"
	start
}
tag test_blacklist_keeps_a_socket_call_from_loading_the_modules full
only_for intree test_blacklist_keeps_a_socket_call_from_loading_the_modules

test_address_of_drbd_8_is_named() {
	TRANSPORT=tcp resource_file 0 7789 | sed 's/address ipv4/address sdp/' | install_resource 0
	undo_later a "drbdadm down r0; rmmod drbd_rdma_sock"
	on a "drbdadm up r0"
	assert_logged a "under DRBD 9, write plain addresses and"
	await_state a connection:StandAlone
}
only_for drbd9 test_address_of_drbd_8_is_named

test_ipv6() {
	resource_file 0 7789 | sed 's/ipv4 192.0.2.\(.\)/ipv6 [2001:db8::\1]/' | install_resource 0
	bring_up
	connections a | grep -F 'peer:[2001:db8::2]:7789 link:up'
	write_random a /dev/drbd0 0 2
	assert_replicas_equal
}
only_for drbd9 test_ipv6

# The first path's requests would otherwise keep both nodes busy for connect-int.
test_dead_path_does_not_hold_up_another() {
	on_both "$(add_provider 1)"
	with_connections "connect-int 120;" "connection { host a; host b; }" | install_resource 0
	cut_link_behind_arp
	on_both "drbdadm up r0"
	await a "grep link:connecting /sys/kernel/debug/drbd_rdma/connections"
	await b "grep link:connecting /sys/kernel/debug/drbd_rdma/connections"
	on a "drbdsetup new-path r0 1 198.51.100.1:7789 198.51.100.2:7789"
	on b "drbdsetup new-path r0 0 198.51.100.2:7789 198.51.100.1:7789"
	SLOWDOWN=1 await_on_both replication:Established
}
only_for drbd9 test_dead_path_does_not_hold_up_another

# A node's connections normally share its address and port, whatever their transports.
test_port_shared_with_a_tcp_connection() {
	with_connections "$IMPATIENT" "on c { node-id 2; address 192.0.2.3:7789; }
		connection { host a; host b; }
		connection { host a; host c; net { transport tcp; } }
		connection { host b; host c; net { transport tcp; } }" | install_resource 0
	bring_up
	on a "test -e /sys/module/drbd_transport_tcp; netstat -ltn | grep :7789"
	write_random a /dev/drbd0 0 2
	assert_replicas_equal
}
only_for drbd9 test_port_shared_with_a_tcp_connection
# iWARP's ports are TCP's.
only_for rxe test_port_shared_with_a_tcp_connection

test_unknown_address_is_refused() {
	configure
	on a "sed -i 's/${IPV4[b]}/192.0.2.3/' /etc/drbd.d/r0.res; drbdadm up r0"
	await a "rdma resource show cm_id | grep LISTEN"
	on b "drbdadm up r0"
	assert_logged a "rejected ${IPV4[b]}: the listener has no path to the connecting address"
	await_state a connection:Connecting
}

# Only one node has dialled, so the other knows the class from the request.
test_traffic_class_reaches_the_peer() {
	local node

	on_both "drbd-rdma set --traffic-class=8; drbd-rdma set --port=7789 --traffic-class=104"
	start
	for node in a b; do
		assert "paths with the class on $node" \
			"$(on $node "drbd-rdma status" | grep -cw traffic-class:104)" = \
			"$(connections $node | grep -c link:up)"
	done
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}
tag test_traffic_class_reaches_the_peer once
only_for rxe test_traffic_class_reaches_the_peer

# Soft-iWARP does not mark its packets, so this only shows that the class was handed to rdma_cm.
test_traffic_class_is_set_on_iwarp() {
	on_both "drbd-rdma set --traffic-class=104"
	start
	on_both "drbd-rdma status" | grep -w traffic-class:104
}
tag test_traffic_class_is_set_on_iwarp full
only_for siw test_traffic_class_is_set_on_iwarp

run_tests "$@"
