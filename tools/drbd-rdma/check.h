/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CHECK_H
#define CHECK_H

#include "address.h"
#include "module.h"

void check_modules(void);
void check_signature(const struct module *module);
void check_devices(void);
void check_address(const union address *address, bool is_in_use);

#endif
