/* What users and Slurm do to jobs, with the hooks that Slurm calls for each and no others. */
#include "common/base/text.h"
#include "test/standin/world.h"

static struct job_record *add_record(struct job_record record)
{
	world->records[world->count] = record;
	world->position_of[record.facts.id] = ++world->count;
	return &world->records[world->count - 1];
}

/* One of those in that phase, or NULL. */
static struct job_record *pick(enum job_phase phase, bool may_be_stopped)
{
	struct job_record *picked = NULL;
	int64_t seen = 0;

	EACH_RECORD (record)
		if (record->facts.phase == phase && (may_be_stopped || tasks_free(record)) &&
		    !choose(++seen))
			picked = record;
	return picked;
}

void slurm_forget_unsaved(void)
{
	uint32_t id = world->unsaved_before.facts.id;

	if (id)
		world->records[world->position_of[id] - 1] = world->unsaved_before;
	world->unsaved_before.facts.id = 0;
}

/* Slurm saves the change only if the controller lives through the hook. */
static void set_priority(struct job_record *record, struct job_record before)
{
	bool hold;

	world->unsaved_before = before;
	struct rank rank = sledger_job_submitted(record, &hold);

	record->facts.is_new = false;
	if (hold)
		fail("job %u was held", record->facts.id);
	slurm_rewrite(record, rank, 0, true);
	TRACE(tasks_free(record) ? "is admitted" : "is stopped", record);
	world->unsaved_before.facts.id = 0;
}

static void submit(void)
{
	struct job_descriptor asked = { (enum payer)(ANN + choose(4)), 1 + choose(8),
					60 * (1 + choose(30)), choose(5) ? 1 : 2 + choose(12) };
	int64_t kind = choose(12);
	char *line = NULL;

	/* Requests that Slurm itself refuses use up ids too. Half of the ids are kept for tasks. */
	if (world->last_id <= RECORDS_MAX / 2)
		world->last_id += choose(60) ? 1 : 2 * HANDFUL;
	bool is_accepted = sledger_quote(&asked, &line);

	free(line);
	if (!is_accepted && !world->refuses)
		fail("a job was refused, though the site only holds them");
	if (!is_accepted || world->last_id > RECORDS_MAX / 2)
		return;
	struct job_record *record =
		add_record((struct job_record){ .facts = { .id = world->last_id,
							   .array_task = NOWHERE,
							   .association_id = asked.owner + 1,
							   .account = payers[asked.owner].account,
							   .phase = PHASE_PENDING,
							   .has_request = true,
							   .has_association = true,
							   .is_new = kind,
							   .is_batch = kind != 1,
							   .may_be_a_trial = kind == 1,
							   .submitted = time(NULL),
							   .begins = time(NULL),
							   .tasks = 1,
							   .tasks_allowed = 1,
							   .priority = kind != 0,
							   .limit_s = asked.limit_s },
						.owner = asked.owner,
						.cpus = asked.cpus,
						.is_held_by_user = !kind });
	struct job_record absent = *record;

	/* A held job goes through no hook, and a --test-only through no other. An array is made
	 * after the hook. */
	absent.is_purged = true;
	if (kind)
		set_priority(record, absent);
	record->is_purged = kind == 1;
	record->facts.tasks = record->facts.tasks_allowed = (uint32_t)asked.tasks;
	record->facts.array_id = asked.tasks > 1 ? record->facts.id : 0;
}

/* The task takes the array's record and a new id; the rest get a new record and keep the old id. */
static void slurm_split(struct job_record *array)
{
	if (world->last_id + 1 == RECORDS_MAX)
		fail("the stand-in has run out of job ids");
	struct job_facts *rest = &add_record(*array)->facts;

	rest->tasks_allowed = --rest->tasks;
	array->facts.id = ++world->last_id;
	array->facts.array_task = rest->tasks;
	array->facts.tasks = array->facts.tasks_allowed = 1;
	array->facts.restraint = UNRESTRAINED;
	world->position_of[array->facts.id] = (uint32_t)(array - world->records) + 1;
	world->jobs_changed = time(NULL);
	world->digest++;
}

static void start(void)
{
	struct job_record *record = pick(PHASE_PENDING, false);
	int64_t busy = 0;

	EACH_RECORD (other)
		busy += other->facts.phase == PHASE_RUNNING ? other->cpus : 0;
	if (!record || busy + record->cpus > CORES || record->facts.begins > time(NULL))
		return;
	const struct job_record *array = slurm_find(record->facts.array_id);

	/* An array's throttle is for its requeued tasks too. */
	if (array && array->facts.restraint == THROTTLED && array->running >= array->places)
		return;
	if (record->facts.tasks > 1)
		slurm_split(record);
	if (slurm_find(record->facts.array_id))
		slurm_find(record->facts.array_id)->running++;
	record->facts.restraint = UNRESTRAINED;
	record->facts.phase = PHASE_RUNNING;
	record->facts.started = time(NULL);
	record->facts.has_run = true;
	record->facts.array_task = record->facts.array_id && record->facts.array_task == NOWHERE
					   ? 0
					   : record->facts.array_task;
	world->starts++;
	TRACE("starts", record);
	check_no_overdraft();
	if (world->has_start_hook)
		sledger_job_started(record);
}

static void end_run(struct job_record *record)
{
	struct job_facts *facts = &record->facts;

	if (facts->phase == PHASE_SUSPENDED)
		facts->ended = facts->suspended;
	else
		facts->ended = time(NULL);
	int64_t elapsed_s = facts->suspended
				    ? facts->ran_until_suspended_s + facts->ended - facts->suspended
				    : facts->ended - facts->started;

	TRACE("ends", record);
	facts->phase = PHASE_GONE;
	if (slurm_find(facts->array_id))
		slurm_find(facts->array_id)->running--;
	if (elapsed_s > 0 && facts->ended > facts->started)
		world->runs[world->runs_count++] = (struct true_run){
			facts->id,
			record->owner,
			facts->started,
			facts->ended,
			record->cpus,
			elapsed_s,
			facts->limit_s,
			money_over(record->cpus * MICRO, LESSER(elapsed_s, facts->limit_s)),
			false
		};
	sledger_job_ended(record);
}

bool slurm_end_a_run(void)
{
	slurm_lock();
	struct job_record *record = pick(PHASE_RUNNING, true);
	uint32_t before = world->runs_count;

	if (record)
		end_run(record);
	slurm_unlock();
	return world->runs_count > before;
}

void slurm_end_overdue_runs(time_t by)
{
	slurm_lock();
	EACH_RECORD (record)
		if (record->facts.phase != PHASE_GONE && record->facts.has_run &&
		    by - record->facts.started > record->facts.limit_s)
			end_run(record);
	slurm_unlock();
}

static void finish(void)
{
	struct job_record *record = pick(choose(6) ? PHASE_RUNNING : PHASE_SUSPENDED, true);

	if (record)
		end_run(record);
}

/* After a step back of the clock, a job's two runs could overlap, and then count as one. */
static void requeue(void)
{
	struct job_record *record = world->steps_clock ? NULL : pick(PHASE_RUNNING, true);

	if (!record)
		return;
	end_run(record);
	struct job_record before = *record;
	struct job_facts *facts = &record->facts;

	facts->phase = PHASE_PENDING;
	facts->submitted = time(NULL) + 1;
	facts->begins = facts->submitted + 1;
	facts->started = facts->ended = facts->suspended = facts->ran_until_suspended_s = 0;
	facts->has_run = false;
	set_priority(record, before);
}

static void allow_miscount(void)
{
	world->miscounted_until_us = world->uptime_us + 61000000;
}

static void report_end_again(void)
{
	struct job_record *record = choose(4) ? NULL : pick(PHASE_GONE, true);

	if (!record || !record->facts.has_run)
		return;
	allow_miscount();
	sledger_job_ended(record);
}

static void cancel(void)
{
	struct job_record *record = pick(PHASE_PENDING, true);

	if (record && record->facts.tasks > 2 && choose(2)) {
		record->facts.tasks_allowed = --record->facts.tasks;
	} else if (record) {
		record->facts.phase = PHASE_GONE;
		sledger_job_ended(record);
	}
}

static void suspend_or_resume(void)
{
	bool resumes = choose(2);
	struct job_record *record =
		world->steps_clock ? NULL : pick(resumes ? PHASE_SUSPENDED : PHASE_RUNNING, true);
	struct job_facts *facts = record ? &record->facts : NULL;

	if (!facts)
		return;
	if (!resumes)
		facts->ran_until_suspended_s +=
			time(NULL) - (facts->suspended ? facts->suspended : facts->started);
	facts->suspended = time(NULL);
	facts->phase = resumes ? PHASE_RUNNING : PHASE_SUSPENDED;
}

static void hold_or_release(void)
{
	struct job_record *record = pick(PHASE_PENDING, true);

	if (!record)
		return;
	struct job_record before = *record;

	record->is_held_by_user = !record->is_held_by_user;
	record->facts.priority = 0;
	*record->label = '\0';
	if (record->facts.restraint == KEPT_WAITING)
		record->facts.restraint = UNRESTRAINED;
	if (!record->is_held_by_user)
		set_priority(record, before);
}

static void change_limit(void)
{
	struct job_record *record = pick(PHASE_PENDING, true);

	if (!record)
		return;
	struct job_record before = *record;

	record->facts.limit_s = 60 * (1 + choose(90));
	if (record->facts.priority)
		set_priority(record, before);
}

/* A job that ends while suspended has an old end time, by which no search of slurmdbd finds it. */
static void purge(void)
{
	EACH_RECORD (record)
		record->is_purged = world->may_purge && !record->facts.suspended &&
				    record->facts.phase == PHASE_GONE && !choose(4);
}

static void reset_statistics(void)
{
	if (choose(10))
		return;
	allow_miscount();
	world->starts = 0;
}

void slurm_event(void)
{
	static void (*const events[])(void) = { submit,
						submit,
						submit,
						submit,
						submit,
						submit,
						start,
						start,
						start,
						start,
						start,
						start,
						finish,
						finish,
						finish,
						requeue,
						report_end_again,
						cancel,
						suspend_or_resume,
						hold_or_release,
						change_limit,
						purge,
						reset_statistics };

	slurm_lock();
	size_t event = (size_t)choose(COUNT_OF(events));

	world->digest = hash_number(world->digest, event);
	world->jobs_changed = time(NULL);
	events[event]();
	slurm_unlock();
}
