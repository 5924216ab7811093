/* SPDX-License-Identifier: GPL-2.0-only */
/* Where DRBD has its net options from 9.3.5 on */
#include <net_conf.h>

#if DOUBLE_INTERFACE < 23
#error "this interface has its net options elsewhere"
#endif
