// SPDX-License-Identifier: GPL-2.0
/* A pair of gateways: whether either could take over, and only one at a time. */
#include <string.h>

#include "checks.h"
#include "fs.h"
#include "names.h"
#include "output.h"
#include "program.h"

#define BOOT_DROP_IN \
	"/usr/{local/,}lib/systemd/system/{rtslib-fb-targetctl,target}.service.d/srptctl.conf"

/* Pacemaker takes any of five words, in either case, for false. */
#define FENCING_IS_OFF                                                                   \
	"crm_config//nvpair[@name='stonith-enabled' and contains(' false no n off 0 ', " \
	"concat(' ', translate(@value, 'FALSENO', 'falseno'), ' '))]"
#define HAS_FENCE_DEVICE                             \
	"resources//primitive[@class='stonith'] or " \
	"crm_config//nvpair[@name='stonith-watchdog-timeout' and @value!='0']"
#define CIB_HAS_NO_MATCH "105"
/* Release 0.1.0 printed the rule without this; see srptconf/engines.py. */
#define RULE_IGNORES_DRBD                                                              \
	"constraints/rsc_location[@rsc='srpt-drbd-clone']/rule[@id='srpt-links-rule']" \
	"[not(expression[@attribute='master-srpt-drbd'])]"

static void show_pacemaker(void)
{
	cure_on(ON_TARGET, "shows why", "crm_mon -1");
}

static bool has_role(const struct gateway *gateway, const char *role)
{
	return !strcmp(gateway->role, role);
}

static void check_roles(const struct gateway *own, const struct gateway *peer)
{
	const struct gateway *active = has_role(own, "active") ? own : peer;
	const struct gateway *other = active == own ? peer : own;

	if (has_role(own, "single")) {
		finding(peer->published ? LEVEL_ERROR : LEVEL_WARNING,
			"cluster", "%s serves its disks outside the cluster",
			own->name);
		because("With a gateway that Pacemaker promotes, there would be two active ones.");
		cure_on(ON_TARGET, "stops them, until Pacemaker exports them",
			"srptctl cluster release");
	} else if (!has_role(active, "active")) {
		finding(LEVEL_ERROR, "cluster", "no gateway is active");
		because("%s is %s, and %s is %s. Hosts can't read or write.",
			own->name, own->role, peer->name, peer->role);
		show_pacemaker();
	} else if (!has_role(other, "standby")) {
		finding(LEVEL_WARNING, "cluster",
			"%s is active, but has no standby", active->name);
		because("The role of %s is %s, so there can be no failover.",
			other->name, other->role);
		show_pacemaker();
	} else {
		finding(LEVEL_OK, "cluster", "%s is active, and %s in standby",
			active->name, other->name);
	}
	if (peer->published && !peer->linked) {
		finding(LEVEL_WARNING, "cluster", "no port of %s is up",
			peer->name);
		because("Hosts can't reach it. Run srptctl doctor there.");
	}
}

/* Returns a disk's serial number, size and block size in words. */
static const char *terms_of(const struct gateway *gateway, const char *name)
{
	for_each(disk, gateway->disks.words, gateway->disks.count) {
		const char *sizes = dir_name(*disk);

		if (!strcmp(between(*disk, "", "/"), name))
			return format(
				"has %s bytes in blocks of %s, and the serial number %s",
				base_name(sizes), base_name(*disk),
				base_name(dir_name(sizes)));
	}
	return "is absent";
}

static void report_disks_only_on(const struct gateway *one,
				 const struct gateway *other, bool changed_too)
{
	for_each(disk, one->disks.words, one->disks.count) {
		const char *name = between(*disk, "", "/");
		const char *theirs = terms_of(other, name);

		if (words_have(&other->disks, *disk) ||
		    (!changed_too && strcmp(theirs, "is absent")))
			continue;
		finding(LEVEL_ERROR, "cluster",
			"%s differs between the gateways", name);
		because("On %s it %s. On %s it %s.", one->name,
			terms_of(one, name), other->name, theirs);
	}
}

static void report_descriptions(const struct gateway *own,
				const struct gateway *peer)
{
	bool ours_wins = own->generation == peer->generation ?
				 has_role(own, "active") :
				 own->generation > peer->generation;
	const char *remote = shell_word(format("%s:" CLUSTER_FILE, peer->name));

	finding(LEVEL_WARNING, "cluster",
		"the gateways have different descriptions");
	because("A host may lack its standby paths. That of %s is the one to keep.",
		(ours_wins ? own : peer)->name);
	cure("scp %s %s", ours_wins ? CLUSTER_FILE : remote,
	     ours_wins ? remote : CLUSTER_FILE);
}

static void compare_gateways(const struct gateway *own,
			     const struct gateway *peer)
{
	unsigned int before = report_count();

	if (!own->published || !peer->published)
		return;
	report_disks_only_on(own, peer, true);
	report_disks_only_on(peer, own, false);
	if (strcmp(own->digest, peer->digest))
		report_descriptions(own, peer);
	if (report_count() == before)
		finding(LEVEL_OK, "cluster",
			"both gateways present the same disks");
}

/* Returns the exit status of a search in Pacemaker's configuration. */
static const char *cib_search(const char *condition)
{
	return trimmed(program_output(format(
		PACEMAKER_TOOL
		"cibadmin --query --xpath \"/cib/configuration[%s]\" >/dev/null; echo $?",
		condition)));
}

static void check_promotion_rule(void)
{
	if (strcmp(cib_search(RULE_IGNORES_DRBD), "0"))
		return;
	finding(LEVEL_ERROR, "cluster", "Pacemaker may promote old data");
	because("The rule srpt-links gives a score to a gateway to which DRBD gives none. After both gateways have lost power, the one that lacks the last writes could serve.");
	cure("cibadmin --modify --scope constraints --xml-text '<rule id=\"srpt-links-rule\"><expression id=\"srpt-links-data\" attribute=\"master-srpt-drbd\" operation=\"defined\"/></rule>'");
}

static void check_fencing(void)
{
	const char *status = cib_search("not(" FENCING_IS_OFF
					") and (" HAS_FENCE_DEVICE ")");

	if (!strcmp(status, "0")) {
		finding(LEVEL_OK, "fencing", "Pacemaker has a way to fence");
	} else if (!strcmp(status, CIB_HAS_NO_MATCH)) {
		finding(LEVEL_ERROR, "fencing", "Pacemaker has no fencing");
		because("It has no fence device, or stonith-enabled is off. Then either no gateway takes over, or both may write. The manual's two-gateways.rst has the steps.");
	} else if (*status) {
		finding(LEVEL_WARNING, "fencing", "Pacemaker does not answer");
		cure_on(ON_TARGET, "shows why", "systemctl status pacemaker");
	}
}

static void check_drbd_fencing(void)
{
	const char *shown = program_output("timeout 10 drbdsetup show srpt");

	if (!strstr(shown, "meta-disk") ||
	    strstr(shown, "resource-and-stonith"))
		return;
	finding(LEVEL_ERROR, "fencing", "DRBD has no fencing");
	because("After a cut of its link, a gateway with old data could be promoted.");
	cure_on(ON_TARGET, "shows what its resource must say",
		"srptctl cluster drbd");
}

static const char *first_saved_part(const struct system *sys)
{
	const struct cluster *cluster = &sys->cluster;

	for_each(store, sys->saved.backstores.stores,
		 sys->saved.backstores.count)
		if (words_have(&cluster->disks, base_name(store->id)))
			return store->id;
	for_each(exp, sys->saved.exports.exports, sys->saved.exports.count)
		for_each(gateway, cluster->gateways, cluster->nr_gateways)
			if (words_have(&gateway->ports, exp->label))
				return exp->label;
	return NULL;
}

static void check_boot(const struct system *sys)
{
	const char *part = first_saved_part(sys);
	bool guarded = fs_glob(BOOT_DROP_IN).count;

	if (!part) {
		finding(LEVEL_OK, "saved",
			"a boot leaves the disks to Pacemaker");
		return;
	}
	finding(guarded ? LEVEL_WARNING : LEVEL_ERROR, "saved",
		"a restore would make a second active gateway");
	because("%s has %s, as after targetcli has saved on a gateway. %s",
		sys->saved.file, part,
		guarded ?
			"A boot leaves it out, but targetctl restore would not." :
			"The next boot restores it.");
	cure("srptctl cluster release");
}

void check_cluster(const struct system *sys)
{
	const struct gateway *own = cluster_gateway(&sys->cluster, true);
	const struct gateway *peer = cluster_gateway(&sys->cluster, false);

	if (!own) {
		finding(LEVEL_ERROR, "cluster", CLUSTER_FILE " can't be used");
		because("%s, so this gateway can't be started or promoted.",
			sys->cluster.nr_gateways ?
				"It lacks the name that uname -n prints here" :
				"It is damaged, or only root may read it");
		return;
	}
	check_roles(own, peer);
	compare_gateways(own, peer);
	check_fencing();
	if (sys->cluster.uses_drbd) {
		check_drbd_fencing();
		check_promotion_rule();
	}
	if (!has_role(own, "single"))
		check_boot(sys);
}
