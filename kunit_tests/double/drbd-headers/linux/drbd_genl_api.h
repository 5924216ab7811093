/* SPDX-License-Identifier: GPL-2.0-only */
/* Where DRBD has its net options up to 9.3.3 */
#include <net_conf.h>

#if DOUBLE_INTERFACE != 21
#error "this interface has its net options elsewhere"
#endif
