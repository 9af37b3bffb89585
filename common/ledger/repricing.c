#include "common/ledger/repricing.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/change_frame.h"
#include "common/pricing/recorded_run.h"

/* The ledger is locked for the whole change. */
enum { ENTRIES_MAX = 1000000 };

struct repricer {
	struct reprice_order order;
	struct reprice_outcome *outcome;
	struct work *work;
	struct names keys; /* of the outcome's accounts */
};

static struct repriced_account *account_of(struct repricer *repricer, const struct entry *entry)
{
	struct reprice_outcome *outcome = repricer->outcome;
	char *key = text_format("%s %s", entry->names[UNIT], entry->names[ACCOUNT]);
	uint32_t index = names_add(&repricer->keys, key);

	free(key);
	if (index == outcome->accounts.count)
		VEC_PUSH(outcome->accounts,
			 (struct repriced_account){ .account = text_copy(entry->names[ACCOUNT]),
						    .unit = text_copy(entry->names[UNIT]) });
	return &outcome->accounts.items[index];
}

static void add_use(struct repricer *repricer, const struct entry *entry, micro_su amount)
{
	struct repriced_account *account = account_of(repricer, entry);

	account->added = money_add(account->added, amount);
}

static char *reason_for(const struct change *change, micro_su old_rate, micro_su new_rate)
{
	return text_format("repriced from %s to %s an hour%s%s", money_text(old_rate).text,
			   money_text(new_rate).text, change->reason ? ": " : "",
			   change->reason ? change->reason : "");
}

static void reprice(struct repricer *repricer, const struct entry *charge)
{
	struct reprice_outcome *outcome = repricer->outcome;
	struct ledger *ledger = repricer->work->ledger;
	struct recorded_run run;
	struct entry *right = &run.charge;
	struct fault doubt;

	outcome->runs++;
	if (!recorded_run_reprice(repricer->order.prices, repricer->order.past, charge, &run,
				  &doubt)) {
		if (!outcome->unpriced++)
			outcome->first_unpriced = doubt;
		return;
	}
	int64_t refunded = LESSER(journal_refunded_part(ledger, charge), MICRO);
	micro_su net = journal_net_charge(ledger, charge);
	micro_su due = right->su - money_scale(right->su, refunded, MICRO);

	if (refunded == MICRO || (due == net && !strcmp(charge->names[UNIT], right->names[UNIT])))
		return;
	char *reason = reason_for(repricer->work->change, charge->rate, right->rate);

	right->names[REASON] = reason;
	if (work_correct(repricer->work, charge, *right)) {
		outcome->changed++;
		add_use(repricer, charge, -net);
		add_use(repricer, right, due);
		account_of(repricer, right)->runs++;
	}
	free(reason);
}

static bool visit(const struct entry *entry, void *context)
{
	struct repricer *repricer = context;
	struct work *work = repricer->work;

	if (entry->kind != ENTRY_CHARGE || journal_is_of_peer(work->ledger, entry) ||
	    work_is_revoked(work, entry->id))
		return true;
	struct entry charge = journal_as_corrected(work->ledger, entry->id);

	reprice(repricer, &charge);
	entry_release(&charge);
	return true;
}

static bool make_repricing(struct work *work, const void *context)
{
	struct repricer repricer = *(const struct repricer *)context;
	struct journal_search search = { .start = repricer.order.start, .end = repricer.order.end };

	if (sql_run(work->ledger, "SELECT 1 FROM journal WHERE at >= ? AND at < ? LIMIT 1 OFFSET ?",
		    ARGS(NUM(search.start), NUM(search.end), NUM(ENTRIES_MAX))))
		return FAIL_IN(work->fault, "start",
			       "that range has over %d entries; reprice it in parts", ENTRIES_MAX);
	repricer.work = work;
	work->is_quiet = true;
	journal_each(work->ledger, search, visit, &repricer);
	names_free(&repricer.keys);
	return true;
}

bool ledger_reprice_runs(struct change *change, struct reprice_order order,
			 struct reprice_outcome *outcome, struct fault *fault)
{
	struct repricer repricer = { .order = order, .outcome = outcome };
	struct operation operation = {
		.make = make_repricing,
		.order = &repricer,
		.request = hash_number((uint64_t)order.start, (uint64_t)order.end),
	};

	return change_run(change, operation, fault);
}

void reprice_outcome_free(struct reprice_outcome *outcome)
{
	VEC_EACH (each, outcome->accounts) {
		free(each->account);
		free(each->unit);
	}
	VEC_FREE(outcome->accounts);
}
