#include "tools/slurm/slurm_lines.h"

#include <glob.h>
#include <libgen.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/base/units.h"

enum { INCLUDE_DEPTH_MAX = 8 };

static const char blanks[] = " \t";

const char *slurm_value(const slurm_line *line, const char *key)
{
	for (size_t i = line->count; i-- > 0;)
		if (!strcasecmp(line->items[i].key, key))
			return line->items[i].value;
	return NULL;
}

bool slurm_mentions(const slurm_line *line, const char *key, const char *word)
{
	const char *value = slurm_value(line, key);

	return value && strcasestr(value, word);
}

int64_t slurm_number(const slurm_line *line, const char *key, int64_t otherwise)
{
	const char *value = slurm_value(line, key);
	int64_t number;

	return value && parse_scaled(value, &number) ? LESSER(number, INT32_MAX) : otherwise;
}

/* "scontrol show config" numbers a key that repeats, and has "(null)" for one that is not set. */
static void add_settings(slurm_line *line, const char *at)
{
	while (*(at += strspn(at, blanks))) {
		const char *key = at;

		at += strcspn(at, " \t=");
		at += strspn(at, blanks);
		if (*at != '=')
			continue;
		at += 1 + strspn(at + 1, blanks);
		bool quoted = *at == '"';
		size_t length = strcspn(at += quoted, quoted ? "\"" : blanks);

		if (!text_starts(at, "(null)"))
			VEC_PUSH(*line, (struct slurm_setting){
						memory_checked(strndup(key, strcspn(key, " \t=["))),
						memory_checked(strndup(at, length)) });
		at += length + (at[length] != '\0');
	}
}

static bool begins(const char *line, const char *key)
{
	return !strncasecmp(line, key, strlen(key)) && strchr(" \t=", line[strlen(key)]);
}

static bool read_input(struct slurm_lines *lines, struct input *input, const char *path, int depth,
		       struct fault *fault);

/* A file that cannot be read is passed over: a site may keep secrets in one. */
static void include(struct slurm_lines *lines, const char *name, const char *path, int depth)
{
	const char *cluster = slurm_value(&lines->general, "ClusterName");
	const char *mark = cluster ? strstr(name, "%c") : NULL;
	char *folder = text_copy(path);
	char *lower = text_lower(text_copy(cluster));
	char *pattern = text_format("%s/%.*s%s%s", *name == '/' ? "" : dirname(folder),
				    (int)(mark ? (size_t)(mark - name) : strlen(name)), name,
				    mark ? lower : "", mark ? mark + 2 : "");
	struct fault ignored;
	glob_t found;

	if (depth < INCLUDE_DEPTH_MAX && !glob(pattern, 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++) {
			struct input *input = input_open(found.gl_pathv[i], &ignored);

			if (input)
				read_input(lines, input, path, depth + 1, &ignored);
			input_close(input);
		}
		globfree(&found);
	}
	free(pattern);
	free(lower);
	free(folder);
}

static void take_line(struct slurm_lines *lines, char *line, const char *path, int depth)
{
	slurm_line record = { 0 };

	if (begins(line, "Include")) {
		include(lines, text_trim(line + strlen("Include")), path, depth);
	} else if (begins(line, "NodeName") || begins(line, "NodeSet") ||
		   begins(line, "PartitionName")) {
		add_settings(&record, line);
		if (record.count)
			VEC_PUSH(lines->records, record);
	} else {
		add_settings(&lines->general, line);
	}
}

typedef VEC(char) text_vec;

/* Appends the line without its comment and escapes. Returns whether the next continues it. */
static bool append_line(text_vec *whole, const char *line)
{
	for (; *line && *line != '#'; line++) {
		if (*line == '\\' && strchr("#", line[1 + strspn(line + 1, blanks)]) &&
		    line[1] != '#')
			return true;
		line += *line == '\\';
		VEC_PUSH(*whole, *line);
	}
	return false;
}

static bool read_input(struct slurm_lines *lines, struct input *input, const char *path, int depth,
		       struct fault *fault)
{
	text_vec whole = { 0 };

	for (const char *line; (line = input_line(input)) || whole.count;) {
		if (line && append_line(&whole, line))
			continue;
		VEC_PUSH(whole, '\0');
		take_line(lines, text_trim(whole.items), path, depth);
		whole.count = 0;
	}
	free(whole.items);
	return !input->failed || FAIL(fault, "%s", input->fault.text);
}

bool slurm_lines_read(struct slurm_lines *lines, struct input *input, const char *path,
		      struct fault *fault)
{
	return read_input(lines, input, path, 0, fault);
}

static void free_line(slurm_line *line)
{
	VEC_EACH (setting, *line) {
		free(setting->key);
		free(setting->value);
	}
	free(line->items);
}

void slurm_lines_free(struct slurm_lines *lines)
{
	free_line(&lines->general);
	VEC_EACH (record, lines->records)
		free_line(record);
	free(lines->records.items);
}
