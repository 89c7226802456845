// SPDX-License-Identifier: GPL-2.0
/* Port error counters. They count since boot, so what matters is a rise. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "fs.h"
#include "output.h"

#define SAMPLE_SECONDS 1

struct sample {
	uint64_t values[NR_PORT_ERROR_FILES];
	bool any;
};

static struct sample take_sample(const struct port *port)
{
	struct sample sample = {};

	for (size_t i = 0; i < NR_PORT_ERROR_FILES; i++) {
		sample.values[i] = fs_number(port->path, port_error_files[i]);
		/* A link goes down whenever its far end restarts. */
		if (!strstr(port_error_files[i], "link_downed"))
			sample.any |= sample.values[i] != 0;
	}
	return sample;
}

static void compare_samples(const struct port *port, const struct sample *old)
{
	struct sample now = take_sample(port);
	const char *list = NULL;
	bool rising = false;

	for (size_t i = 0; i < NR_PORT_ERROR_FILES; i++) {
		if (!now.values[i])
			continue;
		list = format("%s%s%s %" PRIu64, list ?: "", list ? ", " : "",
			      base_name(port_error_files[i]), now.values[i]);
		if (now.values[i] > old->values[i]) {
			list = format("%s (+%" PRIu64 ")", list,
				      now.values[i] - old->values[i]);
			rising = true;
		}
	}
	finding(rising ? LEVEL_WARNING : LEVEL_ADVICE, "counters",
		"%s has %s: %s", port->label,
		rising ? "rising error counters" : "counted errors",
		list ?: "since cleared");
	if (rising)
		because("The fabric is losing packets; the disk is not at fault. Reseat or replace the cable%s.",
			port->infiniband ?
				"" :
				", and check flow control along the path");
	else
		because("They did not rise in %s. Look again under load; a counter that is full stops until it is cleared.",
			plural(SAMPLE_SECONDS, "second"));
	if (port->infiniband)
		cure_on(ON_TARGET, "clears the counters",
			"perfquery -C %s -P %u -R", shell_word(port->device),
			port->number);
	else if (port->netdev)
		cure_on(ON_TARGET, "shows drops and pause frames",
			"ethtool -S %s", shell_word(port->netdev));
}

void check_counters(const struct system *sys)
{
	struct sample *samples =
		arena_alloc(sys->ports.count, sizeof(*samples));
	bool any = false;

	for (size_t i = 0; i < sys->ports.count; i++) {
		samples[i] = take_sample(&sys->ports.ports[i]);
		any |= samples[i].any;
	}
	if (!any) {
		if (sys->ports.count)
			finding(LEVEL_OK, "counters",
				"no port has counted an error");
		return;
	}
	sleep(SAMPLE_SECONDS);
	for (size_t i = 0; i < sys->ports.count; i++)
		if (samples[i].any)
			compare_samples(&sys->ports.ports[i], &samples[i]);
}
