#include "common/ledger/watching.h"

#include <limits.h>
#include <unistd.h>

#include "common/ledger/sql.h"

void ledger_note_watched(struct ledger *ledger, time_t first)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	meta_set(ledger, "host", META_TEXT(host));
	if (ledger_state(ledger).first_served)
		return;
	meta_set(ledger, "first_served", META_NUM(first));
	meta_set(ledger, "whole_until", META_NUM(first));
}
