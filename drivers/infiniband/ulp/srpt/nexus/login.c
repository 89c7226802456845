// SPDX-License-Identifier: GPL-2.0
/*
 * Decides on a login: checks the request, the configuration and the limits, and
 * then accepts it on its terms, or rejects it with a reason.
 */

#include "base/params.h"
#include "base/trace.h"
#include "nexus/advice.h"
#include "nexus/channel.h"
#include "nexus/limits.h"
#include "nexus/log.h"
#include "nexus/login.h"
#include "nexus/registry.h"
#include "pr/pr.h"

struct login {
	const struct srpt_connect *connect;
	struct srpt_login_req req;
	struct srpt_peer peer;
	struct srpt_port *port;
	struct srpt_admission admission; /* valid under srpt_mutex */
	struct srpt_channel *ch;
	u8 multichannel_result;
	u32 sq_size;
	enum srpt_receives receives;
};

#define refuse(login, reason, ...) \
	(srpt_report(&(login)->peer, reason, __VA_ARGS__), reason)

static bool is_service_guid(const u8 *guid)
{
	__be64 own = cpu_to_be64(srpt_params.service_guid);

	return !memcmp(guid, &own, SRPT_GUID_LEN);
}

static enum srpt_wire_error parse(struct login *login)
{
	const struct srpt_connect *connect = login->connect;
	struct srpt_peer *peer = &login->peer;
	enum srpt_wire_error error;

	error = srpt_parse_login(connect->data, connect->len, !connect->ib_cm,
				 srpt_params.max_req_size, &login->req);
	strscpy(peer->device, connect->dev->name, sizeof(peer->device));
	peer->port = connect->port;
	srpt_query_gid(connect->dev, connect->port, peer->ends.port_gid);
	memcpy(peer->ends.initiator_id, login->req.initiator_id, SRPT_ID_LEN);
	memcpy(peer->ends.address, connect->address, SRPT_ID_LEN);
	peer->ends.address_is_gid = connect->ib_cm;
	peer->by_port_guid = !is_service_guid(login->req.target_id);
	return error;
}

static enum srpt_reason check_request(struct login *login)
{
	const struct srpt_connect *connect = login->connect;
	enum srpt_wire_error error = parse(login);
	u32 iu_len = login->req.iu_len;

	if (error == SRPT_WIRE_LOGIN_IU_LEN && iu_len >= SRPT_MIN_IU_LEN)
		return refuse(
			login, SRPT_IU_LENGTH,
			"its IU length of %u exceeds srp_max_req_size (%u); raise that parameter, or lower the initiator's cmd_sg_entries or max_it_iu_size",
			iu_len, srpt_params.max_req_size);
	if (error) {
		enum srpt_reason reason = SRPT_MALFORMED_LOGIN;

		if (error == SRPT_WIRE_LOGIN_IU_LEN)
			reason = SRPT_IU_LENGTH;
		else if (error == SRPT_WIRE_LOGIN_FORMAT)
			reason = SRPT_BUFFER_FORMAT;
		return refuse(login, reason,
			      "%s; update the initiator's driver",
			      srpt_wire_strerror(error));
	}
	/* InfiniBand routes by LID, so a forged GID could pass an IPv4 ACL. */
	if (connect->ib_cm && rdma_protocol_ib(connect->dev, connect->port) &&
	    srpt_is_ipv4(connect->address))
		return refuse(
			login, SRPT_MALFORMED_LOGIN,
			"its GID is an IPv4 address; check the subnet manager's prefix");
	return SRPT_NO_REASON;
}

/*
 * Linux refuses a second login with the same two port IDs. So a host whose ACLs
 * fix its own ID can give our port's GUID as the extension of ours.
 */
static bool asks_for_us(const struct login *login)
{
	const u8 *port_guid = login->peer.ends.port_gid + SRPT_GUID_LEN;
	const u8 *id = login->req.target_id;

	return is_service_guid(id + SRPT_GUID_LEN) &&
	       (is_service_guid(id) || !memcmp(id, port_guid, SRPT_GUID_LEN));
}

/* Linux would keep both logins, and each reconnect of one would end the other. */
static enum srpt_reason check_other_extension(struct login *login)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (nexus->live &&
		    nexus->peer.by_port_guid != login->peer.by_port_guid &&
		    srpt_nexus_is_of(nexus, login->port, &login->peer,
				     &login->admission))
			return refuse(
				login, SRPT_WRONG_TARGET_ID,
				"it is logged in here already with another id_ext; keep one of the two logins");
	return SRPT_NO_REASON;
}

static enum srpt_reason check_configuration(struct login *login)
{
	const struct srpt_connect *connect = login->connect;
	u64 guid = srpt_params.service_guid;
	enum srpt_reason reason;

	login->port = srpt_find_port(connect->dev, connect->port);
	if (!login->port)
		return refuse(
			login, SRPT_NO_RESOURCES,
			"the device is not in service; see the messages above, and srptctl doctor");

	reason = srpt_admit(&login->peer.ends, srpt_is_infiniband(login->port),
			    &login->admission);
	if ((!reason || reason == SRPT_NO_ACL) && !asks_for_us(login))
		return refuse(
			login, SRPT_WRONG_TARGET_ID,
			"it asks for target port ID %16phN; log in with id_ext=%016llx,ioc_guid=%016llx",
			login->req.target_id, guid, guid);
	if (reason)
		srpt_advise(&login->peer, reason, &login->admission);
	else if (srpt_pr_is_restoring(&login->admission.tpg->se_tpg))
		return refuse(
			login, SRPT_NO_RESOURCES,
			"a saved reservation is waiting for its holder's ACL in another fabric; restore or make that ACL, with its LUN");
	return reason;
}

static enum srpt_reason check_limits(const struct login *login)
{
	return srpt_check_limits(&(struct srpt_applicant){
		.port = login->port,
		.peer = &login->peer,
		.admission = &login->admission,
		.multichannel = login->req.multichannel,
	});
}

static enum srpt_reason refuse_for_error(struct login *login, int error)
{
	if (error == -ENOMEM)
		return refuse(
			login, SRPT_NO_RESOURCES,
			"there is no memory for another channel; free some, or log in with fewer channels");
	return refuse(
		login, SRPT_NO_RESOURCES,
		"its channel could not be set up (%pe); see the device driver's messages, and srptctl doctor",
		ERR_PTR(error));
}

/* The login's ACL has just gone, or LIO had no memory for a dynamic one. */
static enum srpt_reason refuse_for_lost_acl(struct login *login)
{
	bool dynamic = login->admission.dynamic;
	enum srpt_reason reason = check_configuration(login);

	if (reason)
		return reason;
	if (dynamic)
		return refuse_for_error(login, -ENOMEM);
	return refuse(login, SRPT_NO_RESOURCES,
		      "its ACL was deleted during the login; log in again");
}

/*
 * Only on InfiniBand does every host survive a message that finds no receive.
 * iWARP ends the connection. So does Soft-RoCE, which any RoCE host may be
 * using: as it sends again, it repeats the registrations that are queued behind.
 */
static enum srpt_receives choose_receives(const struct login *login)
{
	const struct srpt_connect *connect = login->connect;

	if (rdma_protocol_iwarp(connect->dev, connect->port))
		return SRPT_RECEIVES_FULL;
	if (READ_ONCE(login->admission.tpg->attribs.use_srq) &&
	    connect->dev->attrs.max_srq)
		return SRPT_RECEIVES_SHARED;
	if (srpt_is_infiniband(login->port) &&
	    login->multichannel_result == SRP_LOGIN_RSP_MULTICHAN_MAINTAINED)
		return SRPT_RECEIVES_LEAN;
	return SRPT_RECEIVES_FULL;
}

static void offer_terms(struct login *login)
{
	const struct srpt_attribs *attribs = &login->admission.tpg->attribs;
	u32 max_rsp_len = READ_ONCE(attribs->srp_max_rsp_size);

	login->sq_size = READ_ONCE(attribs->srp_sq_size);
	login->receives = choose_receives(login);
	login->ch->conn.terms = (struct srpt_terms){
		.iu_len = login->req.iu_len,
		/* Some initiators receive into buffers of the size they send. */
		.rsp_len = min(login->req.iu_len, max_rsp_len),
		.imm_offset = login->req.imm_offset,
		.max_data_len = srpt_params.max_io_size,
	};
}

/* On success the channel counts against the limits, and can be closed. */
static enum srpt_reason enter(struct login *login)
{
	struct srpt_channel *ch;
	int ret;

	ch = srpt_channel_alloc(login->port, &login->peer, login->connect->cm,
				login->connect->cm_id);
	if (!ch)
		return refuse_for_error(login, -ENOMEM);
	ret = srpt_nexus_join(ch, &login->admission, login->req.multichannel);
	if (ret < 0) {
		srpt_channel_free(ch);
		return ret == -EACCES ? refuse_for_lost_acl(login) :
					refuse_for_error(login, ret);
	}
	login->ch = ch;
	login->multichannel_result = ret;
	if (ret == SRP_LOGIN_RSP_MULTICHAN_MAINTAINED)
		srpt_path_add_extra(ch->member.nexus->path);
	offer_terms(login);
	return SRPT_NO_REASON;
}

static enum srpt_reason accept(struct login *login)
{
	const struct srpt_connect *connect = login->connect;
	struct srpt_channel *ch = login->ch;
	struct srp_login_rsp rsp;
	u8 depth;
	int ret;

	/* Windows may offer no reads at all, and yet expects its writes. */
	depth = max(1, min_t(int, connect->read_depth,
			     connect->dev->attrs.max_qp_init_rd_atom));
	ret = srpt_channel_open(ch, login->sq_size, login->receives, depth);
	if (ret)
		return refuse_for_error(login, ret);
	srpt_build_login_rsp(&rsp, login->req.tag, &ch->conn.terms,
			     login->multichannel_result);
	ret = connect->cm->accept(connect->cm_id, ch->conn.qp.qp, depth, &rsp);
	if (ret)
		return refuse_for_error(login, ret);
	srpt_log_accepted(ch->member.nexus);
	return SRPT_NO_REASON;
}

/**
 * srpt_login() - Accept or reject a connection request
 * @connect: the request
 *
 * Context: The CM's event handler. It takes srpt_mutex, and then calls firmware
 * without it.
 * Return: NULL if the caller still owns the CM ID. Otherwise a connection owns
 * it, perhaps a closing one, and lasts at least until the handler returns.
 */
struct srpt_conn *srpt_login(const struct srpt_connect *connect)
{
	struct login login = { .connect = connect };
	enum srpt_reason reason = check_request(&login);
	struct srp_login_rej rej;

	if (!reason) {
		mutex_lock(&srpt_mutex);
		reason = check_configuration(&login);
		reason = reason ?: check_other_extension(&login);
		reason = reason ?: check_limits(&login);
		reason = reason ?: enter(&login);
		mutex_unlock(&srpt_mutex);
	}
	reason = reason ?: accept(&login);
	trace_srpt_login(&login.peer, login.ch ? login.ch->conn.id : 0,
			 srpt_reject_code(reason));
	if (!reason)
		return &login.ch->conn;

	srpt_build_login_rej(&rej, login.req.tag, srpt_reject_code(reason));
	connect->cm->reject(connect->cm_id, &rej);
	if (!login.ch)
		return NULL;
	srpt_conn_close(&login.ch->conn, reason, NULL);
	return &login.ch->conn;
}
