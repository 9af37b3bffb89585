#include "tools/watch/budgets.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "common/base/money.h"
#include "common/base/text.h"
#include "tools/watch/answer.h"

bool slurm_budgets_read_owners(struct slurm_budgets *budgets, const struct slurm_conf *file,
			       struct fault *fault)
{
	budgets->file = file;
	return slurm_accounts_read(&budgets->accounts, file, fault) &&
	       slurm_conf_ask(&budgets->running, fault);
}

void slurm_budgets_free(struct slurm_budgets *budgets)
{
	slurm_limits_free(&budgets->limits);
	slurm_accounts_free(&budgets->accounts);
	slurm_conf_free(&budgets->running);
}

static int64_t duration_setting(const struct slurm_budgets *budgets, const char *key)
{
	const char *text = slurm_value(&budgets->running.lines.general, key);
	int64_t seconds;

	return text && parse_duration(text, &seconds) ? seconds : 0;
}

int64_t slurm_half_life(const struct slurm_budgets *budgets)
{
	return duration_setting(budgets, "PriorityDecayHalfLife");
}

__attribute__((format(printf, 1, 2))) static struct budget_home nowhere(const char *format, ...)
{
	struct budget_home home = { .position = NOWHERE };
	va_list args;

	va_start(args, format);
	vsnprintf(home.why_not, sizeof(home.why_not), format, args);
	va_end(args);
	return home;
}

static const char *partition_with_qos(const struct slurm_conf *conf, const char *qos)
{
	VEC_EACH (record, conf->lines.records) {
		const char *own = slurm_value(record, "QOS");

		if (own && !strcasecmp(own, qos))
			return slurm_value(record, "PartitionName");
	}
	return NULL;
}

/* The QOS that the jobs of every user at or under this position get by default; otherwise NULL. */
static const char *usual_qos(const struct slurm_accounts *accounts, uint32_t top)
{
	const char *usual = NULL;

	for (uint32_t i = top; i < tree_at(accounts->tree, top)->end; i++) {
		const char *own = slurm_accounts_choice(accounts, i)->usual;

		if (!*tree_at(accounts->tree, i)->user)
			continue;
		if (usual && strcmp(usual, own) != 0)
			return NULL;
		usual = own;
	}
	return usual ? usual : slurm_accounts_choice(accounts, top)->usual;
}

static uint32_t account_at(const struct tree *tree, uint32_t position)
{
	return *tree_at(tree, position)->user ? tree_at(tree, position)->parent : position;
}

/* The tree is depth first, so the first account that has the QOS must have all others under it. */
static struct budget_home only_account_with(const struct slurm_accounts *accounts, const char *qos)
{
	const struct tree *tree = accounts->tree;
	struct budget_home home = nowhere("no account of this cluster has this QOS");

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct qos_choice *choice = slurm_accounts_choice(accounts, i);

		if (!qos_choice_allows(choice, qos))
			continue;
		if (home.position == NOWHERE)
			home.position = account_at(tree, i);
		else if (i >= tree_at(tree, home.position)->end)
			return nowhere(
				"it serves several accounts, such as %s and %s; put them under "
				"one account, and grant to that",
				tree_at(tree, home.position)->account, tree_at(tree, i)->account);
		home.has_other_qos |= strlen(choice->allowed) > strlen(qos) + strlen(",,");
	}
	return home;
}

static struct budget_home home_of_qos(const struct slurm_budgets *budgets, const char *name)
{
	const struct slurm_qos *qos = slurm_accounts_qos(&budgets->accounts, name);
	const char *partition = partition_with_qos(budgets->file, name);

	if (partition)
		return nowhere("it is the QOS of partition %s, and limits all accounts together",
			       partition);
	if (!qos || (!qos->never_decays && slurm_half_life(budgets)))
		return nowhere(
			"it lacks the flag NoDecay, so it limits a rate of use and is no budget");
	struct budget_home home = only_account_with(&budgets->accounts, name);

	if (home.position == NOWHERE)
		return home;
	if (home.position == ROOT)
		return nowhere("it serves all accounts together");
	const char *usual = usual_qos(&budgets->accounts, home.position);

	if (!usual || strcmp(usual, name) != 0)
		return nowhere(
			"it is not the default QOS of every user in account %s, so it limits "
			"only some of the jobs that a grant would",
			tree_at(budgets->accounts.tree, home.position)->account);
	return home;
}

static bool has_several_associations(const struct tree *tree, uint32_t position)
{
	uint32_t first = tree_at(tree, position)->member;

	return first + 1 < tree_size(tree) && tree_at(tree, first + 1)->member == first;
}

static struct budget_home home_of_association(const struct slurm_budgets *budgets,
					      const struct slurm_limit *limit)
{
	const struct tree *tree = budgets->accounts.tree;
	uint32_t position = tree_find(tree, limit->account, limit->user, limit->partition);

	if (position == NOWHERE)
		return nowhere("slurmdbd does not list this association");
	if (*limit->user && has_several_associations(tree, position))
		return nowhere(
			"it limits the user in some partitions only, and a cap would in all");
	const char *usual = usual_qos(&budgets->accounts, position);

	VEC_EACH (other, budgets->limits.list) {
		if (!usual || !*usual || strcmp(other->qos, usual) != 0 ||
		    strcmp(other->tres, limit->tres) != 0)
			continue;
		struct budget_home home = nowhere("the limit of QOS %s overrides it", usual);

		home.overridden_by = other;
		return home;
	}
	return (struct budget_home){ .position = position };
}

struct budget_home slurm_budget_home(const struct slurm_budgets *budgets,
				     const struct slurm_limit *limit)
{
	if (!strcmp(limit->tres, LIMIT_OF_WALL))
		return nowhere("it counts time whatever a job's size, and a grant counts cost");
	if (*limit->qos)
		return home_of_qos(budgets, limit->qos);
	return home_of_association(budgets, limit);
}

struct running_job {
	double cpus; /* times its UsageFactor */
	time_t started, ends;
};

struct running_jobs {
	const struct slurm_accounts *accounts;
	VEC(struct running_job) list;
};

static void take_running(char **fields, void *context)
{
	struct running_jobs *jobs = context;
	const struct slurm_qos *qos = slurm_accounts_qos(jobs->accounts, fields[3]);
	struct running_job job = { .cpus = strtod(fields[0], NULL),
				   .started = answer_number(fields[1]),
				   .ends = answer_number(fields[2]) };

	if (qos)
		job.cpus *= (double)qos->usage_factor / (double)MICRO;
	VEC_PUSH(jobs->list, job);
}

static double cpu_minutes_to_run(const struct running_jobs *jobs, time_t at)
{
	double seconds = 0;

	VEC_EACH (job, jobs->list)
		seconds += job->cpus * (double)GREATER(job->ends - GREATER(at, job->started), 0);
	return seconds / (double)MINUTE;
}

/* The last moment in the range at which so much was left to run; `to` if there is none. */
static time_t last_with_minutes(const struct running_jobs *jobs, double minutes, time_t from,
				time_t to)
{
	if (cpu_minutes_to_run(jobs, from) < minutes)
		return to;
	while (from < to) {
		time_t middle = to - (to - from) / 2;

		if (cpu_minutes_to_run(jobs, middle) < minutes)
			to = middle - 1;
		else
			from = middle;
	}
	return from;
}

/*
 * Slurm does not say when, but each time it also lowers GrpTRESRunMins by what has been run. Say
 * that one job runs on 10 CPUs and has 30 minutes left, and that figure is 320. Then 2 minutes have
 * not been counted yet.
 */
time_t slurm_use_counted_until(const struct slurm_budgets *budgets, time_t now)
{
	const char *command[] = { "squeue",	      "--noheader",	      "--all", "--local",
				  "--states=RUNNING", "--format=%C|%S|%e|%q", NULL };
	struct running_jobs jobs = { .accounts = &budgets->accounts };
	time_t earliest = now - duration_setting(budgets, "PriorityCalcPeriod") - MINUTE;
	time_t at = now;
	bool is_listed = slurm_ask((struct question){ .command = command,
						      .advice = "",
						      .fields = 4,
						      .separator = "|",
						      .take_row = take_running,
						      .context = &jobs },
				   &(struct fault){ 0 });

	if (is_listed)
		at = last_with_minutes(&jobs, (double)budgets->limits.cpu_minutes_to_run, earliest,
				       now);
	free(jobs.list.items);
	return at;
}
