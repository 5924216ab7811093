// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making chosen calls fail. The kernel's own injection cannot
 * name a call site, and reaches neither mappings nor posts.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/gfp.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "fault.h"
#include "kernel.h"

struct llist_head drdma_fault_sites;
EXPORT_SYMBOL_GPL(drdma_fault_sites);
struct drdma_debug_kernel drdma_debug_kernel;
EXPORT_SYMBOL_GPL(drdma_debug_kernel);

static char fail_call[32];
module_param_string(fail_call, fail_call, sizeof(fail_call), 0600);
MODULE_PARM_DESC(fail_call, "Count only calls that begin with this (debug builds)");

static atomic_t fail_nth;
module_param_named(fail_nth, fail_nth.counter, int, 0600);
MODULE_PARM_DESC(fail_nth, "Counts calls down, and fails the one that reaches 0 (debug builds)");

/* In any context */
bool drdma_fault_strikes(struct drdma_fault_site *site)
{
	/* A front end's sites would be gone with its module. */
	if (atomic_inc_return(&site->calls) == 1 && within_module((uintptr_t)site, THIS_MODULE))
		llist_add(&site->node, &drdma_fault_sites);
	if (atomic_dec_if_positive(&site->countdown) &&
	    (!strstarts(site->call, fail_call) || atomic_dec_if_positive(&fail_nth)))
		return false;
	pr_info("injecting a failure of %s in %s()\n", site->call, site->caller);
	return true;
}
EXPORT_SYMBOL_GPL(drdma_fault_strikes);

/* Warn of an allocation that could keep a path's thread for ever. Return: @gfp. */
gfp_t drdma_fault_check_gfp(gfp_t gfp)
{
	bool endless = gfpflags_allow_blocking(gfp) &&
		       !(gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL));

	WARN_ONCE(endless && strstarts(current->comm, "drbd_rdma/"),
		  "a path's thread allocates with %pGg, which cannot fail\n", &gfp);
	return gfp;
}
EXPORT_SYMBOL_GPL(drdma_fault_check_gfp);
