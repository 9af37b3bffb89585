#include "tools/site/slurm_conf.h"

#include <glob.h>
#include <libgen.h>
#include <pwd.h>
#include <string.h>
#include <strings.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/model/money.h"
#include "tools/text/input.h"

enum { INCLUDE_DEPTH_MAX = 8 };

/* Lines are kept whole, since nodes and partitions depend on lines before and after them. */
struct reading {
	const char *path;
	VEC(char *) lines;
};

/* The value of the last `key=` in the text, to be freed; NULL if there is none. */
static char *value_of(const char *text, const char *key)
{
	size_t length = strlen(key);
	const char *found = NULL;

	for (const char *at = text; (at = strcasestr(at, key)); at += length) {
		const char *after = at + length + strspn(at + length, " \t");

		if ((at == text || strchr(" \t", at[-1])) && *after == '=')
			found = after + 1 + strspn(after + 1, " \t");
	}
	if (!found)
		return NULL;
	return *found == '"' ? strndup(found + 1, strcspn(found + 1, "\""))
			     : strndup(found, strcspn(found, " \t"));
}

static int64_t parsed(const char *text, const char *key, bool (*parse)(const char *, int64_t *),
		      int64_t otherwise)
{
	char *value = value_of(text, key);
	int64_t number;
	bool given = value && parse(value, &number);

	free(value);
	return given ? LESSER(number, INT32_MAX) : otherwise;
}

static bool mentions(const char *text, const char *key, const char *word)
{
	char *value = value_of(text, key);
	bool found = value && strcasestr(value, word);

	free(value);
	return found;
}

static bool begins(const char *line, const char *key)
{
	return !strncasecmp(line, key, strlen(key)) && strchr(" \t=", line[strlen(key)]);
}

static void append(char **text, const char *separator, const char *more)
{
	char *longer = text_format("%s%s%s", *text ? *text : "", *text ? separator : "", more);

	free(*text);
	*text = longer;
}

static bool read_lines(struct reading *reading, const char *path, int depth, struct fault *fault);

/* A file that cannot be read is passed over: a site may keep secrets in one. */
static void include(struct reading *reading, const char *name, int depth)
{
	char *copy = text_copy(reading->path);
	char *pattern = *name == '/' ? text_copy(name) : text_format("%s/%s", dirname(copy), name);
	char *mark = strstr(pattern, "%c");
	struct fault ignored;
	glob_t found;

	for (size_t i = 0; mark && i < reading->lines.count; i++) {
		char *cluster = value_of(reading->lines.items[i], "ClusterName");

		if (cluster) {
			char *whole = text_format("%.*s%s%s", (int)(mark - pattern), pattern,
						  cluster, mark + 2);

			free(pattern);
			pattern = whole;
			mark = NULL;
		}
		free(cluster);
	}
	if (depth < INCLUDE_DEPTH_MAX && !glob(pattern, 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			read_lines(reading, found.gl_pathv[i], depth + 1, &ignored);
		globfree(&found);
	}
	free(pattern);
	free(copy);
}

static bool read_lines(struct reading *reading, const char *path, int depth, struct fault *fault)
{
	struct input *input = input_open(path, fault);
	char *whole = NULL;

	if (!input)
		return false;
	for (char *line; (line = input_line(input));) {
		*strchrnul(line, '#') = '\0';

		char *last = *line ? line + strlen(line) - 1 : line;
		bool continues = *last == '\\';

		if (continues)
			*last = '\0';
		append(&whole, "", line);
		if (continues)
			continue;
		line = text_trim(whole);
		if (*line && begins(line, "Include"))
			include(reading, text_trim(line + strlen("Include")), depth);
		else if (*line)
			VEC_PUSH(reading->lines, text_copy(line));
		free(whole);
		whole = NULL;
	}
	bool done = !input->failed || FAIL(fault, "%s", input->fault.text);

	free(whole);
	input_close(input);
	return done;
}

struct node_kind {
	struct hardware *hardware;
	struct shape shape;
};

static void add_node(const char *name, void *context)
{
	const struct node_kind *kind = context;

	hardware_add_node(kind->hardware, name, kind->shape);
}

/* From "gpu:a100:4(S:0),nic:1". */
static int64_t gpus_in(char *gres)
{
	int64_t gpus = 0;

	for (char *term; (term = strsep(&gres, ","));) {
		int64_t count;

		*strchrnul(term, '(') = '\0';
		if (!strcasecmp(term, "gpu") || !strncasecmp(term, "gpu:", 4))
			gpus += strchr(term, ':') && parse_count(strrchr(term, ':') + 1, &count)
					? LESSER(count, INT16_MAX)
					: 1;
	}
	return gpus;
}

static void add_nodes(struct hardware *hardware, const char *line)
{
	int64_t threads = GREATER(parsed(line, "ThreadsPerCore", parse_count, 1), 1);
	int64_t sockets = parsed(line, "Sockets", parse_count,
				 money_scale(parsed(line, "Boards", parse_count, 1),
					     parsed(line, "SocketsPerBoard", parse_count, 1), 1));
	int64_t cores = money_scale(sockets, parsed(line, "CoresPerSocket", parse_count, 0), 1);
	int64_t cpus = parsed(line, "CPUs", parse_count,
			      LESSER(money_scale(cores ? cores : sockets, threads, 1), INT32_MAX));
	char *gres = value_of(line, "Gres");
	char *names = value_of(line, "NodeName");
	struct node_kind kind = { hardware,
				  { cores ? LESSER(cores, cpus) : cpus / threads, cpus,
				    parsed(line, "RealMemory", parse_count, 1) -
					    parsed(line, "MemSpecLimit", parse_count, 0),
				    gpus_in(gres) } };

	hostlist_each(names, add_node, &kind);
	free(names);
	free(gres);
}

static void add_partition(struct hardware *hardware, const char *line, const char *globals)
{
	const char *memory = strcasestr(line, "DefMemPer") ? line : globals;
	char *name = value_of(line, "PartitionName");
	char *weights = value_of(line, "TRESBillingWeights");
	char *nodes = value_of(line, "Nodes");
	struct partition *partition = hardware_add_partition(
		hardware,
		(struct partition){
			.name = name,
			.weights_text = weights,
			.is_default = mentions(line, "Default", "y"),
			.exclusive = mentions(line, "OverSubscribe", "exclusive") ||
				     mentions(globals, "SelectType", "linear"),
			.default_time_s = parsed(line, "DefaultTime", parse_duration,
						 parsed(line, "MaxTime", parse_duration, 0)),
			.default_mib_per_cpu = parsed(memory, "DefMemPerCPU", parse_count, 0),
			.default_mib_per_node = parsed(memory, "DefMemPerNode", parse_count, 0) });

	if (nodes && !strcasecmp(nodes, "ALL")) {
		VEC_EACH (node, hardware->node_names.list)
			hardware_add_member(hardware, partition, *node);
	} else if (nodes) {
		hardware_add_members(hardware, partition, nodes);
	}
	free(nodes);
	free(weights);
	free(name);
}

static void read_records(const struct reading *reading, const char *key, const char *globals,
			 struct hardware *hardware)
{
	char *defaults = text_copy("");

	VEC_EACH (line, reading->lines) {
		char *name = begins(*line, key) ? value_of(*line, key) : NULL;
		char *whole = text_format("%s %s", defaults, *line);

		if (name && !strcasecmp(name, "DEFAULT"))
			append(&defaults, " ", *line);
		else if (name && *key == 'N')
			add_nodes(hardware, whole);
		else if (name)
			add_partition(hardware, whole, globals);
		free(whole);
		free(name);
	}
	free(defaults);
}

/* SlurmctldHost=name or name(address). */
static void add_controller(struct slurm_conf *conf, const char *line)
{
	char *host = value_of(line, "SlurmctldHost");
	char *address = host ? strchr(host, '(') : NULL;

	if (address)
		*strchrnul(++address, ')') = '\0';
	if (host)
		append(&conf->controllers, ",", address ? address : host);
	free(host);
}

static char *munge_socket_of(const char *globals)
{
	char *options = value_of(globals, "AuthInfo");
	const char *path = options ? strstr(options, "socket=") : NULL;

	if (path)
		path += strlen("socket=");
	else if (options && *options == '/')
		path = options;

	char *copy = path ? strndup(path, strcspn(path, ",")) : NULL;

	free(options);
	return copy;
}

bool slurm_conf_read(const char *path, bool with_hardware, struct slurm_conf *conf,
		     struct fault *fault)
{
	struct reading reading = { .path = path };
	bool done = read_lines(&reading, path, 0, fault);
	char *globals = text_copy("");

	VEC_EACH (line, reading.lines) {
		if (begins(*line, "SlurmctldHost"))
			add_controller(conf, *line);
		else if (!begins(*line, "NodeName") && !begins(*line, "PartitionName"))
			append(&globals, " ", *line);
	}
	if (!conf->controllers && !(conf->controllers = value_of(globals, "ControlAddr")))
		conf->controllers = value_of(globals, "ControlMachine");
	if ((conf->cluster = value_of(globals, "ClusterName")))
		text_lower(conf->cluster);
	conf->state_folder = value_of(globals, "StateSaveLocation");
	conf->user = value_of(globals, "SlurmUser");
	conf->munge_socket = munge_socket_of(globals);
	conf->private_usage = mentions(globals, "PrivateData", "usage") ||
			      mentions(globals, "PrivateData", "user");
	if (with_hardware) {
		conf->hardware = hardware_create();
		conf->hardware->weights_sum_gres =
			mentions(globals, "PriorityFlags", "MAX_TRES_GRES");
		conf->hardware->weights_take_max = mentions(globals, "PriorityFlags", "MAX_TRES");
		read_records(&reading, "NodeName", globals, conf->hardware);
		read_records(&reading, "PartitionName", globals, conf->hardware);
	}
	VEC_EACH (line, reading.lines)
		free(*line);
	free(reading.lines.items);
	free(globals);
	return done;
}

void slurm_conf_free(struct slurm_conf *conf)
{
	free(conf->cluster);
	free(conf->state_folder);
	free(conf->munge_socket);
	free(conf->user);
	free(conf->controllers);
	hardware_destroy(conf->hardware);
}

bool slurm_conf_uid(const struct slurm_conf *conf, uid_t *uid)
{
	const struct passwd *user = conf->user ? getpwnam(conf->user) : NULL;

	*uid = user ? user->pw_uid : 0;
	return user || !conf->user;
}
