// SPDX-License-Identifier: GPL-2.0
/* srptctl: shows the state of the SRP target, and what is wrong with it. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "checks.h"
#include "fs.h"
#include "metrics.h"
#include "output.h"
#include "status.h"
#include "top.h"
#include "watch.h"
#include "watchdog.h"

#define CONFIGURE_PROGRAM "srptctl-configure"
#define MIN_INTERVAL 0.01
#define MAX_INTERVAL 86400

static const char help[] =
	"Usage: srptctl doctor [--json] [--quiet]\n"
	"       srptctl status [--json] [--watch [--interval SECONDS] [--count N]]\n"
	"       srptctl top [--json] [--interval SECONDS] [--count N] [--sort COLUMN]\n"
	"       srptctl metrics\n"
	"\n"
	"Inspect the SRP target:\n"
	"\n"
	"  doctor    find what stops an export from working, and print the cure\n"
	"  status    show ports, exports, initiators and the Linux login line\n"
	"  top       show the load and latency of each host and LUN\n"
	"  metrics   print counters and findings for Prometheus\n"
	"\n"
	"  -j, --json              print JSON\n"
	"  -q, --quiet             leave out the checks that pass\n"
	"  -w, --watch             show IOPS, throughput and errors per initiator\n"
	"  -i, --interval SECONDS  time between reports (default 1)\n"
	"  -c, --count N           stop after N reports\n"
	"  -s, --sort COLUMN       order the rows of top (default p99)\n"
	"  -r, --root DIR          read a copy of /sys and /etc kept in DIR\n"
	"  -h, --help              print this help\n"
	"  -V, --version           print the version\n"
	"\n"
	"Change it, on all ports at once, and save it. Each has a help and a dry run:\n"
	"\n"
	"  disk add NAME PATH      export a block device, or a thin image file\n"
	"  disk accept NAME        take what is at its path now for that disk\n"
	"  disk remove NAME        stop exporting it; its data stays\n"
	"  host add NAME [GID...]  admit a host, or one that was lately refused\n"
	"  host remove NAME        end its sessions, and forget it\n"
	"  map DISK HOST...        give a disk to hosts; unmap takes it back\n"
	"  resize DISK [SIZE]      grow a disk, and tell its hosts\n"
	"  limit HOST              limit its IOPS, MB/s or depth\n"
	"  block HOST              end its sessions, and keep its disks; see unblock\n"
	"  drain PORT              move I/O away from a port; see undrain\n"
	"  replace OLD NEW         give a new port all that an old one had\n"
	"  restore --missing       export the saved disks that have since arrived\n"
	"  cluster ACTION          go from one gateway to two, which fail over\n"
	"\n"
	"Exit status: 1 if doctor finds that a configured export can't work,\n"
	"2 if srptctl can't do what was asked, and 0 otherwise.\n";

struct options {
	bool json;
	bool quiet;
	bool watch;
	double interval;
	unsigned long count;
	const char *sort;
	const char *root;
};

static _Noreturn void usage_error(const char *message)
{
	if (message)
		warnx("%s", printable(message));
	fputs("Try \"srptctl --help\".\n", stderr);
	exit(EXIT_TROUBLE);
}

static double parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= MIN_INTERVAL && seconds <= MAX_INTERVAL))
		usage_error(
			format("--interval takes %g to %d seconds, not \"%s\"",
			       MIN_INTERVAL, MAX_INTERVAL, text));
	return seconds;
}

static unsigned long parse_count(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (*end || count < 1)
		usage_error(format(
			"--count takes a whole number from 1, not \"%s\"",
			text));
	return count;
}

static enum column parse_column(const char *text)
{
	const char *names = "";

	for (enum column column = 0; column < NR_COLUMNS; column++) {
		if (!strcasecmp(text, column_name(column)))
			return column;
		names = format("%s %s,", names, column_name(column));
	}
	usage_error(format("--sort takes%s not \"%s\"", names, text));
}

static void apply_option(struct options *options, int letter)
{
	switch (letter) {
	case 'j':
		options->json = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'w':
		options->watch = true;
		break;
	case 'i':
		options->interval = parse_interval(optarg);
		break;
	case 'c':
		options->count = parse_count(optarg);
		break;
	case 's':
		options->sort = optarg;
		break;
	case 'r':
		options->root = optarg;
		break;
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("srptctl " VERSION);
		exit(EXIT_SUCCESS);
	default:
		usage_error(NULL);
	}
}

static void check_options(const struct options *options, const char *command)
{
	bool is_top = !strcmp(command, "top");

	if (!options->watch && !is_top && (options->interval || options->count))
		usage_error("--interval and --count need --watch, or top");
	if (options->watch && strcmp(command, "status"))
		usage_error("--watch goes with status");
	if (options->quiet && strcmp(command, "doctor"))
		usage_error("--quiet goes with doctor");
	if (options->sort && !is_top)
		usage_error("--sort goes with top");
	if (options->json && !strcmp(command, "metrics"))
		usage_error("--json goes with doctor, status and top");
}

/* Returns the command. */
static const char *parse_arguments(int argc, char **argv,
				   struct options *options)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "sort", required_argument, NULL, 's' },
		{ "root", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "jqwi:c:s:r:hV", names,
				     NULL)) >= 0)
		apply_option(options, letter);
	if (optind != argc - 1)
		usage_error("give one command, such as doctor or status");
	check_options(options, argv[optind]);
	return argv[optind];
}

static void check_configuration(const struct system *sys)
{
	bool all_running = false;

	check_tools(sys);
	if (!sys->cluster.exists)
		all_running = check_restore(sys);
	check_disks(sys);
	check_exports(sys);
	check_paths(sys);
	check_refusals(sys);
	check_sessions(sys);
	check_hosts(sys);
	if (sys->cluster.exists) {
		check_cluster(sys);
		return;
	}
	check_saved(sys, all_running);
	check_reservations(sys);
}

static void examine(struct system *sys)
{
	watchdog_start();
	system_load(sys);
	sys->saved = saved_load();
	check_access(sys);
	check_module(sys);
	check_cards(sys);
	check_links(sys);
	check_counters(sys);
	if (check_stalls())
		check_configuration(sys);
	check_commands(sys);
}

static int doctor(const struct options *options)
{
	struct system sys = {};

	examine(&sys);
	return report_print(options->json ? status_to_json(&sys) : NULL,
			    options->quiet);
}

/* The findings are among the metrics, so they don't change the exit status. */
static int metrics(void)
{
	struct system sys = {};

	examine(&sys);
	metrics_print(&sys);
	return EXIT_SUCCESS;
}

static int status(const struct options *options)
{
	struct system sys = {};

	if (options->watch)
		return watch(options->interval ?: 1, options->count,
			     options->json);
	watchdog_start();
	system_load(&sys);
	if (options->json)
		json_print(status_to_json(&sys), false);
	else
		status_print(&sys);
	return EXIT_SUCCESS;
}

static bool changes_configuration(const char *command)
{
	static const char *const names[] = {
		"disk",	   "host",    "map",	 "unmap", "resize",
		"limit",   "block",   "unblock", "drain", "undrain",
		"replace", "restore", "cluster",
	};

	for_each(name, names, ARRAY_SIZE(names))
		if (!strcmp(command, *name))
			return true;
	return false;
}

/* These commands need rtslib, so they are in Python, which calls back for the status. */
static void hand_over_changes(char **argv)
{
	bool dry_run = !strcmp(argv[1], "--dry-run") && argv[2];
	const char *self, *program;

	if (!changes_configuration(argv[1 + dry_run]))
		return;
	self = fs_real_path("/proc/self/exe");
	program = format("%s/" CONFIGURE_PROGRAM, dir_name(self));
	setenv("SRPTCTL", self, 1);
	execv(program, argv);
	err(EXIT_TROUBLE, "can't run %s", printable(program));
}

int main(int argc, char **argv)
{
	struct options options = {};
	const char *command;
	int result;

	if (argc > 1)
		hand_over_changes(argv);
	command = parse_arguments(argc, argv, &options);
	if (options.root && fs_use_tree(options.root))
		err(EXIT_TROUBLE, "%s", printable(options.root));
	if (!strcmp(command, "doctor"))
		result = doctor(&options);
	else if (!strcmp(command, "status"))
		result = status(&options);
	else if (!strcmp(command, "top"))
		result = top(options.interval ?: 1, options.count, options.json,
			     parse_column(options.sort ?: "p99"));
	else if (!strcmp(command, "metrics"))
		result = metrics();
	else
		usage_error(format("unknown command \"%s\"", command));
	arena_release();
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_TROUBLE, "can't write the output");
	return result;
}
