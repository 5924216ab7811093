# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stand-ins for the packages of DRBD 9 and of MLNX_OFED, laid out as theirs are.

# pack DIRECTORY NAME VERSION: print the name of a package of that tree.
pack() {
	mkdir -p "$1/DEBIAN"
	printf '%s\n' "Package: $2" "Version: $3" "Architecture: all" "Maintainer: none" \
		"Description: a stand-in for tests" >"$1/DEBIAN/control"
	dpkg-deb --root-owner-group -Znone --build "$1" "$WORK/$2_$3.deb" >&2
	rm -r "$1"
	echo "$WORK/$2_$3.deb"
}

# maintainer_script DIRECTORY NAME COMMAND
maintainer_script() { printf '#!/bin/sh\n%s\n' "$3" | install -D /dev/stdin "$1/DEBIAN/$2"; }

# stub DIRECTORY NAME VERSION [LINE]: a module that only exports the names on standard input.
stub() {
	mkdir -p "$1"
	echo "obj-m += $2.o" >>"$1/Kbuild"
	{
		printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' \
			'MODULE_DESCRIPTION("stub");' "MODULE_VERSION(\"$3\");" "${4-}"
		sed 's/.*/void &(void); void &(void) {} EXPORT_SYMBOL(&);/'
	} >"$1/$2.c"
}

build_stubs() { make -s -C "$KERNEL/build" M="$1" CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2; }

has_drbd9() { [ "$(best_core)" = drbd9 ]; }

# collect_drbd9 DIRECTORY: headers and finished modules; of the double, if there is no DRBD 9.
collect_drbd9() {
	local source module name

	mkdir -p "$1/finished"
	if has_drbd9; then
		module=$("$TOP/scripts/find-drbd9" module "$RELEASE")
		source=$("$TOP/scripts/find-drbd9" source "$module")
		cp -rL "$source"/{drbd-headers,linux} "$1"
		for name in drbd drbd_transport_{tcp,rdma}; do
			module=$(compgen -G "${module%/*}/$name.ko*") || skip "DRBD9_MODULES has no $name.ko"
			xz -dcf "$module" >"$1/finished/$name.ko"
		done
	else
		cp -r "$TOP/kunit_tests/double/drbd-headers" "$1"
		sed -n 's/^EXPORT_SYMBOL_GPL(\(drbd_.*\));/\1/p' "$TOP"/kunit_tests/double/*.c | sort -u |
			stub "$1/finished" drbd 9.3.3
		for name in drbd_transport_{tcp,rdma}; do stub "$1/finished" "$name" 9.3.3 </dev/null; done
		build_stubs "$1/finished"
	fi
}

# drbd_dkms VERSION [TRANSPORT_HEADER]: print the name of a package whose "build" only copies.
drbd_dkms() {
	local tree=$WORK/drbd-dkms source=$WORK/drbd-dkms/usr/src/drbd-$1

	[ -d "$WORK/drbd9" ] || collect_drbd9 "$WORK/drbd9" >&2
	mkdir -p "$source/src"
	cp -r "$WORK/drbd9" "$source/src/drbd"
	[ -z "${2-}" ] || echo "$2" >"$source/src/drbd/drbd-headers/drbd_transport.h"
	cat >"$source/dkms.conf" <<-END
		PACKAGE_NAME=drbd
		PACKAGE_VERSION=$1
		MAKE="cp src/drbd/finished/*.ko ."
		CLEAN=true
		AUTOINSTALL=yes
		BUILT_MODULE_NAME=(drbd drbd_transport_tcp drbd_transport_rdma)
		DEST_MODULE_LOCATION=(/kernel/drivers/block/drbd{,,})
	END
	maintainer_script "$tree" postinst "dkms install drbd/$1 -k $RELEASE"
	maintainer_script "$tree" prerm "dkms remove drbd/$1 --all"
	pack "$tree" drbd-dkms "$1"
}

# The stubs have the names of the kernel's symbols but other types, and so other versions.
build_ofed() {
	local name

	echo backport_dependency_symbol | stub "$WORK/ofed" mlx_compat 1
	for name in ib_core rdma_cm; do
		awk -v module="/$name\$" '$3 ~ module && $2 ~ /^_*(ib|rdma)/ { print $2 }' "$KERNEL/build/Module.symvers" |
			stub "$WORK/ofed" $name 1 'void backport_dependency_symbol(void);
				static void *dependency __used = backport_dependency_symbol;'
	done
	build_stubs "$WORK/ofed"
}

ofed_modules() {
	local tree=$WORK/ofed-modules

	install -D -m 644 -t "$tree/lib/modules/$RELEASE/updates" "$WORK"/ofed/*.ko
	maintainer_script "$tree" postinst "depmod $RELEASE"
	maintainer_script "$tree" postrm "depmod $RELEASE"
	pack "$tree" mlnx-ofed-kernel-modules 1
}

# ofed_tree VERSION SYMVERS: the kernel's headers, which mark each module that includes them.
ofed_tree() {
	local tree=$WORK/ofed-tree include

	include=$tree/usr/src/ofa_kernel/$(uname -m)/$RELEASE/include
	mkdir -p "$include/linux"
	cp "$2" "$include/../Module.symvers"
	cp -r "$KERNEL"/usr/src/*-common/include/rdma "$include"
	echo '#define MOCK_OFED "yes"' >"$include/linux/compat-2.6.h"
	printf '%s\n' '#ifndef MOCK_OFED_MARKED' '#define MOCK_OFED_MARKED' '#include <linux/module.h>' \
		'MODULE_INFO(mock_ofed, MOCK_OFED);' '#endif' >>"$include/rdma/ib_verbs.h"
	pack "$tree" mlnx-ofed-kernel-devel "$1"
}
