/* The changes to what has been used: adjust, refund, correct and reprice. */
#include <string.h>
#include <strings.h>

#include "common/ledger/change_frame.h"
#include "common/ledger/totals.h"

/* No job waits this long between two runs, so the id has been used again. */
static const time_t ANOTHER_JOB_AFTER_S = 90 * DAY;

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
	return change_run(
		change,
		(struct operation){ make_adjustment,
				    &(struct adjustment){ whose, amount },
				    hash_target(hash_number(ENTRY_ADJUST, (uint64_t)amount), whose),
				    whose.period,
				    { whose.account } },
		fault);
}

struct refund {
	struct job_name job;
	time_t start;
	const char *cluster;
	struct ledger *ledger;
	bool ran_elsewhere;
	entry_vec charges;
};

static bool take_charge(const struct entry *entry, void *context)
{
	struct refund *refund = context;
	struct entry copy = *entry;

	if (entry->kind != ENTRY_CHARGE || (refund->start && entry->started != refund->start))
		return true;
	if (refund->cluster ? strcasecmp(refund->cluster, entry->names[CLUSTER]) != 0
			    : journal_is_of_peer(refund->ledger, entry)) {
		refund->ran_elsewhere = true;
		return true;
	}
	entry_keep(&copy);
	VEC_PUSH(refund->charges, copy);
	return true;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct entry *)left)->started,
		       ((const struct entry *)right)->started);
}

static struct short_text job_text(struct job_name job)
{
	return job_name_text(job.id, job.task < 0 ? 0 : job.id, job.task);
}

static bool is_one_job(const struct refund *refund, struct fault *fault)
{
	VEC_EACH (charge, refund->charges) {
		const struct entry *before = charge == refund->charges.items ? charge : charge - 1;

		if (strcmp(charge->names[USER], before->names[USER]) != 0 ||
		    strcmp(charge->names[CLUSTER], before->names[CLUSTER]) != 0 ||
		    charge->started - before->ended > ANOTHER_JOB_AFTER_S)
			return FAIL(fault,
				    "more than one job has had the id %s, with runs that started "
				    "at %s and %s; choose one with --start",
				    job_text(refund->job).text, moment_text(before->started).text,
				    moment_text(charge->started).text);
	}
	return refund->charges.count ||
	       FAIL_AS(fault, FAULT_UNKNOWN, "the ledger has no such charge for job %s%s",
		       job_text(refund->job).text,
		       refund->ran_elsewhere ? " on this cluster; name another with --cluster"
					     : "");
}

static bool make_refund(struct work *work, const void *context)
{
	struct refund refund = *(const struct refund *)context;
	struct ledger *ledger = work->ledger;

	refund.ledger = ledger;
	journal_each(ledger, (struct journal_search){ .end = INT64_MAX, .job = refund.job },
		     take_charge, &refund);
	VEC_SORT(refund.charges, by_start);
	bool done = is_one_job(&refund, work->fault);

	VEC_EACH (charge, refund.charges) {
		struct entry corrected = journal_as_corrected(ledger, charge->id);
		struct entry entry = corrected;

		entry.kind = ENTRY_REFUND;
		entry.su = journal_net_charge(ledger, charge);
		entry.corrects_id = charge->id;
		entry.names[REASON] = "";
		if (done && !journal_is_refunded(ledger, charge))
			work_append(work, entry);
		entry_release(&corrected);
	}
	entries_release(&refund.charges);
	return done && (work->change->entries.count ||
			FAIL_AS(work->fault, FAULT_CONFLICT, "job %s has been refunded already",
				job_text(refund.job).text));
}

bool ledger_refund(struct change *change, struct job_name job, time_t start, const char *cluster,
		   struct fault *fault)
{
	uint64_t request = hash_number(
		hash_number(hash_number(ENTRY_REFUND, (uint64_t)job.id), (uint64_t)job.task),
		(uint64_t)start);

	return change_run(
		change,
		(struct operation){
			make_refund,
			&(struct refund){ .job = job, .start = start, .cluster = cluster },
			.request = cluster ? hash_text(request, cluster) : request },
		fault);
}

static bool has_same_payer(const struct entry *a, const struct entry *b)
{
	return !strcmp(a->names[ACCOUNT], b->names[ACCOUNT]) &&
	       !strcmp(a->names[USER], b->names[USER]) && !strcmp(a->names[UNIT], b->names[UNIT]);
}

/* `charge` is as corrected so far. For another payer or unit, all goes back and is charged anew. */
static void correct(struct work *work, const struct entry *charge, struct entry right)
{
	micro_su net = journal_net_charge(work->ledger, charge);
	micro_su due = journal_is_refunded(work->ledger, charge) ? 0 : right.su;

	if (due == net && has_same_payer(charge, &right) && charge->elapsed_s == right.elapsed_s &&
	    charge->rate == right.rate && charge->cpus == right.cpus &&
	    charge->memory_mib == right.memory_mib && charge->gpus == right.gpus &&
	    charge->nodes == right.nodes)
		return;
	right.kind = ENTRY_ADJUST;
	right.corrects_id = charge->id;
	right.job_id = charge->job_id;
	right.started = charge->started;
	right.ended = charge->ended;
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
}

static bool make_corrections(struct work *work, const void *context)
{
	const entry_vec *runs = context;

	work->is_quiet = true;
	VEC_EACH (run, *runs) {
		struct entry entry = *run;

		if (run->corrects_id) {
			entry = journal_as_corrected(work->ledger, run->corrects_id);
			correct(work, &entry, *run);
			entry_release(&entry);
			continue;
		}
		entry.names[AUTHOR] = work->change->author;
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
	return change_run(change,
			  (struct operation){ make_corrections, runs, .request = ENTRY_CHARGE },
			  fault);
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
	correct(repricer->work, charge, right);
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
