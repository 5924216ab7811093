/* SPDX-License-Identifier: GPL-2.0-only */
/* The build tells DRBD 9.2.15 from older ones by this. */
#define DRBD_DRBD8_COMPAT_MODE_DEF 0
