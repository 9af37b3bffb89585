/* The changes to what has been used: adjust, correct and reprice. */
#include <string.h>

#include "common/ledger/change_frame.h"
#include "common/ledger/totals.h"

struct adjustment {
	struct target whose;
	micro_su amount;
};

static void add_up(const struct total *total, void *context)
{
	micro_su *sum = context;

	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		*sum = money_add(*sum, total->used[day]);
}

/* One for the current period counts today, so that it is taken from today's grants. */
static bool make_adjustment(struct work *work, const void *context)
{
	const struct adjustment *order = context;
	struct entry entry;
	micro_su used = -order->amount;

	if (!work_entry(work, ENTRY_ADJUST, order->whose, &entry) ||
	    !work_take_period(work, &entry))
		return false;
	entry.su = order->amount;
	if (work->snapshot.days.today == work->today) {
		entry.moved_before = CALENDAR_DAYS;
		entry.moved_to = work->today;
	}
	totals_each(work->ledger, entry.names[ACCOUNT], (int)entry.month,
		    (int)(entry.month + entry.months), add_up, &used);
	work_append(work, entry);
	return money_valid(used) ||
	       FAIL(work->fault, "%s's use would be over the limit of 10^12 SU",
		    entry.names[ACCOUNT]);
}

bool ledger_adjust(struct change *change, struct target whose, micro_su amount, struct fault *fault)
{
	struct adjustment order = { .whose = whose, .amount = amount };
	struct operation operation = {
		.make = make_adjustment,
		.order = &order,
		.request = hash_target(hash_number(ENTRY_ADJUST, (uint64_t)amount), whose),
		.period = whose.period,
		.accounts = { whose.account },
		.right = RIGHT_TO_CORRECT_USE,
	};

	return change_run(change, operation, fault);
}

static bool has_same_payer(const struct entry *a, const struct entry *b)
{
	return !strcmp(a->names[ACCOUNT], b->names[ACCOUNT]) &&
	       !strcmp(a->names[USER], b->names[USER]) && !strcmp(a->names[UNIT], b->names[UNIT]);
}

static bool has_same_figures(const struct entry *a, const struct entry *b)
{
	return a->elapsed_s == b->elapsed_s && a->rate == b->rate && a->cpus == b->cpus &&
	       a->memory_mib == b->memory_mib && a->gpus == b->gpus && a->nodes == b->nodes;
}

/* For another payer or unit, all goes back and is charged anew. */
bool work_correct(struct work *work, const struct entry *charge, struct entry right)
{
	micro_su net = journal_net_charge(work->ledger, charge);
	int64_t refunded = LESSER(journal_refunded_part(work->ledger, charge), MICRO);
	micro_su due = right.su - money_scale(right.su, refunded, MICRO);

	if (work_is_revoked(work, charge->id) ||
	    (due == net && has_same_payer(charge, &right) && has_same_figures(charge, &right)))
		return false;
	right.kind = ENTRY_ADJUST;
	right.corrects_id = charge->id;
	right.job_id = charge->job_id;
	right.started = charge->started;
	right.ended = charge->ended;
	right.names[SPANS] = charge->names[SPANS];
	right.moved_before = charge->moved_before;
	right.moved_to = charge->moved_to;
	right.refund_due = false;
	if (!has_same_payer(charge, &right)) {
		struct entry back = right;

		memcpy(back.names, charge->names, sizeof(back.names));
		back.names[REASON] = right.names[REASON];
		back.worth = charge->worth;
		back.su = net;
		work_append(work, back);
		net = 0;
	}
	right.su = net - due;
	work_append(work, right);
	return true;
}

static bool make_corrections(struct work *work, const void *context)
{
	const entry_vec *runs = context;

	work->is_quiet = true;
	VEC_EACH (run, *runs) {
		struct entry entry = *run;

		if (run->corrects_id) {
			entry = journal_as_corrected(work->ledger, run->corrects_id);
			work_correct(work, &entry, *run);
			entry_release(&entry);
			continue;
		}
		entry.names[AUTHOR] = work->change->author;
		entry.change = work->first_id;
		if (!journal_charge(work->ledger, &entry, 0))
			continue;
		work_touch(work, &entry);
		/* The wallets' checkpoint does not have this run, so they start afresh. */
		meta_raise(work->ledger, "late_charges");
	}
	return true;
}

bool ledger_correct(struct change *change, const entry_vec *runs, struct fault *fault)
{
	struct operation operation = { .make = make_corrections,
				       .order = runs,
				       .request = ENTRY_CHARGE };

	return change_run(change, operation, fault);
}

struct repricer {
	const struct prices *prices;
	struct journal_search search;
	struct repricing *outcome;
	struct work *work;
	struct names keys;
};

static void tally(struct repricer *repricer, const struct entry *entry, micro_su added,
		  int64_t runs)
{
	struct repricing *outcome = repricer->outcome;
	char *key = text_format("%s %s", entry->names[UNIT], entry->names[ACCOUNT]);
	uint32_t index = names_add(&repricer->keys, key);

	free(key);
	if (index == outcome->accounts.count)
		VEC_PUSH(outcome->accounts,
			 (struct repriced){ text_copy(entry->names[ACCOUNT]),
					    text_copy(entry->names[UNIT]), 0, 0 });
	outcome->accounts.items[index].runs += runs;
	outcome->accounts.items[index].added =
		money_add(outcome->accounts.items[index].added, added);
}

static void reprice(struct repricer *repricer, const struct entry *charge)
{
	struct ledger *ledger = repricer->work->ledger;
	struct pricing pricing = pricing_for(prices_at(repricer->prices, charge->started),
					     charge->names[PARTITION], charge->names[QOS]);
	micro_su net = journal_net_charge(ledger, charge);
	struct entry right = *charge;
	struct entry_detail detail;
	struct resources held;

	entry_resources(charge, &held);
	repricer->outcome->runs++;
	if (!held.node_list && pricing.partition && pricing.partition->groups.count > 1) {
		repricer->outcome->lacking++;
		return;
	}
	entry_price(&right, &pricing, &held, UNSET, &detail);
	if ((right.su == net && has_same_payer(charge, &right)) ||
	    journal_is_refunded(ledger, charge))
		return;
	char *reason =
		text_format("repriced from %s to %s an hour%s%s", money_text(charge->rate).text,
			    money_text(right.rate).text, repricer->work->change->reason ? ": " : "",
			    repricer->work->change->reason ? repricer->work->change->reason : "");

	right.names[REASON] = reason;
	work_correct(repricer->work, charge, right);
	repricer->outcome->changed++;
	tally(repricer, charge, -net, 0);
	tally(repricer, &right, right.su, 1);
	free(reason);
}

static bool visit_run(const struct entry *entry, void *context)
{
	struct repricer *repricer = context;

	if (entry->kind != ENTRY_CHARGE || journal_is_of_peer(repricer->work->ledger, entry))
		return true;
	struct entry charge = journal_as_corrected(repricer->work->ledger, entry->id);

	reprice(repricer, &charge);
	entry_release(&charge);
	return true;
}

static bool make_repricing(struct work *work, const void *context)
{
	struct repricer repricer = *(const struct repricer *)context;

	if (sql_run(work->ledger, "SELECT 1 FROM journal WHERE at >= ? AND at < ? LIMIT 1 OFFSET ?",
		    ARGS(NUM(repricer.search.start), NUM(repricer.search.end), NUM(REPRICED_MAX))))
		return FAIL(work->fault, "that range has over %d entries; reprice it in parts",
			    REPRICED_MAX);
	repricer.work = work;
	work->is_quiet = true;
	journal_each(work->ledger, repricer.search, visit_run, &repricer);
	names_free(&repricer.keys);
	return true;
}

bool ledger_reprice(struct change *change, const struct prices *prices, time_t start, time_t end,
		    struct repricing *outcome, struct fault *fault)
{
	struct repricer repricer = { prices, { .start = start, .end = end }, .outcome = outcome };

	return change_run(
		change,
		(struct operation){ make_repricing, &repricer,
				    .request = hash_number((uint64_t)start, (uint64_t)end) },
		fault);
}

void repricing_free(struct repricing *outcome)
{
	VEC_EACH (each, outcome->accounts) {
		free(each->account);
		free(each->unit);
	}
	VEC_FREE(outcome->accounts);
}
