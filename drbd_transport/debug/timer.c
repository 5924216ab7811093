// SPDX-License-Identifier: GPL-2.0-only
/*
 * Timers that fire late, and timers that are freed while their handler could be
 * running. The kernel only warns of those that are freed while pending.
 */
#include <linux/export.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "kernel.h"
#include "timer.h"

/* The timers that have been set since their last timer_delete_sync(), by address */
static DEFINE_XARRAY_FLAGS(unsynced, XA_FLAGS_LOCK_BH);

int drdma_debug_mod_timer(struct timer_list *timer, unsigned long expires)
{
	unsigned long beyond = READ_ONCE(drdma_debug_kernel.late_beyond);
	unsigned long delay = READ_ONCE(drdma_debug_kernel.timer_delay);
	int was_pending;

	/* Without memory, this timer goes unchecked. */
	xa_store_bh(&unsynced, (uintptr_t)timer, timer, GFP_ATOMIC | __GFP_NOWARN);
	was_pending = mod_timer(timer, expires + delay);
	atomic_add(!!delay, &drdma_debug_kernel.late_timers);
	/* The wheel has placed the timer by now, and does not look at its time again. */
	if (beyond && time_after(expires, jiffies + beyond)) {
		timer->expires = jiffies - 1;
		atomic_inc(&drdma_debug_kernel.late_timers);
	}
	return was_pending;
}
EXPORT_SYMBOL_GPL(drdma_debug_mod_timer);

int drdma_debug_timer_delete_sync(struct timer_list *timer)
{
	int was_pending = timer_delete_sync(timer);

	xa_erase_bh(&unsynced, (uintptr_t)timer);
	return was_pending;
}
EXPORT_SYMBOL_GPL(drdma_debug_timer_delete_sync);

/* @object is about to be passed to kfree(). */
void drdma_debug_check_timers(const void *object)
{
	unsigned long first = (uintptr_t)object, address;
	struct timer_list *timer;

	if (ZERO_OR_NULL_PTR(object))
		return;
	xa_for_each_range(&unsynced, address, timer, first, first + ksize(object) - 1) {
		WARN_ONCE(1, "timer %ps is freed without timer_delete_sync()\n", timer->function);
		xa_erase_bh(&unsynced, address);
	}
}
EXPORT_SYMBOL_GPL(drdma_debug_check_timers);
