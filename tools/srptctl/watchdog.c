// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps srptctl from hanging with the disk that it should report.
 *
 * A stalled disk can block a look at its image, and at configfs while one of
 * its LUNs is being deleted. No signal ends such a wait. So the work is done in
 * a child, which publishes each path that it touches. If it stays on one for
 * too long, the parent abandons it, and starts another that skips that path.
 */
#include <err.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arena.h"
#include "watchdog.h"

/* The limit halves with each stall, as one disk can block many paths. */
#define FIRST_LIMIT_MS 1500
#define LAST_LIMIT_MS 200

struct progress {
	atomic_ulong steps; /* odd while the child is at @path */
	char path[PATH_MAX];
};

struct stall {
	const struct stall *next;
	const char *path;
};

/* An abandoned child must not keep a pipe open, so it writes to these files. */
struct spool {
	FILE *out;
	FILE *errors;
};

static struct progress *progress;
static const struct stall *stalls;

static bool is_within(const char *path, const char *dir)
{
	size_t len = strlen(dir);

	return !strncmp(path, dir, len) && (!path[len] || path[len] == '/');
}

/* Says whether @path may be touched. If so, watchdog_leave() must follow. */
bool watchdog_enter(const char *path)
{
	for (const struct stall *stall = stalls; stall; stall = stall->next)
		if (is_within(path, stall->path))
			return false;
	if (progress) {
		snprintf(progress->path, sizeof(progress->path), "%s", path);
		progress->steps++;
	}
	return true;
}

void watchdog_leave(void)
{
	if (progress)
		progress->steps++;
}

/* Returns @dir or a path under it that did not answer, or NULL. */
const char *watchdog_stalled(const char *dir)
{
	for (const struct stall *stall = stalls; stall; stall = stall->next)
		if (is_within(stall->path, dir))
			return stall->path;
	return NULL;
}

static int checked(int result)
{
	if (result < 0)
		err(EXIT_TROUBLE, "can't start");
	return result;
}

/* A terminal is left as it is, since the output adapts to it. */
static FILE *spool_for(int fd)
{
	if (isatty(fd))
		return NULL;
	return must(fdopen(checked(memfd_create("output", MFD_CLOEXEC)), "r"));
}

static void become_child(struct spool spool)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (spool.out)
		checked(dup2(fileno(spool.out), STDOUT_FILENO));
	if (spool.errors)
		checked(dup2(fileno(spool.errors), STDERR_FILENO));
}

static void pass_on(FILE *spool, FILE *to)
{
	char buffer[BUFSIZ];
	size_t len;

	if (!spool)
		return;
	rewind(spool);
	while ((len = fread(buffer, 1, sizeof(buffer), spool)))
		fwrite(buffer, 1, len, to);
}

static _Noreturn void finish(pid_t child, struct spool spool)
{
	int status;

	checked(waitpid(child, &status, 0));
	pass_on(spool.out, stdout);
	pass_on(spool.errors, stderr);
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_TROUBLE, "can't write the output");
	if (WIFSIGNALED(status))
		errx(EXIT_TROUBLE, "%s", strsignal(WTERMSIG(status)));
	exit(WEXITSTATUS(status));
}

/* Returns when the child has ended, or with true when it is stuck. */
static bool gets_stuck(pid_t child, int limit_ms)
{
	struct pollfd ended = { checked(pidfd_open(child, 0)), POLLIN, 0 };
	unsigned long before, now = 0;
	int ready;

	do {
		before = now;
		ready = poll(&ended, 1, limit_ms);
		now = progress->steps;
	} while (ready <= 0 && (now != before || now % 2 == 0));
	close(ended.fd);
	return ready <= 0;
}

static void abandon(pid_t child)
{
	struct stall *stall = arena_alloc(1, sizeof(*stall));

	kill(child, SIGKILL);
	*stall = (struct stall){ stalls, format("%s", progress->path) };
	stalls = stall;
}

/* Returns only in a child, whose output and exit status become srptctl's. */
void watchdog_start(void)
{
	int limit_ms = FIRST_LIMIT_MS;

	/* A caller that ignores SIGCHLD would have the child's status dropped. */
	signal(SIGCHLD, SIG_DFL);
	for (;;) {
		struct spool spool = { spool_for(STDOUT_FILENO),
				       spool_for(STDERR_FILENO) };
		pid_t child;

		progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		must(progress == MAP_FAILED ? NULL : progress);
		child = checked(fork());
		if (!child)
			return become_child(spool);
		if (!gets_stuck(child, limit_ms))
			finish(child, spool);
		abandon(child);
		if (limit_ms / 2 >= LAST_LIMIT_MS)
			limit_ms /= 2;
	}
}
