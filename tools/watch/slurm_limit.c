#include "tools/watch/slurm_limit.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "tools/watch/answer.h"

/* scontrol names an association or a QOS on one line, and indents the lines about it. */
struct reading {
	struct slurm_limits *limits;
	char qos[256], account[256], user[256], partition[256];
};

/* Copies what stands between the two marks, and returns where the second begins. */
static const char *copy_between(char part[256], const char *line, const char *from, const char *to)
{
	const char *start = strstr(line, from);
	const char *end = start ? strstr(start + strlen(from), to) : NULL;

	*part = '\0';
	if (!end)
		return line;
	start += strlen(from);
	text_copy_part(part, 256, start, (size_t)(end - start));
	return end;
}

/* "alice(1001)" is alice. */
static void cut_number(char *name)
{
	char *bracket = strrchr(name, '(');

	if (bracket)
		*bracket = '\0';
}

static void take_owner(struct reading *reading, const char *line)
{
	*reading = (struct reading){ .limits = reading->limits };
	if (text_starts(line, "QOS=")) {
		snprintf(reading->qos, sizeof(reading->qos), "%s", line + strlen("QOS="));
		cut_number(reading->qos);
		return;
	}
	line = copy_between(reading->account, line, " Account=", " UserName=");
	line = copy_between(reading->user, line, " UserName=", " Partition=");
	copy_between(reading->partition, line, " Partition=", " Priority=");
	cut_number(reading->user);
}

/* "600(171)" is a limit of 600 with 171 used. "N(171)" is no limit. */
static void take_limit(struct reading *reading, const char *tres, const char *figures)
{
	const char *end = figures + strspn(figures, "0123456789");
	struct slurm_limit limit = { .minutes = answer_number(figures) };

	if (end == figures || *end != '(')
		return;
	limit.used_minutes = answer_number(end + 1);
	limit.qos = text_copy(reading->qos);
	limit.account = text_copy(reading->account);
	limit.user = text_copy(reading->user);
	limit.partition = text_copy(reading->partition);
	snprintf(limit.tres, sizeof(limit.tres), "%s", tres);
	VEC_PUSH(reading->limits->list, limit);
}

static void take_minutes(struct reading *reading, char *list)
{
	for (char *figures; (figures = strsep(&list, ","));) {
		const char *tres = strsep(&figures, "=");

		if (figures)
			take_limit(reading, tres, figures);
	}
}

static void take_line(char **fields, void *context)
{
	struct reading *reading = context;
	char *line = fields[0];
	bool is_root = !strcmp(reading->account, "root") && !*reading->user;

	if (text_starts(line, "QOS=") || text_starts(line, "ClusterName=")) {
		take_owner(reading, line);
		return;
	}
	line = text_trim(line);
	const char *wall = strstr(line, "GrpWall=");

	if (text_starts(line, "GrpTRESMins="))
		take_minutes(reading, line + strlen("GrpTRESMins="));
	else if (wall)
		take_limit(reading, LIMIT_OF_WALL, wall + strlen("GrpWall="));
	else if (is_root && text_starts(line, "GrpTRESRunMins=cpu=") && strchr(line, '('))
		reading->limits->cpu_minutes_to_run = answer_number(strchr(line, '(') + 1);
}

static bool read_limits(struct slurm_limits *limits, const char *const *command,
			struct fault *fault)
{
	struct reading reading = { .limits = limits };

	return slurm_ask((struct question){ .command = command,
					    .advice = "can it reach slurmctld?",
					    .fields = 1,
					    .take_row = take_line,
					    .context = &reading },
			 fault);
}

bool slurm_limits_read(struct slurm_limits *limits, struct fault *fault)
{
	const char *command[] = { "scontrol", "show", "assoc_mgr", "flags=assoc,qos", NULL };

	return read_limits(limits, command, fault);
}

void slurm_limits_free(struct slurm_limits *limits)
{
	VEC_EACH (limit, limits->list) {
		free(limit->qos);
		free(limit->account);
		free(limit->user);
		free(limit->partition);
	}
	VEC_FREE(limits->list);
}

char *slurm_limit_owner(const struct slurm_limit *limit)
{
	if (*limit->qos)
		return text_format("QOS %s", limit->qos);
	if (*limit->partition)
		return text_format("user %s in account %s and partition %s", limit->user,
				   limit->account, limit->partition);
	if (*limit->user)
		return text_format("user %s in account %s", limit->user, limit->account);
	return text_format("account %s", limit->account);
}

static char *setting_text(const char *tres, int64_t minutes)
{
	if (!strcmp(tres, LIMIT_OF_WALL))
		return text_format("GrpWall=%ld", (long)minutes);
	return text_format("GrpTRESMins=%s=%ld", tres, (long)minutes);
}

char *slurm_limit_setting(const struct slurm_limit *limit)
{
	return setting_text(limit->tres, limit->minutes);
}

/* Writes a space and one word for the shell, in quotes unless it is plain. */
static void write_word(FILE *out, const char *key, const char *value)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-.=/:@";

	fprintf(out, " %s", key);
	if (*value && !value[strspn(value, plain)]) {
		fputs(value, out);
		return;
	}
	fputc('\'', out);
	for (; *value; value++) {
		if (*value == '\'')
			fputs("'\\''", out);
		else
			fputc(*value, out);
	}
	fputc('\'', out);
}

char *slurm_limit_command(const struct slurm_limit *limit, const char *cluster, int64_t minutes)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	char *setting = setting_text(limit->tres, minutes);

	fputs("sacctmgr -i modify", out);
	if (*limit->qos) {
		write_word(out, "qos where name=", limit->qos);
	} else if (*limit->user) {
		write_word(out, "user where name=", limit->user);
		write_word(out, "account=", limit->account);
		/* Without it, the user's associations for single partitions would change too. */
		write_word(out, "partition=", *limit->partition ? limit->partition : "\"\"");
	} else {
		write_word(out, "account where name=", limit->account);
	}
	if (!*limit->qos)
		write_word(out, "cluster=", cluster);
	write_word(out, "set ", setting);
	free(setting);
	return text_stream_close(&stream);
}

bool slurm_reason_is_budget(const char *reason)
{
	if (!text_starts(reason, "AssocGrp") && !text_starts(reason, "QOSGrp"))
		return false;
	return strstr(reason, "GrpWall") ||
	       (strstr(reason, "Minutes") && !strstr(reason, "RunMin"));
}

static bool is_named_by(const struct slurm_limit *limit, const char *reason)
{
	const char *resource = strstr(reason, "Grp") + strlen("Grp");

	if (text_starts(reason, "QOS") != (*limit->qos != '\0'))
		return false;
	/* The reason has Billing, CPU, Mem, Node, GRES, License or Wall, as the TRES begins. */
	return !strncasecmp(resource, limit->tres, strlen("cpu"));
}

static const struct slurm_limit *tightest(const struct slurm_limits *limits, const char *user,
					  const char *reason)
{
	const struct slurm_limit *found = NULL;

	VEC_EACH (limit, limits->list) {
		if (!is_named_by(limit, reason) || (*limit->user && strcmp(limit->user, user) != 0))
			continue;
		if (!found ||
		    limit->minutes - limit->used_minutes < found->minutes - found->used_minutes)
			found = limit;
	}
	return found;
}

char *slurm_limit_text(const char *accounts, const char *user, const char *qos, const char *reason)
{
	bool is_of_qos = text_starts(reason, "QOS");

	if (!slurm_reason_is_budget(reason) || !*(is_of_qos ? qos : accounts))
		return NULL;
	char *whose = is_of_qos ? text_format("qos=%s", qos) : text_format("accounts=%s", accounts);
	const char *command[] = { "timeout", "4",	  "scontrol",
				  "show",    "assoc_mgr", is_of_qos ? "flags=qos" : "flags=assoc",
				  whose,     NULL };
	struct slurm_limits limits = { 0 };
	const struct slurm_limit *limit = NULL;
	char *text = NULL;

	if (read_limits(&limits, command, &(struct fault){ 0 }))
		limit = tightest(&limits, user, reason);
	if (limit) {
		char *owner = slurm_limit_owner(limit);
		char *setting = slurm_limit_setting(limit);

		text = text_format("Slurm's limit for %s is %s, of which %ld minutes are used",
				   owner, setting, (long)limit->used_minutes);
		free(owner);
		free(setting);
	}
	slurm_limits_free(&limits);
	free(whose);
	return text;
}
