/* SPDX-License-Identifier: GPL-2.0-only */
/* Where DRBD has its net options after 9.3.3 */
#ifdef DOUBLE_PAGE_CHAINS
#error "the page-chain variant of the double has no generated headers"
#endif

#include <net_conf.h>
