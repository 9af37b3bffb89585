#include "tools/simulate/policy_list.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

static const char *const kinds[] = {
	[SLEDGER] = "sledger", [FAIRTREE] = "fairtree", [FIFO] = "fifo", NULL
};

/* "sledger:trials/short.conf+more.csv" is called sledger-short-more. */
static void add_to_name(struct contender *contender, const char *path)
{
	if (!path)
		return;
	const char *file = basename(path);
	const char *dot = strrchr(file, '.');
	size_t length = dot && dot != file ? (size_t)(dot - file) : strlen(file);
	char *name = text_format("%s-%.*s", contender->name, (int)length, file);

	free(contender->name);
	contender->name = text_make_printable(name);
}

/* SETTINGS, SETTINGS+GRANTS or +GRANTS. A file whose own name has a plus is taken whole. */
static void take_paths(struct contender *contender, char *files)
{
	char *plus = access(files, F_OK) ? strrchr(files, '+') : NULL;

	if (plus && plus[1]) {
		*plus = '\0';
		contender->grants_path = text_copy(plus + 1);
	}
	if (*files)
		contender->settings_path = text_copy(files);
}

static bool take_contender(struct contender *contender, char *word, const struct site *site,
			   struct fault *fault)
{
	const char *kind = text_lower(strsep(&word, ":"));

	while (kinds[contender->kind] && strcmp(kinds[contender->kind], kind) != 0)
		contender->kind++;
	if (!kinds[contender->kind] || (word && (contender->kind != SLEDGER || !*word)))
		return FAIL_IN(
			fault, "policy",
			"unknown policy \"%s%s%s\"; write sledger, sledger:FILE, fairtree or fifo",
			kind, word ? ":" : "", word ? word : "");
	if (word)
		take_paths(contender, word);
	contender->name = text_copy(kind);
	add_to_name(contender, contender->settings_path);
	add_to_name(contender, contender->grants_path);
	if (contender->settings_path)
		contender->settings = settings_load(contender->settings_path, true, fault);
	else if (site->settings)
		contender->settings = settings_copy(site->settings);
	else
		fault_set(fault, "%s", site->settings_fault.text);
	return contender->settings;
}

static bool add_contender(struct policy_list *policy_list, char *word, const struct site *site,
			  struct fault *fault)
{
	if (policy_list->count == POLICIES_MAX)
		return FAIL(fault, "at most %d policies can be compared at once", POLICIES_MAX);

	struct contender *added = &policy_list->contenders[policy_list->count++];

	if (!take_contender(added, text_trim(word), site, fault))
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
	const char *given = request_text(request, "policy");
	char *list = text_copy(given ? given : "sledger,fairtree,fifo");

	/* Slurm's defaults. */
	policy_list->half_life_s = 7 * DAY;
	policy_list->period_s = 5 * MINUTE;
	bool sound = read_scheduling(request, &policy_list->scheduling, fault) &&
		     request_duration(request, "half-life", &policy_list->half_life_s, fault) &&
		     request_duration(request, "calc-period", &policy_list->period_s, fault);

	if (sound && !policy_list->period_s)
		sound = FAIL_IN(fault, "calc-period", "--calc-period must be at least a second");
	for (char *rest = list; sound && rest;)
		sound = add_contender(policy_list, strsep(&rest, ","), site, fault);
	free(list);
	return sound;
}

void policy_list_free(struct policy_list *policy_list)
{
	for (size_t i = 0; i < policy_list->count; i++) {
		struct contender *contender = &policy_list->contenders[i];

		free(contender->name);
		free(contender->settings_path);
		free(contender->grants_path);
		settings_destroy(contender->settings);
		prices_free(&contender->prices);
		terms_destroy(contender->terms);
	}
}

struct trial contender_trial(const struct policy_list *policy_list,
			     const struct contender *contender, const struct workload *workload)
{
	const struct prices *prices = contender->prices.lists.count ? &contender->prices : NULL;
	const struct policy *policy = &contender->settings->policy;
	const struct terms *terms = contender->terms;
	struct trial trial = { .costs = costs_create(workload, prices),
			       .scheduling = policy_list->scheduling };
	bool has_weights = trial.scheduling.age_weight != 0 || trial.scheduling.size_weight != 0;

	if (terms)
		trial.gate = gate_create(trial.costs, policy, terms);
	if (contender->kind == SLEDGER)
		trial.ranker = wallets_create(trial.costs, policy, terms ? &terms->entries : NULL);
	else if (contender->kind == FAIRTREE)
		trial.ranker = fairtree_create(trial.costs, policy_list->half_life_s,
					       policy_list->period_s, !has_weights);
	else
		trial.ranker = fifo_create();
	return trial;
}
