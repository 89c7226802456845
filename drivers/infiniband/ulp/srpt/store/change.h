/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations of several steps, which either back end can do. All of them sleep in
 * the disk, and return 0 or an error. What they change is stable only after the last.
 */
#ifndef SRPT_CHANGE_H
#define SRPT_CHANGE_H

#include "store/store.h"

/**
 * struct srpt_change - One command's work on a store
 * @store: the store
 * @protection: the file of its T10 protection information, or NULL
 * @block: the size of its logical blocks
 * @stable: the change must be stable at its end
 * @must_stop: says whether a long read or copy is to end with -ECANCELED
 * @owner: its argument
 * @since: the state of a file's write errors at its beginning
 * @failed_read: the store whose read has failed, if that was the error
 * @unflushed: spans what it has changed other than by a stable write
 */
struct srpt_change {
	struct srpt_store *store;
	struct file *protection;
	u32 block;
	bool stable;
	bool (*must_stop)(const void *owner);
	const void *owner;
	errseq_t since;
	struct srpt_store *failed_read;
	struct srpt_range unflushed;
};

#define SRPT_PROTECTION_LEN 8

int srpt_io_wait(struct srpt_store *store, blk_opf_t op,
		 struct srpt_range range, struct scatterlist *sg);
void srpt_change_begin(struct srpt_change *change);
int srpt_change_discard(struct srpt_change *change, struct srpt_range range);
int srpt_change_zero(struct srpt_change *change, struct srpt_range range,
		     bool unmap);
int srpt_change_fill(struct srpt_change *change, struct srpt_range range,
		     struct scatterlist *pattern);
int srpt_change_read(struct srpt_change *change, struct srpt_range range);
int srpt_change_compare(struct srpt_change *change, struct srpt_range range,
			struct scatterlist *data, bool swap, u32 *alike);
int srpt_change_copy(struct srpt_change *change, struct srpt_range range,
		     struct srpt_store *from, loff_t source);
int srpt_change_end(struct srpt_change *change, int error);

#endif
