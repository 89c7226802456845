// SPDX-License-Identifier: GPL-2.0
/* srptctl: shows the state of the SRP target, and what is wrong with it. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "fs.h"
#include "output.h"
#include "status.h"
#include "watch.h"
#include "watchdog.h"

#define CONFIGURE_PROGRAM "srptctl-configure"
#define MIN_INTERVAL 0.01
#define MAX_INTERVAL 86400

static const char help[] =
	"Usage: srptctl doctor [--json] [--quiet]\n"
	"       srptctl status [--json] [--watch [--interval SECONDS] [--count N]]\n"
	"       srptctl restore --missing [NAME...]\n"
	"       srptctl replace OLD NEW\n"
	"\n"
	"Inspect and repair the SRP target. doctor and status only read.\n"
	"\n"
	"  doctor    find what stops an export from working, and print the cure\n"
	"  status    show ports, exports, initiators and the Linux login line\n"
	"  restore   export the saved disks and targets that are not running\n"
	"  replace   move a target's LUNs and ACLs to the port of a new card\n"
	"\n"
	"  -j, --json              print JSON\n"
	"  -q, --quiet             leave out the checks that pass\n"
	"  -w, --watch             show IOPS, throughput and errors per initiator\n"
	"  -i, --interval SECONDS  time between reports (default 1)\n"
	"  -c, --count N           stop after N reports\n"
	"  -r, --root DIR          read a copy of /sys and /etc kept in DIR\n"
	"  -h, --help              print this help\n"
	"  -V, --version           print the version\n"
	"\n"
	"Exit status: 1 if doctor finds that a configured export can't work,\n"
	"2 if srptctl can't do what was asked, and 0 otherwise.\n";

struct options {
	bool json;
	bool quiet;
	bool watch;
	double interval;
	unsigned long count;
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
		{ "root", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "jqwi:c:r:hV", names, NULL)) >=
	       0)
		apply_option(options, letter);
	if (optind != argc - 1)
		usage_error(
			"give one command: doctor, status, restore or replace");
	if (!options->watch && (options->interval || options->count))
		usage_error("--interval and --count need --watch");
	return argv[optind];
}

static void check_configuration(const struct system *sys)
{
	check_tools(sys);
	check_restore(sys);
	check_disks(sys);
	check_exports(sys);
	check_paths(sys);
	check_refusals(sys);
	check_sessions(sys);
	check_saved(sys);
	check_reservations(sys);
}

static int doctor(const struct options *options)
{
	struct json_object *document = NULL;
	struct system sys = {};

	if (options->watch)
		usage_error("--watch goes with status");
	watchdog_start();
	system_load(&sys);
	sys.saved = saved_load();
	check_access(&sys);
	check_module(&sys);
	check_cards(&sys);
	check_links(&sys);
	check_counters(&sys);
	if (check_stalls())
		check_configuration(&sys);
	if (options->json)
		document = status_to_json(&sys);
	return report_print(document, options->quiet);
}

static int status(const struct options *options)
{
	struct system sys = {};

	if (options->quiet)
		usage_error("--quiet goes with doctor");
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

/* The commands that change something need rtslib, so they are in Python. */
static void hand_over_changes(char **argv)
{
	const char *program;

	if (strcmp(argv[1], "restore") && strcmp(argv[1], "replace"))
		return;
	program = format("%s/" CONFIGURE_PROGRAM,
			 dir_name(fs_real_path("/proc/self/exe")));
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
	else
		usage_error(format("unknown command \"%s\"", command));
	arena_release();
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_TROUBLE, "can't write the output");
	return result;
}
