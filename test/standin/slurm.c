/* plugins/controller/ctld.h, over the world. A record that is touched without the lock ends the
 * test. */
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "plugins/controller/guard.h"
#include "test/standin/world.h"

const struct payer_facts payers[PAYERS] = {
	{ "root", "", THE_ROOT }, { "p", "", THE_ROOT }, { "a", "", P },
	{ "b", "", P },		  { "c", "", THE_ROOT }, { "a", "ann", A },
	{ "a", "bob", A },	  { "b", "cat", B },	 { "c", "dan", C },
};

static struct guard job_lock = GUARD(RANK_SLURM_JOBS);
static _Thread_local bool has_job_lock;

static const struct job_record *locked(const struct job_record *record)
{
	if (!has_job_lock || (record && record->is_purged))
		fail("a record was used without the job lock, or after it was purged");
	return record;
}

void slurm_lock(void)
{
	finish_slow_hook();
	guard_take(&job_lock);
	has_job_lock = true;
}

void slurm_unlock(void)
{
	has_job_lock = false;
	guard_release(&job_lock);
}

struct job_record *slurm_find(uint32_t id)
{
	struct job_record *record = id < RECORDS_MAX && world->position_of[id]
					    ? &world->records[world->position_of[id] - 1]
					    : NULL;

	return record && !record->is_purged ? record : NULL;
}

bool slurm_rewrite(struct job_record *record, struct rank rank, time_t terms_at, bool all_terms)
{
	(void)terms_at;
	(void)all_terms;
	locked(record);
	record->facts.factor = rank.factor;
	record->facts.priority = 1 + (uint32_t)(rank.factor * WEIGHT);
	world->digest = hash_number(world->digest, record->facts.priority);
	return false;
}

void ctld_log(enum log_level level, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (getenv("VERBOSE") || strstr(text, "the locks"))
		fprintf(stderr, "%ld %s\n", (long)time(NULL), text);
	world->stalls_logged += level == LOG_AS_ERROR && strstr(text, "over 7 s");
	/* As with Slurm's own allocator, the process ends. */
	if (!strcmp(text, "out of memory"))
		_exit(LIFE_KILLED);
}

enum ctld_state ctld_state(void)
{
	return world->state;
}

struct ctld_counters ctld_counters(void)
{
	return (struct ctld_counters){ world->configured, 0, world->jobs_changed, world->starts };
}

struct ctld_config ctld_config(void)
{
	return (struct ctld_config){
		"standin", world->folder, world->has_backup, true, true, false, 300, 20
	};
}

char *ctld_settings_path(void)
{
	return text_format("%s/sledger.conf", world->folder);
}

bool ctld_lock(enum ctld_locks locks)
{
	(void)locks;
	let_others_in(false);
	if (world->state == CTLD_STOPPING)
		return false;
	slurm_lock();
	return true;
}

void ctld_unlock(enum ctld_locks locks)
{
	(void)locks;
	slurm_unlock();
	if (world->is_slow)
		let_others_in(false);
}

void ctld_lock_associations(void)
{
	guard_note_taken(RANK_SLURM_ASSOCIATIONS);
}

void ctld_unlock_associations(void)
{
	guard_note_released(RANK_SLURM_ASSOCIATIONS);
}

struct hardware *ctld_hardware(void)
{
	struct hardware *hardware = hardware_create();
	uint32_t node = hardware_add_node(
		hardware, "n1",
		&(struct node_kind){ 1, CORES, 1, .whole = { .cpus = CORES, .memory_mib = 1000 } },
		NULL);

	hardware_add_member(
		hardware,
		hardware_add_partition(hardware,
				       (struct partition){ .name = "work", .is_default = true }),
		node);
	return hardware;
}

struct billing *ctld_billing(void)
{
	return billing_create();
}

struct site_facts ctld_site_facts(void)
{
	return (struct site_facts){ .fairshare_weight = WEIGHT };
}

uint64_t ctld_tree_hash(void)
{
	return 1;
}

struct tree *ctld_tree(void)
{
	struct tree *tree = tree_create();

	tree_at(tree, ROOT)->id = 1;
	for (uint32_t i = 1; i < PAYERS; i++)
		tree_add(tree,
			 (struct association){
				 payers[i].account, payers[i].user,
				 .parent_account =
					 *payers[i].user ? NULL : payers[payers[i].parent].account,
				 .id = i + 1, .shares = 1 });
	return tree;
}

void ctld_show_shares(bool (*tell)(uint32_t id, struct shown_share *share, void *context),
		      void *context)
{
	for (uint32_t id = 1; id <= PAYERS; id++)
		if (!tell(id, &(struct shown_share){ 0 }, context))
			fail("association %u has no share to show", id);
}

void ctld_find_jobs(const uint32_t *ids, size_t count, enum job_use use,
		    struct job_record **records)
{
	(void)use;
	for (size_t i = 0; i < count; i++)
		locked(records[i] = slurm_find(ids[i]));
}

size_t ctld_walk_jobs(struct job_walk **walk, struct job_record *records[HANDFUL])
{
	struct job_record *next = *walk ? (struct job_record *)*walk : world->records;
	size_t count = 0;

	for (; count < HANDFUL && next < world->records + world->count; next++)
		if (!next->is_purged)
			locked(records[count++] = next);
	*walk = count < HANDFUL ? NULL : (struct job_walk *)next;
	return count;
}

bool ctld_job_is_pending(const struct job_record *record)
{
	return locked(record)->facts.phase == PHASE_PENDING;
}

uint32_t ctld_job_priority(const struct job_record *record)
{
	return locked(record)->facts.priority;
}

uint32_t ctld_job_id(const struct job_record *record)
{
	return locked(record)->facts.id;
}

uint64_t ctld_job_fingerprint(const struct job_record *record)
{
	const struct job_facts *facts = &locked(record)->facts;
	const int64_t parts[] = { facts->phase,
				  facts->limit_s,
				  facts->started,
				  facts->suspended,
				  facts->resized,
				  facts->tasks,
				  facts->phase == PHASE_PENDING && !facts->priority,
				  record->is_held_by_user,
				  facts->restraint,
				  record->places,
				  record->running };

	return facts->phase == PHASE_GONE ? 0 : hash_bytes(0, parts, sizeof(parts)) | 1;
}

void ctld_job_facts(const struct job_record *record, time_t now, struct job_facts *facts)
{
	(void)now;
	*facts = locked(record)->facts;
	facts->label = *record->label ? record->label : NULL;
	facts->is_held = record->is_held_by_user;
	facts->tasks_free = record->is_held_by_user && facts->restraint == UNRESTRAINED
				    ? facts->tasks
				    : tasks_free(record);
}

bool ctld_stop_new_job(struct job_record *record)
{
	locked(record);
	record->facts.restraint = STOPPED_FOR_NOW;
	return true;
}

void ctld_keep_waiting(struct job_record *record, const char *why)
{
	if (!ctld_job_is_pending(record) || record->is_held_by_user)
		fail("job %u was made to wait, but was held or not queued", record->facts.id);
	TRACE("must wait", record);
	snprintf(record->label, sizeof(record->label), "%s", why);
	record->facts.restraint = KEPT_WAITING;
}

void ctld_let_start(struct job_record *record, uint32_t tasks)
{
	if (!ctld_job_is_pending(record) || !tasks)
		fail("job %u was let start, but was not queued or had no task", record->facts.id);
	TRACE(tasks < record->facts.tasks ? "may start in part" : "may start", record);
	*record->label = '\0';
	record->facts.restraint = tasks < record->facts.tasks ? THROTTLED : UNRESTRAINED;
	record->places = record->running + tasks;
	world->digest++;
}

void ctld_restore_priority(struct job_record *record)
{
	fail("job %u never had a hold of ours", record->facts.id);
}

void ctld_note_job_ended(struct job_record *record)
{
	struct job_record *array = slurm_find(locked(record)->facts.array_id);

	if (!array || array->facts.restraint != THROTTLED || array->facts.phase != PHASE_PENDING)
		return;
	if (array->is_held_by_user)
		array->facts.restraint = UNRESTRAINED;
	else if (array->places > 1)
		array->places--;
	else
		ctld_keep_waiting(array, LABEL_UNDECIDED);
}

void ctld_review_waiting_job(struct job_record *record)
{
	locked(record);
}

bool ctld_report_job(struct job_record *record)
{
	return locked(record);
}

void ctld_cut_time_limit(struct job_record *record, int64_t limit_s)
{
	if (!world->excused)
		fail("job %u had its time limit cut, though every job paid in full",
		     locked(record)->facts.id);
	record->facts.limit_cut_from_s = record->facts.limit_s;
	record->facts.limit_s =
		LESSER(record->facts.limit_s, GREATER(limit_s / MINUTE, 1) * MINUTE);
	TRACE("is cut short", record);
}

void ctld_set_nice(struct job_record *record, int32_t nice)
{
	fail("job %u was given a nice value of %d, though nobody had changed that",
	     record->facts.id, nice);
}

void ctld_note_jobs_changed(void)
{
	world->jobs_changed = time(NULL);
}

void ctld_wake_scheduler(void)
{
}

struct job_billing ctld_job_billing(const struct job_record *record)
{
	(void)record;
	return (struct job_billing){ "work", "", "", MICRO, true };
}

static struct job_request request_of(int64_t cpus, int64_t limit_s)
{
	return (struct job_request){ { .min_nodes = 1, .max_nodes = 1, .tasks = cpus },
				     "work",
				     .limit_s = limit_s };
}

void ctld_job_request(const struct job_record *record, struct job_request *request)
{
	*request = request_of(locked(record)->cpus, record->facts.limit_s);
}

void ctld_job_resources(const struct job_record *record, struct resources *given)
{
	*given = (struct resources){ .nodes = 1, .cpus = locked(record)->cpus };
}

const char *ctld_job_user(const struct job_record *record, char number[16])
{
	snprintf(number, 16, "%s", payers[locked(record)->owner].user);
	return number;
}

bool ctld_submission(const struct job_descriptor *message, time_t now,
		     struct submission *submission)
{
	(void)now;
	*submission = (struct submission){ message->owner + 1, payers[message->owner].account,
					   ctld_job_billing(NULL),
					   request_of(message->cpus, message->limit_s),
					   .tasks = message->tasks };
	return true;
}
