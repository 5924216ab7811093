// SPDX-License-Identifier: GPL-2.0-only
/* What sysfs and kmod's programs know of a module. */
#include <ctype.h>

#include "module.h"
#include "system.h"

void module_find(struct module *module, const char *name)
{
	const char *const modinfo[] = { "modinfo", "--null", name, NULL };

	module->name = name;
	module->loaded_version = read_file("/sys/module/%s/version", name);
	module->info = run_program(modinfo, &module->info_size);
}

void module_free(struct module *module)
{
	free(module->loaded_version);
	free(module->info);
}

/* Return: an empty string if it has no such @key. */
const char *module_info(const struct module *module, const char *key)
{
	size_t length = strlen(key), offset;

	/* Depending on the key, modinfo prints "key=value" or "key:   value". */
	for (offset = 0; module->info && offset < module->info_size; offset++) {
		const char *entry = module->info + offset;

		if (!strncmp(entry, key, length) && (entry[length] == '=' || entry[length] == ':'))
			return entry + length + 1 + strspn(entry + length + 1, " ");
		offset += strlen(entry);
	}
	return "";
}

bool module_depends_on(const struct module *module, const struct module *other)
{
	scoped_char *list = format(",%s,", module_info(module, "depends"));
	scoped_char *entry = format(",%s,", other->name);

	return strstr(list, entry);
}

/* Return: lines of a checksum, a tab and a symbol; NULL if the kernel keeps none. */
static char *symbol_versions(const struct module *module, const char *option)
{
	const char *const modprobe[] = { "modprobe", option, module_info(module, "filename"),
					 NULL };
	size_t length;

	return run_program(modprobe, &length);
}

/* Of the one that is loaded, or else would be */
bool module_exports(const struct module *module, const char *symbol)
{
	bool loaded = module->loaded_version ||
		      !strcmp(module_info(module, "filename"), "(builtin)");
	scoped_char *list = loaded ? read_file("/proc/kallsyms") :
				     symbol_versions(module, "--show-exports");
	const char *found;

	/* In both lists, white space is around a name. */
	for (found = list; found && *found && (found = strstr(found + 1, symbol));)
		if (isspace(found[-1]) && strchr(" \t\n", found[strlen(symbol)]))
			return true;
	return false;
}

/* Return: false if the kernel would refuse @module, as it was built for a different @other. */
bool module_fits(const struct module *module, const struct module *other)
{
	scoped_char *wanted = symbol_versions(module, "--dump-modversions");
	scoped_char *offered = symbol_versions(other, "--show-exports");
	char *rest = offered, *line;

	while (wanted && (line = strsep(&rest, "\n"))) {
		scoped_char *whole = format("%s\n", line);
		const char *symbol = strchr(whole, '\t');

		/* Where modprobe finds no checksums, it prints zeroes. */
		if (symbol && strtoul(whole, NULL, 16) && strstr(wanted, symbol) &&
		    !strstr(wanted, whole))
			return false;
	}
	return true;
}
