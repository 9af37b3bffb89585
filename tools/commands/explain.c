/*
 * explain: why a job waits, and what would change that.
 *
 * The ledger gives the payment, the allocation and the priority, and squeue gives Slurm's reason.
 * squeue may take seconds, so it is never asked while the ledger is open.
 */
#include <string.h>

#include "common/base/job_name.h"
#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/report/job_standing.h"
#include "tools/commands/report/priority_causes.h"
#include "tools/commands/report/wait_reason.h"
#include "tools/watch/slurm_limit.h"

enum { JOBS_LISTED = 50 };

struct inquiry {
	const struct site *site;
	const struct request *request;
	struct job_name name;
	bool is_in_array;	  /* the task that was asked about has no record of its own */
	struct waiting_job guess; /* for when squeue does not answer */
	char *accounts;		  /* the job's, and those above it that the caller sees */
	bool is_watched;
	json_object *result;
};

static const struct job *find_job(const struct snapshot *snapshot, const struct access *access,
				  struct job_name name)
{
	const job_vec *lists[] = { &snapshot->pending, &snapshot->running };
	const struct job *whole_array = NULL;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		VEC_EACH (job, *lists[i]) {
			const struct association *whose = tree_at(access->tree, job->association);

			if (!access_sees_jobs(access, *whose->user ? whose->parent : NOWHERE,
					      whose->user))
				continue;
			if (job_name_matches(name, job->id, job->array_id, job->array_task))
				return job;
			/* Tasks that have not started are one record. */
			if (job->array_id == name.id && job->array_task == NOWHERE)
				whole_array = job;
		}
	}
	return whole_array;
}

/* Between commas. To be freed. */
static char *accounts_over(const struct access *access, const struct job *job)
{
	struct text_stream stream;

	fputs(tree_at(access->tree, job->association)->account, text_stream_open(&stream));
	for (uint32_t at = job->association; at != NOWHERE; at = tree_at(access->tree, at)->parent)
		if (!*tree_at(access->tree, at)->user && access_sees(access, at))
			fprintf(stream.file, ",%s", tree_at(access->tree, at)->account);
	return text_stream_close(&stream);
}

static const char *guess_reason(const struct job *job)
{
	if (job->flags & HELD_BY_OTHERS)
		return "Held";
	return job->flags & STUCK ? "Stuck" : "Queued";
}

static void put_job(struct inquiry *inquiry, struct snapshot *snapshot, const struct access *access,
		    const struct job *job)
{
	struct job_books books = { .snapshot = snapshot, .access = access };
	struct job shown = *job;

	inquiry->is_in_array = inquiry->name.task >= 0 && job->array_task == NOWHERE;
	if (inquiry->is_in_array) {
		shown.array_task = (uint32_t)inquiry->name.task;
		shown.tasks = 1;
		shown.tasks_waiting = 0;
	}
	job_standing_put(inquiry->result, &books, &shown);
	put_count(inquiry->result, "tasks_waiting", job->tasks_waiting);
	job_books_free(&books);
	inquiry->accounts = accounts_over(access, job);
	snprintf(inquiry->guess.reason, sizeof(inquiry->guess.reason), "%s", guess_reason(job));
	if (job->phase == PHASE_PENDING && policy_enforces(&snapshot->settings->policy)) {
		struct wallets wallets = snapshot_wallets(snapshot, inquiry->site);

		priority_causes_put(inquiry->result, snapshot, access, &wallets, job);
		wallets_free(&wallets);
	}
}

static bool look(struct snapshot *snapshot, void *context, struct fault *fault)
{
	struct inquiry *inquiry = context;
	const char *text = request_text(inquiry->request, "job");
	struct access access = access_for(snapshot, inquiry->site, inquiry->request);
	const struct job *job = find_job(snapshot, &access, inquiry->name);

	inquiry->is_watched = snapshot->settings->policy.mode == MODE_WATCH;
	if (job) {
		put_job(inquiry, snapshot, &access, job);
		snapshot_describe(snapshot, inquiry->result);
	}
	access_free(&access);
	return job || FAIL_AS(fault, FAULT_UNKNOWN,
			      "job %s is not queued or running, or is not yours to see; for one "
			      "that has ended, try: sledger statement -j %s",
			      text, text);
}

static void put_slurm_budget(const struct inquiry *inquiry, const struct waiting_job *job)
{
	if (!slurm_reason_is_budget(job->reason))
		return;
	char *text = slurm_limit_text(inquiry->accounts, get_text(inquiry->result, "user"),
				      job->qos, job->reason);

	if (text)
		put_text(inquiry->result, "slurm_budget", text);
	free(text);
}

static bool tell_wait(const struct inquiry *inquiry, struct fault *fault)
{
	json_object *result = inquiry->result;
	struct job_name name = inquiry->name;
	struct waiting_job job;

	if (name.task < 0)
		name.id = get_count(result, "job_id");
	bool has_answer = get_flag(result, "live") && squeue_ask(name, &job);

	if (!has_answer)
		job = inquiry->guess;
	else if (!job.is_waiting && inquiry->is_in_array)
		return FAIL_AS(fault, FAULT_UNKNOWN,
			       "array %ld has no waiting task %ld; for one that has ended, try: "
			       "sledger statement -j %s",
			       (long)name.id, (long)name.task, get_text(result, "job"));
	else if (!job.is_waiting)
		job = (struct waiting_job){ .reason = "Started" };
	put_slurm_budget(inquiry, &job);
	wait_reason_put(result, &job);
	wait_reason_tell(result, &job);
	if (!has_answer)
		add_note(result, "squeue did not answer, so Slurm's own reason, place and start "
				 "are unknown.");
	if (get_item(result, "demotion"))
		add_note(result, "%s", get_text(result, "demotion"));
	if (wait_reason_is_priority(result))
		priority_causes_tell(result);
	return true;
}

/* What is said of the whole site comes after what is said of the job. */
static bool tell(const struct inquiry *inquiry, struct fault *fault)
{
	json_object *result = inquiry->result;
	json_object *of_site = json_object_get(get_item(result, "notes"));
	bool done = true;

	put_list(result, "notes");
	put_null(result, "reason");
	put_null(result, "place");
	put_null(result, "expected_start");
	if (!strcmp(get_text(result, "state"), "pending"))
		done = tell_wait(inquiry, fault);
	else
		add_note(result, "Job %s, of %s, is %s.", get_text(result, "job"),
			 get_text(result, "user"), get_text(result, "state"));
	job_standing_tell(result);
	JSON_EACH (note, of_site)
		json_object_array_add(get_item(result, "notes"), json_object_get(note));
	json_object_put(of_site);
	return done;
}

/* squeue calls an array's waiting tasks 19_[3-10%2], which no command takes. They are job 19. */
static struct job_name name_of(const struct waiting_job *job)
{
	const char *range = strstr(job->name, "_[");
	char *text = range ? strndup(job->name, (size_t)(range - job->name)) : text_copy(job->name);
	struct job_name name = { .task = -1 };
	struct fault ignored;

	job_name_parse(text, &name, &ignored);
	free(text);
	return name;
}

static void put_names(json_object *row, const struct waiting_job *waiting, const char *user)
{
	struct job_name name = name_of(waiting);

	put_count(row, "job_id", name.id);
	put_text(row, "job", job_name_text(name.id, name.task < 0 ? 0 : name.id, name.task).text);
	put_text(row, "state", "pending");
	put_text(row, "account", waiting->account);
	put_text(row, "user", user);
}

/* A job that has only just been submitted is not in the snapshot, and has only squeue's part. */
static void put_listed(json_object *row, struct job_books *books, const struct waiting_job *waiting)
{
	const struct job *job = find_job(books->snapshot, books->access, name_of(waiting));

	put_names(row, waiting, books->access->user);
	if (job && job->phase == PHASE_PENDING)
		job_standing_put(row, books, job);
	wait_reason_put(row, waiting);
}

static bool put_list_of(const struct inquiry *inquiry, const struct waiting_job *jobs,
			int64_t count, struct fault *fault)
{
	json_object *rows = put_list(inquiry->result, "jobs");
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, inquiry->site, (struct extent){ .with_pending = count > 0 },
			   fault))
		return false;
	struct access access = access_for(&snapshot, inquiry->site, inquiry->request);
	struct job_books books = { .snapshot = &snapshot, .access = &access };

	for (int64_t i = 0; i < LESSER(count, JOBS_LISTED); i++)
		put_listed(add_row(rows), &books, &jobs[i]);
	if (count > JOBS_LISTED)
		add_note(inquiry->result, "%ld more jobs are waiting. squeue --me lists them all.",
			 (long)(count - JOBS_LISTED));
	snapshot_describe(&snapshot, inquiry->result);
	job_books_free(&books);
	access_free(&access);
	return snapshot_close(&snapshot, true, fault);
}

static bool list_jobs(const struct inquiry *inquiry, struct fault *fault)
{
	struct waiting_job *jobs = NEW(struct waiting_job, JOBS_LISTED);
	int64_t count = squeue_list(inquiry->request->uid, jobs, JOBS_LISTED);
	bool done;

	if (count < 0)
		done = FAIL_AS(fault, FAULT_UNAVAILABLE,
			       "squeue does not answer just now, so your jobs cannot be listed");
	else
		done = put_list_of(inquiry, jobs, count, fault);
	free(jobs);
	return done;
}

/*
 * Where sledger only watches, a new job reaches the snapshot minutes late. squeue can still tell
 * callers of their own. The fault stays if it does not know the job either.
 */
static bool tell_from_squeue(const struct inquiry *inquiry)
{
	struct waiting_job *jobs = NEW(struct waiting_job, JOBS_LISTED);
	int64_t count = squeue_list(inquiry->request->uid, jobs, JOBS_LISTED);
	bool is_found = false;

	for (int64_t i = 0; i < LESSER(count, JOBS_LISTED) && !is_found; i++) {
		struct job_name name = name_of(&jobs[i]);

		is_found = name.id == inquiry->name.id && name.task == inquiry->name.task;
		if (!is_found)
			continue;
		put_names(inquiry->result, &jobs[i], "its owner");
		wait_reason_put(inquiry->result, &jobs[i]);
		wait_reason_tell(inquiry->result, &jobs[i]);
		put_null(inquiry->result, "user");
		add_note(inquiry->result,
			 "sledger has not seen it yet, so this is only what Slurm says.");
	}
	free(jobs);
	return is_found;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *text = request_text(request, "job");
	struct inquiry inquiry = { .site = site, .request = request, .result = result };

	if (!text)
		return list_jobs(&inquiry, fault);
	if (!job_name_parse(text, &inquiry.name, fault))
		return false;
	bool done;

	if (snapshot_find_job(site, true, look, &inquiry, fault))
		done = tell(&inquiry, fault);
	else
		done = inquiry.is_watched && tell_from_squeue(&inquiry);
	free(inquiry.accounts);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	json_object *jobs = get_item(result, "jobs");

	if (table_is_parsable(request)) {
		table_print(jobs ? jobs : result,
			    COLUMNS({ "job_id", CELL_NUMBER }, { "state", CELL_TEXT },
				    { "account", CELL_TEXT }, { "user", CELL_TEXT },
				    { "paid", CELL_MONEY }, { "wallet", CELL_TEXT },
				    { "value", CELL_MONEY }, { "factor", CELL_NUMBER },
				    { "paid_ahead", CELL_MONEY }, { "full_at", CELL_TIME },
				    { "reason", CELL_TEXT }, { "place", CELL_NUMBER },
				    { "expected_start", CELL_TIME }),
			    request);
		return;
	}
	JSON_EACH (job, jobs)
		printf("Job %s waits because %s. %s%s%s\n", get_text(job, "job"),
		       get_text(job, "reason"), get_text(job, "demotion"),
		       get_item(job, "demotion") ? " " : "", get_text(job, "advice"));
	if (jobs && !list_length(jobs))
		puts("None of your jobs is waiting.");
}

const struct command explain_command = {
	.name = "explain",
	.operands = "[JOB]",
	.summary = "Say why a job waits, and what its owner can do",
	.details = "Without a job, it gives one line for each of your waiting jobs.",
	.flags = NO_FLAGS,
	.served = true,
	.run = run,
	.print = print,
};
