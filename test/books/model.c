#include "test/books/model.h"

#include <stdlib.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

int model_month_start(int month)
{
	static const int starts[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };

	return month / 12 * 365 + starts[month % 12];
}

int model_month(int day)
{
	int month = day / 31;

	while (model_month_start(month + 1) <= day)
		month++;
	return month;
}

int model_period_start(const struct model *model, int day)
{
	return model_month_start(model_month(day) / model->period_months * model->period_months);
}

int model_period_end(const struct model *model, int day)
{
	return model_month_start(model_month(model_period_start(model, day)) +
				 model->period_months);
}

static int parent_on(const struct model *model, int account, int day)
{
	return model->parent[model_month(day)][account];
}

static int64_t percent_of(int64_t amount, int64_t percent)
{
	return (amount * percent + (amount < 0 ? -50 : 50)) / 100;
}

static int64_t sum_under(const struct model *model, int top, int unit, int day, bool of_needs)
{
	int64_t sum = 0;

	for (int account = 0; account < ACCOUNTS; account++)
		for (int at = account; at != TOP; at = parent_on(model, at, day))
			for (int member = 0; at == top && member < MEMBERS; member++)
				sum += of_needs ? model->needs[account][unit][member][day]
						: model->use[account][unit][member][day];
	return sum;
}

/* A grant as it stands on one day. */
struct purse {
	int grant; /* -1 for what was carried over */
	int order, first, last, cut_on;
	int64_t given, amount, drawn;
	int64_t taken_back;   /* by negative grants */
	int64_t drawn_before; /* when any grant last began or ended */
	double member_drawn[MEMBERS];
	bool is_periodic;
};

enum state { UNGRANTED, DORMANT, LIFTED, LIMITED };

struct day {
	enum state state;
	bool has_grant, is_fresh;	   /* some grant begins or ends with it */
	int64_t allocation, used, certain; /* the last has nothing that is yet to be carried */
	int64_t lapsed, carried, overdraft_lapsed, granted;
	int counts_from, last_day;
	double member_used[MEMBERS];
};

struct walk {
	const struct model *model;
	int account, unit;
	struct purse purses[EVENTS_MAX + MONTHS];
	int count;
	int64_t use, member_use[MEMBERS]; /* since any grant last began or ended */
	struct day days[DAYS];
};

static bool is_valid(const struct purse *purse, int day)
{
	return purse->first <= day && day <= purse->last && day < purse->cut_on;
}

static int by_last_day(const void *left, const void *right)
{
	const struct purse *a = left;
	const struct purse *b = right;

	return a->last != b->last ? a->last - b->last : a->order - b->order;
}

static bool is_ours(const struct walk *walk, int account, int unit)
{
	return account == walk->account && unit == walk->unit;
}

/* The first day on which a lift has taken a period's grant away. */
static int lifted_from(const struct walk *walk, int order, int last)
{
	int from = ENDLESS + 1;

	for (int i = 0; i < walk->model->lift_count; i++) {
		const struct model_lift *lift = &walk->model->lifts[i];

		if (is_ours(walk, lift->account, lift->unit) && lift->order > order &&
		    lift->last == last)
			from = MIN(from, lift->open_day);
	}
	return from;
}

static void amend(struct purse *purse, const struct model_amendment *amendment)
{
	purse->amount = MAX(amendment->amount - purse->taken_back, 0);
	purse->given = amendment->amount;
	if (!amendment->keeps_dates && amendment->last != purse->last) {
		purse->last = amendment->last;
		purse->is_periodic = false;
	}
}

/* With the amendments that were made before any of it was closed. */
static struct purse purse_of(const struct walk *walk, int index)
{
	const struct model_grant *grant = &walk->model->grants[index];
	struct purse purse = { .grant = index,
			       .order = grant->order,
			       .first = MAX(grant->first, grant->open_day),
			       .last = grant->last,
			       .cut_on = ENDLESS + 1,
			       .given = grant->amount,
			       .amount = grant->amount,
			       .is_periodic = grant->is_periodic };

	for (int i = 0; i < walk->model->amendment_count; i++)
		if (walk->model->amendments[i].grant == index &&
		    walk->model->amendments[i].open_day <= purse.first)
			amend(&purse, &walk->model->amendments[i]);
	if (purse.is_periodic)
		purse.cut_on = lifted_from(walk, purse.order, purse.last);
	return purse;
}

static void amend_closed(struct walk *walk, struct day *today, int day)
{
	for (int i = 0; i < walk->model->amendment_count; i++) {
		const struct model_amendment *amendment = &walk->model->amendments[i];

		for (struct purse *purse = walk->purses; purse < walk->purses + walk->count;
		     purse++) {
			if (purse->grant != amendment->grant || amendment->open_day != day ||
			    purse->first >= day)
				continue;
			if (purse->last >= day - 1)
				today->granted -= purse->amount - purse->drawn;
			amend(purse, amendment);
			today->granted += purse->amount - purse->drawn;
			today->is_fresh = true;
		}
	}
}

static void end_grants(struct walk *walk, struct day *today, int day)
{
	for (const struct purse *purse = walk->purses; purse < walk->purses + walk->count;
	     purse++) {
		int64_t left = purse->amount - purse->drawn;

		if (!is_valid(purse, day - 1) || is_valid(purse, day))
			continue;
		today->is_fresh = true;
		if (purse->cut_on == day)
			today->granted -= left;
		else if (left > 0)
			today->lapsed -= left;
		else
			today->overdraft_lapsed -= left;
	}
}

static void carry_over(struct walk *walk, struct day *today, int day)
{
	const struct model *model = walk->model;
	struct purse carried = { .grant = -1,
				 .first = day,
				 .last = model_period_end(model, day) - 1,
				 .is_periodic = true };
	bool has_had_any = false;

	carried.cut_on = lifted_from(walk, 0, carried.last);
	for (const struct purse *purse = walk->purses; purse < walk->purses + walk->count;
	     purse++) {
		has_had_any |= purse->grant >= 0 && model->grants[purse->grant].is_periodic &&
			       purse->is_periodic && purse->first < day;
		if (purse->is_periodic && purse->last == carried.last && purse->cut_on > ENDLESS)
			carried.cut_on = ENDLESS + 1;
		if (purse->is_periodic && purse->last == day - 1 && purse->cut_on > day &&
		    (purse->grant >= 0 || model->carry_percent != ONCE))
			carried.given += purse->amount - purse->drawn;
	}
	today->is_fresh |= has_had_any && carried.cut_on > day;
	if (model->carry_percent != ONCE)
		carried.given = percent_of(carried.given, model->carry_percent);
	if (carried.given <= 0 || carried.cut_on <= day)
		return;
	carried.amount = today->carried = carried.given;
	walk->purses[walk->count++] = carried;
}

static void take_back(struct walk *walk, struct purse *negative, int day)
{
	for (int with_used = 0; with_used < 2; with_used++) {
		for (int i = walk->count - 1; i >= 0; i--) {
			struct purse *purse = &walk->purses[i];
			int64_t spare = purse->amount - (with_used ? 0 : MAX(purse->drawn, 0));
			int64_t part = MIN(spare, -negative->amount);

			if (is_valid(purse, day) && purse->last == negative->last && part > 0) {
				purse->amount -= part;
				purse->taken_back += part;
				negative->amount += part;
			}
		}
	}
}

static void begin_day(struct walk *walk, struct day *today, int day)
{
	amend_closed(walk, today, day);
	end_grants(walk, today, day);
	if (walk->model->carry_percent && day == model_period_start(walk->model, day))
		carry_over(walk, today, day);
	if (today->is_fresh || !day)
		qsort(walk->purses, (size_t)walk->count, sizeof(struct purse), by_last_day);
	for (struct purse *purse = walk->purses; purse < walk->purses + walk->count; purse++) {
		if (purse->first == day && is_valid(purse, day) && purse->grant >= 0) {
			today->is_fresh = true;
			today->granted += purse->given;
		}
		if (purse->first == day && is_valid(purse, day) && purse->amount < 0)
			take_back(walk, purse, day);
		today->has_grant |= is_valid(purse, day);
	}
}

static bool is_lifted(const struct walk *walk, const struct model_lift *lift, int day)
{
	const struct model *model = walk->model;

	if (!is_ours(walk, lift->account, lift->unit) || day < MAX(lift->first, lift->open_day))
		return false;
	for (int i = 0; i < model->grant_count; i++) {
		const struct model_grant *grant = &model->grants[i];
		bool was_gone = grant->revoked_order && grant->revoked_order < lift->order;

		if (is_ours(walk, grant->account, grant->unit) && !was_gone &&
		    purse_of(walk, i).last >= lift->first &&
		    (grant->order > lift->order || grant->first > lift->last) &&
		    MAX(grant->first, grant->open_day) <= day)
			return false;
	}
	return true;
}

static enum state state_without_grant(const struct walk *walk, int day)
{
	const struct model *model = walk->model;

	for (int i = 0; i < model->lift_count; i++)
		if (is_lifted(walk, &model->lifts[i], day))
			return LIFTED;
	for (const struct purse *purse = walk->purses; purse < walk->purses + walk->count; purse++)
		if (purse->first <= day && is_valid(purse, purse->first))
			return model->lapsed_is_exhausted ? LIMITED : DORMANT;
	for (const struct model_grant *grant = model->grants;
	     grant < model->grants + model->grant_count; grant++)
		if (is_ours(walk, grant->account, grant->unit) &&
		    MAX(MIN(grant->first, grant->made_on), grant->open_day) <= day)
			return DORMANT;
	return UNGRANTED;
}

/* Credits are set off against the use since any grant last began or ended. */
static void draw(struct walk *walk, int day)
{
	struct purse *last = NULL;
	int64_t rest = walk->use;

	for (int i = 0; i < walk->count; i++) {
		struct purse *purse = &walk->purses[walk->use < 0 ? walk->count - 1 - i : i];
		int64_t part;

		if (!is_valid(purse, day))
			continue;
		if (walk->use < 0)
			part = MAX(rest, -MAX(purse->drawn_before, 0));
		else
			part = MIN(rest, MAX(purse->amount - purse->drawn_before, 0));
		purse->drawn = purse->drawn_before + part;
		rest -= part;
		if (!last || purse->given >= 0)
			last = purse;
	}
	if (last)
		last->drawn += rest;
}

static void start_afresh(struct walk *walk)
{
	for (struct purse *purse = walk->purses; purse < walk->purses + walk->count; purse++) {
		for (int member = 0; member < MEMBERS && walk->use; member++)
			purse->member_drawn[member] +=
				(double)(purse->drawn - purse->drawn_before) *
				(double)walk->member_use[member] / (double)walk->use;
		purse->drawn_before = purse->drawn;
	}
	walk->use = 0;
	memset(walk->member_use, 0, sizeof(walk->member_use));
}

static void sum_up(const struct walk *walk, struct day *today, int day)
{
	for (int member = 0; member < MEMBERS; member++)
		today->member_used[member] = (double)walk->member_use[member];
	today->used = today->has_grant ? 0 : walk->use;
	today->last_day = day;
	for (const struct purse *purse = walk->purses; purse < walk->purses + walk->count;
	     purse++) {
		if (!is_valid(purse, day))
			continue;
		today->allocation += purse->amount;
		today->used += purse->drawn;
		if (purse->grant >= 0 || purse->first <= walk->model->today)
			today->certain += purse->amount;
		today->counts_from = MIN(today->counts_from, purse->first);
		today->last_day = MAX(today->last_day, MIN(purse->last, purse->cut_on - 1));
		for (int member = 0; member < MEMBERS; member++)
			today->member_used[member] += purse->member_drawn[member];
	}
}

/* The result is to be freed. */
static struct walk *walk_until(const struct model *model, int account, int unit, int last_day,
			       bool with_needs)
{
	struct walk *walk = calloc(1, sizeof(*walk));
	int fresh_on = 0;

	walk->model = model;
	walk->account = account;
	walk->unit = unit;
	for (int i = 0; i < model->grant_count; i++)
		if (is_ours(walk, model->grants[i].account, model->grants[i].unit) &&
		    !model->grants[i].revoked_order)
			walk->purses[walk->count++] = purse_of(walk, i);
	for (int day = 0; day <= last_day; day++) {
		struct day *today = &walk->days[day];

		begin_day(walk, today, day);
		today->state = today->has_grant ? LIMITED : state_without_grant(walk, day);
		today->is_fresh |= !today->has_grant && (day == model_period_start(model, day) ||
							 today->state != today[-1].state);
		if (today->is_fresh) {
			start_afresh(walk);
			fresh_on = day;
		}
		today->counts_from =
			today->state == LIMITED ? fresh_on : model_period_start(model, day);
		walk->use += sum_under(model, account, unit, day, false);
		if (with_needs)
			walk->use += sum_under(model, account, unit, day, true);
		for (int member = 0; member < MEMBERS; member++)
			walk->member_use[member] += model->use[account][unit][member][day];
		draw(walk, day);
		sum_up(walk, today, day);
	}
	return walk;
}

static struct day day_of(const struct model *model, int account, int unit, int day)
{
	struct walk *walk = walk_until(model, account, unit, day, false);
	struct day result = walk->days[day];

	free(walk);
	return result;
}

/* Any limit from the account up counts, and otherwise the nearest that has had a grant. */
static enum state state_above(const struct model *model, int account, int unit, int day)
{
	enum state nearest = UNGRANTED;

	for (int at = account; at != TOP; at = parent_on(model, at, day)) {
		enum state state = day_of(model, at, unit, day).state;

		if (state == LIMITED)
			return LIMITED;
		if (nearest == UNGRANTED ||
		    (nearest == DORMANT && state == LIFTED && !model->lapsed_is_exhausted))
			nearest = state;
	}
	return nearest;
}

static bool has_nothing(const struct model *model, int account, int unit, int day)
{
	enum state own = state_above(model, account, unit, day);

	if (own != UNGRANTED || model->unit_is_free[unit])
		return own == DORMANT && model->lapsed_is_exhausted;
	enum state other = state_above(model, account, 1 - unit, day);

	return other == LIMITED || (other == DORMANT && model->lapsed_is_exhausted);
}

struct model_balance model_balance(const struct model *model, int account, int unit, int day)
{
	struct day today = day_of(model, account, unit, day);
	struct model_balance balance = { .is_limited = true,
					 .allocation = today.allocation,
					 .used = today.used,
					 .last_day = today.last_day };

	memcpy(balance.member_used, today.member_used, sizeof(balance.member_used));
	if (!today.has_grant)
		balance.last_day = -1;
	if (today.state == LIMITED)
		return balance;
	balance = (struct model_balance){ .is_limited = has_nothing(model, account, unit, day),
					  .last_day = -1 };
	for (int each = model_period_start(model, day); each <= day; each++) {
		balance.used += sum_under(model, account, unit, each, false);
		for (int member = 0; member < MEMBERS; member++)
			balance.member_used[member] +=
				(double)model->use[account][unit][member][each];
	}
	return balance;
}

static int64_t left_on(const struct model *model, int account, int unit, int day)
{
	if (day < 0)
		return 0;
	struct model_balance balance = model_balance(model, account, unit, day);

	return balance.is_limited ? balance.allocation - balance.used : 0;
}

struct model_statement model_statement(const struct model *model, int account, int unit, int month)
{
	int first = model_month_start(month);
	int last = model_month_start(month + 1) - 1;
	struct walk *walk = walk_until(model, account, unit, last, false);
	struct model_statement statement = { .opening = left_on(model, account, unit, first - 1),
					     .closing = left_on(model, account, unit, last) };

	for (int day = first; day <= last; day++) {
		statement.lapsed += walk->days[day].lapsed;
		statement.carried += walk->days[day].carried;
		statement.overdraft_lapsed += walk->days[day].overdraft_lapsed;
		statement.grants += walk->days[day].granted;
		statement.use += sum_under(model, account, unit, day, false);
	}
	free(walk);
	return statement;
}

static int stop_of(const struct model *model, int account)
{
	for (int at = account; at != TOP; at = parent_on(model, at, model->today))
		if (model->stop[at] != INHERIT)
			return model->stop[at];
	return model->site_stop;
}

enum { AHEAD = 28 };

static void add_job(struct model *model, const struct model_job *job, int sign)
{
	for (int day = 0; day < DAYS; day++)
		model->needs[job->account][job->unit][job->member][day] += sign * job->cost[day];
}

/* On no day on which anything runs may the job take the balance past the stop, or further past. */
static bool account_admits(struct model *model, const struct model_job *job, int account)
{
	int stop = stop_of(model, account);
	struct walk *without = walk_until(model, account, job->unit, model->today + AHEAD, true);
	bool fits = true;

	add_job(model, job, 1);
	struct walk *with = walk_until(model, account, job->unit, model->today + AHEAD, true);

	for (int day = model->today; day <= model->today + AHEAD; day++) {
		int64_t over = with->days[day].used - percent_of(with->days[day].allocation, stop);
		int64_t before =
			without->days[day].used - percent_of(without->days[day].allocation, stop);

		if (with->days[day].state == LIMITED &&
		    sum_under(model, account, job->unit, day, true) > 0 && over > 0 &&
		    over > before)
			fits = false;
	}
	add_job(model, job, -1);
	free(with);
	free(without);
	return fits;
}

/* A member's use counts for as long as any grant that could have borne it is valid. */
static bool cap_admits(const struct model *model, const struct model_job *job)
{
	const struct model_cap *cap = &model->cap[job->account][job->unit][job->member];
	const int64_t *needs = model->needs[job->account][job->unit][job->member];
	double used = model_balance(model, job->account, job->unit, model->today)
			      .member_used[job->member];
	struct walk *walk = walk_until(model, job->account, job->unit, model->today + AHEAD, false);
	bool fits = true;

	if (cap->value == NO_CAP)
		cap = &model->cap[job->account][job->unit][MEMBERS];
	for (int day = model->today; day <= model->today + AHEAD && cap->value != NO_CAP; day++) {
		const struct day *then = &walk->days[day];
		int from = MAX(then->counts_from, model->today);
		double total = 0;
		int64_t own = 0;

		while (from > model->today && !walk->days[from].is_fresh)
			from--;
		for (int each = from; each <= day; each++) {
			total += (double)(needs[each] + job->cost[each]);
			own += job->cost[each];
		}
		if (from == model->today)
			total += used;
		if (own && needs[day] + job->cost[day] > 0 &&
		    (!cap->is_percent || then->state == LIMITED))
			fits &= total <= (double)(cap->is_percent
							  ? percent_of(then->certain, cap->value)
							  : cap->value);
	}
	free(walk);
	return fits;
}

bool model_admits(struct model *model, const struct model_job *job)
{
	bool stops = stop_of(model, job->account) != NEVER;
	bool is_free = true;

	for (int day = model->today; day <= model->today + AHEAD; day++) {
		if (job->cost[day] && stops && has_nothing(model, job->account, job->unit, day))
			return false;
		is_free &= !job->cost[day];
	}
	if (is_free && stops && has_nothing(model, job->account, job->unit, model->today))
		return false;
	for (int at = job->account; at != TOP; at = parent_on(model, at, model->today)) {
		if (stop_of(model, at) == NEVER)
			continue;
		struct day today = day_of(model, at, job->unit, model->today);

		if (!stop_of(model, at) || (is_free && today.state == LIMITED && !today.has_grant))
			return false;
		if (!account_admits(model, job, at))
			return false;
	}
	return cap_admits(model, job);
}
