// SPDX-License-Identifier: GPL-2.0
/*
 * A load of the commands that fio cannot send. The programs of sg3_utils send
 * one command each, and starting one takes longer than the command does.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <scsi/sg.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "offload.h"

#define COPY_BYTES (4 << 20)
#define ZERO_BYTES (1 << 20)
/*
 * No two comparisons share a page, and they leap about so that nothing is read
 * ahead. So each must read the disk. The leap is a prime.
 */
#define COMPARE_STRIDE (16 << 10)
#define COMPARE_LEAP 1543
#define MAX_BLOCK_BYTES 4096
#define TIMEOUT_MS 30000

#define EXTENDED_COPY 0x83
#define COMPARE_AND_WRITE 0x89
#define WRITE_SAME_16 0x93

/* These are the parts of EXTENDED COPY's parameter list, in SPC-4. */
#define HEADER_BYTES 16
#define CSCD_BYTES 32
#define SEGMENT_BYTES 28
#define NAA_BYTES 16

struct lun {
	int fd;
	int block_bytes;
	uint64_t bytes;
	uint8_t naa[NAA_BYTES];
};

struct command {
	uint8_t cdb[16];
	uint8_t data[2 * MAX_BLOCK_BYTES];
	unsigned int length;
};

typedef void builder(struct command *command, const struct lun *lun,
		     uint64_t serial);

static void put_be(uint8_t *field, int bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		field[bytes] = value;
}

/*
 * Copies from the LUN's first half to its second. Each lap pairs the ranges
 * anew, so that no destination already shares its source's blocks.
 */
static void build_copy(struct command *command, const struct lun *lun,
		       uint64_t serial)
{
	uint64_t ranges = lun->bytes / 2 / COPY_BYTES;
	uint64_t blocks = COPY_BYTES / lun->block_bytes;
	uint8_t *header = command->data, *cscd = header + HEADER_BYTES;
	uint8_t *segment = cscd + CSCD_BYTES;

	command->length = HEADER_BYTES + CSCD_BYTES + SEGMENT_BYTES;
	command->cdb[0] = EXTENDED_COPY;
	put_be(command->cdb + 10, 4, command->length);

	header[1] = 0x18; /* The list has no identifier. */
	put_be(header + 2, 2, CSCD_BYTES);
	put_be(header + 8, 4, SEGMENT_BYTES);

	cscd[0] = 0xe4; /* A designator names the LUN. */
	cscd[4] = 0x01; /* It is binary. */
	cscd[5] = 0x03; /* Its type is NAA. */
	cscd[7] = NAA_BYTES;
	memcpy(cscd + 8, lun->naa, NAA_BYTES);
	put_be(cscd + 29, 3, lun->block_bytes);

	segment[0] = 0x02; /* It copies from blocks to blocks. */
	put_be(segment + 2, 2, SEGMENT_BYTES - 4);
	put_be(segment + 10, 2, blocks);
	put_be(segment + 12, 8, (serial + serial / ranges) % ranges * blocks);
	put_be(segment + 20, 8, (ranges + serial % ranges) * blocks);
}

/* It never comes back to a range, since zeroing that again might cost nothing. */
static void build_zero(struct command *command, const struct lun *lun,
		       uint64_t serial)
{
	uint64_t blocks = ZERO_BYTES / lun->block_bytes;

	command->length = lun->block_bytes;
	command->cdb[0] = WRITE_SAME_16;
	put_be(command->cdb + 2, 8, serial * blocks);
	put_be(command->cdb + 10, 4, blocks);
}

/* Expects a block of zeros, and replaces it with ones. */
static void build_compare(struct command *command, const struct lun *lun,
			  uint64_t serial)
{
	uint64_t place = (serial + 1) * COMPARE_LEAP * COMPARE_STRIDE;

	command->length = 2 * lun->block_bytes;
	command->cdb[0] = COMPARE_AND_WRITE;
	put_be(command->cdb + 2, 8, place % lun->bytes / lun->block_bytes);
	command->cdb[13] = 1;
	memset(command->data + lun->block_bytes, 0xff, lun->block_bytes);
}

static builder *find_builder(const char *name)
{
	if (!strcmp(name, "copy"))
		return build_copy;
	if (!strcmp(name, "zero"))
		return build_zero;
	if (!strcmp(name, "compare"))
		return build_compare;
	errx(2, "no command %s; choose from: copy zero compare", name);
}

static void read_naa(const char *disk, uint8_t *naa)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/block/%s/device/wwid", disk);
	file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	for (int i = 0; i < NAA_BYTES; i++)
		if (fscanf(file, i ? "%2hhx" : "naa.%2hhx", naa + i) != 1)
			errx(1, "%s has no NAA designator", disk);
	fclose(file);
}

static struct lun open_lun(const char *disk)
{
	char path[PATH_MAX];
	struct lun lun;

	snprintf(path, sizeof(path), "/dev/%s", disk);
	lun.fd = open(path, O_RDWR);
	if (lun.fd < 0 || ioctl(lun.fd, BLKSSZGET, &lun.block_bytes) ||
	    ioctl(lun.fd, BLKGETSIZE64, &lun.bytes))
		err(1, "%s", path);
	if (lun.block_bytes > MAX_BLOCK_BYTES || lun.bytes < 2 * COPY_BYTES)
		errx(1, "%s is too small, or its blocks are too large", path);
	read_naa(disk, lun.naa);
	return lun;
}

/* A command that fails ends the load, so that no refusal is counted as work. */
static void send_one(const struct lun *lun, builder *build, uint64_t serial)
{
	struct command command = {};
	uint8_t sense[32] = {};
	struct sg_io_hdr io = {
		.interface_id = 'S',
		.dxfer_direction = SG_DXFER_TO_DEV,
		.cmdp = command.cdb,
		.cmd_len = sizeof(command.cdb),
		.dxferp = command.data,
		.sbp = sense,
		.mx_sb_len = sizeof(sense),
		.timeout = TIMEOUT_MS,
	};

	build(&command, lun, serial);
	io.dxfer_len = command.length;
	if (ioctl(lun->fd, SG_IO, &io))
		err(1, "SG_IO");
	if (io.info & SG_INFO_CHECK)
		errx(1, "command %ju: status %#x, host %#x, sense %x/%02x/%02x",
		     (uintmax_t)serial, io.status, io.host_status,
		     sense[2] & 0xf, sense[12], sense[13]);
}

/* Runs until it is killed. SG_IO waits, so each command in flight has a process. */
void send_offloads(const char *name, const char *disk, unsigned int depth)
{
	builder *build = find_builder(name);
	struct lun lun = open_lun(disk);

	for (unsigned int first = 0; first < depth; first++) {
		pid_t sender = fork();

		if (sender < 0)
			err(1, "fork");
		if (sender)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (uint64_t serial = first;; serial += depth)
			send_one(&lun, build, serial);
	}
	wait(NULL);
	errx(1, "a sender has ended");
}
