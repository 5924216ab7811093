#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Connections come, go and come back, and leave nothing behind.

# shellcheck source=tools/testing/selftests/drbd_rdma/lib.sh
. "$(dirname "$0")/lib.sh"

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

test_disconnect_and_reconnect_under_load() {
	local node

	start
	start_load a
	for node in a b; do
		on "$node" "drbdadm disconnect r0"
		await_state "$node" connection:StandAlone
		on "$node" "drbdadm connect r0"
		await_replicating
	done
	stop_load a
	assert_replicas_equal
}

test_down_under_load() {
	start
	start_load a
	on b "drbdadm down r0; rmmod $FRONT_END drbd_rdma; drbdadm up r0"
	await_replicating
	stop_load a
	assert_replicas_equal
}

test_simultaneous_connects() {
	start
	for _ in 1 2 3; do
		on_both "drbdadm disconnect --force r0"
		await_on_both connection:StandAlone
		on_both "drbdadm connect r0"
		await_replicating
	done
	write_random a /dev/drbd0 0 1
	assert_replicas_equal
}

test_silent_peer_is_noticed() {
	start "ping-int 3; connect-int 3; timeout 25; ping-timeout $((5 * SLOWDOWN));"
	cut_link 0
	assert_logged a "PingAck did not arrive in time"
	await_state a 'connection:Connecting'
	write_random a /dev/drbd0 0 1
	mend_link 0
	await_replicating
	assert_replicas_equal
}

test_unanswered_dial_has_a_deadline_and_one_message() {
	local message="cannot connect: the peer did not answer in time"

	configure "connect-int 2; timeout 15;"
	on a "ping -c 1 ${IPV4[b]} >/dev/null"
	cut_link 0
	on a "drbdadm up r0"
	assert_logged a "$message"
	sleep 6 # another attempt
	assert "the message repeats" "$(on a "dmesg | grep -c '$message'")" = 1
}

# Soft-iWARP's connect would go on for two minutes, longer than stop() allows.
test_down_while_dialling_a_silent_peer() {
	configure "connect-int 120;"
	on a "ping -c 1 ${IPV4[b]} >/dev/null"
	cut_link 0
	on a "drbdadm up r0"
	await a "grep link:dialling /sys/kernel/debug/drbd_rdma/connections"
	SLOWDOWN=1 stop
}

# Soft-iWARP keeps such a request for 10 seconds, and cannot be told to give up.
test_down_does_not_wait_for_an_answer() {
	[ "$PROVIDER" = siw ] || skip "only iWARP's requests cannot be taken back"
	configure "connect-int 120;"
	on b "nc -l -p 7789 -e sleep 15 >/dev/null 2>&1 &"
	await b "netstat -ltn | grep :7789"
	on a "drbdadm up r0"
	await a "netstat -tn | grep ':7789 *ESTABLISHED'"
	on a "drbdadm down r0; rdma resource show cq | grep drbd_rdma"
}

test_device_comes_late_and_goes() {
	configure "connect-int 3; timeout 25; ping-timeout $((5 * SLOWDOWN));"
	on a "rdma link delete ${PROVIDER}0"
	on_both "drbdadm up r0"
	assert_logged a "no RDMA device is behind this address"
	on a "$(add_provider 0)"
	declare_in_sync
	on a "drbdadm primary r0"
	start_load a
	on a "timeout $((30 * SLOWDOWN)) rdma link delete ${PROVIDER}0"
	await_state a 'connection:Connecting'
	on a "$(add_provider 0)"
	await_replicating
	stop_load a
	assert_replicas_equal
}

test_receives_grow_and_shrink() {
	local idle

	start
	idle=$((6 * $(connections b | grep -c link:up)))
	write_random a /dev/drbd0 0 4
	assert "the receive queue did not grow" "$(counter b path receives)" -gt $idle
	await b "! grep -o ' receives:[0-9]*' /sys/kernel/debug/drbd_rdma/connections | grep -vw 6"
	write_random a /dev/drbd0 4 2
	assert_replicas_equal
	assert_never_disconnected
}

test_user_space_gets_no_socket() {
	on a "modprobe drbd_rdma_sock"
	assert "family 27" "$(on a "open_socket 27")" = EAFNOSUPPORT
}
only_for intree test_user_space_gets_no_socket

test_ipv6() {
	resource_file 0 7789 | sed 's/ipv4 192.0.2.\(.\)/ipv6 [2001:db8::\1]/' | install_resource 0
	bring_up
	connections a | grep -F 'peer:[2001:db8::2]:7789 link:up'
	write_random a /dev/drbd0 0 2
	assert_replicas_equal
}
only_for drbd9 test_ipv6

# with_connections TEXT [HOSTS]: r0, with explicit connection sections.
with_connections() {
	resource_file 0 7789 "connect-int 3; timeout 25; ping-timeout $((5 * SLOWDOWN));" |
		sed -e 's/on a {/& node-id 0;/; s/on b {/& node-id 1;/; $d'
	echo "${2-} $1 }"
}

test_second_path_takes_over() {
	local link path paths=

	on_both "$(add_provider 1)"
	for path in 192.0.2 198.51.100; do
		paths+="path { host a address $path.1:7789; host b address $path.2:7789; } "
	done
	with_connections "connection { $paths }" | install_resource 0
	bring_up
	link=$(connections a | sed -n "s/.*link:up device:$PROVIDER\\(.\\).*/\\1/p")
	await_state a 'established:yes'
	start_load a
	cut_link "$link"
	await a "grep 'link:up device:$PROVIDER$((1 - link))' /sys/kernel/debug/drbd_rdma/connections"
	await_replicating
	stop_load a
	assert_replicas_equal
}
only_for drbd9 test_second_path_takes_over

# The first path's requests would otherwise keep both nodes busy for connect-int.
test_dead_path_does_not_hold_up_another() {
	on_both "$(add_provider 1)"
	with_connections "connection { host a; host b; net { connect-int 120; } }" | install_resource 0
	on a "ping -c 1 ${IPV4[b]} >/dev/null"
	cut_link 0
	on_both "drbdadm up r0"
	await a "grep link:dialling /sys/kernel/debug/drbd_rdma/connections"
	await b "grep link:dialling /sys/kernel/debug/drbd_rdma/connections"
	on a "drbdsetup new-path r0 1 198.51.100.1:7789 198.51.100.2:7789"
	on b "drbdsetup new-path r0 0 198.51.100.2:7789 198.51.100.1:7789"
	SLOWDOWN=1 await_on_both replication:Established
}
only_for drbd9 test_dead_path_does_not_hold_up_another

# A node's connections normally share its address and port, whatever their transports.
test_port_shared_with_a_tcp_connection() {
	[ "$PROVIDER" != siw ] || skip "iWARP's ports are TCP's"
	with_connections "connection { host a; host b; }
		connection { host a; host c; net { transport tcp; } }
		connection { host b; host c; net { transport tcp; } }" \
		"on c { node-id 2; address 192.0.2.3:7789; }" | install_resource 0
	bring_up
	on a "test -e /sys/module/drbd_transport_tcp; netstat -ltn | grep :7789"
	write_random a /dev/drbd0 0 2
	assert_replicas_equal
}
only_for drbd9 test_port_shared_with_a_tcp_connection

test_unknown_address_is_refused() {
	configure
	on a "sed -i 's/${IPV4[b]}/192.0.2.3/' /etc/drbd.d/r0.res; drbdadm up r0"
	await a "rdma resource show cm_id | grep LISTEN"
	on b "drbdadm up r0"
	assert_logged a "refused ${IPV4[b]}: the listener has no path to the dialling address"
	await_state a connection:Connecting
}
only_for drbd9 test_unknown_address_is_refused

run_tests "$@"
