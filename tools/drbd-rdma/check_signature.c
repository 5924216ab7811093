// SPDX-License-Identifier: GPL-2.0-only
/* Would the kernel refuse a module for its signature? */
#include "check.h"
#include "finding.h"
#include "system.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define ENROL "run 'mokutil --import' on its key (on Debian /var/lib/dkms/mok.pub), and reboot"

static bool secure_boot_is_on(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	uint8_t variable[5]; /* four bytes of attributes, and the value */
	bool is_on;

	if (!file)
		return false;
	is_on = fread(variable, sizeof(variable), 1, file) && variable[4];
	fclose(file);
	return is_on;
}

/* Return: what makes the kernel demand signatures, or NULL. */
static const char *enforcer(void)
{
	scoped_char *enforce = read_file("/sys/module/module/parameters/sig_enforce");
	scoped_char *lockdown = read_file("/sys/kernel/security/lockdown");
	bool is_enforced = enforce && *enforce == 'Y';
	bool is_unlocked = lockdown && strstr(lockdown, "[none]");

	/* Some kernels ignore Secure Boot, and then say that they are not locked down. */
	if (secure_boot_is_on() && (is_enforced || !is_unlocked))
		return "Secure Boot";
	if (lockdown && !is_unlocked)
		return "the kernel's lockdown";
	return is_enforced ? "module.sig_enforce" : NULL;
}

/* Only root sees the kernel's keys. */
static bool is_unknown_to_kernel(const char *signer)
{
	scoped_char *keys = read_file("/proc/keys");

	return keys && strstr(keys, " asymmetri ") && !strstr(keys, signer);
}

void check_signature(const struct module *module)
{
	const char *signer = module_info(module, "signer"), *demand = enforcer();

	if (!module->info || !demand || !strcmp(module_info(module, "filename"), "(builtin)"))
		return;
	if (!*module_info(module, "sig_id")) {
		finding(ERROR, "signature", "%s is not signed, which %s demands", module->name,
			demand);
		remedy("build it with DKMS, which signs it; " ENROL);
	} else if (!module->loaded_version && is_unknown_to_kernel(signer)) {
		finding(WARNING, "signature",
			"%s is signed by '%s', but the kernel has no such key", module->name,
			signer);
		remedy("if DKMS signed it, " ENROL);
	} else {
		finding(FINE, "signature", "%s is signed, as %s demands", module->name, demand);
	}
}
