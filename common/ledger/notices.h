/* Which notices have been sent. */
#ifndef SLEDGER_LEDGER_NOTICES_H
#define SLEDGER_LEDGER_NOTICES_H

#include "common/allocation/entry.h"
#include "common/base/index.h"
#include "common/ledger/ledger.h"

/* These three are each a transaction. The first call of this one ends the grants that get no
 * notice. */
bool ledger_begin_notices(struct ledger *ledger, struct fault *fault);
bool ledger_note_sent(struct ledger *ledger, char *const *causes, size_t count,
		      struct fault *fault);
bool ledger_forget_sent(struct ledger *ledger, char *const *causes, size_t count,
			struct fault *fault);

/* These two are for the inside of one. */
void ledger_load_sent(struct ledger *ledger, struct names *causes);

/* Those made since notices began and since that time, and not revoked; by account, and then by id.
 */
void ledger_load_new_grants(struct ledger *ledger, time_t since, entry_vec *grants);

#endif
