# SPDX-License-Identifier: GPL-2.0-only

KDIR ?= /lib/modules/$(shell uname -r)/build
export DRBD9_SRC DRBD9_MODULES

.PHONY: modules demo test lint bench soak clean help
.NOTPARALLEL:

modules:
	+@scripts/build-modules "$(KDIR)" "$(CURDIR)"

demo:
	@scripts/demo

test:
	@scripts/test '$(value T)'

lint:
	@scripts/test ^lint_

bench:
	@scripts/bench

soak:
	@scripts/soak

clean:
	rm -rf build drbd9.symvers
	if [ -d "$(KDIR)" ]; then $(MAKE) -C "$(KDIR)" M="$(CURDIR)" clean; fi

help:
	@echo 'make          build the modules'
	@echo 'make demo     replicate a file system between two virtual machines'
	@echo 'make test     lint, fuzzers, KUnit and selftests; T=PATTERN picks some by name'
	@echo 'make lint     checkpatch, sparse, W=1, shellcheck and the manual'
	@echo 'make bench    speed and post_send calls per write, in virtual machines'
	@echo 'make soak     random faults against verified writes, in virtual machines'
	@echo 'make clean    remove what was built inside the checkout'
	@echo
	@echo 'KDIR           kernel headers to build against'
	@echo 'DRBD9_SRC      the directory of DRBD 9 that holds drbd-headers/'
	@echo 'DRBD9_MODULES  holds its drbd.ko, directly or in one directory per kernel release'
