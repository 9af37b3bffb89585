#include "tools/simulate/deficit.h"

#include <math.h>

#include "common/fairshare/max_min_share.h"

#define WEEK (7 * DAY)

struct tally {
	struct max_min_share *share;
	struct fairness *fairness;
	double *this_week;
	int64_t now;
};

/* A job joins the queue, starts or ends. In one second they count in that order. */
enum step_kind { STEP_JOINS, STEP_STARTS, STEP_ENDS };

struct step {
	int64_t when;
	uint32_t job;
	enum step_kind kind;
};

/* From micro-SU an hour times seconds. */
static double in_su(double amount)
{
	return amount / (double)(MICRO * HOUR);
}

static void close_day(struct tally *tally)
{
	VEC_EACH (listed, tally->share->listed) {
		struct party *party = *listed;
		size_t position = (size_t)(party - tally->share->parties);

		tally->fairness[position].due += in_su(party->owed);
		tally->fairness[position].deficit += fmax(in_su(party->owed), 0);
		tally->this_week[position] += in_su(party->owed);
		party->owed = 0;
		party->is_listed = false;
	}
	tally->share->listed.count = 0;
}

static void close_week(struct tally *tally)
{
	for (uint32_t i = 0; i < tally->share->count; i++) {
		tally->fairness[i].weekly_deficit += fmax(tally->this_week[i], 0);
		tally->this_week[i] = 0;
	}
}

static void spend(struct tally *tally, int64_t until)
{
	max_min_pass_time(tally->share, (double)(until - tally->now));
	tally->now = until;
}

/* Whole weeks without an event are all alike, so they count as one long one. */
static void advance(struct tally *tally, int64_t until)
{
	while (until / DAY > tally->now / DAY) {
		bool skips = tally->now % WEEK == 0 && until - tally->now >= WEEK;

		spend(tally, skips ? until / WEEK * WEEK : (tally->now / DAY + 1) * DAY);
		close_day(tally);
		if (tally->now % WEEK == 0)
			close_week(tally);
	}
	spend(tally, until);
}

static int by_time(const void *left, const void *right)
{
	const struct step *a = left;
	const struct step *b = right;

	return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->kind, b->kind);
}

static void take_step(struct tally *tally, const struct costs *costs, const struct step *step)
{
	const struct workload *workload = costs->workload;
	uint32_t payer = workload_payer(workload, step->job);
	micro_su rate = costs->of[step->job].in_su.rate;

	advance(tally, step->when);
	if (step->kind == STEP_JOINS) {
		max_min_change(tally->share, payer, rate, 0);
	} else if (step->kind == STEP_STARTS) {
		max_min_change(tally->share, payer, 0, rate);
	} else {
		double received = in_su((double)rate * workload->jobs[step->job].run_s);

		max_min_change(tally->share, payer, -rate, -rate);
		for (uint32_t at = payer; at != NOWHERE; at = tree_at(workload->tree, at)->parent)
			tally->fairness[at].received += received;
	}
}

struct fairness *deficit_measure(const struct costs *costs, const struct schedule *schedule)
{
	const struct workload *workload = costs->workload;
	const struct tree *tree = workload->tree;
	struct tally tally = { .share = max_min_create(tree, NULL),
			       .this_week = NEW(double, tree_size(tree)),
			       .fairness = NEW(struct fairness, tree_size(tree)) };
	VEC(struct step) steps = { 0 };

	for (uint32_t job = 0; job < workload->count; job++) {
		int64_t start = schedule->starts[job];
		int64_t end = start + workload->jobs[job].run_s;

		if (start == NEVER)
			continue;
		VEC_PUSH(steps, (struct step){ .when = schedule->admissions[job],
					       .job = job,
					       .kind = STEP_JOINS });
		VEC_PUSH(steps, (struct step){ .when = start, .job = job, .kind = STEP_STARTS });
		VEC_PUSH(steps, (struct step){ .when = end, .job = job, .kind = STEP_ENDS });
	}
	VEC_SORT(steps, by_time);
	VEC_EACH (step, steps)
		take_step(&tally, costs, step);
	close_day(&tally);
	close_week(&tally);
	for (uint32_t i = 0; i < tree_size(tree); i++)
		tally.fairness[i].due += tally.fairness[i].received;
	max_min_destroy(tally.share);
	free(tally.this_week);
	free(steps.items);
	return tally.fairness;
}
