// SPDX-License-Identifier: GPL-2.0
/*
 * PERSISTENT RESERVE OUT, from its bytes to its plan, against a model of SPC-4.
 *
 * The model has no single holder and no plan. It keeps sets of I_T nexuses, each as a
 * mask of bits, and computes a state from the one before it.
 */

#include "pr/rules.h"
#include "seeded.h"

#define HOSTS 3
#define PORTS 2
#define NEXUSES (HOSTS * PORTS)
#define STEPS 100000
#define ONE(nexus) (1u << (nexus))
#define srpt_for_each_nexus(nexus) for (int nexus = 0; nexus < NEXUSES; nexus++)

/* RESERVE and RELEASE are taken, as opcodes. */
enum { REGISTER, TAKE, GIVE_UP, CLEAR, PREEMPT, ABORT, IGNORE_KEY, MOVE };
enum { APTPL = 1, UNREG = 2, ALL_TG_PT = 4, SPEC_I_PT = 8 };
enum { GOOD, CONFLICT, LENGTH = 0x1a00, CDB = 0x2400, PARAMETER = 0x2600 };
enum { INVALID_RELEASE = 0x2604, RESOURCES = 0x5504 };

struct state {
	u64 keys[NEXUSES];
	u32 holders;
	u32 generation;
	u8 type;
	bool aptpl;
};

struct request {
	int sender; /* a nexus is a host times PORTS, plus a port */
	u8 action, type, flags;
	u64 key, action_key;
	int named; /* the destination of a move, or the one of SPEC_I_PT */
	bool under_reserve_6;
};

struct outcome {
	int verdict;
	struct state state;
	u8 attentions[NEXUSES];
	u32 aborted;
};

static u32 with_key(const struct state *state, u64 key)
{
	u32 set = 0;

	srpt_for_each_nexus(nexus)
		set |= state->keys[nexus] == key ? ONE(nexus) : 0;
	return set;
}

static u32 registered(const struct state *state)
{
	return (ONE(NEXUSES) - 1) & ~with_key(state, 0);
}

static void give_key(struct state *state, u32 set, u64 key)
{
	srpt_for_each_nexus(nexus)
		if (set & ONE(nexus))
			state->keys[nexus] = key;
}

static void tell(struct outcome *out, u32 set, u8 qualifier)
{
	srpt_for_each_nexus(nexus)
		if (set & ONE(nexus))
			out->attentions[nexus] = qualifier;
}

static bool is_type(u8 type)
{
	return type && memchr("\1\3\5\6\7\10", type, 6);
}

static bool is_shared(u8 type)
{
	return type == 7 || type == 8;
}

/* Returns the I_T nexuses that the request speaks for, beside its sender. */
static u32 others_of(const struct request *rq)
{
	u32 set = 0;

	if (rq->action == MOVE || rq->flags & SPEC_I_PT)
		set = ONE(rq->named);
	else if (rq->flags & ALL_TG_PT &&
		 (rq->action == REGISTER || rq->action == IGNORE_KEY))
		set = (ONE(PORTS) - 1) << (rq->sender - rq->sender % PORTS);
	return set & ~ONE(rq->sender);
}

static int model_register(const struct state *old, const struct request *rq,
			  struct outcome *out)
{
	u32 group = ONE(rq->sender) | others_of(rq);
	u32 checked = rq->flags & SPEC_I_PT ? ONE(rq->sender) : group;

	if (rq->action == REGISTER && checked & ~with_key(old, rq->key))
		return CONFLICT;
	if (rq->flags & SPEC_I_PT &&
	    (rq->flags & ALL_TG_PT || group & registered(old)))
		return PARAMETER;
	if (rq->action_key || group & registered(old))
		out->state.aptpl = rq->flags & APTPL;
	give_key(&out->state, group, rq->action_key);
	if ((old->type == 5 || old->type == 6) &&
	    !(old->holders & registered(&out->state)))
		tell(out, registered(&out->state), 4);
	return GOOD;
}

static int model_preempt(const struct state *old, const struct request *rq,
			 struct outcome *out)
{
	u32 self = ONE(rq->sender), victims = with_key(old, rq->action_key);
	bool takes = is_shared(old->type) ? !rq->action_key :
					    victims & old->holders;

	if (!rq->action_key && !takes)
		return PARAMETER;
	if (!rq->action_key)
		victims = registered(old) & ~self;
	else if (!victims)
		return CONFLICT;
	if (takes && !is_type(rq->type))
		return CDB;
	out->aborted = victims;
	give_key(&out->state, takes ? victims & ~self : victims, 0);
	tell(out, victims & ~self, 5);
	if (!takes)
		return GOOD;
	if (rq->type != old->type)
		tell(out, registered(&out->state) & ~self, 4);
	out->state.type = rq->type;
	out->state.holders = self;
	return GOOD;
}

static int model_move(const struct state *old, const struct request *rq,
		      struct outcome *out)
{
	if (old->holders != ONE(rq->sender) || is_shared(old->type))
		return CONFLICT;
	if (!rq->action_key || rq->named / PORTS == rq->sender / PORTS)
		return PARAMETER;
	out->state.keys[rq->named] = rq->action_key;
	out->state.holders = ONE(rq->named);
	out->state.aptpl = rq->flags & APTPL;
	if (rq->flags & UNREG)
		out->state.keys[rq->sender] = 0;
	return GOOD;
}

static int model_action(const struct state *old, const struct request *rq,
			struct outcome *out)
{
	u32 self = ONE(rq->sender), rest = registered(old) & ~self;

	if (rq->flags & SPEC_I_PT && rq->action != REGISTER &&
	    rq->action != MOVE)
		return PARAMETER;
	if (rq->under_reserve_6)
		return CONFLICT;
	if (rq->action == REGISTER || rq->action == IGNORE_KEY)
		return model_register(old, rq, out);
	if (!rq->key || old->keys[rq->sender] != rq->key)
		return CONFLICT;
	switch (rq->action) {
	case TAKE:
		if (old->type)
			return old->holders & self && old->type == rq->type ?
				       GOOD :
				       CONFLICT;
		out->state.type = rq->type;
		out->state.holders = self;
		return is_type(rq->type) ? GOOD : CDB;
	case GIVE_UP:
		if (!(old->holders & self))
			return GOOD;
		out->state.holders = 0;
		out->state.type = 0;
		tell(out, old->type > 3 ? rest : 0, 4);
		return old->type == rq->type ? GOOD : INVALID_RELEASE;
	case CLEAR:
		give_key(&out->state, registered(old), 0);
		tell(out, rest, 3);
		return GOOD;
	case MOVE:
		return model_move(old, rq, out);
	default:
		return model_preempt(old, rq, out);
	}
}

static struct outcome model(const struct state *old, const struct request *rq)
{
	struct outcome out = { .state = *old };
	struct state *new = &out.state;
	int verdict = model_action(old, rq, &out);

	if (verdict)
		return (struct outcome){ verdict, *old };
	new->holders = registered(new) &
		       (is_shared(new->type) ? ~0u : new->holders);
	new->type = new->holders ? new->type : 0;
	new->generation += rq->action != TAKE && rq->action != GIVE_UP;
	return out;
}

/* There are few keys, so that hosts often share one. Two differ only far up. */
static struct request any_request(const struct state *state)
{
	struct request rq = { .sender = below(NEXUSES) };

	while (below(3) && state->holders && !(state->holders & ONE(rq.sender)))
		rq.sender = below(NEXUSES);
	rq.action = below(50) ? PICK(REGISTER, REGISTER, IGNORE_KEY, TAKE, TAKE,
				     GIVE_UP, PREEMPT, ABORT, MOVE) :
				CLEAR;
	rq.type = PICK(state->type, state->type, 1, 3, 5, 6, 7, 8, below(256));
	rq.flags = below(256) & PICK(~12, ~12, ~12, ~8, ~4, ~0);
	rq.key = below(8) ? state->keys[rq.sender] : below(3);
	rq.action_key = PICK(0, 1, 2, 1 + (1ull << 63), ~0ull);
	rq.named = below(NEXUSES);
	if (rq.action != MOVE)
		rq.named += rq.sender % PORTS - rq.named % PORTS;
	rq.under_reserve_6 = !below(100);
	return rq;
}

static void put_id(u8 *id, int host)
{
	id[0] = 4;
	memset(id + 8, 'a' + host, SRPT_ID_LEN);
}

/* Fills a CDB and a list of zeros, and returns the list's length. */
static u32 encode(const struct request *rq, u8 *cdb, u8 *list)
{
	u32 len = 24;

	put_be(list, 8, rq->key);
	put_be(list + 8, 8, rq->action_key);
	list[rq->action == MOVE ? 17 : 20] = rq->flags;
	if (rq->action == MOVE) {
		put_be(list + 18, 2, 0x100 + rq->named % PORTS);
		len += 24;
	} else if (rq->flags & SPEC_I_PT) {
		len += 4 + 24;
	}
	if (len > 24) {
		put_be(list + len - 28, 4, 24);
		put_id(list + len - 24, rq->named / PORTS);
	}
	cdb[1] = rq->action;
	cdb[2] = rq->type;
	put_be(cdb + 5, 4, len);
	return len;
}

/* This stands for pr/ports.c, and goes only by what the parser has found. */
static bool is_named(const struct srpt_pr_request *rq, int sender, int nexus)
{
	int port = rq->names_ports ? sender % PORTS : rq->relative_port - 0x100;

	if (nexus == sender)
		return false;
	if (rq->id_count)
		return nexus == (rq->ids->port_id[0] - 'a') * PORTS + port;
	return rq->all_ports && nexus / PORTS == sender / PORTS;
}

/* LIO keeps any one of the holders. The records stand in the order of the nexuses. */
static void load(struct srpt_pr_plan *plan, const struct state *state)
{
	int holder = below(NEXUSES);

	while (state->holders && !(state->holders & ONE(holder)))
		holder = below(NEXUSES);
	*plan = (struct srpt_pr_plan){
		.generation = state->generation,
		.type = state->type,
		.aptpl = state->aptpl,
		.holder = state->holders ? &plan->records[holder] : NULL,
		.end = plan->records + NEXUSES,
	};
	srpt_for_each_nexus(nexus)
		plan->records[nexus] =
			(struct srpt_pr_record){ .key = state->keys[nexus] };
}

static int run(struct srpt_pr_plan *plan, const struct request *rq,
	       struct srpt_pr_request *parsed)
{
	u8 cdb[10] = { 0x5f }, bytes[64] = {}, sender[24];
	u32 len = encode(rq, cdb, bytes);
	u8 *list = duplicate(bytes, len);
	int verdict;

	put_id(sender, rq->sender / PORTS);
	verdict = srpt_pr_parse(cdb, list, len, sender + 8, parsed);
	srpt_for_each_nexus(nexus)
		plan->records[nexus].named =
			is_named(parsed, rq->sender, nexus);
	plan->reserved_6 = rq->under_reserve_6;
	if (!verdict)
		verdict = srpt_pr_decide(plan, parsed,
					 &plan->records[rq->sender]);
	free(list);
	return verdict;
}

static void compare(struct srpt_pr_plan *plan, const struct outcome *expected)
{
	const struct state *state = &expected->state;

	CHECK(plan->type == state->type && !plan->holder == !state->type);
	CHECK(plan->generation == state->generation);
	CHECK(plan->aptpl == state->aptpl);
	srpt_for_each_nexus(nexus) {
		const struct srpt_pr_record *record = &plan->records[nexus];

		CHECK(record->key == state->keys[nexus]);
		CHECK(srpt_pr_holds(plan, record) ==
		      !!(state->holders & ONE(nexus)));
		CHECK(record->attention == expected->attentions[nexus]);
		CHECK(record->preempted == !!(expected->aborted & ONE(nexus)));
	}
}

/* Whatever a power cut could bring back must be saved before it is in force. */
static void check_saving(const struct srpt_pr_plan *plan, bool changed,
			 const struct state *old, const struct state *new)
{
	bool differs = memcmp(old->keys, new->keys, sizeof(old->keys)) ||
		       old->holders != new->holders || old->type != new->type ||
		       old->aptpl != new->aptpl;

	CHECK(changed || (!differs && !plan->save));
	CHECK(plan->save || !differs || !(old->aptpl || new->aptpl));
}

TEST(reserve_out_follows_spc)
{
	struct srpt_pr_plan *plan =
		filled(sizeof(*plan) + NEXUSES * sizeof(*plan->records), 0);
	struct state state = { .generation = -100 };
	u32 good = 0, conflicts = 0, types = 0, others = 0;

	for (int step = 0; step < STEPS; step++) {
		struct request rq = any_request(&state);
		struct outcome expected = model(&state, &rq);
		struct srpt_pr_request parsed;

		load(plan, &state);
		CHECK(run(plan, &rq, &parsed) == expected.verdict);
		compare(plan, &expected);
		check_saving(plan, parsed.changed, &state, &expected.state);
		state = expected.state;
		good |= (expected.verdict == GOOD) << rq.action;
		conflicts |= (expected.verdict == CONFLICT) << rq.action;
		others |= (expected.verdict == CDB) |
			  (expected.verdict == PARAMETER) << 1 |
			  (expected.verdict == INVALID_RELEASE) << 2;
		types |= 1 << state.type;
	}
	CHECK(good == 0xff && conflicts == 0xff && others == 7);
	CHECK(types == 0x1eb);
	free(plan);
}

/* Returns the verdict on the TransportIDs of a list whose start is in order. */
static int model_ids(const u8 *list, u32 len, bool moves, u32 *count)
{
	u32 start = moves ? 24 : 28;

	if (len < start || get_be(list + start - 4, 4) != len - start)
		return PARAMETER;
	if (moves ? len != 48 || !get_be(list + 8, 8) ||
			    all_bytes(list + 32, 16, 'a') :
		    list[20] & ALL_TG_PT)
		return PARAMETER;
	if (len - start > 256 * 24)
		return RESOURCES;
	for (u32 at = start; at < len; at += 24)
		if (len - at < 24 || list[at] != 4)
			return PARAMETER;
	*count = (len - start) / 24;
	return GOOD;
}

static int model_list(u8 action, const u8 *list, u32 len)
{
	if (action > MOVE)
		return CDB;
	if (len < 24)
		return LENGTH;
	if (action == MOVE)
		return GOOD;
	if (list[20] & SPEC_I_PT)
		return action == REGISTER ? GOOD : PARAMETER;
	return len == 24 ? GOOD : LENGTH;
}

static u32 any_list(u8 *list, bool moves)
{
	u32 start = moves ? 24 : 28, count = PICK(0, 1, 1, 1, 2, 256, 257);
	u32 len = start + 24 * count + PICK(0, 0, 0, 0, -1, 1, -4, -start);

	for (u32 i = 0; i < start; i++)
		list[i] = PICK(0, SPEC_I_PT, random_bits());
	put_be(list + start - 4, 4, PICK(24 * count, len - start, len - start));
	for (u32 i = 0; i < count; i++)
		put_id(list + start + 24 * i, below(HOSTS));
	if (!below(4))
		list[start + 24 * below(count + 1)] = random_bits();
	return min(len, start + 24 * count + 1);
}

/* The parser gets only the bytes that it may read, so the sanitizers see any other. */
TEST(reserve_out_lists_are_checked)
{
	static u8 bytes[SRPT_PR_MAX_LIST_LEN + 64];
	u32 seen = 0;

	for (int round = 0; round < STEPS / 5; round++) {
		u8 cdb[10] = { 0x5f, PICK(REGISTER, MOVE, below(256)) };
		u32 action = cdb[1] & 0x1f, count = 0;
		u32 came = any_list(bytes, action == MOVE);
		u32 asked = PICK(came, came, came, 24, ~0u),
		    len = min(came, asked);
		u8 *list =
			duplicate(bytes, min(len, (u32)SRPT_PR_MAX_LIST_LEN));
		int verdict = model_list(action, bytes, len), ids = GOOD;
		struct srpt_pr_request rq;

		if (!verdict && (action == MOVE || bytes[20] & SPEC_I_PT))
			ids = model_ids(bytes, len, action == MOVE, &count);
		put_be(cdb + 5, 4, asked);
		CHECK(srpt_pr_parse(cdb, list, came, (u8 *)"aaaaaaaaaaaaaaaa",
				    &rq) == verdict);
		CHECK(rq.ids_verdict == ids && rq.id_count == count);
		seen |= (verdict == CDB) | (verdict == LENGTH) << 1 |
			(verdict == PARAMETER) << 2 | (ids == PARAMETER) << 3 |
			(ids == RESOURCES) << 4 | (count == 256) << 5;
		free(list);
	}
	CHECK(seen == 0x3f);
}
