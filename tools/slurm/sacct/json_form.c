/* Reads `sacct --json` one job at a time, in the shapes of Slurm 21.08 to 26.05. */
#include <json.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/slurm/sacct/forms.h"
#include "tools/slurm/sacct/record.h"

enum { VALUE_BYTES_MAX = 16 << 20 };

/* The next character that is not white space, left unread; 0 at the end. */
static char peek(struct input *input)
{
	for (size_t size = 1; size;) {
		const char *next = input_peek(input, &size);
		size_t space = strspn(next, " \t\r\n");

		input_skip(input, space);
		if (space < size)
			return next[space];
	}
	return '\0';
}

static bool take(struct input *input, char wanted)
{
	bool there = peek(input) == wanted;

	input_skip(input, there);
	return there;
}

static bool read_value(struct input *input, json_object **value, struct fault *fault)
{
	json_tokener *tokener = json_tokener_new();
	enum json_tokener_error error = json_tokener_continue;
	size_t total = 0;

	*value = NULL;
	for (size_t size = 1; error == json_tokener_continue && size && total <= VALUE_BYTES_MAX;) {
		const char *next = input_peek(input, &size);

		*value = json_tokener_parse_ex(tokener, next, (int)size);
		error = json_tokener_get_error(tokener);
		input_skip(input, (size_t)tokener->char_offset);
		total += size;
	}
	json_tokener_free(tokener);
	if (error == json_tokener_continue)
		return FAIL(fault, total > VALUE_BYTES_MAX
					   ? "one job is over the limit of 16 MiB; export with -X, "
					     "which leaves out steps"
					   : "the JSON is cut short");
	return !error || FAIL(fault, "the JSON is damaged: %s", json_tokener_error_desc(error));
}

/* From 23.02 a number may come as {"set": true, "infinite": false, "number": 60}. NULL for none. */
static const char *text_at(json_object *job, const char *pointer)
{
	json_object *value = NULL;

	json_pointer_get(job, pointer, &value);
	if (json_object_is_type(value, json_type_object))
		value = json_object_get_boolean(json_object_object_get(value, "set")) &&
					!json_object_get_boolean(
						json_object_object_get(value, "infinite"))
				? json_object_object_get(value, "number")
				: NULL;
	return json_object_get_string(value);
}

/*
 * From 23.11 it is a list, in which a run that a requeue or resize ended is PENDING or RUNNING too.
 */
static const char *state_of(json_object *job)
{
	json_object *state = NULL;

	json_pointer_get(job, "/state/current", &state);
	if (!json_object_is_type(state, json_type_array))
		return json_object_get_string(state);
	for (size_t i = 1; i < json_object_array_length(state); i++) {
		const char *flag = json_object_get_string(json_object_array_get_idx(state, i));

		if (flag && (!strcmp(flag, "REQUEUED") || !strcmp(flag, "RESIZING")))
			return flag;
	}
	return json_object_get_string(json_object_array_get_idx(state, 0));
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static char *tres_of(json_object *job)
{
	json_object *list = NULL;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	json_pointer_get(job, "/tres/allocated", &list);
	for (size_t i = 0;
	     json_object_is_type(list, json_type_array) && i < json_object_array_length(list);
	     i++) {
		json_object *tres = json_object_array_get_idx(list, i);
		const char *name = or_empty(text_at(tres, "/name"));

		fprintf(out, "%s%s%s%s=%s", i ? "," : "", or_empty(text_at(tres, "/type")),
			*name ? "/" : "", name, or_empty(text_at(tres, "/count")));
	}
	fclose(out);
	return text;
}

static bool read_job(struct sacct_reading *reading, json_object *source, struct sacct_job *job,
		     struct fault *fault)
{
	static const char *const pointers[FIELDS] = {
		[FIELD_RAW_ID] = "/job_id",
		[FIELD_SUBMIT] = "/time/submission",
		[FIELD_START] = "/time/start",
		[FIELD_END] = "/time/end",
		[FIELD_ELAPSED_RAW] = "/time/elapsed",
		[FIELD_LIMIT_RAW] = "/time/limit",
		[FIELD_CLUSTER] = "/cluster",
		[FIELD_ACCOUNT] = "/account",
		[FIELD_USER] = "/user",
		[FIELD_PARTITION] = "/partition",
		[FIELD_QOS] = "/qos",
		[FIELD_NODE_LIST] = "/nodes",
		[FIELD_RESERVATION] = "/reservation/name",
		[FIELD_RESERVATION_ID] = "/reservation/id",
	};
	const char *array = text_at(source, "/array/job_id");
	const char *task = text_at(source, "/array/task_id");
	char *id =
		array && task && strcmp(array, "0") != 0 ? text_format("%s_%s", array, task) : NULL;
	char *tres = tres_of(source);
	struct record record = { .values = { [FIELD_JOB_ID] = id,
					     [FIELD_TRES] = tres,
					     [FIELD_STATE] = or_empty(state_of(source)) } };
	enum row_kind kind;

	for (enum field field = 0; field < FIELDS; field++)
		if (pointers[field])
			record.values[field] = or_empty(text_at(source, pointers[field]));

	bool done = record_read(&record, job, &kind, fault) &&
		    record_deliver(reading, job, kind, fault);

	free(tres);
	free(id);
	return done;
}

static bool read_jobs(struct sacct_reading *reading, struct sacct_job *job, struct fault *fault)
{
	struct input *input = reading->input;
	bool done = take(input, '[') || FAIL(fault, "\"jobs\" is not a list");

	while (done && !take(input, ']')) {
		json_object *source;

		job->line = input->line + 1;
		done = read_value(input, &source, fault) && read_job(reading, source, job, fault);
		json_object_put(source);
		take(input, ',');
	}
	return done;
}

static bool read_member(struct sacct_reading *reading, struct sacct_job *job, bool *has_jobs,
			struct fault *fault)
{
	json_object *key;
	json_object *value = NULL;
	bool done = read_value(reading->input, &key, fault) &&
		    (take(reading->input, ':') || FAIL(fault, "the JSON is damaged or cut short"));

	if (done && !strcmp(or_empty(json_object_get_string(key)), "jobs"))
		done = *has_jobs = read_jobs(reading, job, fault);
	else if (done)
		done = read_value(reading->input, &value, fault);
	take(reading->input, ',');
	json_object_put(value);
	json_object_put(key);
	return done;
}

/* Several exports may follow one another. */
bool sacct_read_json(struct sacct_reading *reading, struct fault *fault)
{
	struct input *input = reading->input;
	struct sacct_job *job = NEW(struct sacct_job, 1);
	bool has_jobs = false;
	bool done = true;

	while (done && peek(input)) {
		job->line = input->line + 1;
		done = take(input, '{') ||
		       FAIL(fault, "there is something other than JSON after the end");
		while (done && !take(input, '}')) {
			job->line = input->line + 1;
			done = read_member(reading, job, &has_jobs, fault);
		}
	}
	if (!done)
		fault_prefix(fault, "%s: line %ld: ", input->name, (long)job->line);
	free(job);
	return done && (has_jobs ||
			FAIL(fault, "%s has no list of \"jobs\", so it is not from sacct --json",
			     input->name));
}
