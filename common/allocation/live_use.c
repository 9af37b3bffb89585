#include "common/allocation/live_use.h"

bool job_as_charge(struct run_so_far *run, const struct job *job, const struct tree *tree,
		   const struct unit_list *units, time_t now)
{
	if (!job_is_under_way(job) || job->unit >= units->count)
		return false;
	run->entry = (struct entry){ .kind = ENTRY_CHARGE,
				     .source = FROM_CONTROLLER,
				     .at = now,
				     .su = job_spent(job, now),
				     .job_id = job->id,
				     .array_id = job->array_id,
				     .array_task = job->array_id ? job->array_task : 0,
				     .started = job->started,
				     .ended = now,
				     .elapsed_s = job_ran(job, now),
				     .charged_s = job_ran(job, now),
				     .rate = job->rate,
				     .worth = job->unit ? units->at[job->unit].worth : 0,
				     .names = NO_NAMES };
	run->entry.names[ACCOUNT] = tree_at(tree, job->association)->account;
	run->entry.names[USER] = tree_at(tree, job->association)->user;
	run->entry.names[UNIT] = units->at[job->unit].name;
	if (job->ran_s || job->since > job->started) {
		struct run_spans spans = job_spans(job, now);

		entry_set_spans(&run->entry, &spans, &run->spans);
	}
	return true;
}

/* Where the days of one charge go: to the budgets, or else to the balances. */
struct booking {
	const struct allocations *all;
	struct daily_use use;
	struct allocations *unfinished;
	struct balance *balances;
};

static void add_since(const struct booking *booking, struct day_use use)
{
	const struct allocations *all = booking->all;

	for (uint32_t at = booking->use.payer; at != NOWHERE; at = tree_at(all->tree, at)->parent) {
		struct balance *balance =
			&booking->balances[allocation_at(all, booking->use.unit, at)];

		if (use.day >= balance->since_day)
			balance->used = money_add(balance->used, use.used);
	}
}

static void book_day(const struct entry *charge, struct day_use use, void *context)
{
	const struct booking *booking = context;
	struct daily_use one_day = booking->use;

	(void)charge;
	one_day.first_day = use.day;
	one_day.days = 1;
	one_day.amounts = &use.used;
	if (booking->unfinished)
		allocations_add_use(booking->unfinished, one_day);
	else
		add_since(booking, use);
}

static void book(struct booking booking, struct entry charge)
{
	const struct allocations *all = booking.all;

	if (charge.refund_due || booking.use.unit >= all->policy.units.count)
		return;
	entry_keep_out_of_closed_months(&charge, &all->calendar, all->first_open_day,
					all->days.today);
	entry_each_day(&charge, &all->calendar, book_day, &booking);
}

static void book_charge(struct booking booking, const struct entry *charge)
{
	booking.use.payer =
		allocations_payer(booking.all, charge->names[ACCOUNT], charge->names[USER]);
	booking.use.unit = unit_find(&booking.all->policy.units, charge->names[UNIT]);
	book(booking, *charge);
}

static void book_running(struct booking booking, const job_vec *jobs, time_t now)
{
	const struct allocations *all = booking.all;

	VEC_EACH (job, *jobs) {
		struct run_so_far run;

		if (!job_as_charge(&run, job, all->tree, &all->policy.units, now))
			continue;
		booking.use.payer = tree_at(all->tree, job->association)->member;
		booking.use.unit = job->unit;
		book(booking, run.entry);
	}
}

void allocations_add_charge(struct allocations *all, const struct entry *charge)
{
	book_charge((struct booking){ .all = all, .unfinished = all }, charge);
}

void allocations_add_running(struct allocations *all, const job_vec *jobs, time_t now, bool wholly)
{
	book_running((struct booking){ .all = all, .unfinished = all, .use.only_earlier = !wholly },
		     jobs, now);
}

void balances_add_charge(const struct allocations *all, struct balance *balances,
			 const struct entry *charge)
{
	book_charge((struct booking){ .all = all, .balances = balances }, charge);
}

void balances_add_running(const struct allocations *all, struct balance *balances,
			  const job_vec *jobs, time_t now)
{
	book_running((struct booking){ .all = all, .balances = balances }, jobs, now);
}

struct claim claim_of_job(const struct job *job, time_t now)
{
	struct claim claim = { .association = job->association,
			       .unit = job->unit,
			       .other_units = job->other_units,
			       .amount = job_whole_payment(job),
			       .start = GREATER(now, job->since),
			       .seconds = job->limit_s };

	if (job->phase != PHASE_PENDING) {
		claim.amount = GREATER(job->payment - job_spent(job, now), 0);
		claim.seconds -= job_ran(job, now);
	}
	return claim;
}

static void add_up_the_tree(const struct allocations *all, struct balance *balances,
			    struct claim claim, bool is_waiting)
{
	if (!claim.amount || claim.unit >= all->policy.units.count)
		return;
	for (uint32_t at = tree_at(all->tree, claim.association)->member; at != NOWHERE;
	     at = tree_at(all->tree, at)->parent) {
		struct balance *balance = &balances[allocation_at(all, claim.unit, at)];

		if (is_waiting)
			balance->waiting = money_add(balance->waiting, claim.amount);
		else if (!balance->limited || claim.start < balance->until)
			balance->paid = money_add(balance->paid, claim.amount);
	}
}

void balances_add_paid(const struct allocations *all, struct balance *balances, struct claim claim)
{
	add_up_the_tree(all, balances, claim, false);
}

void balances_add_payment(const struct allocations *all, struct balance *balances,
			  const struct job *job, time_t now)
{
	struct claim claim = claim_of_job(job, now);

	claim.amount = job_unspent(job, &all->policy, now);
	add_up_the_tree(all, balances, claim, false);
	claim.amount = job_waiting_payment(job);
	add_up_the_tree(all, balances, claim, true);
}

void balances_add_queue(const struct allocations *all, struct balance *balances,
			const job_vec *jobs, time_t now)
{
	struct sum {
		micro_su paid, waiting;
	} *sums = NEW(struct sum, allocations_size(all));

	/* Most jobs could start now. Those of one association go up the tree as one. */
	VEC_EACH (job, *jobs) {
		if (job->phase != PHASE_PENDING || job->unit >= all->policy.units.count)
			continue;
		if (job->since > now) {
			balances_add_payment(all, balances, job, now);
			continue;
		}
		struct sum *sum = &sums[allocation_at(all, job->unit, job->association)];

		sum->paid = money_add(sum->paid, job_unspent(job, &all->policy, now));
		sum->waiting = money_add(sum->waiting, job_waiting_payment(job));
	}
	for (size_t unit = 0; unit < all->policy.units.count; unit++) {
		for (uint32_t i = 0; i < tree_size(all->tree); i++) {
			struct sum sum = sums[allocation_at(all, unit, i)];
			struct claim claim = { .association = i,
					       .unit = (uint8_t)unit,
					       .amount = sum.paid,
					       .start = now };

			add_up_the_tree(all, balances, claim, false);
			claim.amount = sum.waiting;
			add_up_the_tree(all, balances, claim, true);
		}
	}
	free(sums);
}
