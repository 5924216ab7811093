# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the rig's scripts: where things live, messages, Debian packages.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${DRBD_RDMA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drbd-rdma}
# The Debian kernel series that guests run.
SERIES=${SERIES:-6.12}
PATH=$PATH:/usr/sbin:/sbin
export TOP LC_ALL=C

# Progress, with the seconds since the outermost script began.
export BEGAN=${BEGAN:-$EPOCHSECONDS}
say() { printf '[%3ds] %s\n' $((EPOCHSECONDS - BEGAN)) "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

# logged LOG COMMAND...: run quietly, and show the end of the output on failure.
logged() {
	local log=$1
	shift
	mkdir -p "$(dirname "$log")"
	"$@" >"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "'$*' failed; its output is in $log"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# apt-get does not wait for another that updates the lists.
apt_in_turn() {
	command -v apt-get >/dev/null || die "the rig needs Debian's apt-get"
	mkdir -p "$CACHE"
	(
		flock 8
		logged "$CACHE/apt.log" "$@"
	) 8>"$CACHE/apt.lock" || exit
}

refresh_package_lists() { apt_in_turn as_root apt-get update; }

# need_packages PACKAGE...: install those that the host lacks, unless another would have to go.
need_packages() {
	local package missing=()

	for package; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
	[ ${#missing[@]} = 0 ] && return
	say "installing ${missing[*]}"
	refresh_package_lists
	apt_in_turn as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-remove --no-install-recommends "${missing[@]}"
}

unpack_downloads() {
	local deb

	for deb in "$1"/debs/*.deb; do
		dpkg-deb -x "$deb" "$1"
	done
	rm -r "$1/debs"
}

# unpack_packages DIR PACKAGE...: for packages that must not be installed, because
# that would write to /boot, add services to the host, or replace what it has.
unpack_packages() {
	mkdir -p "$1/debs"
	(cd "$1/debs" && apt_in_turn apt-get download "${@:2}") || exit
	unpack_downloads "$1"
}

# unpack_programs DIR PACKAGE...: likewise, with all that they depend on, whatever the host has.
unpack_programs() {
	mkdir -p "$1/debs/partial"
	apt_in_turn apt-get install -y --download-only --no-install-recommends \
		-o Debug::NoLocking=1 -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= \
		-o Dir::Cache::archives="$1/debs" "${@:2}"
	unpack_downloads "$1"
}

# with_libraries DIR PROGRAM [ARGUMENT...]: run one that unpack_programs has put there.
with_libraries() {
	local libraries=$1/lib/x86_64-linux-gnu

	exec "$libraries/ld-linux-x86-64.so.2" --inhibit-cache \
		--library-path "$libraries:$1/usr/lib/x86_64-linux-gnu:$1/usr/lib/x86_64-linux-gnu/ceph" "${@:2}"
}

# use_suites DIR SUITE...: point apt at those of the host's mirror, with all its state in DIR.
use_suites() {
	local dir=$1 mirror suite
	shift

	refresh_package_lists
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$mirror" ] || die "no package source is a mirror of Debian"
	mkdir -p "$dir"/{lists/partial,sources.d}
	for suite; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$dir/sources.list"
	cat >"$dir/config" <<-END
		Dir::Etc::SourceList "$dir/sources.list";
		Dir::Etc::SourceParts "$dir/sources.d";
		Dir::State::Lists "$dir/lists";
		Dir::Cache "$dir";
	END
	export APT_CONFIG=$dir/config
	apt_in_turn apt-get update
}

# cached DIR FUNCTION: have FUNCTION fill DIR, unless an earlier run finished it.
cached() {
	local dir=$1

	mkdir -p "$(dirname "$dir")"
	(
		flock 9
		[ -e "$dir/.complete" ] && exit
		rm -rf "$dir"
		mkdir "$dir"
		"$2" "$dir"
		touch "$dir/.complete"
	) 9>"$dir.lock"
}

archive() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }

# fingerprint FILE...: a short name for their contents, to key the cache with.
fingerprint() { cat "$@" | sha256sum | cut -c1-12; }

node_number() { printf '%d' $((36#$1 - 9)); }

# A lone guest has its links to b all the same.
peers_of() { printf '%s\n' a b "${NODES##* }" | sort -u | grep -vx "$1"; }

# interface_number NODE PEER LINK: of NODE's eth interface; LINK is 0 or 1.
interface_number() { echo $((2 * ($(peers_of "$1" | grep -nx "$2" | cut -d : -f 1) - 1) + $3)); }

# link_address NODE PEER LINK: NODE's, with its prefix length
link_address() {
	local number subnets=(192.0.2 198.51.100)

	number=$(node_number "$1")
	case $1$2 in
	ab | ba) echo "${subnets[$3]}.$number/24" ;;
	ac | ca) echo "203.0.113.$((64 * $3 + number))/26" ;;
	bc | cb) echo "203.0.113.$((128 + 64 * $3 + number))/26" ;;
	esac
}

# Print drbd9 if there is one for the stock kernel, else intree.
best_core() {
	local kernel source module

	kernel=$("$TOP/scripts/rig/kernel" stock)
	source=$("$TOP/scripts/find-drbd9" source)
	module=$("$TOP/scripts/find-drbd9" module "$(<"$kernel/release")")
	if [ -n "$source" ] && [ -n "$module" ]; then
		echo drbd9
	else
		say "no DRBD 9 for Linux $(<"$kernel/release"): using the kernel's own DRBD"
		echo intree
	fi
}
