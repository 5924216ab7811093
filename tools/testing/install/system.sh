# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A clean Debian in ROOT, with the kernel RELEASE. apt, DKMS and make run there in a chroot,
# since an emulated guest would compile for a quarter of an hour. Guests then boot the result.

# same WHAT ACTUAL EXPECTED
same() { [ "$2" = "$3" ] || die "$1: expected '$3', not '$2'"; }

# new_system [PACKAGE...]
new_system() {
	local tarball

	tarball=$("$TOP/scripts/rig/debian" "$@")
	as_root rm -rf --one-file-system "$ROOT"
	mkdir "$ROOT"
	as_root tar -xf "$tarball" -C "$ROOT"
}

# inside SCRIPT: with no network, and with no process or mount that outlasts it.
inside() {
	# shellcheck disable=SC2016 # for the inner shell
	as_root unshare --mount --net --pid --kill-child sh -ec 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"' \
		"$ROOT" env -i PATH=/usr/local/sbin:/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
		INITRD=No bash -eo pipefail -c "$1" </dev/null
}

# apt_get ARGUMENT...: it may name files of the host. Its output is also in $WORK/apt.log.
apt_get() {
	local argument arguments=()

	for argument; do
		[[ $argument != *.deb ]] || { as_root cp "$argument" "$ROOT/tmp"; argument=/tmp/${argument##*/}; }
		arguments+=("$argument")
	done
	inside "apt-get -y -o Dpkg::Use-Pty=0 ${arguments[*]}" 2>&1 | tee "$WORK/apt.log"
	same "unfinished packages" "$(inside "dpkg --audit")" ""
}

apt_said() { grep -qF -- "$1" "$WORK/apt.log" || die "apt did not say: $1"; }

# The file that modprobe would load, if any
file_of() { inside "modinfo -k $RELEASE -n $1 2>/dev/null || true" | sed "s|.*/$RELEASE/||"; }

# Ours alone needs the engine.
whose_transport() {
	case $(inside "modprobe -S $RELEASE --show-depends drbd_transport_rdma 2>/dev/null || true") in
	*/drbd_rdma.ko*) echo ours ;;
	?*) echo theirs ;;
	*) echo none ;;
	esac
}

# Every file and directory of ours that is outside the caches
our_files() {
	inside "find /etc /usr /var/lib/dkms \\( -iname '*drbd?rdma*' -o -name 'drbd-transport-rdma*' \\)"
}

# check_signature MODULE: its last 40 bytes have the length of the signature before them.
check_signature() {
	local module=$WORK/signed.ko length

	need_packages openssl
	inside "xz -dcf \$(modinfo -k $RELEASE -n $1)" >"$module"
	inside "openssl x509 -inform DER -in /var/lib/dkms/mok.pub" >"$WORK/mok.pem"
	same "the end of $1" "$(tail -c 28 "$module")" "~Module signature appended~"
	length=$(($(od -An -tu4 --endian=big -j $(($(stat -c %s "$module") - 32)) -N 4 "$module")))
	head -c -40 "$module" | tail -c $length >"$module.signature"
	head -c -$((length + 40)) "$module" >"$module.body"
	openssl cms -verify -binary -inform DER -in "$module.signature" -content "$module.body" \
		-certfile "$WORK/mok.pem" -nointern -noverify -out /dev/null
}

# in_guests CORE CHECK...: see the program of that name.
in_guests() {
	"$TOP/scripts/rig/cluster" -d "$1" -r "$ROOT" "$TOP/tools/testing/install/in-guests" "${@:2}"
}
