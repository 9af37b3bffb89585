/* Brings together sbatch's command line, its environment and the script, which overrule in that
 * order. */
#include <pthread.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/support/options.h"
#include "tools/input/input.h"
#include "tools/output/result.h"
#include "tools/slurm/sbatch/sbatch.h"

static const char *const memory_options[] = { "mem", "mem-per-cpu", "mem-per-gpu" };

static json_object *part_at(json_object *parts, size_t part)
{
	while (json_object_array_length(parts) <= part)
		add_row(parts);
	return json_object_array_get_idx(parts, part);
}

static void copy_option(json_object *to, json_object *from, const char *name)
{
	if (get_item(from, name))
		json_object_object_add(to, name, json_object_get(get_item(from, name)));
}

static void overrule(json_object *options, json_object *later)
{
	json_object_object_foreach (later, name, value)
		json_object_object_add(options, name, json_object_get(value));
}

static void take_environment(json_object *options, json_object *given)
{
	bool has_memory = false;

	for (size_t i = 0; i < COUNT_OF(memory_options); i++)
		has_memory |=
			get_item(options, memory_options[i]) || get_item(given, memory_options[i]);
	for (const struct sbatch_variable *variable = sbatch_variables; variable->name;
	     variable++) {
		const char *value = getenv(variable->name);

		if (value && !(text_starts(variable->option, "mem") && has_memory &&
			       !get_item(options, variable->option)))
			json_object_object_add(options, variable->option,
					       json_object_new_string(value));
	}
}

static void rename_option(json_object *options, const char *old, const char *name)
{
	if (get_item(options, old))
		json_object_object_add(options, name, json_object_get(get_item(options, old)));
}

/* sledgerd cannot read the user's files. */
static bool take_node_file(json_object *options, struct fault *fault)
{
	const char *path = get_text(
		options, strchr(get_text(options, "nodelist"), '/') ? "nodelist" : "nodefile");
	struct input *input = *path ? input_open(path, fault) : NULL;
	struct text_stream list;

	if (!input)
		return !*path;
	text_stream_open(&list);
	for (char *line; (line = input_line(input));) {
		line[strcspn(line, "#*")] = '\0';
		fprintf(list.file, "%s,", text_trim(line));
	}
	char *text = text_stream_close(&list);
	bool done = !input->failed || FAIL(fault, "%s", input->fault.text);

	input_close(input);
	put_text(options, "nodelist", text);
	json_object_object_del(options, "nodefile");
	free(text);
	return done;
}

static void put_part(struct request *request, size_t part, json_object *options)
{
	static const char *const unlisted[] = { "clusters", "bb", "unpriced" };

	rename_option(options, "tasks-per-node", "ntasks-per-node");
	rename_option(options, "ntasks-per-tres", "ntasks-per-gpu");
	rename_option(options, "cluster", "clusters");
	rename_option(options, "bbf", "bb");
	if (get_item(options, "resources"))
		put_text(options, "unpriced", "--resources");
	/* A part that gives no option at all must still be there. */
	if (part && !get_item(options, "account"))
		put_text(options, "account", "");
	for (const struct flag *flag = sbatch_flags; flag->name; flag++) {
		bool counts = flag->help;

		for (size_t i = 0; i < COUNT_OF(unlisted); i++)
			counts |= !strcmp(flag->name, unlisted[i]);
		if (!counts || !get_item(options, flag->name))
			continue;
		char *key = part ? text_format("%zu.%s", part, flag->name) : text_copy(flag->name);

		json_object_object_add(request->values, key,
				       json_object_get(get_item(options, flag->name)));
		free(key);
	}
}

static bool put_parts(struct request *request, json_object *in_script, json_object *given,
		      struct fault *fault)
{
	static const char *const inherited[] = { "account",  "begin", "clusters",    "distribution",
						 "exclude",  "qos",   "reservation", "time",
						 "time-min", "uid" };
	size_t count =
		GREATER(json_object_array_length(in_script), json_object_array_length(given));

	for (size_t part = 0; part < count; part++) {
		json_object *options = part_at(in_script, part);

		if (!request->remote)
			take_environment(options, part_at(given, part));
		overrule(options, part_at(given, part));
		for (size_t i = 0; part && i < COUNT_OF(inherited); i++)
			if (!get_item(options, inherited[i]))
				copy_option(options, part_at(in_script, part - 1), inherited[i]);
		if (get_item(options, "pbs") && !get_item(options, "ignore-pbs"))
			return FAIL(fault, "the script has #PBS or #BSUB lines, which sbatch may "
					   "read and we do not; "
					   "pass --ignore-pbs, or try: sbatch --test-only");
		if (request->remote &&
		    (get_item(options, "nodefile") || strchr(get_text(options, "nodelist"), '/')))
			return FAIL(fault, "a file of nodes cannot be read from here; list the "
					   "nodes with --nodelist");
		if (!take_node_file(options, fault))
			return false;
		put_part(request, part, options);
	}
	return true;
}

/* As for sbatch, what follows the script is the script's; but --json and the like are ours
 * anywhere. */
static void take_after_script(int count, char **arguments, struct request *request)
{
	for (int at = 0; at < count; at++) {
		const struct flag *flag = options_common_flag(arguments[at]);
		const char *value = flag ? strchr(arguments[at], '=') : NULL;

		if (!flag)
			put_text(request->values, "script-arguments", "");
		else if (flag->value && !value && at + 1 < count)
			json_object_object_add(request->values, flag->name,
					       json_object_new_string(arguments[++at]));
		else
			json_object_object_add(request->values, flag->name,
					       json_object_new_string(value ? value + 1 : ""));
	}
}

bool sbatch_read(int count, char **arguments, struct request *request, struct fault *fault)
{
	json_object *given = json_object_new_array();
	json_object *in_script = json_object_new_array();
	bool done;
	int at = 0;

	do {
		json_object *options = add_row(given);
		int taken = options_take(sbatch_flags, count - at, arguments + at, options, fault);

		done = taken > 0 && (json_object_array_length(given) <= SBATCH_PARTS_MAX ||
				     FAIL(fault, "a job has at most %d parts", SBATCH_PARTS_MAX));
		at += taken;
		options_copy_common(options, request->values);
	} while (done && at < count && !strcmp(arguments[at], ":"));
	if (done && at < count) {
		take_after_script(count - at - 1, arguments + at + 1, request);
		done = sbatch_read_script(input_open(arguments[at], fault), in_script, fault);
	}
	done = done && put_parts(request, in_script, given, fault);
	json_object_put(in_script);
	json_object_put(given);
	return done;
}

json_object *sbatch_part(const struct request *request, size_t part)
{
	json_object *options = json_object_new_object();
	char prefix[24] = "";

	if (part)
		snprintf(prefix, sizeof(prefix), "%zu.", part);
	json_object_object_foreach (request->values, name, value)
		if (text_starts(name, prefix))
			json_object_object_add(options, name + strlen(prefix),
					       json_object_get(value));
	if (!part || json_object_object_length(options))
		return options;
	json_object_put(options);
	return NULL;
}

bool sbatch_read_text(const char *text, struct request *request, struct fault *fault)
{
	static pthread_mutex_t getopt_lock = PTHREAD_MUTEX_INITIALIZER;
	json_object *given = json_object_new_array();
	json_object *in_script = json_object_new_array();

	json_object_array_add(given, request->values);
	request->values = json_object_new_object();
	pthread_mutex_lock(&getopt_lock);
	bool done =
		sbatch_read_script(input_from_text(text, "the script", fault), in_script, fault);

	pthread_mutex_unlock(&getopt_lock);
	done = done && put_parts(request, in_script, given, fault);
	json_object_put(in_script);
	json_object_put(given);
	return done;
}
