# SPDX-License-Identifier: GPL-2.0-only
# TEST_PROGS run on a controlling machine, TEST_GEN_FILES on the nodes.

OUTPUT ?= .
CFLAGS += -O2 -Wall -Wextra -Werror

TEST_PROGS := churn.sh conformance.sh connection.sh kunit.sh linbit.sh multipath.sh namespaces.sh \
	outage.sh pressure.sh replication.sh replication_with_linbit_primary.sh \
	replication_with_linbit_secondary.sh vectors.sh
TEST_FILES := drbd.sh faults.sh lib.sh
TEST_GEN_FILES := offset_io open_socket verified_load

all: $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))

$(OUTPUT)/%: %.c
	$(CC) $(CFLAGS) -o $@ $<

clean:
	$(RM) $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))

.PHONY: all clean
