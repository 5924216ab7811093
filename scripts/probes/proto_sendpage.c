// SPDX-License-Identifier: GPL-2.0-only
#include <linux/net.h>

struct proto_ops probe = { .sendpage = NULL };
