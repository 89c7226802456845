// SPDX-License-Identifier: GPL-2.0
/* What survives a reboot: rtslib's saved configuration, and reservations. */
#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "fs.h"
#include "output.h"

#define RESTORE_UNITS "{rtslib-fb-targetctl,target}.service"

static void check_restore_unit(void)
{
	struct path_list units =
		fs_glob("/{usr/,}lib/systemd/system/" RESTORE_UNITS);

	if (!fs_exists("/run/systemd/system") || !units.count ||
	    fs_glob("/etc/systemd/system/*.wants/" RESTORE_UNITS).count)
		return;
	finding(LEVEL_WARNING, "saved",
		"the configuration is not restored at boot");
	because("The service that restores it is disabled.");
	cure("systemctl enable %s", base_name(units.paths[0]));
}

void report_unsaved(void)
{
	finding(LEVEL_WARNING, "saved", "the configuration is not saved");
}

/* Only the administrator knows whether it was removed, or has been lost. */
static void report_removal(const struct system *sys, const char *what)
{
	report_unsaved();
	because("%s has %s, which is not running. A reboot brings it back. If it was removed on purpose, save again; that erases it for good.",
		sys->saved.file, what);
}

static void compare_config(const struct system *sys)
{
	const char *removed = first_not_running(sys);
	const char *change = first_not_saved(sys);

	if (removed && (sys->exports.count || sys->saved.exports.count)) {
		report_removal(sys, removed);
	} else if (change) {
		report_unsaved();
		because("In %s, %s. A reboot loses the change.",
			sys->saved.file, change);
		cure_unsaved(sys, false);
	} else if (sys->exports.count) {
		finding(LEVEL_OK, "saved", "the configuration is saved in %s",
			sys->saved.file);
		check_restore_unit();
	}
}

static void explain_unreadable(void)
{
	if (!fs_was_denied()) {
		because("Its file system has stalled or failed.");
		return;
	}
	because("It needs root's privileges.");
	cure("sudo srptctl doctor");
}

/* check_restore() has reported a faulty file, and missing disks and targets. */
void check_saved(const struct system *sys, bool all_running)
{
	if (sys->saved.unreadable) {
		finding(LEVEL_ADVICE, "saved", "%s can't be read",
			sys->saved.file);
		explain_unreadable();
	} else if (!sys->saved.file && sys->exports.count) {
		report_unsaved();
		because("A reboot loses every export.");
		cure_unsaved(sys, false);
	} else if (sys->saved.file && !sys->saved.fault && all_running) {
		compare_config(sys);
	}
}

void check_reservations(const struct system *sys)
{
	const char *root = fs_text(LIO_DIR, "dbroot");
	const char *pr = format("%s/pr", root);
	const char *alua = format("%s/alua", root);

	if (!sys->exports.count || !*root || fs_is_hidden(pr))
		return;
	if (fs_exists("%s", pr) && fs_exists("%s", alua)) {
		finding(LEVEL_OK, "reservations",
			"reservations and ALUA state can be saved in %s", root);
		return;
	}
	finding(LEVEL_ADVICE, "reservations",
		"reservations and ALUA state can't be saved");
	because("LIO writes them to pr/ and alua/ under %s, but doesn't make these. The hosts' persistent (APTPL) registrations fail without them.",
		root);
	cure("mkdir -p %s %s", shell_word(pr), shell_word(alua));
}
