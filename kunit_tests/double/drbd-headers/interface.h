/* SPDX-License-Identifier: GPL-2.0-only */
/* Which transport interface the double has. A build that does not say gets the newest. */
#ifndef DOUBLE_INTERFACE
#define DOUBLE_INTERFACE 24
#endif

/* DRBD renamed the structure at some time after it changed the ops. */
#if DOUBLE_INTERFACE >= 24
#define double_net_conf drbd_net_conf
#else
#define double_net_conf net_conf
#endif
