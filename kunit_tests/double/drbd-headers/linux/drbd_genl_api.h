/* SPDX-License-Identifier: GPL-2.0-only */
/* Where DRBD has its net options up to 9.3.3 */
#ifndef DOUBLE_PAGE_CHAINS
#error "the bio variant of the double has generated headers instead"
#endif

#include <net_conf.h>
