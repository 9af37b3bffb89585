/* What must be true of the money, worked out from the world and not by sledger. */
#include <sqlite3.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/sql.h"
#include "common/segment/view.h"
#include "test/standin/world.h"

void fail(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "seed %lu, %d steps from the end: ", (unsigned long)world->seed,
		world->steps_left);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	_exit(EXIT_FAILURE);
}

static const char *finding(const char *what, uint32_t job_id)
{
	static char text[128];

	snprintf(text, sizeof(text), "job %u %s", job_id, what);
	return job_id ? text : NULL;
}

static micro_su task_payment_of(const struct job_record *record)
{
	return money_over(record->cpus * MICRO, record->facts.limit_s);
}

micro_su payment_of(const struct job_record *record)
{
	return task_payment_of(record) * record->facts.tasks;
}

static void take(micro_su left[PAYERS], enum payer owner, micro_su amount)
{
	for (enum payer at = owner; at != THE_ROOT; at = payers[at].parent)
		left[at] -= amount;
}

/* After every run, and all that the jobs under way could yet cost. */
static void find_left(micro_su left[PAYERS], bool with_admitted)
{
	memcpy(left, world->limits, sizeof(world->limits));
	for (uint32_t i = 0; i < world->runs_count; i++)
		take(left, world->runs[i].owner, world->runs[i].su);
	EACH_RECORD (record) {
		if (record->facts.phase == PHASE_PENDING && with_admitted)
			take(left, record->owner, task_payment_of(record) * tasks_free(record));
		else if (record->facts.phase != PHASE_PENDING && record->facts.phase != PHASE_GONE)
			take(left, record->owner, payment_of(record));
	}
}

void check_no_overdraft(void)
{
	micro_su left[PAYERS];

	find_left(left, false);
	for (enum payer at = 0; at < PAYERS; at++)
		if (world->limits[at] && left[at] + world->excused < 0)
			fail("%s %s can be overdrawn by %s SU", payers[at].account, payers[at].user,
			     money_text(-left[at]).text);
}

const char *find_needless_wait(void)
{
	micro_su left[PAYERS];
	uint32_t found = 0;

	slurm_lock();
	find_left(left, true);
	EACH_RECORD (record) {
		bool fits = record->facts.phase == PHASE_PENDING && !record->is_held_by_user &&
			    tasks_free(record) < record->facts.tasks;

		for (enum payer at = record->owner; at != THE_ROOT; at = payers[at].parent)
			fits &= !world->limits[at] || task_payment_of(record) <= left[at];
		found = fits ? record->facts.id : found;
	}
	slurm_unlock();
	return finding("waits, though it fits", found);
}

static void check_charge(int64_t job_id, time_t started, micro_su su)
{
	struct true_run *run = world->runs;

	while (run < world->runs + world->runs_count &&
	       (run->job_id != job_id || run->started != started))
		run++;
	if (run == world->runs + world->runs_count || run->is_in_ledger || run->su != su)
		fail("job %ld was charged %s SU: twice, wrongly, or for no run", (long)job_id,
		     money_text(su).text);
	run->is_in_ledger = true;
}

/* A ledger that is locked is read the next time. */
void check_new_charges(void)
{
	sqlite3_stmt *rows = NULL;
	sqlite3 *db;

	is_bystander = true;
	char *path = text_format("%s/sledger.db", world->folder);

	if (!sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) &&
	    !sqlite3_prepare_v2(db,
				"SELECT id, job_id, started, su FROM entries WHERE id > ? AND kind "
				"= " SQL_CHARGE,
				-1, &rows, NULL))
		sqlite3_bind_int64(rows, 1, world->checked_id);
	while (rows && sqlite3_step(rows) == SQLITE_ROW) {
		slurm_lock();
		world->checked_id = sqlite3_column_int64(rows, 0);
		check_charge(sqlite3_column_int64(rows, 1), sqlite3_column_int64(rows, 2),
			     sqlite3_column_int64(rows, 3));
		slurm_unlock();
	}
	sqlite3_finalize(rows);
	sqlite3_close(db);
	free(path);
	is_bystander = false;
}

const char *find_uncharged_run(void)
{
	check_new_charges();
	for (uint32_t i = 0; i < world->runs_count; i++)
		if (!world->runs[i].is_in_ledger)
			return finding("has a run that is not charged", world->runs[i].job_id);
	return NULL;
}

static struct view read_view(void)
{
	struct view view = { 0 };

	is_bystander = true;
	char *path = text_format("%s/sledger.db", world->folder);
	char *segment = segment_path(path, NULL);

	view_read(segment, geteuid(), (struct view_parts){ .wallets = true, .pending = true },
		  &view);
	free(segment);
	free(path);
	is_bystander = false;
	return view;
}

/*
 * A run that Slurm has purged or started again is unknown to the next controller until slurmdbd
 * answers, if the segment had its charge and is lost; or until the ledger can be read, if it ended
 * after the last view.
 */
void excuse_unknown_runs(bool is_segment_lost)
{
	struct view view = read_view();
	time_t viewed_at = view.header.at;

	view_free(&view);
	for (const struct true_run *run = world->runs; run < world->runs + world->runs_count;
	     run++) {
		const struct job_record *record = slurm_find(run->job_id);

		if (((is_segment_lost && !run->is_in_ledger) || run->ended >= viewed_at) &&
		    (!record || record->facts.started != run->started))
			world->excused += run->su;
	}
}

bool view_has_issue(void)
{
	struct view view = read_view();
	bool has_issue = *view.header.health.issues[ISSUE_STORE].text;

	view_free(&view);
	return has_issue;
}

/* Until a walk, a view may lack only what cannot start: a held job, or a change to one. */
const char *find_difference_from_view(bool is_exact)
{
	struct view view = read_view();
	uint32_t unlike = 0;
	size_t live = 0;

	slurm_lock();
	EACH_RECORD (record) {
		const struct job_facts *facts = &record->facts;

		if (facts->phase == PHASE_GONE || (!is_exact && record->is_held_by_user))
			continue;
		bool is_alike = false;

		live++;
		VEC_EACH (job, view.jobs)
			is_alike |= job->id == facts->id &&
				    (is_exact ? job->phase == facts->phase &&
							job_payment_for(job, job->tasks) ==
								payment_of(record)
					      : (job_is_under_way(job) == facts->has_run ||
						 world->uptime_us < world->miscounted_until_us) &&
							job_payment_for(job, job->tasks) >=
								payment_of(record));
		unlike = is_alike ? unlike : facts->id;
	}
	slurm_unlock();
	bool has_more = is_exact && view.jobs.count > live;

	view_free(&view);
	return has_more ? "the view has jobs that have gone"
			: finding("is not in the view as it is in Slurm", unlike);
}
