/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MODULE_H
#define MODULE_H

#include "util.h"

/* A kernel module: the one that is loaded, and the file that modprobe would load */
struct module {
	const char *name;
	char *loaded_version; /* NULL if it is not loaded */
	char *info; /* from modinfo; NULL if it is not installed */
	size_t info_size;
};

void module_find(struct module *module, const char *name);
void module_free(struct module *module);
const char *module_info(const struct module *module, const char *key);
bool module_depends_on(const struct module *module, const struct module *other);
bool module_exports(const struct module *module, const char *symbol);
bool module_fits(const struct module *module, const struct module *other);

#endif
