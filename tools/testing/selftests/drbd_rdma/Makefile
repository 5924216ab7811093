# SPDX-License-Identifier: GPL-2.0-only
# TEST_PROGS run on a controlling machine, TEST_GEN_FILES on the nodes.
#
# "install" writes the layout of the kernel's selftests to INSTALL_PATH, with the
# runner from the Linux source tree KERNEL_SRC.

OUTPUT ?= .
CFLAGS += -O2 -Wall -Wextra -Werror

COLLECTION := drbd_rdma
TEST_GEN_FILES := $(basename $(wildcard *.c))
TEST_PROGS := $(sort $(notdir $(shell find . -maxdepth 1 -name '*.sh' -perm -u+x)))
TEST_FILES := $(filter-out Makefile %.c %.h $(TEST_PROGS) $(TEST_GEN_FILES),$(wildcard *)) \
	../../../../Documentation/examples
GENERATED := $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))
KSELFTEST = $(KERNEL_SRC)/tools/testing/selftests
LIST = $(INSTALL_PATH)/kselftest-list.txt

all: $(GENERATED)

$(OUTPUT)/%: %.c
	@mkdir -p $(OUTPUT)
	$(CC) $(CFLAGS) -o $@ $<

run_tests: all
	@status=0; for program in $(TEST_PROGS); do \
		./$$program || [ $$? = 4 ] || status=1; \
	done; exit $$status

emit_tests:
	@printf '$(COLLECTION):%s\n' $(TEST_PROGS)

install: all
	@[ -n "$(INSTALL_PATH)" ] || { echo 'error: INSTALL_PATH is not set' >&2; false; }
	@[ -e "$(KSELFTEST)/kselftest/ktap_helpers.sh" ] || { \
		echo 'error: KERNEL_SRC=$(KERNEL_SRC) has no ktap_helpers.sh; it takes Linux 6.12 or later' >&2; false; }
	mkdir -p "$(INSTALL_PATH)/$(COLLECTION)"
	cp -r "$(KSELFTEST)/run_kselftest.sh" "$(KSELFTEST)/kselftest" "$(INSTALL_PATH)"
	cp -r $(TEST_PROGS) $(TEST_FILES) $(GENERATED) "$(INSTALL_PATH)/$(COLLECTION)"
	@[ ! -e "$(LIST)" ] || sed -i '/^$(COLLECTION):/d' "$(LIST)"
	@printf '$(COLLECTION):%s\n' $(TEST_PROGS) >>"$(LIST)"

clean:
	$(RM) $(GENERATED)

.PHONY: all run_tests emit_tests install clean
