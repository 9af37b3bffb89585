#include "tools/commands/support/advice.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"
#include "common/fairshare/turn.h"
#include "common/pricing/gpus.h"
#include "tools/output/result.h"

enum { LEAST_WEIGHT = 1000000 };

void advice_report(json_object *result, enum verdict verdict, const char *subject,
		   const char *format, ...)
{
	static const char *const names[] = { "ok", "warning", "failure" };
	json_object *row = add_row(get_item(result, "checks"));
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_text(row, "check", subject);
	put_text(row, "status", names[verdict]);
	put_text(row, "detail", text);
	if (verdict >= get_count(result, "exit_status")) {
		put_text(result, "status", names[verdict]);
		put_count(result, "exit_status", verdict);
	}
}

static bool some_node_has(const struct hardware *hardware, const char *tres)
{
	VEC_EACH (kind, hardware->kinds)
		if (resources_count(&(*kind)->whole, tres))
			return true;
	return false;
}

/* A section for a card also prices the slices that have its name in theirs. */
static bool some_gpu_is_called(const struct hardware *hardware, const char *model)
{
	VEC_EACH (kind, hardware->kinds)
		for (size_t i = 0; i < (*kind)->whole.others; i++) {
			const char *type = tres_type((*kind)->whole.other[i].name, TRES_GPU);

			if (!type)
				continue;
			if (!strcmp(type, model) || (gpu_part(type) < CARD && strstr(type, model)))
				return true;
		}
	return false;
}

void advise_on_tariffs(json_object *result, const struct prices *prices)
{
	/* The last date's tariffs have every section. */
	struct price_book book = prices_at(prices, INT64_MAX);

	VEC_EACH (name, book.tariffs->partition_names.list)
		if (book.hardware->partitions.count && strcmp(*name, "DEFAULT") != 0 &&
		    !hardware_partition(book.hardware, *name))
			advice_report(result, WARNING, "settings",
				      "[partition %s] is not one of Slurm's partitions, so its "
				      "tariff prices no job",
				      *name);
	VEC_EACH (name, book.tariffs->qos_names.list)
		if (book.billing->qos_names.list.count &&
		    names_find(&book.billing->qos_names, *name) == NOWHERE)
			advice_report(
				result, WARNING, "settings",
				"[qos %s] is not one of Slurm's QOS, so its factor scales no job",
				*name);
	VEC_EACH (name, book.tariffs->gpu_names.list)
		if (book.hardware->kinds.count && !some_gpu_is_called(book.hardware, *name))
			advice_report(result, WARNING, "settings",
				      "[gpu %s] is not a type in any node's Gres, so its rate "
				      "prices no job",
				      *name);
}

static bool is_weighed(const struct weights *weights, const char *tres)
{
	if (!weights)
		return false;
	VEC_EACH (term, weights->terms)
		if (!strcmp(term->tres, tres) || tres_type(tres, term->tres) ||
		    (tres[strlen(tres) - 1] == '/' && text_starts(term->tres, tres)))
			return true;
	return false;
}

/* The first GPU or shard of the partition that neither Slurm's weights nor a [gpu] section prices.
 */
static const char *unweighed_gpu(const struct pricing *pricing)
{
	VEC_EACH (group, pricing->partition->groups) {
		const struct node_kind *kind = pricing->book.hardware->kinds.items[group->kind];
		bool has_rate = names_find(&pricing->book.tariffs->gpu_names,
					   kind->capacity.model) != NOWHERE;
		bool is_typed = false;

		for (const struct tres *each = kind->whole.other;
		     each < kind->whole.other + kind->whole.others; each++) {
			const char *type = tres_type(each->name, TRES_GPU);

			is_typed |= type != NULL;
			if (type && !has_rate &&
			    names_find(&pricing->book.tariffs->gpu_names, type) == NOWHERE &&
			    !is_weighed(pricing->weights, each->name))
				return each->name;
		}
		if (kind->whole.gpus && !is_typed && !is_weighed(pricing->weights, TRES_GPU))
			return TRES_GPU;
		if (kind->capacity.shards && !has_rate && !is_weighed(pricing->weights, TRES_SHARD))
			return TRES_SHARD;
	}
	return NULL;
}

static void advise_on_partition(json_object *result, const struct pricing *pricing)
{
	const struct partition *partition = pricing->partition;
	int64_t rule = tariff_rule(pricing->tariff, pricing->weights);
	bool names_memory = pricing->tariff->memory_rate != UNSET;
	const char *free_gpu = NULL;

	if (rule_uses_weights(rule)) {
		names_memory = is_weighed(pricing->weights, "mem");
		free_gpu = unweighed_gpu(pricing);
	}
	if (free_gpu)
		advice_report(result, WARNING, "slurm.conf",
			      "%s costs nothing in partition %s; add it to that line's "
			      "TRESBillingWeights",
			      free_gpu, partition->name);
	if (rule_uses_weights(rule) && is_weighed(pricing->weights, "bb/"))
		advice_report(result, WARNING, "slurm.conf",
			      "partition %s charges for burst buffers, which no job pays for in "
			      "advance; take them "
			      "out of its TRESBillingWeights, or allow for the overdraft",
			      partition->name);
	if (names_memory && !partition->counts_memory)
		advice_report(result, WARNING, "slurm.conf",
			      "partition %s has a price for memory, but Slurm gives its jobs none "
			      "to charge for; set "
			      "SelectTypeParameters=CR_Core_Memory",
			      partition->name);
	if (partition->counts_memory && partition->unit != UNIT_NODE &&
	    (names_memory || rule == RULE_FRACTION) && !partition->default_mib_per_cpu &&
	    !partition->default_mib_per_node)
		advice_report(result, FINE, "slurm.conf",
			      "in partition %s a job that names no memory gets all of a node's, "
			      "and pays for it; "
			      "DefMemPerCPU on that line avoids this",
			      partition->name);
}

static void advise_to_track(json_object *result, const char *what, const char *tres)
{
	advice_report(
		result, WARNING, "slurm.conf",
		"%s are charged, but sacct does not record them, so it cannot confirm a charge or "
		"replace a lost one; add %s to AccountingStorageTRES",
		what, tres);
}

static void advise_on_charges(json_object *result, struct price_book book,
			      const struct site_facts *facts)
{
	if (!facts->enforces_associations)
		advice_report(result, FAILURE, "slurm.conf",
			      "anybody can run jobs in any account, and spend its allocation; set "
			      "AccountingStorageEnforce=associations");
	if (facts->omits_jobs)
		advice_report(result, WARNING, "slurm.conf",
			      "slurmdbd keeps no jobs, so lost charges cannot be found again; take "
			      "nojobs out of "
			      "AccountingStorageEnforce");
	if (!facts->tracks_gpus && some_node_has(book.hardware, TRES_GPU))
		advise_to_track(result, "GPUs", TRES_GPU);
	if (!facts->tracks_shards && some_node_has(book.hardware, TRES_SHARD))
		advise_to_track(result, "shards", TRES_SHARD);
	if (book.hardware->selection.unknown_plugin)
		advice_report(result, WARNING, "slurm.conf",
			      "we do not know how this SelectType places jobs, so each pays for "
			      "whole nodes; set "
			      "SelectType=select/cons_tres");
	if (facts->has_submit_plugin && !facts->submit_plugin_is_last)
		advice_report(result, WARNING, "slurm.conf",
			      "a later plugin can change a job after sbatch has named its price; "
			      "put sledger last in "
			      "JobSubmitPlugins");
	VEC_EACH (partition, book.hardware->partitions) {
		struct pricing pricing = pricing_for(book, partition->name, "");

		advise_on_partition(result, &pricing);
	}
}

static void advise_on_limits(json_object *result, const struct hardware *hardware,
			     const struct site_facts *facts, const struct policy *policy)
{
	if (policy->exhausted == EXHAUSTED_REFUSE && !facts->has_submit_plugin)
		advice_report(
			result, WARNING, "slurm.conf",
			"exhausted = refuse only holds jobs; add sledger to JobSubmitPlugins");
	if (facts->over_time_minutes)
		advice_report(result, WARNING, "slurm.conf",
			      "a job may run past the limit that it paid for, and overdraw its "
			      "allocation; set "
			      "OverTimeLimit=0, in the partitions too");
	VEC_EACH (partition, hardware->partitions)
		if (!partition->max_time_s && !partition->wall_s)
			advice_report(result, WARNING, "slurm.conf",
				      "a job with no time limit pays for %s, and can then overdraw "
				      "its allocation; set "
				      "MaxTime for partition %s",
				      duration_text(policy->unlimited_time_s).text,
				      partition->name);
}

struct other_weight {
	const char *name, *bearer;
	int64_t weight;
	bool is_in_turn; /* the turn has a term for the same thing */
};

/* In hours of turn, or with order = wallet of a full wallet's recovery. */
static void advise_on_weight(json_object *result, const struct other_weight *other,
			     int64_t fairshare_weight, const struct policy *policy)
{
	bool by_turn = policy->order == ORDER_TURN;
	double factor_per_hour =
		by_turn ? TURN_FACTOR_PER_HOUR : (double)HOUR / (double)policy->cap_s;
	double per_hour = (double)fairshare_weight * factor_per_hour;
	double hours = (double)other->weight / per_hour;
	const char *remark = "";

	if (hours < 1)
		remark = ", which is next to nothing";
	else if (by_turn && other->is_in_turn)
		remark = ", on top of what turn gives it";
	advice_report(result, hours < 1 && !other->is_in_turn ? WARNING : FINE, "weights",
		      "PriorityWeight%s=%ld brings %s forward by %.1f hours of %s%s; %.0f would "
		      "make that a day",
		      other->name, (long)other->weight, other->bearer, hours,
		      by_turn ? "turn" : "recovery", remark, 24 * per_hour);
}

static void advise_on_weights(json_object *result, const struct site_facts *facts,
			      const struct policy *policy)
{
	const struct other_weight others[] = {
		{ .name = "Age",
		  .bearer = "a job that has waited for PriorityMaxAge",
		  .weight = facts->age_weight,
		  .is_in_turn = true },
		{ .name = "JobSize",
		  .bearer = "a job of the whole cluster",
		  .weight = facts->size_weight,
		  .is_in_turn = true },
		{ .name = "Partition",
		  .bearer = "a job in the partition with the highest factor",
		  .weight = facts->partition_weight },
		{ .name = "QOS",
		  .bearer = "a job in the highest QOS",
		  .weight = facts->qos_weight },
		{ .name = "Assoc",
		  .bearer = "a job of the highest association",
		  .weight = facts->association_weight },
	};

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (others[i].weight)
			advise_on_weight(result, &others[i], facts->fairshare_weight, policy);
}

static void advise_on_order(json_object *result, const struct site_facts *facts,
			    const struct policy *policy)
{
	if (facts->fairshare_weight >= LEAST_WEIGHT)
		advise_on_weights(result, facts, policy);
	if (facts->fairshare_weight < LEAST_WEIGHT)
		advice_report(result, WARNING, "slurm.conf",
			      "PriorityWeightFairshare=%ld is too coarse to order a queue; set "
			      "10000000%s",
			      (long)facts->fairshare_weight,
			      facts->other_weights ? ", and raise the other weights in proportion"
						   : "");
	else if (facts->other_weights > facts->fairshare_weight)
		advice_report(result, WARNING, "slurm.conf",
			      "the other priority weights add up to %ld, and drown "
			      "PriorityWeightFairshare; lower them",
			      (long)facts->other_weights);
	if (!facts->backfill_continues)
		advice_report(result, WARNING, "slurm.conf",
			      "each change of priorities ends a backfill pass; add bf_continue to "
			      "SchedulerParameters");
	if (facts->has_tiers)
		advice_report(result, FINE, "slurm.conf",
			      "a job in a partition with a higher PriorityTier goes first, even if "
			      "it is demoted");
}

void advise_on_slurm(json_object *result, const struct prices *prices,
		     const struct site_facts *facts)
{
	const struct policy *policy = &prices_latest(prices)->settings->policy;

	advise_on_charges(result, prices_at(prices, time(NULL)), facts);
	if (policy_holds_jobs(policy))
		advise_on_limits(result, prices->hardware, facts, policy);
	if (facts->sets_priorities)
		advise_on_order(result, facts, policy);
	else
		advice_report(result, FINE, "slurm.conf",
			      "PriorityType is not priority/sledger: jobs are charged, but never "
			      "ordered, demoted or held");
}
