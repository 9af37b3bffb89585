#include "tools/simulate/deficit.h"

#include <math.h>

#include "tools/simulate/timeline.h"

/* Those with no shares are due only what nobody else wants. */
#define LEAST_WEIGHT 1e-9

struct party {
	uint32_t above;
	double weight;
	int64_t demand, running;
	double thirst;		     /* demand for each share */
	VEC(struct party *) members; /* those with a demand, by their thirst */

	double owed; /* today's due less what it got */
	bool listed; /* among today's */
};

struct tally {
	struct party *parties;
	struct fairness *fairness;
	VEC(struct party *) today;
	int64_t now;
};

struct start {
	int64_t when;
	uint32_t job;
};

/* Moves the party to the place of its new thirst among the members. */
static void reseat(struct party *above, struct party *party, bool was_member)
{
	size_t at = 0;

	if (!was_member)
		VEC_PUSH(above->members, party);

	struct party **members = above->members.items;
	size_t last = above->members.count - 1;

	while (members[at] != party)
		at++;
	for (; at < last && (!party->demand || members[at + 1]->thirst < party->thirst); at++)
		members[at] = members[at + 1];
	for (; at && party->demand && members[at - 1]->thirst > party->thirst; at--)
		members[at] = members[at - 1];
	members[at] = party;
	above->members.count -= !party->demand;
}

static void change(struct tally *tally, uint32_t association, int64_t demand, int64_t running)
{
	for (uint32_t at = association; at != NOWHERE; at = tally->parties[at].above) {
		struct party *party = &tally->parties[at];
		bool was_member = party->demand;

		party->demand += demand;
		party->running += running;
		party->thirst = (double)party->demand / party->weight;
		if (demand && at != ROOT)
			reseat(&tally->parties[party->above], party, was_member);
	}
}

/* The least thirsty come first, and each leaves what it does not need to the rest. */
static void share_out(struct tally *tally, const struct party *above, double cores, double seconds)
{
	double weights = 0;
	double level = -1; /* cores for each share, once it is known that the rest want more */

	VEC_EACH (member, above->members)
		weights += (*member)->weight;
	VEC_EACH (member, above->members) {
		struct party *party = *member;
		double due = (double)party->demand;

		if (level < 0 && party->thirst * weights > cores) {
			/* Summed again, because subtraction loses the least weights. */
			weights = 0;
			for (struct party **rest = member;
			     rest < above->members.items + above->members.count; rest++)
				weights += (*rest)->weight;
			level = GREATER(cores, 0) / weights;
		}
		if (level >= 0)
			due = LESSER(due, level * party->weight);
		cores -= due;
		weights = GREATER(weights - party->weight, LEAST_WEIGHT);
		party->owed += (due - (double)party->running) * seconds;
		if (!party->listed)
			VEC_PUSH(tally->today, party);
		party->listed = true;
		/*
		 * Where all that is wanted is both due and running, nobody below is owed anything.
		 */
		if (party->members.count && (level >= 0 || party->running < party->demand))
			share_out(tally, party, due, seconds);
	}
}

static void close_day(struct tally *tally)
{
	VEC_EACH (listed, tally->today) {
		struct party *party = *listed;
		struct fairness *fairness = &tally->fairness[party - tally->parties];

		fairness->due += party->owed;
		fairness->deficit += fmax(party->owed, 0);
		party->owed = 0;
		party->listed = false;
	}
	tally->today.count = 0;
}

static void spend(struct tally *tally, int64_t until)
{
	const struct party *root = &tally->parties[ROOT];

	if (root->running < root->demand && until > tally->now)
		share_out(tally, root, (double)root->running, (double)(until - tally->now));
	tally->now = until;
}

/* Whole days without an event are all alike, so they count as one long day. */
static void advance(struct tally *tally, int64_t until)
{
	if (until / DAY > tally->now / DAY) {
		spend(tally, (tally->now / DAY + 1) * DAY);
		close_day(tally);
		spend(tally, until / DAY * DAY);
		close_day(tally);
	}
	spend(tally, until);
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct start *)left)->when, ((const struct start *)right)->when);
}

static void follow(struct tally *tally, const struct workload *workload, const struct start *starts)
{
	const struct trace_job *jobs = workload->jobs;
	struct timeline ends = { 0 };
	uint32_t submitted = 0;
	uint32_t started = 0;

	for (uint32_t ended = 0; ended < workload->count;) {
		uint32_t job;
		int64_t end = timeline_first(&ends, &job);
		int64_t start = started < workload->count ? starts[started].when : INT64_MAX;

		if (submitted < workload->count && jobs[submitted].submit <= LESSER(start, end)) {
			job = submitted++;
			advance(tally, jobs[job].submit);
			change(tally, workload_payer(workload, job), jobs[job].cores, 0);
		} else if (start < end) {
			job = starts[started++].job;
			advance(tally, start);
			change(tally, workload_payer(workload, job), 0, jobs[job].cores);
			timeline_add(&ends, start + jobs[job].run_s, job, 0);
		} else {
			ended++;
			advance(tally, end);
			change(tally, workload_payer(workload, job), -(int64_t)jobs[job].cores,
			       -(int64_t)jobs[job].cores);
			timeline_remove(&ends, end, job);
		}
	}
	close_day(tally);
	timeline_free(&ends);
}

struct fairness *deficit_measure(const struct workload *workload, const int64_t *starts)
{
	const struct tree *tree = workload->tree;
	struct tally tally = { .parties = NEW(struct party, tree_size(tree)),
			       .fairness = NEW(struct fairness, tree_size(tree)) };
	struct start *sorted = NEW(struct start, workload->count);

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct association *association = tree_at(tree, i);

		tally.parties[i].above =
			i == ROOT ? NOWHERE : tree_at(tree, association->parent)->wallet;
		tally.parties[i].weight = association->shares == SHARES_OF_PARENT
						  ? 1
						  : fmax(association->shares, LEAST_WEIGHT);
		tally.fairness[i].due = workload->use[i];
	}
	for (uint32_t job = 0; job < workload->count; job++)
		sorted[job] = (struct start){ starts[job], job };
	memory_sort(sorted, workload->count, sizeof(*sorted), by_time);
	follow(&tally, workload, sorted);
	for (uint32_t i = 0; i < tree_size(tree); i++)
		free(tally.parties[i].members.items);
	free(tally.parties);
	free(tally.today.items);
	free(sorted);
	return tally.fairness;
}
