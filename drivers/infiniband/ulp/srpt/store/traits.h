/* SPDX-License-Identifier: GPL-2.0 */
/* What hosts are told about a store, and about its errors. */
#ifndef SRPT_TRAITS_H
#define SRPT_TRAITS_H

#include "store/store.h"
#include "wire/reply.h"

/* The last three count only with CHECK CONDITION. */
struct srpt_failure {
	u8 status;
	u8 key;
	u8 code;
	u8 qualifier;
};

bool srpt_store_is_gone(const struct srpt_store *store);
void srpt_store_describe(const struct srpt_store *store,
			 struct srpt_traits *traits);
struct srpt_failure srpt_store_explain(const struct srpt_store *store,
				       int error, bool reading);

#endif
