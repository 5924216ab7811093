// SPDX-License-Identifier: GPL-2.0-only
/* What sysfs and kmod's programs know of a module. */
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
	char *list __autofree = format(",%s,", module_info(module, "depends"));
	char *entry __autofree = format(",%s,", other->name);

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

/* Return: false if the kernel would refuse @module, as it was built for a different @other. */
bool module_fits(const struct module *module, const struct module *other)
{
	char *wanted __autofree = symbol_versions(module, "--dump-modversions");
	char *offered __autofree = symbol_versions(other, "--show-exports");
	char *rest = offered, *line;

	while (wanted && (line = strsep(&rest, "\n"))) {
		char *whole __autofree = format("%s\n", line);
		const char *symbol = strchr(whole, '\t');

		if (symbol && strstr(wanted, symbol) && !strstr(wanted, whole))
			return false;
	}
	return true;
}
