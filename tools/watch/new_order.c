#include "tools/watch/new_order.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/allocation/live_use.h"
#include "common/base/text.h"
#include "tools/watch/answer.h"

struct gathering {
	struct new_order *order;
	const struct tree *tree;
	const struct slurm_conf *file;
	double *fair_shares; /* Slurm's factor for each association */
};

static void take_fair_share(char **fields, void *context)
{
	struct gathering *gathering = context;
	uint32_t position =
		id_index_find(&gathering->tree->ids, (uint32_t)strtoul(fields[0], NULL, 10));
	double factor = strtod(fields[1], NULL);

	if (position != NOWHERE && factor >= 0 && factor <= 1)
		gathering->fair_shares[position] = factor;
}

static int64_t tier_of(const struct slurm_conf *file, const char *partition)
{
	int64_t usual = 1;

	VEC_EACH (record, file->lines.records) {
		const char *name = slurm_value(record, "PartitionName");
		int64_t tier = slurm_number(record, "PriorityTier",
					    slurm_number(record, "Priority", usual));

		if (name && !strcasecmp(name, "DEFAULT"))
			usual = tier;
		else if (name && !strcmp(name, partition))
			return tier;
	}
	return usual;
}

static const char *keep_text(struct new_order *order, const char *text)
{
	uint32_t index = names_add(&order->texts, text);

	return order->texts.list.items[index];
}

/* Until the plugin's term is added, `new_priority` has the sum of the others. */
static void take_job(const struct queued_job *queued, void *context)
{
	struct gathering *gathering = context;
	struct new_order *order = gathering->order;
	double fair_share = gathering->fair_shares[queued->job.association];
	struct compared_job job = { .job = queued->job,
				    .name = text_copy(queued->name),
				    .user = keep_text(order, queued->user),
				    .account = keep_text(order, queued->account),
				    .reason = keep_text(order, queued->reason),
				    .has_reservation = queued->has_reservation,
				    .priority = queued->priority };
	const char *partitions = gathering->file->facts.has_tiers ? queued->partitions : "";

	if (!order->is_first_come)
		job.new_priority =
			job.priority - llround(fair_share * (double)order->fairshare_weight);
	for (char name[256]; text_next_item(&partitions, ",", name, sizeof(name));)
		job.tier = GREATER(job.tier, tier_of(gathering->file, name));
	VEC_PUSH(order->jobs, job);
}

bool new_order_read(struct new_order *order, struct queue_reading reading,
		    const struct slurm_conf *file, struct fault *fault)
{
	const char *command[] = { "sshare", "--all", "-nP", "--format=ID,FairShare", NULL };
	struct gathering gathering = { .order = order,
				       .tree = reading.tree,
				       .file = file,
				       .fair_shares = NEW(double, tree_size(reading.tree)) };
	struct question shares = { .command = command,
				   .advice = "can it reach slurmctld?",
				   .fields = 2,
				   .separator = "|",
				   .take_row = take_fair_share,
				   .context = &gathering };
	struct slurm_conf running = { 0 };
	bool done = slurm_conf_ask(&running, fault);

	order->is_first_come = slurm_mentions(&running.lines.general, "PriorityType", "basic");
	order->fairshare_weight = (order->is_first_come ? file : &running)->facts.fairshare_weight;
	reading.visit = take_job;
	reading.context = &gathering;
	done = done && (order->is_first_come || slurm_ask(shares, fault)) &&
	       slurm_queue_read(reading, fault);
	slurm_conf_free(&running);
	free(gathering.fair_shares);
	return done;
}

/* As the controller books them: the ranking adds the running jobs' later use itself. */
static struct allocations *load_booked(const struct snapshot *snapshot, const struct policy *policy)
{
	struct allocations *booked = ledger_load_allocations(
		snapshot->ledger, snapshot->tree, (struct ledger_part){ .top = ROOT }, policy,
		allocations_days(policy, ledger_calendar(snapshot->ledger), snapshot->now));

	VEC_EACH (charge, snapshot->unsaved)
		allocations_add_charge(booked, charge);
	allocations_add_running(booked, &snapshot->running, snapshot->now, false);
	allocations_finish(booked);
	return booked;
}

static void rank(struct new_order *order, const struct snapshot *snapshot,
		 const struct prices *prices)
{
	struct policy policy = snapshot->settings->policy;
	struct live_use live = { .unsaved = &snapshot->unsaved,
				 .jobs = &snapshot->running,
				 .now = snapshot->now };
	struct ranking ranking = { 0 };
	struct bookmark bookmark;
	job_vec jobs = { 0 };

	policy.mode = MODE_ENFORCE;
	struct allocations *booked = load_booked(snapshot, &policy);
	struct wallet_set *wallets = ledger_load_wallets(
		snapshot->ledger, booked, tariff_cluster_rate(prices_at(prices, snapshot->now)),
		live, &bookmark);

	VEC_EACH (each, order->jobs)
		VEC_PUSH(jobs, each->job);
	VEC_EACH (running, snapshot->running)
		VEC_PUSH(jobs, *running);
	/* The first ranking finds the jobs that wait for an allocation, which stand ahead of none.
	 */
	ranking_update(&ranking, wallets, booked, &jobs, snapshot->now, snapshot->now);
	VEC_EACH (job, jobs)
		if (job->flags & NOT_ADMITTED)
			job->flags |= HELD_BY_US | STUCK;
	ranking_update(&ranking, wallets, booked, &jobs, snapshot->now, snapshot->now);
	for (size_t i = 0; i < order->jobs.count; i++) {
		struct compared_job *each = &order->jobs.items[i];
		double factor = standing_factor(&policy, jobs.items[i].standing, false);

		each->job = jobs.items[i];
		each->new_priority += llround(factor * (double)order->fairshare_weight);
		each->new_priority = GREATER(each->new_priority, 1);
		if (!each->priority || (each->job.flags & NOT_ADMITTED))
			each->new_priority = 0;
	}
	free(jobs.items);
	ranking_free(&ranking);
	wallet_set_destroy(wallets);
	allocations_destroy(booked);
}

/* What Slurm's schedulers sort by before the priority. Held jobs go last. */
static int by_class(const struct compared_job *a, const struct compared_job *b, int64_t a_priority,
		    int64_t b_priority)
{
	if (!a_priority != !b_priority)
		return a_priority ? -1 : 1;
	if (a->has_reservation != b->has_reservation)
		return a->has_reservation ? -1 : 1;
	return COMPARE(b->tier, a->tier);
}

static int by_submission(const struct compared_job *a, const struct compared_job *b)
{
	int order = COMPARE(a->job.started, b->job.started);

	return order ? order : COMPARE(a->job.id, b->job.id);
}

static int in_todays_order(const void *left, const void *right)
{
	const struct compared_job *a = left;
	const struct compared_job *b = right;
	int order = by_class(a, b, a->priority, b->priority);

	if (!order)
		order = COMPARE(b->priority, a->priority);
	return order ? order : by_submission(a, b);
}

static int in_new_order(const void *left, const void *right)
{
	const struct compared_job *a = left;
	const struct compared_job *b = right;
	int order = by_class(a, b, a->new_priority, b->new_priority);

	if (!order)
		order = COMPARE(a->job.flags & DEMOTED, b->job.flags & DEMOTED);
	if (!order)
		order = COMPARE(b->new_priority, a->new_priority);
	return order ? order : by_submission(a, b);
}

void new_order_work_out(struct new_order *order, const struct snapshot *snapshot,
			const struct prices *prices)
{
	int64_t place = 0;

	rank(order, snapshot, prices);
	VEC_SORT(order->jobs, in_new_order);
	VEC_EACH (each, order->jobs)
		if (each->new_priority)
			each->new_place = ++place;
	place = 0;
	VEC_SORT(order->jobs, in_todays_order);
	VEC_EACH (each, order->jobs)
		if (each->priority)
			each->place = ++place;
}

void new_order_free(struct new_order *order)
{
	VEC_EACH (each, order->jobs)
		free(each->name);
	free(order->jobs.items);
	names_free(&order->texts);
}
