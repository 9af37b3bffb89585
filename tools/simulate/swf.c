#include "tools/simulate/swf.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"

enum field {
	JOB,
	SUBMIT,
	WAIT,
	RUN,
	CORES,
	CPU_TIME,
	MEMORY,
	CORES_ASKED,
	LIMIT,
	MEMORY_ASKED,
	STATUS,
	USER_ID,
	GROUP_ID,
	FIELDS
};

/* NULL for the fields that are not read. */
static const char *const field_names[FIELDS] = {
	[JOB] = "job number",
	[SUBMIT] = "submit time",
	[WAIT] = "wait time",
	[RUN] = "run time",
	[CORES] = "number of processors",
	[CORES_ASKED] = "number of processors requested",
	[LIMIT] = "requested time",
	[STATUS] = "status",
};

enum { TITLE_LINES_MAX = 5, FIRST_PART_STATUS = 2, LAST_PART_STATUS = 4 };

#define BLANKS " \t"

/* A row starts with five numbers between blanks, which no form of sacct's output does. */
static bool is_row(const char *line)
{
	for (int field = JOB; field <= CORES; field++) {
		line += strspn(line, BLANKS);

		size_t length = strspn(line, "-.0123456789");

		if (!length || (line[length] && !isspace((unsigned char)line[length])))
			return false;
		line += length;
	}
	return true;
}

/* A spreadsheet's row may start with a semicolon too, but with no blank and no "key:" after it. */
static bool is_comment(const char *line)
{
	return *line == ';' && (line[1] == ' ' || line[1 + strcspn(line + 1, ":;\r\n")] == ':');
}

bool swf_recognize(const char *start)
{
	for (int lines = 0; *start && lines <= TITLE_LINES_MAX; lines++) {
		start += strspn(start, BLANKS "\r\n");
		if (is_row(start) || is_comment(start))
			return true;
		start += strcspn(start, "\r\n");
	}
	return false;
}

static bool header_count(char *comment, const char *key, int64_t *count)
{
	size_t length = strlen(key);

	if (strncasecmp(comment, key, length) != 0)
		return false;
	comment += length + strspn(comment + length, BLANKS ":");
	comment[strcspn(comment, BLANKS)] = '\0';
	return parse_count(comment, count);
}

static void take_comment(char *comment, struct trace *trace)
{
	int64_t count;

	if (header_count(comment, "MaxProcs", &count) && count <= TRACE_CORES_MAX) {
		trace->cores = count;
	} else if (header_count(comment, "UnixStartTime", &count) && count <= TRACE_TIME_MAX) {
		trace->epoch = count;
		trace->dated = true;
	}
}

static bool parse_number(const char *text, int64_t *number)
{
	char *end;

	if (parse_count(text, number))
		return true;

	double real = strtod(text, &end);

	if (*end || !(fabs(real) <= (double)COUNT_MAX))
		return false;
	*number = llround(real);
	return true;
}

static const char *name_of(const char *field)
{
	return strcmp(field, "-1") ? field : "";
}

static bool take_row(char *line, struct trace *trace, struct fault *fault)
{
	const char *texts[FIELDS];
	int64_t values[FIELDS] = { 0 };
	char *rest = NULL;

	for (int i = 0; i < FIELDS; i++) {
		texts[i] = strtok_r(i ? NULL : line, BLANKS, &rest);
		if (!texts[i])
			return FAIL(fault,
				    "a job needs at least %d fields between blanks, with -1 for "
				    "unknown; this line has %d",
				    FIELDS, i);
	}
	for (int i = 0; i < FIELDS; i++)
		if (field_names[i] && !parse_number(texts[i], &values[i]))
			return FAIL(fault, "field %d, the %s, is not a number", i + 1,
				    field_names[i]);
	/* A job that was swapped out has a line for each part, after one for the whole. */
	if (values[STATUS] >= FIRST_PART_STATUS && values[STATUS] <= LAST_PART_STATUS) {
		trace->left_out[PART_OF_A_JOB]++;
		return true;
	}

	struct trace_record record = {
		.id = values[JOB],
		.array_task = -1,
		.submit = values[SUBMIT],
		.start = values[WAIT] < 0 ? -1 : values[SUBMIT] + values[WAIT],
		.cores = values[CORES] < 0 ? values[CORES_ASKED] : values[CORES],
		.run_s = values[RUN],
		.limit_s = values[LIMIT],
		.account = name_of(texts[GROUP_ID]),
		.user = name_of(texts[USER_ID]),
	};

	return trace_add(trace, &record, fault);
}

bool swf_read(struct input *input, struct trace *trace, struct fault *fault)
{
	bool begun = false;

	for (char *line; (line = input_line(input));) {
		line = text_trim(line);
		if (*line == ';' || *line == '#') {
			take_comment(text_trim(line + 1), trace);
			continue;
		}
		/*
		 * Above the first job there may be a title, which is not a job with a bad number.
		 */
		begun |= isdigit((unsigned char)*line) || is_row(line + strcspn(line, BLANKS)) ||
			 input->line > TITLE_LINES_MAX;
		if (*line && begun && !take_row(line, trace, fault)) {
			fault_prefix(fault, "%s:%ld: ", input->name, (long)input->line);
			return false;
		}
	}
	return true;
}
