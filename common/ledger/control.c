#include "common/ledger/control.h"

#include <limits.h>
#include <unistd.h>

#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

bool ledger_claim(struct ledger *ledger, int64_t epoch, time_t now, struct ledger_state *state,
		  struct fault *fault)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	ledger_begin(ledger, LEDGER_WRITE);
	*state = ledger_state(ledger);
	if (!state->first_served) {
		meta_set(ledger, "first_served", META_NUM(now));
		meta_set(ledger, "whole_until", META_NUM(now));
	}
	if (!ledger_runs_judged_until(ledger))
		ledger_note_runs_judged(ledger, now);
	meta_set(ledger, "epoch", META_NUM(GREATER(state->epoch, epoch) + 1));
	meta_set(ledger, "host", META_TEXT(host));
	ledger->has_new_changes = true; /* so that a spare that has gone is made again */
	*state = ledger_state(ledger);
	return ledger_end(ledger, fault);
}

bool ledger_begin_claimed(struct ledger *ledger, int64_t epoch)
{
	ledger_begin(ledger, LEDGER_WRITE);
	int64_t stored = meta_number(ledger, "epoch");

	if (ledger->failed || stored == epoch)
		return true;
	ledger_refuse(ledger,
		      stored > epoch ? "another controller has taken over the ledger %s"
				     : "the ledger %s has been replaced",
		      ledger->path);
	return stored < epoch;
}

size_t ledger_add_charges(struct ledger *ledger, const struct entry *charges, size_t count,
			  time_t whole_until)
{
	size_t recovered = 0;

	for (size_t i = 0; i < count; i++)
		recovered += journal_charge(ledger, &charges[i], 0) &&
			     charges[i].source == FROM_RECOVERY;
	if (recovered)
		ledger_announce(ledger);
	if (whole_until)
		meta_set(ledger, "whole_until", META_NUM(whole_until));
	return recovered;
}

bool ledger_may_stop_jobs(struct ledger *ledger)
{
	return meta_number(ledger, "has_own_limits");
}

time_t ledger_runs_judged_until(struct ledger *ledger)
{
	return meta_number(ledger, "runs_judged_until");
}

void ledger_note_runs_judged(struct ledger *ledger, time_t until)
{
	meta_set(ledger, "runs_judged_until", META_NUM(until));
}
