/* SPDX-License-Identifier: GPL-2.0 */
/* The limits on channels, and who gives way near them. */
#ifndef SRPT_LIMITS_H
#define SRPT_LIMITS_H

#include "nexus/nexus.h"

/* What a login that the configuration admits asks for. */
struct srpt_applicant {
	const struct srpt_port *port;
	const struct srpt_peer *peer;
	const struct srpt_admission *admission;
	bool multichannel;
};

enum srpt_reason srpt_check_limits(const struct srpt_applicant *applicant);

#endif
