// SPDX-License-Identifier: GPL-2.0
/*
 * Times reads of 4 KiB, one at a time. fio reports nothing until its last read
 * has ended, which behind a stalled LUN may be never. So a child reads, and its
 * parent reports whatever the child has achieved when the time is up.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "latency.h"
#include "stat.h"

#define READ_BYTES 4096
#define ENOUGH_READS 5000
#define MAX_READS 100000
#define WARM_UP_MS 30
#define POLL_MS 50
#define LIMIT_MS 2000

struct log {
	atomic_uint reads;
	uint64_t ns[MAX_READS];
};

static void read_until_killed(const char *disk, struct log *log)
{
	void *block = aligned_alloc(READ_BYTES, READ_BYTES);
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/dev/%s", disk);
	fd = open(path, O_RDONLY | O_DIRECT);
	if (fd < 0 || !block)
		err(1, "%s", path);
	for (off_t i = 0; i < MAX_READS; i++) {
		uint64_t start = now();

		if (pread(fd, block, READ_BYTES, i * READ_BYTES) != READ_BYTES)
			err(1, "reading %s", path);
		log->ns[i] = now() - start;
		log->reads = i + 1;
	}
	errx(1, "%s is faster than the log allows for", path);
}

static void let_read(pid_t reader, const struct log *log)
{
	for (int ms = 0; ms < LIMIT_MS && log->reads < ENOUGH_READS;
	     ms += POLL_MS) {
		usleep(POLL_MS * 1000);
		if (waitpid(reader, NULL, WNOHANG))
			errx(1, "the reader has ended");
	}
}

/* Prints a JSON object. The reader may outlive this process, until its read ends. */
void measure_latency(const char *disk, const char *neighbour)
{
	struct log *log = mmap(NULL, sizeof(*log), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1,
			       0);
	uint64_t beside, elapsed;
	unsigned int reads;
	pid_t reader;

	if (log == MAP_FAILED)
		err(1, "mapping the log");
	reader = fork();
	if (reader < 0)
		err(1, "fork");
	if (!reader)
		read_until_killed(disk, log);

	usleep(WARM_UP_MS * 1000);
	beside = progress(neighbour).ios;
	reads = log->reads;
	elapsed = now();
	let_read(reader, log);
	elapsed = now() - elapsed;
	kill(reader, SIGKILL);
	beside = progress(neighbour).ios - beside;

	printf("{\"elapsed\": %" PRIu64, elapsed);
	printf(", \"neighbour_ios\": %" PRIu64 ", \"latencies\": [", beside);
	for (unsigned int i = reads; i < log->reads; i++)
		printf("%s%" PRIu64, i > reads ? ", " : "", log->ns[i]);
	printf("]}\n");
}
