// SPDX-License-Identifier: GPL-2.0
/*
 * Gates at which a test stops a fabric driver's login or logout inside LIO, to
 * hold open races that are otherwise a few instructions wide.
 *
 * Each gate is a directory of /sys/kernel/debug/lio_gates:
 *
 *   before_lookup   target_setup_session() has yet to look for the ACL.
 *   after_lookup    It has the ACL, and has yet to register the session.
 *   before_removal  target_remove_session() has yet to do anything.
 *   before_close    LIO has called ib_srpt's close_session(), which has yet to run.
 *
 * A task waits at a gate while "closed" is Y. "occupied" is Y from its arrival
 * until LIO's function returns.
 *
 * While "reuse_address" is Y, a task that leaves before_close is given the newest
 * session, as if that one had been allocated where its own was.
 *
 * A kprobe's handler must not sleep, so it sends the caller to a wrapper, which
 * waits and calls the real function. A wrapper takes one task at a time, and
 * lets any other pass. Load the module after ib_srpt, and unload it only while
 * nobody logs in or out.
 */

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

struct gate {
	bool closed;
	bool occupied;
};

struct detour {
	struct kprobe probe;
	void *wrapper;
	struct task_struct *task; /* the one that is in the wrapper */
};

typedef int setup_callback(struct se_portal_group *tpg,
			   struct se_session *session, void *private);

static struct gate before_lookup, after_lookup, before_removal, before_close;
static struct detour setup, removal, closing;
static setup_callback *fabric_callback;
static struct se_session *newest_session;
static bool reuse_address;
static struct dentry *root;

/* The gate is polled because debugfs tells nobody of a write to a boolean. */
static void wait_at(struct gate *gate)
{
	WRITE_ONCE(gate->occupied, true);
	while (READ_ONCE(gate->closed))
		msleep(20);
}

/* LIO calls this between its lookup of the ACL and the registration. */
static int acl_found(struct se_portal_group *tpg, struct se_session *session,
		     void *private)
{
	wait_at(&after_lookup);
	return fabric_callback ? fabric_callback(tpg, session, private) : 0;
}

static struct se_session *
gated_setup(struct se_portal_group *tpg, unsigned int tag_num,
	    unsigned int tag_size, enum target_prot_op prot_op,
	    const char *name, void *private, setup_callback *callback)
{
	struct se_session *session;

	wait_at(&before_lookup);
	fabric_callback = callback;
	session = target_setup_session(tpg, tag_num, tag_size, prot_op, name,
				       private, acl_found);
	WRITE_ONCE(newest_session, session);
	WRITE_ONCE(before_lookup.occupied, false);
	WRITE_ONCE(after_lookup.occupied, false);
	xchg(&setup.task, NULL);
	return session;
}

static void gated_removal(struct se_session *session)
{
	wait_at(&before_removal);
	target_remove_session(session);
	WRITE_ONCE(before_removal.occupied, false);
	xchg(&removal.task, NULL);
}

static void gated_close(struct se_session *session)
{
	const struct target_core_fabric_ops *ops = session->se_tpg->se_tpg_tfo;

	wait_at(&before_close);
	if (READ_ONCE(reuse_address))
		session = READ_ONCE(newest_session);
	ops->close_session(session);
	WRITE_ONCE(before_close.occupied, false);
	xchg(&closing.task, NULL);
}

/* The wrapper's own call finds the detour taken, and so reaches LIO. */
static int divert(struct kprobe *probe, struct pt_regs *regs)
{
	struct detour *detour = container_of(probe, struct detour, probe);

	if (cmpxchg(&detour->task, NULL, current))
		return 0;
	instruction_pointer_set(regs, (unsigned long)detour->wrapper);
	return 1;
}

/* A kprobe without a post-handler may be optimized, and then cannot divert. */
static void stay_unoptimized(struct kprobe *probe, struct pt_regs *regs,
			     unsigned long flags)
{
}

static struct kprobe *probes[] = { &setup.probe, &removal.probe,
				   &closing.probe };

static void plan_detour(struct detour *detour, const char *symbol,
			void *wrapper)
{
	detour->wrapper = wrapper;
	detour->probe.symbol_name = symbol;
	detour->probe.pre_handler = divert;
	detour->probe.post_handler = stay_unoptimized;
}

static void add_gate(const char *name, struct gate *gate)
{
	struct dentry *dir = debugfs_create_dir(name, root);

	debugfs_create_bool("closed", 0600, dir, &gate->closed);
	debugfs_create_bool("occupied", 0400, dir, &gate->occupied);
}

static int __init gates_init(void)
{
	int ret;

	plan_detour(&setup, "target_setup_session", gated_setup);
	plan_detour(&removal, "target_remove_session", gated_removal);
	plan_detour(&closing, "ib_srpt:close_session", gated_close);
	ret = register_kprobes(probes, ARRAY_SIZE(probes));
	if (ret)
		return ret;
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	add_gate("before_lookup", &before_lookup);
	add_gate("after_lookup", &after_lookup);
	add_gate("before_removal", &before_removal);
	add_gate("before_close", &before_close);
	debugfs_create_bool("reuse_address", 0600, root, &reuse_address);
	return 0;
}

static void __exit gates_exit(void)
{
	debugfs_remove(root);
	unregister_kprobes(probes, ARRAY_SIZE(probes));
}

module_init(gates_init);
module_exit(gates_exit);
MODULE_DESCRIPTION("Stops logins and logouts inside LIO, for tests");
MODULE_LICENSE("GPL");
