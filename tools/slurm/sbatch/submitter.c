#include "tools/slurm/sbatch/submitter.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"

/* One job on its way in. */
struct attempt {
	struct submitter *submitter;
	const struct prices *prices;
	struct job_request *job;
	struct submission_notes *notes;
	const char *account;	 /* "" if it is unknown */
	const char *allowed_qos; /* "" for any */
	bool denies_on_limit;
	struct fault *fault;
};

void submitter_begin(struct submitter *submitter)
{
	submitter->rules = tree_create();
	if (submitter->ledger)
		catalog_load_qos(submitter->ledger, submitter->rules);
}

void submitter_end(struct submitter *submitter)
{
	tree_destroy(submitter->rules);
}

static bool is_listed(const char *list, const char *name)
{
	char item[256];

	while (text_next_item(&list, ",", item, sizeof(item)))
		if (!strcasecmp(item, name))
			return true;
	return false;
}

static const struct association *find_association(const struct attempt *attempt, const char *name)
{
	const struct tree *tree = attempt->submitter->tree;
	const char *partitions = attempt->job->partitions;
	uint32_t account = tree_find_account(tree, name);
	char first[256] = "";

	if (account == NOWHERE)
		return NULL;
	text_next_item(&partitions, ",", first, sizeof(first));
	const struct association *own =
		tree_at(tree, tree_payer(tree, tree_at(tree, account)->account,
					 attempt->submitter->user, first));

	return *own->user && !own->retired ? own : NULL;
}

/* The refusal has the same words whether or not the account exists. */
static bool take_association(struct attempt *attempt, const char *asked)
{
	struct submitter *submitter = attempt->submitter;
	bool is_asked = asked && *asked;

	if (!submitter->rules->qos.count)
		return true;
	const char *name = is_asked ? asked : submitter->default_account;
	const struct association *own = find_association(attempt, name);

	if (!own && submitter->needs_association && is_asked)
		return FAIL_IN(attempt->fault, "account",
			       "sbatch would refuse this: you have no account \"%s\" for that "
			       "partition. \"sledger balance\" lists yours",
			       name);
	if (!own && submitter->needs_association)
		return FAIL_IN(attempt->fault, "account",
			       "sbatch would refuse this: you have no default account for that "
			       "partition. Name one with -A");
	if (!own)
		own = find_association(attempt, submitter->default_account);
	if (!own)
		return true;
	const struct user_rules *rules =
		catalog_load_user_rules(submitter->ledger, submitter->rules, own->id);

	attempt->account = own->account;
	if (!rules)
		return true;
	attempt->allowed_qos = rules->allowed_qos;
	attempt->job->wall_s = rules->wall_s;
	if (!attempt->job->qos)
		attempt->job->qos = rules->qos;
	return true;
}

static void note_unknown_qos(const struct attempt *attempt, const char *name)
{
	struct price_book book = prices_at(attempt->prices, time(NULL));

	if (names_find(&book.tariffs->qos_names, name) == NOWHERE &&
	    names_find(&book.billing->qos_names, name) == NOWHERE)
		text_copy_part(attempt->notes->unknown_qos, sizeof(attempt->notes->unknown_qos),
			       name, strlen(name));
}

/* The first QOS of a list sets the limits. */
static bool take_qos(struct attempt *attempt)
{
	const struct tree *rules = attempt->submitter->rules;
	struct job_request *job = attempt->job;
	const char *names = job->qos;
	char name[256];

	for (bool first = true; text_next_item(&names, ",", name, sizeof(name)); first = false) {
		uint32_t index = names_find(&rules->qos_names, text_lower(name));

		if (index == NOWHERE && rules->qos.count)
			return FAIL_IN(attempt->fault, "qos", "there is no QOS \"%s\"", name);
		if (index == NOWHERE) {
			note_unknown_qos(attempt, name);
			continue;
		}
		if (*attempt->allowed_qos && !is_listed(attempt->allowed_qos, name))
			return FAIL_IN(
				attempt->fault, "qos",
				"sbatch would refuse this: in %s you may use only the QOS %s",
				attempt->account, attempt->allowed_qos);
		const struct qos_rules *qos = &rules->qos.items[index];

		if (first && qos->wall_s)
			job->wall_s = qos->wall_s;
		job->overrides_partition |= qos->overrides_partition;
		attempt->denies_on_limit |= qos->denies_on_limit;
	}
	return true;
}

static bool admits(const char *allowed, const char *denied, const char *name)
{
	if (!name || !*name || strchr(name, ','))
		return true;
	return *allowed ? is_listed(allowed, name) : !is_listed(denied, name);
}

/* Later releases take an account that is under one which the partition allows. */
static bool admits_account(const struct attempt *attempt, const struct admittance *rules)
{
	const struct tree *tree = attempt->submitter->tree;

	if (admits(rules->allow_accounts, rules->deny_accounts, attempt->account))
		return true;
	if (attempt->prices->hardware->selection.release < 2302)
		return false;
	for (uint32_t at = tree_find_account(tree, attempt->account); at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		if (is_listed(rules->allow_accounts, tree_at(tree, at)->account))
			return true;
	return false;
}

enum prospect { CAN_RUN, OVER_LIMITS, IMPOSSIBLE };

/* Sets `why` unless it can run. */
static enum prospect prospect_in(const struct attempt *attempt, const char *name, struct fault *why)
{
	const struct partition *partition = hardware_partition(attempt->prices->hardware, name);
	struct job_request alone = *attempt->job;
	struct estimate estimate;

	alone.partitions = name;
	/* Where limits are checked at submit, --time-min does not excuse a longer --time. */
	if (attempt->prices->hardware->selection.limits_enforced != LIMITS_NOT_ENFORCED)
		alone.least_limit_s = 0;
	estimate_job(prices_at(attempt->prices, time(NULL)), &alone, &estimate);
	if (partition && partition->takes_no_jobs) {
		fault_set(why, "partition %s takes no jobs now", name);
		return IMPOSSIBLE;
	}
	if (*estimate.obstacle) {
		fault_set(why, "%s", estimate.obstacle);
		return estimate.is_over_limits ? OVER_LIMITS : IMPOSSIBLE;
	}
	if (partition &&
	    (!admits_account(attempt, &partition->admits) ||
	     !admits(partition->admits.allow_qos, partition->admits.deny_qos, alone.qos))) {
		fault_set(why, "partition %s does not allow its account or its QOS", name);
		return OVER_LIMITS;
	}
	return CAN_RUN;
}

/* Slurm takes some jobs that can never start, and lets them wait. */
static bool obstruct(const struct attempt *attempt, bool is_refused, const char *why)
{
	if (is_refused)
		return FAIL(attempt->fault, "this job cannot run: %s", why);
	text_copy_part(attempt->notes->never_starts, sizeof(attempt->notes->never_starts), why,
		       strlen(why));
	return true;
}

static bool check_partitions(const struct attempt *attempt)
{
	int64_t enforced = attempt->prices->hardware->selection.limits_enforced;
	const char *names = attempt->job->partitions;
	enum prospect best = IMPOSSIBLE;
	struct fault best_why = { 0 };
	char name[256] = "";

	text_next_item(&names, ",", name, sizeof(name));
	do {
		struct fault why = { 0 };
		enum prospect prospect = prospect_in(attempt, name, &why);

		if (prospect == OVER_LIMITS && enforced == LIMITS_OF_ALL_PARTITIONS)
			return obstruct(attempt, true, why.text);
		if (prospect <= best) {
			best = prospect;
			best_why = why;
		}
	} while (text_next_item(&names, ",", name, sizeof(name)));
	return best == CAN_RUN ||
	       obstruct(attempt, best == IMPOSSIBLE || enforced != LIMITS_NOT_ENFORCED,
			best_why.text);
}

static bool check_wall(const struct attempt *attempt)
{
	const struct job_request *job = attempt->job;
	int64_t least_s = job->least_limit_s ? job->least_limit_s : job->limit_s;
	struct fault why;

	if (!job->wall_s || least_s == NO_TIME_LIMIT || least_s <= job->wall_s)
		return true;
	fault_set(&why, "its QOS or its account allows a time limit of %s",
		  duration_text(job->wall_s).text);
	return obstruct(attempt, attempt->denies_on_limit, why.text);
}

static bool check_array(const struct attempt *attempt, int64_t last_task)
{
	int64_t size = attempt->prices->hardware->selection.array_size_max;

	if (last_task < 0 || !size || last_task < size)
		return true;
	if (size < 0)
		return FAIL_IN(attempt->fault, "array", "this cluster takes no arrays");
	return FAIL_IN(attempt->fault, "array",
		       "sbatch would refuse this: an array's tasks go up to %ld here",
		       (long)size - 1);
}

bool submitter_try(struct submitter *submitter, const struct prices *prices, const char *account,
		   struct sbatch_job *job, struct submission_notes *notes, struct fault *fault)
{
	struct attempt attempt = { .submitter = submitter,
				   .prices = prices,
				   .job = &job->request,
				   .notes = notes,
				   .account = "",
				   .allowed_qos = "",
				   .fault = fault };

	*notes = (struct submission_notes){ 0 };
	return take_association(&attempt, account) && take_qos(&attempt) &&
	       check_array(&attempt, job->last_task) && check_partitions(&attempt) &&
	       check_wall(&attempt);
}
