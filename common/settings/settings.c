#include "common/settings/settings.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/settings/tariff_sections.h"

static const struct policy default_policy = {
	.cap_s = 28 * DAY,
	.debt_half_life_s = 7 * DAY,
	.unlimited_time_s = 7 * DAY,
	.period_months = 3,
	.lapsed_is_exhausted = UNSET,
	.refund_node_failure = true,
	.ladder = INHERITED_LADDER,
	.units = ONLY_SU,
};

enum { HEADING_MAX = 200 };

struct word {
	const char *text;
	int64_t value;
};

/* A value is one of `words` or, where `parse` is set, a number from `least` to `most`. */
struct kind {
	const char *hint;
	bool (*parse)(const char *text, int64_t *value);
	int64_t least, most;
	struct word words[9];
};

static bool parse_part(const char *text, int64_t *value)
{
	return percent_parse(text, value) || money_parse(text, value);
}

/* Its name, the first three letters of that, or its number. January is 0. */
static bool parse_month(const char *text, int64_t *value)
{
	struct tm date = { 0 };
	const char *end = strptime(text, "%b", &date);

	if (!end)
		end = strptime(text, "%m", &date);
	*value = date.tm_mon;
	return end && !*end;
}

#define YES(value)                                                                                 \
	{ "yes", value }, { "true", value },                                                       \
	{                                                                                          \
		"on", value                                                                        \
	}
#define NO                                                                                         \
	{ "no", 0 }, { "false", 0 },                                                               \
	{                                                                                          \
		"off", 0                                                                           \
	}
#define KIND(name, ...) static const struct kind name = { __VA_ARGS__ }

KIND(rate, "a number of SU an hour, such as 128 or 0.75", money_parse, 0,
     MONEY_LIMIT / MICRO * 1000, { { 0 } });
KIND(factor, "a number such as 2 or 0.6", money_parse, 0, MICRO *MICRO, { { 0 } });
KIND(part, "a part from 0% to 100%", parse_part, 0, MICRO, { YES(MICRO), NO, { "none", 0 } });
KIND(carry, "a part from 0% to 100%, or once", parse_part, 0, MICRO,
     { YES(MICRO), NO, { "none", 0 }, { "once", CARRY_ONCE } });
KIND(worth, "a number of SU above 0, such as 64", money_parse, 1, MICRO *MICRO, { { 0 } });
KIND(count, "a whole number", parse_count, 0, INT32_MAX, { { 0 } });
KIND(positive, "a whole number from 1", parse_count, 1, INT32_MAX, { { 0 } });
KIND(month, "a month, such as july", parse_month, 0, 11, { { 0 } });
KIND(port, "a port from 1 to 65535", parse_count, 1, UINT16_MAX, { { 0 } });
KIND(size, "a size such as 230G", parse_size, 1, INT32_MAX, { { 0 } });
KIND(span, "a time such as 7-00:00:00", parse_duration, 1, 3660 * DAY, { { 0 } });
KIND(span_or_none, "a time such as 7-00:00:00, or none", parse_duration, 0, 3660 * DAY,
     { { "none", 0 } });
KIND(flag, "yes or no", .words = { YES(1), NO });
KIND(negated_flag, "yes or no",
     .words = {
	     { "yes", 0 }, { "true", 0 }, { "on", 0 }, { "no", 1 }, { "false", 1 }, { "off", 1 } });
KIND(orders, "turn or wallet", .words = { { "turn", ORDER_TURN }, { "wallet", ORDER_WALLET } });
KIND(payments, "submit or start",
     .words = { { "submit", PAYMENT_AT_SUBMIT }, { "start", PAYMENT_AT_START } });
KIND(recoveries, "shares or allocation",
     .words = { { "shares", RECOVERY_BY_SHARES }, { "allocation", RECOVERY_BY_ALLOCATION } });
KIND(periods, "month, quarter, half or year",
     .words = { { "month", 1 }, { "quarter", 3 }, { "half", 6 }, { "year", 12 } });
KIND(lapses, "unlimited or exhausted", .words = { { "unlimited", 0 }, { "exhausted", 1 } });
KIND(exhaustions, "demote, hold, refuse or ignore",
     .words = { { "demote", EXHAUSTED_DEMOTE },
		{ "hold", EXHAUSTED_HOLD },
		{ "refuse", EXHAUSTED_REFUSE },
		{ "ignore", EXHAUSTED_IGNORE } });
KIND(sayings, "always, warnings or never",
     .words = { { "always", SAY_ALWAYS }, { "warnings", SAY_WARNINGS }, { "never", SAY_NEVER } });
KIND(rules, "fraction, max, sum, nodes, weights or billing",
     .words = { { "fraction", RULE_FRACTION },
		{ "max", RULE_MAX },
		{ "sum", RULE_SUM },
		{ "nodes", RULE_NODES },
		{ "weights", RULE_WEIGHTS },
		{ "billing", RULE_BILLING } });

#define SETTING(member) offsetof(struct settings, member)
#define TARIFF(member) offsetof(struct tariff, member)

/* A key without a kind holds text, unless take_special() knows it. */
static const struct key {
	const char *section, *name;
	const struct kind *kind;
	size_t offset;
} keys[] = {
	{ "fairshare", "order", &orders, SETTING(policy.order) },
	{ "fairshare", "payment", &payments, SETTING(policy.payment) },
	{ "fairshare", "recovery", &recoveries, SETTING(policy.recovery) },
	{ "fairshare", "cap", &span, SETTING(policy.cap_s) },
	{ "fairshare", "debt_half_life", &span_or_none, SETTING(policy.debt_half_life_s) },
	{ "fairshare", "unlimited_time", &span, SETTING(policy.unlimited_time_s) },
	{ "fairshare", "cluster_rate", &rate, SETTING(policy.cluster_rate) },
	{ "allocation", "period", &periods, SETTING(policy.period_months) },
	{ "allocation", "year_starts", &month, SETTING(policy.year_start) },
	{ "allocation", "exhausted", &exhaustions, SETTING(policy.exhausted) },
	{ "allocation", "carry_over", &carry, SETTING(policy.carry_over) },
	{ "allocation", "lapsed", &lapses, SETTING(policy.lapsed_is_exhausted) },
	{ "allocation", "ungranted", &lapses, SETTING(policy.ungranted_is_exhausted) },
	{ "allocation", "warn_at", NULL, SETTING(policy.ladder) },
	{ "allocation", "demote_at", NULL, SETTING(policy.ladder) },
	{ "allocation", "stop_at", NULL, SETTING(policy.ladder) },
	{ "unit", "worth", &worth, offsetof(struct unit, worth) },
	{ "unit", "limited", &negated_flag, offsetof(struct unit, is_free) },
	{ "unit", "price", NULL, 0 },
	{ "item", "unit", NULL, 0 },
	{ "item", "rate", NULL, 0 },
	{ "item", "measure", NULL, 0 },
	{ "item", "per", NULL, 0 },
	{ "reservation", "charge", NULL, 0 },
	{ "reservation", "factor", NULL, 0 },
	{ "reservation", "payer", NULL, 0 },
	{ "partition", "unit", NULL, TARIFF(unit) },
	{ "allocation", "refund_node_failure", &flag, SETTING(policy.refund_node_failure) },
	{ "jobcomp", "forward", NULL, SETTING(forward) },
	{ "submit", "say", &sayings, SETTING(policy.submit_say) },
	{ "server", "watch", &flag, SETTING(watches) },
	{ "server", "port", &port, SETTING(port) },
	{ "server", "listen", NULL, SETTING(listen) },
	{ "server", "hosts", NULL, SETTING(servers) },
	{ "server", "changes", &flag, SETTING(takes_changes) },
	{ "server", "web_socket", NULL, SETTING(web_socket) },
	{ "server", "web_group", NULL, SETTING(web_group) },
	{ "notices", "program", NULL, SETTING(notice_program) },
	{ "notices", "days_before_end", &count, SETTING(notice_days) },
	{ "notices", "unused", &part, SETTING(notice_unused) },
	{ "shared", "options_file", NULL, SETTING(shared_options) },
	{ "qos", "factor", &factor, TARIFF(factor) },
	{ "gpu", "rate", &rate, TARIFF(gpu_rate) },
	{ "partition", "rule", &rules, TARIFF(rule) },
	{ "partition", "node_rate", &rate, TARIFF(node_rate) },
	{ "partition", "core_rate", &rate, TARIFF(core_rate) },
	{ "partition", "memory_rate", &rate, TARIFF(memory_rate) },
	{ "partition", "gpu_rate", &rate, TARIFF(gpu_rate) },
	{ "partition", "cores", &positive, TARIFF(cores) },
	{ "partition", "threads", &positive, TARIFF(threads) },
	{ "partition", "memory", &size, TARIFF(memory_mib) },
	{ "partition", "gpus", &count, TARIFF(gpus) },
	{ "partition", "core_slice", &positive, TARIFF(core_slice) },
	{ "partition", "memory_slice", &size, TARIFF(memory_slice_mib) },
	{ "partition", "minimum_time", &span_or_none, TARIFF(minimum_time_s) },
	{ "partition", "factor", &factor, TARIFF(factor) },
	{ "partition", "large_job_nodes", &positive, TARIFF(large_job_nodes) },
	{ "partition", "large_job_factor", &factor, TARIFF(large_job_factor) },
};

struct reading {
	struct settings *settings;
	const char *origin;
	const char *next; /* the text not yet read */
	int line, fault_line;
	struct fault *fault;
	struct names seen; /* "section key" */
	VEC(int) seen_lines;
	char heading[HEADING_MAX];
	section_vec sections;
	int unit_lines[UNITS_MAX]; /* where each is first used, until it gets a section */
};

/* Hands inih one line, unindented so that it continues no other, and without its comment. */
static char *next_line(char *buffer, int room, void *context)
{
	struct reading *reading = context;

	if (!*reading->next || reading->fault_line)
		return NULL;
	const char *line = reading->next + strspn(reading->next, " \t");
	size_t length = strcspn(line, ";#\r\n");
	const char *end = line + strcspn(line, "\r\n");

	reading->next = end + (text_starts(end, "\r\n") ? 2 : *end != '\0');
	reading->line++;
	if (length + 3 > (size_t)room) {
		fault_set(reading->fault, "the line is too long; the limit is %d characters",
			  room - 3);
		reading->fault_line = reading->line;
		return NULL;
	}
	snprintf(buffer, (size_t)room, "%.*s\n", (int)length, line);
	/* inih keeps too little of a heading for a long name with a date. */
	line = buffer + (reading->line == 1 && text_starts(buffer, "\xef\xbb\xbf") ? 3 : 0);
	line += strspn(line, " \t");
	if (*line == '[' && strchr(line, ']'))
		text_copy_part(reading->heading, sizeof(reading->heading), line + 1,
			       strcspn(line + 1, "]"));
	return buffer;
}

static bool unknown_key(struct fault *fault, const char *kind, const char *section,
			const char *name)
{
	static const char *const sections[] = {
		"fairshare", "allocation", "partition", "qos",	"gpu",	       "unit",	 "jobcomp",
		"server",    "notices",	   "shared",	"item", "reservation", "submit", NULL
	};
	const char *known[COUNT_OF(keys) + 1] = { 0 };
	const char *home = NULL;
	size_t found = 0;

	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
		if (!strcmp(key->section, kind))
			known[found++] = key->name;
		else if (!strcasecmp(key->name, name))
			home = key->section;
	}
	const char *guess = found ? text_nearest(name, known) : text_nearest(kind, sections);

	if (!found && guess)
		return FAIL(fault, "unknown section [%s]; did you mean \"%s\"?", section, guess);
	if (home && (found || !*kind))
		return FAIL(fault, "\"%s\" belongs under a [%s] heading", name, home);
	if (!found)
		return FAIL(fault, "unknown section [%s]; sledger.conf(5) lists them", section);
	if (guess)
		return FAIL(fault, "unknown key \"%s\" in [%s]; did you mean \"%s\"?", name,
			    section, guess);
	return FAIL(fault, "unknown key \"%s\" in [%s]; sledger.conf(5) lists the keys", name,
		    section);
}

/* A heading such as [partition work from 2027-01-01]. */
struct heading {
	char kind[HEADING_MAX], subject[HEADING_MAX], date[HEADING_MAX];
	wall_time from;
};

static bool parse_heading(const char *text, struct heading *heading, struct fault *fault)
{
	const char *rest = text;
	char word[HEADING_MAX];

	text_next_item(&rest, " \t", heading->kind, sizeof(heading->kind));
	text_next_item(&rest, " \t", heading->subject, sizeof(heading->subject));
	bool goes_on = text_next_item(&rest, " \t", word, sizeof(word));

	text_lower(heading->kind);
	if (!strcasecmp(heading->subject, "from") && goes_on && strcasecmp(word, "from") != 0)
		return FAIL(fault, "only [partition NAME], [qos NAME], [gpu MODEL] and [unit NAME] "
				   "can have a date");
	if (strchr(heading->subject, ',') || (goes_on && strcasecmp(word, "from") != 0))
		return FAIL(fault, "[%s] names more than one; give each a section", text);
	text_copy_part(heading->date, sizeof(heading->date), rest, strlen(rest));
	const char *why =
		goes_on ? moment_parse_wall(text_trim(heading->date), &heading->from) : NULL;

	return !why || FAIL(fault, "[%s] has no such date: %s", text, why);
}

/* What the key's offset counts from. */
static void *section_base(struct reading *reading, struct heading *heading)
{
	enum section_kind kind = !strcmp(heading->kind, "qos")	 ? SECTION_QOS
				 : !strcmp(heading->kind, "gpu") ? SECTION_GPU
								 : SECTION_PARTITION;

	if (!*heading->subject)
		return reading->settings;
	if (!strcmp(heading->kind, "unit"))
		return &reading->settings->policy.units.at[unit_find(
			&reading->settings->policy.units, text_lower(heading->subject))];
	if (kind != SECTION_PARTITION)
		text_lower(heading->subject);
	else if (!strcasecmp(heading->subject, "default"))
		memcpy(heading->subject, "DEFAULT", sizeof("DEFAULT"));
	return sections_open(&reading->sections, kind, heading->subject, heading->from,
			     reading->line);
}

static bool parse_value(const struct kind *kind, const char *text, int64_t *value)
{
	for (const struct word *word = kind->words; word->text; word++) {
		if (!strcasecmp(word->text, text)) {
			*value = word->value;
			return true;
		}
	}
	return kind->parse && kind->parse(text, value) && *value >= kind->least &&
	       *value <= kind->most;
}

static bool is_first_mention(struct reading *reading, const struct key *key,
			     const struct heading *heading)
{
	char *mention = text_format("%s %s %ld %s", key->section, heading->subject,
				    (long)heading->from, key->name);
	uint32_t index = names_add(&reading->seen, mention);

	free(mention);
	if (index < reading->seen_lines.count)
		return FAIL(reading->fault, "\"%s\" is set on line %d too; keep one", key->name,
			    reading->seen_lines.items[index]);
	VEC_PUSH(reading->seen_lines, reading->line);
	return true;
}

/* Returns its position, or UNITS_MAX with a fault. */
static size_t name_unit(struct reading *reading, const char *name, bool has_section)
{
	size_t unit = unit_add(&reading->settings->policy.units, name);

	if (unit == UNITS_MAX)
		fault_set(reading->fault,
			  "\"%s\" cannot be a unit: there may be %d, each named with up to %d "
			  "letters, digits, - and _",
			  name, UNITS_MAX, UNIT_NAME_MAX - 1);
	else if (has_section || !reading->unit_lines[unit])
		reading->unit_lines[unit] = has_section ? -1 : reading->line;
	return unit;
}

static bool take_special(struct reading *reading, const struct key *key, const char *text,
			 void *value)
{
	const char *hint = NULL;

	if (!strcmp(key->section, "allocation")) {
		hint = ladder_set(value, key->name, text);
	} else if (!strcmp(key->section, "partition")) {
		size_t unit = name_unit(reading, text, false);

		if (unit == UNITS_MAX)
			return false;
		*(int64_t *)value = reading->settings->policy.units.at[unit].key;
	} else {
		*(char **)value = *text ? text_copy(text) : NULL;
	}
	return !hint ||
	       FAIL(reading->fault, "%s cannot be \"%s\"; write %s", key->name, text, hint);
}

/*
 * Such a line is passed over and not refused, or the rest of the file would be lost with it: the
 * tariffs of a controller that has just been upgraded, and those that the ledger has recorded.
 */
static bool note_if_withdrawn(struct reading *reading, const char *section, const char *name,
			      const char *text)
{
	static const struct {
		const char *name, *value; /* NULL for any value */
		const char *why;
	} withdrawn[] = {
		{ "order", "queue", "order = queue no longer exists and jobs go by turn" },
		{ "running_weight", NULL, "running_weight no longer exists" },
		{ "array_window", NULL, "array_window no longer exists" },
	};
	char *before = reading->settings->withdrawn;

	for (size_t i = 0; i < COUNT_OF(withdrawn) && !strcmp(section, "fairshare"); i++) {
		if (strcasecmp(name, withdrawn[i].name) != 0 ||
		    (withdrawn[i].value && strcasecmp(text, withdrawn[i].value) != 0))
			continue;
		reading->settings->withdrawn = text_format(
			"%s%s%s:%d: delete this line, since %s", before ? before : "",
			before ? "; " : "", reading->origin, reading->line, withdrawn[i].why);
		free(before);
		return true;
	}
	return false;
}

static bool is_about_items(const struct key *key)
{
	return !strcmp(key->section, "item") || !strcmp(key->section, "reservation") ||
	       !strcmp(key->name, "price");
}

static bool take_item_setting(struct reading *reading, const struct key *key,
			      struct heading *heading, const char *text)
{
	if (strcmp(key->section, "reservation") != 0)
		text_lower(heading->subject);
	struct item_setting setting = { .kind = key->section,
					.subject = heading->subject,
					.date = text_trim(heading->date),
					.key = key->name,
					.value = text,
					.line = reading->line };

	return is_first_mention(reading, key, heading) &&
	       item_sections_take(&reading->settings->items, &setting, reading->fault);
}

static bool read_setting(struct reading *reading, const char *name, const char *text)
{
	struct fault *fault = reading->fault;
	const char *section = reading->heading;
	const struct key *key = keys;
	struct heading heading = { 0 };
	const char *kind = heading.kind;

	if (!parse_heading(section, &heading, fault))
		return false;
	if (note_if_withdrawn(reading, kind, name, text))
		return true;
	while (strcmp(key->section, kind) != 0 || strcasecmp(key->name, name) != 0)
		if (++key == keys + COUNT_OF(keys))
			return unknown_key(fault, kind, section, name);
	bool named = !strcmp(kind, "partition") || !strcmp(kind, "qos") || !strcmp(kind, "gpu") ||
		     !strcmp(kind, "unit") || is_about_items(key);

	if (named != (*heading.subject != '\0'))
		return FAIL(fault, "write [%s%s] instead of [%s]", kind, named ? " NAME" : "",
			    section);
	if (!strcmp(kind, "unit") && heading.from && !is_about_items(key))
		return FAIL(fault, "of a unit's keys, only price can have a date");
	if (!strcmp(kind, "unit") && name_unit(reading, heading.subject, true) == UNITS_MAX)
		return false;
	if (is_about_items(key))
		return take_item_setting(reading, key, &heading, text);
	void *value = (char *)section_base(reading, &heading) + key->offset;

	if (key->kind == &worth && !strcmp(heading.subject, "su"))
		return FAIL(fault, "SU has no worth to set; it is what the others are measured in");
	if (!is_first_mention(reading, key, &heading))
		return false;
	if (!key->kind)
		return take_special(reading, key, text, value);
	if (!parse_value(key->kind, text, value))
		return FAIL(fault, "%s cannot be \"%s\"; write %s", key->name, text,
			    key->kind->hint);
	return true;
}

static int take_setting(void *context, const char *section, const char *name, const char *text)
{
	struct reading *reading = context;

	(void)section;
	if (!read_setting(reading, name, text ? text : ""))
		reading->fault_line = reading->line;
	return !reading->fault_line;
}

/* `exhausted` is the short form of a ladder, and gives the steps that are not set. */
static void finish_ladder(struct policy *policy)
{
	bool stops = policy->exhausted == EXHAUSTED_HOLD || policy->exhausted == EXHAUSTED_REFUSE;

	ladder_inherit(&policy->ladder,
		       &(struct ladder){ { STEP_NEVER },
					 policy->exhausted == EXHAUSTED_DEMOTE ? MICRO : STEP_NEVER,
					 stops ? MICRO : STEP_NEVER });
}

/* A misspelt unit would be a budget that nobody has a grant in, and so no limit at all. */
static void check_units(struct reading *reading)
{
	const struct unit_list *units = &reading->settings->policy.units;

	for (size_t i = 1; i < units->count && !reading->fault_line; i++) {
		if (reading->unit_lines[i] > 0) {
			fault_set(reading->fault,
				  "the unit \"%s\" has no section; add [unit %s] with its worth in "
				  "SU",
				  units->at[i].name, units->at[i].name);
			reading->fault_line = reading->unit_lines[i];
		}
	}
}

struct settings *settings_parse(const char *text, const char *origin, struct fault *fault)
{
	struct settings *settings = NEW(struct settings, 1);
	struct reading reading = {
		.settings = settings, .origin = origin, .next = text, .fault = fault
	};

	settings->policy = default_policy;
	settings->port = SETTINGS_DEFAULT_PORT;
	settings->notice_days = 14;
	settings->notice_unused = MICRO / 4;
	settings->text = text_copy(text);
	int bad_line = ini_parse_stream(next_line, &reading, take_setting, &reading);

	if (bad_line && bad_line != reading.fault_line) {
		fault_set(fault, "expected \"key = value\" or a [heading]; start a comment with ;");
		reading.fault_line = bad_line;
	}
	settings->policy.lapsed_is_written = settings->policy.lapsed_is_exhausted != UNSET;
	if (!settings->policy.lapsed_is_written)
		settings->policy.lapsed_is_exhausted = true;
	finish_ladder(&settings->policy);
	check_units(&reading);
	if (!reading.fault_line)
		reading.fault_line =
			item_sections_finish(&settings->items, &settings->policy.units, fault);
	struct fault in_tariffs;
	int bad_tariff = sections_finish(&reading.sections, settings, &in_tariffs);

	if (bad_tariff && !reading.fault_line) {
		*fault = in_tariffs;
		reading.fault_line = bad_tariff;
	}
	names_free(&reading.seen);
	free(reading.seen_lines.items);
	if (!reading.fault_line)
		return settings;
	fault_prefix(fault, "%s:%d: ", origin, reading.fault_line);
	settings_destroy(settings);
	return NULL;
}

struct settings *settings_load(const char *path, bool required, struct fault *fault)
{
	FILE *file = fopen(path, "re");

	if (!file && errno == ENOENT && !required)
		return settings_parse("", path, fault);
	char *text = NEW(char, SETTINGS_SIZE_MAX + 2);
	size_t length = file ? fread(text, 1, SETTINGS_SIZE_MAX + 1, file) : 0;
	struct settings *settings = NULL;

	if (!file || ferror(file))
		fault_set(fault, "cannot read %s: %s", path, strerror(errno));
	else if (length > SETTINGS_SIZE_MAX)
		fault_set(fault, "%s is over the limit of 1 MiB", path);
	else if (strlen(text) != length)
		fault_set(fault, "%s is not plain text; save it as UTF-8", path);
	else
		settings = settings_parse(text, path, fault);
	if (file)
		fclose(file);
	free(text);
	return settings;
}

struct settings *settings_copy(const struct settings *settings)
{
	struct fault ignored;

	return memory_checked(settings_parse(settings->text, "", &ignored));
}

void settings_destroy(struct settings *settings)
{
	if (!settings)
		return;
	VEC_EACH (tariffs, settings->tariffs)
		tariffs_free(tariffs);
	free(settings->tariffs.items);
	item_sections_free(&settings->items);
	free(settings->forward);
	free(settings->listen);
	free(settings->servers);
	free(settings->web_socket);
	free(settings->web_group);
	free(settings->notice_program);
	free(settings->shared_options);
	free(settings->withdrawn);
	free(settings->text);
	free(settings);
}
