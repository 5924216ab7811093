/* SPDX-License-Identifier: GPL-2.0-only */
/* Only hides the header of the kernel's own DRBD. */
