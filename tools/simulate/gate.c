#include "tools/simulate/gate.h"

#include "common/base/invariant.h"

/* Running jobs' use is looked at so often in a replay, but no more than once a minute. */
enum { REVIEWS = 5000 };

/* A cap begins again with each period, so a held job may get its turn within so long. */
#define LONGEST_PERIOD_S (366 * DAY)

struct admitted_job {
	uint32_t job;
	struct claim claim; /* as it was taken */
	bool is_running;
	int64_t started;
	micro_su booked; /* of its use */
};

/* The jobs that one account's or member's limit holds, in one unit. */
struct held_jobs {
	id_vec jobs;
	uint32_t cheapest;
	bool is_unsorted;
};

struct gate {
	const struct workload *workload;
	const struct costs *costs;
	struct books *books;
	struct admission *admission; /* NULL if nothing can stop a job */

	int64_t now, next_midnight, next_review, review_every_s;
	int64_t hope_until; /* after this, a held job will never be admitted */

	VEC(struct admitted_job) live;
	uint32_t *live_at; /* of each job */
	bool *was_stopped;
	struct held_jobs *held; /* parallel to the balances */
	size_t held_count;
	id_vec admitted;
};

static size_t limit_count(const struct gate *gate)
{
	return gate->books->policy->units.count * tree_size(gate->workload->tree);
}

static struct held_jobs *held_by(const struct gate *gate, size_t unit, uint32_t position)
{
	return &gate->held[allocation_at(gate->books->allocations, unit, position)];
}

/* The last moment at which a grant begins or ends. */
static time_t last_change_of(const struct terms *terms)
{
	int last = 0;

	VEC_EACH (entry, terms->entries) {
		last = GREATER(last, first_day_of((int)(entry->month + entry->months)));
		last = GREATER(last, (int)entry->first_day);
		if (entry->last_day != NO_LAST_DAY)
			last = GREATER(last, (int)entry->last_day + 1);
	}
	return calendar_start(&terms->calendar, last);
}

struct gate *gate_create(const struct costs *costs, const struct policy *policy,
			 const struct terms *terms)
{
	const struct workload *workload = costs->workload;
	struct gate *gate = NEW(struct gate, 1);
	int64_t span_s = workload->jobs[workload->count - 1].submit - workload->jobs[0].submit;

	gate->workload = workload;
	gate->costs = costs;
	gate->books = books_create(workload->tree, policy, terms);
	gate->review_every_s = GREATER(span_s / REVIEWS, MINUTE);
	gate->hope_until = last_change_of(terms);
	gate->live_at = NEW(uint32_t, workload->count);
	gate->was_stopped = NEW(bool, workload->count);
	gate->held = NEW(struct held_jobs, limit_count(gate));
	return gate;
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	for (size_t i = 0; i < limit_count(gate); i++)
		free(gate->held[i].jobs.items);
	admission_destroy(gate->admission);
	books_destroy(gate->books);
	free(gate->live.items);
	free(gate->live_at);
	free(gate->was_stopped);
	free(gate->held);
	free(gate->admitted.items);
	free(gate);
}

const struct books *gate_books(const struct gate *gate)
{
	return gate->books;
}

id_vec *gate_admitted(struct gate *gate)
{
	return &gate->admitted;
}

static struct claim claim_now(const struct gate *gate, const struct admitted_job *live)
{
	const struct cost *cost = &gate->costs->of[live->job];
	struct job job = { .association = workload_payer(gate->workload, live->job),
			   .tasks = 1,
			   .tasks_allowed = 1,
			   .limit_s = gate->workload->jobs[live->job].limit_s,
			   .phase = live->is_running ? PHASE_RUNNING : PHASE_PENDING,
			   .unit = cost->unit,
			   .rate = cost->own.rate,
			   .payment = cost->own.payment,
			   .started = live->started,
			   .since = live->started };

	return claim_of_job(&job, gate->now);
}

static void take_claim(struct gate *gate, struct admitted_job *live)
{
	live->claim = claim_now(gate, live);
	if (gate->admission)
		admission_take(gate->admission, live->claim);
}

static void give_claim_back(struct gate *gate, const struct admitted_job *live)
{
	struct claim back = live->claim;

	back.amount = -back.amount;
	if (gate->admission)
		admission_take(gate->admission, back);
}

static struct binding_limit limit_on(struct gate *gate, uint32_t job)
{
	struct admitted_job waiting = { .job = job, .started = gate->now };

	if (!gate->admission)
		return NOTHING_BINDS;
	return admission_binding_limit(gate->admission, claim_now(gate, &waiting), NULL);
}

static void forget(struct gate *gate, uint32_t job)
{
	struct admitted_job last = gate->live.items[--gate->live.count];

	gate->live.items[gate->live_at[job]] = last;
	gate->live_at[last.job] = gate->live_at[job];
}

static void admit(struct gate *gate, uint32_t job)
{
	struct admitted_job live = { .job = job, .started = gate->now };

	take_claim(gate, &live);
	gate->live_at[job] = (uint32_t)gate->live.count;
	VEC_PUSH(gate->live, live);
	VEC_PUSH(gate->admitted, job);
	gate->hope_until = GREATER(gate->hope_until, gate->now + LONGEST_PERIOD_S);
}

static micro_su payment_of(const struct gate *gate, uint32_t job)
{
	return gate->costs->of[job].own.payment;
}

static void add_held(struct gate *gate, struct held_jobs *held, uint32_t job)
{
	if (!held->jobs.count || payment_of(gate, job) < payment_of(gate, held->cheapest))
		held->cheapest = job;
	if (held->jobs.count && job < held->jobs.items[held->jobs.count - 1])
		held->is_unsorted = true;
	VEC_PUSH(held->jobs, job);
	gate->held_count++;
}

/* Returns the jobs that it has joined. */
static struct held_jobs *hold(struct gate *gate, uint32_t job, struct binding_limit limit)
{
	struct held_jobs *held = held_by(gate, limit.unit, limit.position);

	/* A limit that has nothing to give, day after day, has not run out again. */
	if (!gate->was_stopped[job])
		books_note_stop(gate->books, limit, gate->now);
	gate->was_stopped[job] = true;
	add_held(gate, held, job);
	return held;
}

/* Returns the jobs that it has joined, or NULL if it is admitted. */
static struct held_jobs *admit_or_hold(struct gate *gate, uint32_t job)
{
	struct binding_limit limit = limit_on(gate, job);

	if (limit.position != NOWHERE)
		return hold(gate, job, limit);
	admit(gate, job);
	return NULL;
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Empties the list. The result is to be freed. */
static id_vec take_held(struct gate *gate, struct held_jobs *held)
{
	id_vec jobs = held->jobs;

	if (held->is_unsorted)
		VEC_SORT(jobs, ascending);
	gate->held_count -= jobs.count;
	*held = (struct held_jobs){ 0 };
	return jobs;
}

/* A job is not tried if the same limit has just turned down a cheaper one. */
static void try_again(struct gate *gate, size_t unit, uint32_t position)
{
	struct held_jobs *held = held_by(gate, unit, position);

	if (!held->jobs.count || limit_on(gate, held->cheapest).position == position)
		return;
	id_vec jobs = take_held(gate, held);
	micro_su too_dear = INT64_MAX;

	VEC_EACH (job, jobs) {
		if (payment_of(gate, *job) >= too_dear)
			add_held(gate, held, *job);
		else if (admit_or_hold(gate, *job) == held)
			too_dear = payment_of(gate, *job);
	}
	free(jobs.items);
}

static void try_all_again(struct gate *gate)
{
	id_vec all = { 0 };

	for (size_t i = 0; gate->held_count && i < limit_count(gate); i++) {
		id_vec jobs = take_held(gate, &gate->held[i]);

		VEC_EACH (job, jobs)
			VEC_PUSH(all, *job);
		free(jobs.items);
	}
	VEC_SORT(all, ascending);
	VEC_EACH (job, all)
		admit_or_hold(gate, *job);
	free(all.items);
}

static void book(struct gate *gate, struct admitted_job *live, micro_su used)
{
	books_add_use(gate->books, live->claim.association, live->claim.unit, used - live->booked);
	live->booked = used;
}

static void book_running_jobs(struct gate *gate)
{
	VEC_EACH (live, gate->live)
		if (live->is_running)
			book(gate, live,
			     money_over(gate->costs->of[live->job].own.rate,
					gate->now - live->started));
}

static void open_day(struct gate *gate)
{
	struct books *books = gate->books;

	books_open_day(books, gate->now);
	gate->next_midnight = INT64_MAX;
	if (books->allocations->days.today < NO_LAST_DAY)
		gate->next_midnight =
			calendar_start(&books->terms->calendar, books->allocations->days.today + 1);
	admission_destroy(gate->admission);
	gate->admission = NULL;
	if (books->allocations->stops_jobs)
		gate->admission = admission_create(books->allocations, books->balances);
	VEC_EACH (live, gate->live)
		take_claim(gate, live);
	try_all_again(gate);
}

int64_t gate_next_time(const struct gate *gate)
{
	if (gate->live.count)
		return LESSER(gate->next_review, gate->next_midnight);
	if (gate->held_count && gate->next_midnight <= gate->hope_until)
		return gate->next_midnight;
	return INT64_MAX;
}

void gate_advance(struct gate *gate, int64_t now)
{
	INVARIANT(now <= gate_next_time(gate));
	gate->now = now;
	if (now < gate->next_review && now < gate->next_midnight)
		return;
	book_running_jobs(gate);
	if (now >= gate->next_midnight)
		open_day(gate);
	else
		books_review(gate->books, now);
	gate->next_review = now + gate->review_every_s;
	/* Once the last job has been submitted, a long wait for the end is not looked at closely.
	 */
	if (now > gate->workload->jobs[gate->workload->count - 1].submit)
		gate->review_every_s += gate->review_every_s / 50;
}

void gate_submit(struct gate *gate, uint32_t job)
{
	struct binding_limit limit = limit_on(gate, job);

	gate->hope_until = GREATER(gate->hope_until, gate->now + LONGEST_PERIOD_S);
	if (limit.position == NOWHERE)
		admit(gate, job);
	else if (gate->books->policy->exhausted == EXHAUSTED_REFUSE)
		books_note_stop(gate->books, limit, gate->now);
	else
		hold(gate, job, limit);
}

bool gate_confirm(struct gate *gate, uint32_t job)
{
	struct admitted_job *live = &gate->live.items[gate->live_at[job]];

	give_claim_back(gate, live);
	struct binding_limit limit = limit_on(gate, job);

	if (limit.position == NOWHERE) {
		take_claim(gate, live);
		return true;
	}
	forget(gate, job);
	hold(gate, job, limit);
	return false;
}

void gate_start(struct gate *gate, uint32_t job)
{
	struct admitted_job *live = &gate->live.items[gate->live_at[job]];

	give_claim_back(gate, live);
	live->is_running = true;
	live->started = gate->now;
	take_claim(gate, live);
}

void gate_end(struct gate *gate, uint32_t job)
{
	const struct tree *tree = gate->workload->tree;
	const struct cost *cost = &gate->costs->of[job];
	struct admitted_job live = gate->live.items[gate->live_at[job]];
	micro_su used_before_today = cost->own.payment - live.claim.amount;

	forget(gate, job);
	book(gate, &live, cost->own.charge);
	if (!gate->live.count)
		books_review(gate->books, gate->now);
	if (!gate->admission)
		return;
	give_claim_back(gate, &live);
	admission_take(gate->admission,
		       (struct claim){ .association = live.claim.association,
				       .unit = cost->unit,
				       .amount = cost->own.charge - used_before_today,
				       .start = gate->now,
				       .seconds = 1 });
	for (uint32_t at = tree_at(tree, live.claim.association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		try_again(gate, cost->unit, at);
}

bool gate_demotes(const struct gate *gate, uint32_t job)
{
	struct job waiting = { .unit = gate->costs->of[job].unit };

	return job_is_demoted(&waiting, gate->books->demoted[workload_payer(gate->workload, job)]);
}
