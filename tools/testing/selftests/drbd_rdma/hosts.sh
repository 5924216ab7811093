# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # lib.sh has the other half of the variables
# Two real hosts as the nodes a and b. Their networks, RDMA devices and logs are left alone.
#
# HOSTS      two ssh destinations, where the login is root and asks nothing
# ADDRESSES  their IPv4 addresses on the RDMA network
# DEVICES    optional: the RDMA device that each is expected to use
# SSH        the command, with any options

# No other test runs there: the rest change links or devices, or need a debug build.
SAFE_TESTS=(
	replication.sh:{protocol_{a,b,c},smallest_buffers,aligned_pages_are_not_copied,full_resync}
	replication.sh:{online_verify,discard,diskless_primary_with_unaligned_buffers}
	churn.sh:{up_and_down_without_pause,simultaneous_connects}
	churn.sh:{disconnect_and_reconnect_under_load,down_and_unload_under_load}
	conformance.sh:{peer_sees_an_orderly_disconnect,crossing_disconnects,two_primaries_write_at_once}
	connection.sh:{autoloads_and_unloads,user_space_gets_no_socket}
	pressure.sh:{deep_queues_need_no_tuning,large_buffers_and_adjust_under_load}
)

ON_REAL_HOSTS=yes
OUR_OBJECTS=drbd
NO_NODES="it needs the rig's virtual machines"
declare -A HOST SCRATCH

# Within a test, standard output goes to its log.
exec {report}>&1
bail_out() { echo "Bail out! $*" >&"$report"; exit 1; }

# read_pair VARIABLE ARRAY
read_pair() {
	local -n pair=$2
	local words

	read -ra words <<<"${!1-}"
	[ ${#words[@]} = 2 ] || bail_out "$1 takes two words, one for each host"
	pair=([a]=${words[0]} [b]=${words[1]})
}

# remote NODE COMMAND
remote() { ${SSH:-ssh} -o BatchMode=yes -- "${HOST[$1]}" "PATH=\$PATH:/usr/sbin:/sbin; $2"; }

# As NODE_SHELL. A script has a /tmp of its own, and sees the log from its test's start.
on_host() {
	# shellcheck disable=SC2016 # the host expands it
	remote "$1" 'unshare --mount bash -c "$(cat)" 2>&1' <<END
mount --bind ${SCRATCH[$1]}/tmp /tmp || exit
PATH=${SCRATCH[$1]}:\$PATH
hostname() { echo $1; }
dmesg() { command dmesg | tac | sed '\\|selftests: ${SCRATCH[$1]}|Q' | tac; }
$2
END
}

# A script that prints why the node cannot be used, and changes nothing.
objections() {
	local device=${RDMA_DEVICE[$1]-}

	cat <<END
[ \$(id -u) = 0 ] || { echo "the login is not root"; exit; }
for program in bash blkdiscard drbdadm fio ip rdma tar unshare; do
	command -v \$program >/dev/null || { echo "it has no \$program"; exit; }
done
if ls /sys/class/block | grep -q ^drbd ||
	{ [ -e /proc/drbd ] && drbdsetup show all 2>/dev/null | grep -q ^resource; }; then
	echo "it has DRBD resources"
elif ls /etc/drbd.d 2>/dev/null | grep -q '[.]res\$' || [ -n "\$(drbdadm sh-resources 2>/dev/null)" ] ||
	cat /etc/drbd.conf /etc/drbd.d/*.conf 2>/dev/null | sed 's/#.*//' | tr -d '\n' | grep -q 'common *{.*;'; then
	echo "it has a DRBD configuration"
elif [ -e /sys/module/brd ] || ls /sys/class/block | grep -q ^ram; then
	echo "it has RAM disks"
elif ! modinfo $FRONT_END >/dev/null 2>&1; then
	echo "$FRONT_END is not installed"
elif [ -z "\$(ip -4 -o address show to ${IPV4[$1]}/32 2>/dev/null)" ]; then
	echo "it does not have the address ${IPV4[$1]}"
elif ! rdma link show | grep -q "link ${device:+$device/}.*state ACTIVE"; then
	echo "no port of ${device:-an RDMA device} is active"
elif ! ls /sys/kernel/debug | grep -q .; then
	echo "debugfs is not mounted"
elif grep -qx off /proc/sys/kernel/printk_devkmsg; then
	echo "printk.devkmsg is off, so a test cannot mark its start in the log"
fi
END
}

claim_hosts() {
	local node reason helpers

	mapfile -t helpers < <(find "${BASH_SOURCE[0]%/*}" -maxdepth 1 -type f -executable ! -name '*.*' -printf '%f\n')
	[ ${#helpers[@]} != 0 ] || bail_out "the tests' helper programs are not built; run make"
	for node in a b; do
		reason=$(objections $node | remote $node 'sh -s') || bail_out "cannot check ${HOST[$node]}"
		[ -z "$reason" ] || bail_out "refusing to test on ${HOST[$node]}: $reason"
	done
	for node in a b; do
		SCRATCH[$node]=$(tar -c -C "${BASH_SOURCE[0]%/*}" "${helpers[@]}" | remote $node "set -e
			cd \$(mktemp -d /var/tmp/drbd-rdma.XXXXXX); mkdir tmp; tar -xmo
			echo \"selftests: \$PWD\" >/dev/kmsg; pwd") || bail_out "cannot prepare ${HOST[$node]}"
	done
}

release_hosts() {
	local node

	for node in "${!SCRATCH[@]}"; do
		[ -z "${SCRATCH[$node]}" ] || remote "$node" "rm -r ${SCRATCH[$node]}" </dev/null
	done
	SCRATCH=()
}

# As run_test
run_on_hosts() {
	local status

	if [[ " ${SAFE_TESTS[*]} " != *" ${0##*/}:${1#test_} "* ]]; then
		echo "$NO_NODES"
		return "$KSFT_SKIP"
	fi
	trap release_hosts EXIT
	claim_hosts
	trap '(clean_up); exit 1' HUP INT TERM
	# A test begins with no module loaded.
	strictly stop
	status=$?
	[ $status != 0 ] || { run_test "$1"; status=$?; }
	trap - HUP INT TERM
	release_hosts
	return $status
}

mend() { echo :; }
only_provider() { echo :; }

# Learn the host names, which the resource files need, and which DRBD there is.
survey_hosts() {
	local node facts exports
	local -A cores

	for node in a b; do
		facts=$(remote $node "echo \$(uname -n) \
			\$(modprobe --show-exports \$(modinfo -n drbd) 2>/dev/null)" </dev/null) ||
			bail_out "cannot log in to ${HOST[$node]}"
		read -r "NODE_NAME[$node]" exports <<<"$facts"
		if [[ $exports = *drbd_register_transport_class* ]]; then cores[$node]=drbd9; else cores[$node]=intree; fi
	done
	[ "${NODE_NAME[a]}" != "${NODE_NAME[b]}" ] || bail_out "both hosts are named ${NODE_NAME[a]}"
	[ "${cores[a]}" = "${cores[b]}" ] || bail_out "only one of the hosts has DRBD 9"
	CORE=${cores[a]} PROVIDER=real
	if [ "$CORE" = drbd9 ]; then FRONT_END=drbd_transport_rdma; else FRONT_END=drbd_rdma_sock; fi
}

read_pair HOSTS HOST
read_pair ADDRESSES IPV4
[ -z "${DEVICES-}" ] || read_pair DEVICES RDMA_DEVICE
[[ "${IPV4[*]} ${RDMA_DEVICE[*]}" =~ ^[0-9.]+\ [0-9.]+\ [[:alnum:]_.\ -]*$ ]] ||
	bail_out "ADDRESSES takes IPv4 addresses, and DEVICES names of RDMA devices"
survey_hosts
