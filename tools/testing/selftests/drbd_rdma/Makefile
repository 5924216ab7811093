# SPDX-License-Identifier: GPL-2.0-only
# TEST_PROGS run on a controlling machine, TEST_GEN_FILES on the nodes.

OUTPUT ?= .
CFLAGS += -O2 -Wall -Wextra -Werror

TEST_PROGS := connection.sh kunit.sh replication.sh vectors.sh
TEST_FILES := drbd.sh lib.sh
TEST_GEN_FILES := offset_io open_socket

all: $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))

$(OUTPUT)/%: %.c
	$(CC) $(CFLAGS) -o $@ $<

clean:
	$(RM) $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))

.PHONY: all clean
