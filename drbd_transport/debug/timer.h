/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DEBUG_TIMER_H
#define DRDMA_DEBUG_TIMER_H

#include <linux/timer.h>

int drdma_debug_mod_timer(struct timer_list *timer, unsigned long expires);
int drdma_debug_timer_delete_sync(struct timer_list *timer);
void drdma_debug_check_timers(const void *object);

#endif
