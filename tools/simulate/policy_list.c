#include "tools/simulate/policy_list.h"

#include <string.h>

#include "common/base/text.h"

static const char *const kinds[] = {
	[SLEDGER] = "sledger", [FAIRTREE] = "fairtree", [FIFO] = "fifo", NULL
};

static void take_settings(struct policy_list *policy_list, struct contender *contender,
			  const struct settings *settings)
{
	contender->policy = settings->policy;
	policy_list->has_tariffs |= settings_tariffs(settings, INT64_MAX)->partitions.count ||
				    settings_tariffs(settings, INT64_MAX)->qos_factors.count;
}

/* "sledger:trials/short.conf" is called sledger-short. */
static bool load_settings(struct policy_list *policy_list, struct contender *contender,
			  const char *path, struct fault *fault)
{
	struct settings *settings = settings_load(path, true, fault);
	const char *file = basename(path);
	const char *dot = strrchr(file, '.');

	if (!settings)
		return false;
	take_settings(policy_list, contender, settings);
	settings_destroy(settings);
	contender->name = text_make_printable(
		text_format("sledger-%.*s",
			    (int)(dot && dot != file ? (size_t)(dot - file) : strlen(file)), file));
	return true;
}

static bool take_contender(struct policy_list *policy_list, struct contender *contender, char *word,
			   const struct site *site, struct fault *fault)
{
	const char *kind = text_lower(strsep(&word, ":"));

	while (kinds[contender->kind] && strcmp(kinds[contender->kind], kind) != 0)
		contender->kind++;
	if (!kinds[contender->kind] || (word && (contender->kind != SLEDGER || !*word)))
		return FAIL(
			fault,
			"unknown policy \"%s%s%s\"; write sledger, sledger:FILE, fairtree or fifo",
			kind, word ? ":" : "", word ? word : "");
	if (word)
		return load_settings(policy_list, contender, word, fault);
	contender->name = text_copy(kind);
	if (contender->kind != SLEDGER)
		return true;
	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	take_settings(policy_list, contender, site->settings);
	return true;
}

static bool add_contender(struct policy_list *policy_list, struct contender model, char *word,
			  const struct site *site, struct fault *fault)
{
	if (policy_list->count == POLICIES_MAX)
		return FAIL(fault, "at most %d policies can be compared at once", POLICIES_MAX);

	struct contender *added = &policy_list->contenders[policy_list->count++];

	*added = model;
	if (!take_contender(policy_list, added, text_trim(word), site, fault))
		return false;
	for (const struct contender *other = policy_list->contenders; other < added; other++)
		if (!strcmp(other->name, added->name))
			return FAIL(fault,
				    "two policies would be called %s; drop one, or rename its file",
				    added->name);
	return true;
}

static bool read_weight(const struct request *request, const char *name, double *weight,
			struct fault *fault)
{
	const char *text = request_text(request, name);
	int64_t millionths = 0;

	if (text && (!(percent_parse(text, &millionths) || money_parse(text, &millionths)) ||
		     millionths < 0))
		return FAIL(fault,
			    "--%s cannot be \"%s\"; write it as a part of fair share's weight, "
			    "such as 0.25",
			    name, text);
	*weight = money_in_su(millionths);
	return true;
}

static bool read_scheduling(const struct request *request, struct scheduling *scheduling,
			    struct fault *fault)
{
	*scheduling = PLAIN_EASY;
	return read_weight(request, "age-weight", &scheduling->age_weight, fault) &&
	       read_weight(request, "size-weight", &scheduling->size_weight, fault) &&
	       request_count(request, "reservations", &scheduling->reservations, fault) &&
	       (scheduling->reservations <= RESERVATIONS_MAX ||
		FAIL(fault, "--reservations must be from 0 to %d", RESERVATIONS_MAX));
}

bool policy_list_parse(struct policy_list *policy_list, const struct site *site,
		       const struct request *request, struct fault *fault)
{
	/* Slurm's defaults. */
	struct contender model = { .half_life_s = 7 * DAY, .period_s = 5 * MINUTE };
	const char *given = request_text(request, "policy");
	char *list = text_copy(given ? given : "sledger,fairtree,fifo");
	bool sound = read_scheduling(request, &policy_list->scheduling, fault) &&
		     request_duration(request, "half-life", &model.half_life_s, fault) &&
		     request_duration(request, "calc-period", &model.period_s, fault) &&
		     (model.period_s || FAIL(fault, "--calc-period must be at least a second"));

	for (char *rest = list; sound && rest;)
		sound = add_contender(policy_list, model, strsep(&rest, ","), site, fault);
	free(list);
	return sound;
}

void policy_list_free(struct policy_list *policy_list)
{
	for (size_t i = 0; i < policy_list->count; i++)
		free(policy_list->contenders[i].name);
}

struct ranker *contender_ranker(const struct policy_list *policy_list,
				const struct contender *contender, const struct workload *workload)
{
	if (contender->kind == SLEDGER)
		return wallets_create(workload, &contender->policy);
	if (contender->kind == FAIRTREE)
		return fairtree_create(workload, contender->half_life_s, contender->period_s,
				       policy_list->scheduling.age_weight == 0 &&
					       policy_list->scheduling.size_weight == 0);
	return fifo_create();
}
