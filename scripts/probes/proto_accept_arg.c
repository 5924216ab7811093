// SPDX-License-Identifier: GPL-2.0-only
#include <net/sock.h>

struct proto_accept_arg probe;
