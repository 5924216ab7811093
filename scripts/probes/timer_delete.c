// SPDX-License-Identifier: GPL-2.0-only
#include <linux/timer.h>

void *probe[] = { timer_delete, timer_delete_sync };
