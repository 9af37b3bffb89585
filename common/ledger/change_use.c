/* The changes to what has been used: adjust and correct. */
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
