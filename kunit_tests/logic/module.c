// SPDX-License-Identifier: GPL-2.0-only
/* The suites of this module drive the parts of the engine that make no verbs call. */
#include <linux/module.h>

#include "../support.h"

unsigned int drdma_test_seed = DEFAULT_SEED;
module_param_named(seed, drdma_test_seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of the random schedules");

MODULE_DESCRIPTION("KUnit tests of drbd_rdma's logic");
MODULE_LICENSE("GPL");
