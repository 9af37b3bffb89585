#include "tools/slurm/sacct/record.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/pricing/sacct_values.h"
#include "tools/input/fields.h"

/* A field's first heading is its name in messages. */
static const struct heading {
	const char *name;
	enum field field;
} headings[] = {
	{ "JobID", FIELD_JOB_ID },
	{ "JobIDRaw", FIELD_RAW_ID },
	{ "State", FIELD_STATE },
	{ "Submit", FIELD_SUBMIT },
	{ "Start", FIELD_START },
	{ "End", FIELD_END },
	{ "Elapsed", FIELD_ELAPSED },
	{ "ElapsedRaw", FIELD_ELAPSED_RAW },
	{ "Suspended", FIELD_SUSPENDED },
	{ "CPUTime", FIELD_CPU_TIME },
	{ "CPUTimeRaw", FIELD_CPU_TIME_RAW },
	{ "Timelimit", FIELD_LIMIT },
	{ "TimelimitRaw", FIELD_LIMIT_RAW },
	{ "AllocCPUS", FIELD_CPUS },
	{ "NCPUS", FIELD_CPUS },
	{ "AllocNodes", FIELD_NODES },
	{ "NNodes", FIELD_NODES },
	{ "ReqMem", FIELD_MEMORY },
	{ "AllocTRES", FIELD_TRES },
	{ "Cluster", FIELD_CLUSTER },
	{ "Account", FIELD_ACCOUNT },
	{ "User", FIELD_USER },
	{ "Partition", FIELD_PARTITION },
	{ "QOS", FIELD_QOS },
	{ "NodeList", FIELD_NODE_LIST },
	{ "Reservation", FIELD_RESERVATION },
	{ "ReservationId", FIELD_RESERVATION_ID },
	{ "JobName", FIELD_FREE_TEXT },
	{ "Constraints", FIELD_FREE_TEXT },
	{ "SubmitLine", FIELD_FREE_TEXT },
	{ "Comment", FIELD_FREE_TEXT },
	{ "AdminComment", FIELD_FREE_TEXT },
	{ "SystemComment", FIELD_FREE_TEXT },
	{ "WorkDir", FIELD_FREE_TEXT },
	{ "Extra", FIELD_FREE_TEXT },
	{ "Container", FIELD_FREE_TEXT },
	{ "StdIn", FIELD_FREE_TEXT },
	{ "StdOut", FIELD_FREE_TEXT },
	{ "StdErr", FIELD_FREE_TEXT },
	{ "Licenses", FIELD_FREE_TEXT },
	{ "Eligible", FIELD_OTHER_TIME },
	{ "UID", FIELD_OTHER_NUMBER },
	{ "GID", FIELD_OTHER_NUMBER },
	{ "AssocID", FIELD_OTHER_NUMBER },
	{ "Priority", FIELD_OTHER_NUMBER },
	{ "ExitCode", FIELD_OTHER_NUMBER },
	{ "ReqCPUS", FIELD_OTHER_NUMBER },
	{ "QOSRAW", FIELD_OTHER_NUMBER },
};

enum field field_named(const char *heading)
{
	for (size_t i = 0; i < COUNT_OF(headings); i++)
		if (heading_is(heading, headings[i].name))
			return headings[i].field;
	return FIELD_OTHER;
}

static const char *name_of(enum field field)
{
	const struct heading *heading = headings;

	while (heading->field != field)
		heading++;
	return heading->name;
}

/* What the fields say, each by itself. Numbers are UNSET where they say nothing. */
struct facts {
	struct job_id id, raw_id;
	enum sacct_state state;
	const char *state_name;
	struct moment times[3]; /* submit, start and end; 0 if unknown */
	int64_t numbers[FIELDS];
	struct memory_request memory;
	bool has_memory;
	struct resources *held;
};

static const char *unless(bool is_sound, const char *why)
{
	return is_sound ? NULL : why;
}

static const char *take_value(struct facts *facts, enum field field, const char *text)
{
	static const char not_a_time[] = "it is not a time such as 1-02:03:04";
	int64_t *number = &facts->numbers[field];

	switch (field) {
	case FIELD_SUBMIT:
	case FIELD_START:
	case FIELD_END:
		if (!strcmp(text, "0"))
			return NULL;
		return moment_parse(text, &facts->times[field - FIELD_SUBMIT]);
	case FIELD_ELAPSED:
	case FIELD_SUSPENDED:
	case FIELD_LIMIT:
		return unless(strchr(text, ':') && parse_duration(text, number), not_a_time);
	case FIELD_CPU_TIME:
		return unless(parse_cpu_time(text, number), not_a_time);
	case FIELD_MEMORY:
		facts->has_memory = true;
		return unless(parse_memory_request(text, &facts->memory),
			      "it is not a size such as 4000M");
	case FIELD_TRES:
		return unless(resources_parse(text, facts->held),
			      "it is not a list such as cpu=4,mem=8G,node=1");
	case FIELD_CPUS:
	case FIELD_NODES:
		return unless(parse_scaled(text, number) && *number <= UINT32_MAX,
			      "it is not a count");
	default:
		return unless(parse_count(text, number) &&
				      (field == FIELD_CPU_TIME_RAW || *number <= UINT32_MAX),
			      "it is not a whole number within Slurm's range");
	}
}

/* Returns why the text cannot be that field's, or NULL. */
static const char *take(struct facts *facts, enum field field, const char *text)
{
	if (field >= FIELD_CLUSTER)
		return unless(field == FIELD_NODE_LIST || strlen(text) <= SACCT_NAME_MAX,
			      "it is over the limit of 255 bytes");
	if (field == FIELD_JOB_ID)
		return unless(parse_job_id(text, &facts->id), "it is not a job id");
	if (field == FIELD_RAW_ID)
		return unless(parse_job_id(text, &facts->raw_id), "it is not a job id");
	if (field == FIELD_STATE)
		return unless(parse_state(text, &facts->state, &facts->state_name),
			      "it is not one of Slurm's states");
	return says_nothing(text) ? NULL : take_value(facts, field, text);
}

bool field_fits(enum field field, const char *text)
{
	struct resources held = { 0 };
	struct facts facts = { .held = &held };

	if (field == FIELD_OTHER_NUMBER)
		return !*text || isdigit((unsigned char)*text);
	return field == FIELD_OTHER || field == FIELD_FREE_TEXT ||
	       !take(&facts, field == FIELD_OTHER_TIME ? FIELD_SUBMIT : field, text);
}

#define HAS(field) (present & 1U << FIELD_##field)

bool fields_suffice(unsigned present, unsigned needs, struct fault *fault)
{
	bool has_cpu_time = HAS(CPU_TIME) || HAS(CPU_TIME_RAW);
	bool has_cpus = HAS(TRES) || HAS(CPUS);
	bool has_time = HAS(ELAPSED) || HAS(ELAPSED_RAW) || (HAS(START) && HAS(END));
	const char *missing = NULL;

	if (!has_cpus && !(has_cpu_time && (has_time || !needs)))
		missing = "AllocTRES or AllocCPUS";
	if (!has_time && !has_cpu_time)
		missing = "Elapsed";
	if ((needs & NEEDS_USER) && !HAS(USER))
		missing = "User";
	if ((needs & NEEDS_SUBMIT) && !HAS(SUBMIT))
		missing = "Submit";
	if ((needs & NEEDS_START) && !HAS(START))
		missing = "Start";
	if ((needs & NEEDS_JOB_ID) && !HAS(JOB_ID) && !HAS(RAW_ID))
		missing = "JobID";
	return !missing ||
	       FAIL(fault, "there is no %s column; this gives all that is used: " SACCT_COMMAND,
		    missing);
}

static bool cut_short(enum field field, const char *text, struct fault *fault)
{
	return FAIL(fault, "the table cuts %s short (\"%.60s\"); " SACCT_EXPORT_UNCUT,
		    name_of(field), text);
}

/* A spreadsheet that takes ids for numbers writes job 123 as 123.0, which is also its first step.
 */
static bool may_be_number(const char *id)
{
	return !strcmp(id + strspn(id, "0123456789"), ".0");
}

/* Steps have no user or partition, which tells them from jobs where the id does not. */
static bool tell_kind(const struct record *record, enum row_kind *kind, struct fault *fault)
{
	const char *owner =
		record->values[record->values[FIELD_USER] ? FIELD_USER : FIELD_PARTITION];
	bool has_plain_id = false;
	bool has_number = false;
	enum field cut = FIELDS;
	struct job_id id;

	*kind = ROW_JOB;
	for (enum field field = FIELD_JOB_ID; field <= FIELD_RAW_ID; field++) {
		const char *text = record->values[field];
		bool is_cut = record->cut & 1U << field;

		if (!text)
			continue;
		if (!is_cut && may_be_number(text))
			has_number = true;
		else if (strchr(text, '.') && (is_cut || parse_job_id(text, &id)))
			*kind = ROW_STEP;
		else if (is_cut)
			cut = field;
		else
			has_plain_id = true;
	}
	if (*kind == ROW_STEP || has_plain_id)
		return true;
	if (owner && !*owner)
		*kind = ROW_STEP;
	else if (!owner && has_number)
		*kind = ROW_DOUBTFUL_STEP;
	else if (!owner && cut != FIELDS)
		return cut_short(cut, record->values[cut], fault);
	return true;
}

static bool take_all(const struct record *record, struct facts *facts, struct fault *fault)
{
	static const unsigned harmless = 1U << FIELD_JOB_ID | 1U << FIELD_RAW_ID |
					 1U << FIELD_LIMIT | 1U << FIELD_CPU_TIME |
					 1U << FIELD_MEMORY;

	for (enum field field = 0; field < FIELDS; field++) {
		const char *text = record->values[field];
		bool cut = record->cut & 1U << field;

		facts->numbers[field] = UNSET;
		if (!text || (cut && (harmless & 1U << field)))
			continue;
		if (cut && field != FIELD_STATE && field < FIELD_CLUSTER)
			return cut_short(field, text, fault);

		const char *why = take(facts, field, text);

		if (why)
			return FAIL(fault, "%s cannot be \"%.60s\": %s", name_of(field), text, why);
	}
	return true;
}

static int64_t first_known(int64_t a, int64_t b)
{
	return a != UNSET ? a : b;
}

/* In the hour that repeats, the reading whose length agrees with Elapsed is the true one. */
static void place_in_time(const struct facts *facts, int64_t span_s, struct sacct_job *job)
{
	struct moment start = facts->times[1];
	struct moment end = facts->times[2];

	job->submitted = facts->times[0].earlier;
	job->started = start.earlier;
	job->ended = end.earlier < start.earlier ? end.later : end.earlier;
	if (span_s == UNSET || !start.earlier || !end.earlier ||
	    job->ended - job->started == span_s)
		return;
	if (end.later - start.earlier <= span_s) {
		job->ended = end.later;
	} else if (end.later - start.later == span_s) {
		job->started = start.later;
		job->ended = end.later;
	}
}

static bool read_time(const struct facts *facts, struct sacct_job *job, struct fault *fault)
{
	const int64_t *numbers = facts->numbers;
	int64_t cpu_s = first_known(numbers[FIELD_CPU_TIME_RAW], numbers[FIELD_CPU_TIME]);
	int64_t suspended_s = GREATER(numbers[FIELD_SUSPENDED], 0);
	int64_t elapsed_s = first_known(numbers[FIELD_ELAPSED_RAW], numbers[FIELD_ELAPSED]);

	place_in_time(facts, elapsed_s == UNSET ? UNSET : elapsed_s + suspended_s, job);
	if (elapsed_s == UNSET && cpu_s != UNSET && job->held.cpus)
		elapsed_s = cpu_s / job->held.cpus;
	if (elapsed_s == UNSET && job->started && job->ended) {
		if (job->ended < job->started)
			return FAIL(fault, "End is before Start");
		if (!facts->times[1].has_seconds || !facts->times[2].has_seconds)
			return FAIL(fault, "Start and End have lost their seconds, as in a "
					   "spreadsheet, and there is no Elapsed");
		elapsed_s = GREATER(job->ended - job->started - suspended_s, 0);
	}
	if (cpu_s > 0 && !job->held.cpus) {
		elapsed_s = elapsed_s > 0 ? elapsed_s : cpu_s;
		job->held.cpus = cpu_s / elapsed_s;
	}
	job->elapsed_s = GREATER(elapsed_s, 0);
	job->limit_s = numbers[FIELD_LIMIT];
	if (numbers[FIELD_LIMIT_RAW] != UNSET)
		job->limit_s = numbers[FIELD_LIMIT_RAW] * MINUTE;
	if (job->limit_s <= 0 || job->limit_s > DURATION_MAX)
		job->limit_s = UNSET;
	return job->elapsed_s <= DURATION_MAX ||
	       FAIL(fault, "the run is over the limit of 100 years");
}

static void read_resources(const struct facts *facts, struct sacct_job *job)
{
	struct resources *held = &job->held;

	job->has_tres = held->cpus;
	job->tres_is_whole = held->nodes;
	held->cpus = held->cpus ? held->cpus : GREATER(facts->numbers[FIELD_CPUS], 0);
	held->nodes = held->nodes ? held->nodes : GREATER(facts->numbers[FIELD_NODES], 0);
	job->says_memory = job->has_tres || facts->has_memory;
	if (job->has_tres)
		return;
	int64_t mib = facts->memory.mib;

	if (facts->memory.per == 'c')
		mib = money_scale(mib, held->cpus, 1);
	else if (facts->memory.per == 'n')
		mib = money_scale(mib, GREATER(held->nodes, 1), 1);
	held->memory_mib = LESSER(mib, COUNT_MAX);
}

static enum sacct_outcome outcome_of(const struct record *record, const struct facts *facts,
				     const struct sacct_job *job)
{
	const char *nodes = record->values[FIELD_NODE_LIST];

	if (sacct_state_is_live(facts->state) || facts->id.is_range ||
	    (!record->values[FIELD_STATE] && record->values[FIELD_END] && !job->ended))
		return SACCT_UNFINISHED;
	if (!job->elapsed_s || (record->values[FIELD_START] && !job->started) ||
	    (nodes && says_no_nodes(nodes)))
		return SACCT_NEVER_RAN;
	return SACCT_FINISHED;
}

static void read_names(const struct record *record, struct sacct_job *job)
{
	for (size_t name = 0; name < ENTRY_NAMES; name++) {
		const char *text = name <= QOS ? record->values[FIELD_CLUSTER + name] : NULL;

		job->names[name] = text ? text : "";
		if (text && name != USER && name != PARTITION)
			job->names[name] =
				text_lower(memcpy(job->lowered[name], text, strlen(text) + 1));
	}
	if (record->values[FIELD_RESERVATION] && !(record->cut & 1U << FIELD_RESERVATION))
		sacct_job_set_reservation(job, record->values[FIELD_RESERVATION],
					  record->values[FIELD_RESERVATION_ID]);
	else
		job->says_reservation = false;
	job->cut_names = record->cut >> FIELD_CLUSTER & ((1U << (QOS + 1)) - 1);
	job->held.node_list =
		record->cut & 1U << FIELD_NODE_LIST ? NULL : record->values[FIELD_NODE_LIST];
}

bool record_read(const struct record *record, struct sacct_job *job, enum row_kind *kind,
		 struct fault *fault)
{
	struct facts facts = { .held = &job->held, .state_name = "" };

	if (!tell_kind(record, kind, fault))
		return false;
	if (*kind != ROW_JOB)
		return true;
	job->held = (struct resources){ 0 };
	if (!take_all(record, &facts, fault))
		return false;
	job->job_id = facts.raw_id.raw ? facts.raw_id.raw : facts.id.raw;
	job->array_id = facts.id.array;
	job->array_task = facts.id.task;
	job->state = facts.state;
	job->says_ended = record->values[FIELD_STATE] || record->values[FIELD_END];
	read_names(record, job);
	job->names[END_STATE] = facts.state_name;
	read_resources(&facts, job);
	if (!read_time(&facts, job, fault))
		return false;
	job->outcome = outcome_of(record, &facts, job);
	if (job->outcome == SACCT_FINISHED && job->started && job->ended <= job->started)
		job->ended = job->started + job->elapsed_s;
	return job->outcome != SACCT_FINISHED || job->held.cpus ||
	       FAIL(fault, "the job ran, but the row gives no CPUs");
}

bool record_deliver(struct sacct_reading *reading, struct sacct_job *job, enum row_kind kind,
		    struct fault *fault)
{
	if (kind != ROW_JOB) {
		reading->steps++;
		reading->doubtful_steps += kind == ROW_DOUBTFUL_STEP;
		return true;
	}
	reading->jobs++;
	if (job->outcome == SACCT_FINISHED && (reading->needs & NEEDS_JOB_ID) && !job->job_id &&
	    !job->array_id)
		return FAIL(fault, "the table cuts JobID short; " SACCT_EXPORT_UNCUT);
	if (reading->input->unterminated && job->has_tres && !job->tres_is_whole)
		return FAIL(fault, "the file ends in the middle of AllocTRES");
	sacct_job_settle(job, &reading->resized_at);
	/*
	 * With no State or End, a job that was running looks as if it ended as the file was
	 * written.
	 */
	if (job->outcome == SACCT_FINISHED && !job->says_ended && job->started &&
	    llabs(job->ended - reading->input->written_at) < MINUTE)
		job->outcome = SACCT_UNFINISHED;
	return reading->visit(job, reading->context, fault);
}
