/* quote: what a job would cost, and what sets its price. */
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/support/access.h"
#include "tools/slurm/sbatch/submitter.h"

struct quotation {
	const struct site *site;
	const struct access *access; /* NULL without a ledger */
	struct prices prices;
	struct submitter *submitter;
	json_object *result;
};

static bool check_partition(struct price_book book, const char *name, struct fault *fault)
{
	const struct tariffs *tariffs = book.tariffs;
	bool takes_any = names_find(&tariffs->partition_names, "DEFAULT") != NOWHERE ||
			 !tariffs->partitions.count;

	return hardware_partition(book.hardware, name) ||
	       names_find(&tariffs->partition_names, name) != NOWHERE ||
	       (!book.hardware->partitions.count && takes_any) ||
	       FAIL(fault, "there is no partition \"%s\"", name);
}

/* To be freed; NULL on a fault. */
static char *choose_partitions(const struct quotation *quotation, const struct request *options,
			       struct fault *fault)
{
	struct price_book book = prices_at(&quotation->prices, time(NULL));
	const struct partition *usual = hardware_partition(book.hardware, NULL);
	const struct names *sections = &book.tariffs->partition_names;
	const char *asked = request_text(options, "partition");
	struct text_stream all;
	char name[256];

	for (const char *rest = asked; text_next_item(&rest, ",", name, sizeof(name));)
		if (!check_partition(book, name, fault))
			return NULL;
	if (asked && asked[strspn(asked, ",")])
		return text_copy(asked);
	if (request_text(options, "reservation") && book.hardware->partitions.count > 1) {
		add_note(quotation->result, "A reservation may set the partition, so this is for "
					    "the dearest; name one with -p.");
		text_stream_open(&all);
		VEC_EACH (partition, book.hardware->partitions)
			fprintf(all.file, "%s,", partition->name);
		return text_stream_close(&all);
	}
	if (usual)
		return text_copy(usual->name);
	if (!sections->list.count || names_find(sections, "DEFAULT") != NOWHERE)
		return text_copy("");
	if (sections->list.count == 1)
		return text_copy(sections->list.items[0]);
	fault_set(fault, "no default partition is known; name one with -p");
	return NULL;
}

static bool has_price(const struct quotation *quotation, const struct job_request *job,
		      const struct estimate *estimate, struct fault *fault)
{
	struct pricing pricing =
		pricing_for(prices_at(&quotation->prices, time(NULL)), estimate->partition, "");

	if ((job->demand.exclusive || estimate->unpriced) && !pricing_node(&pricing).cores &&
	    tariff_rule(pricing.tariff, false) != RULE_NODES)
		return FAIL(fault,
			    "the size of a node is unknown, so %s has no price; set cores in the "
			    "partition's section of sledger.conf",
			    estimate->unpriced ? estimate->unpriced : "--exclusive");
	return true;
}

static const char *label_of(const struct quotation *quotation, const struct estimate *estimate)
{
	return unit_label(prices_at(&quotation->prices, 0).units->at[estimate->unit].name);
}

static void add_notes(const struct quotation *quotation, const struct request *options,
		      const struct job_request *job, const struct estimate *estimate)
{
	json_object *result = quotation->result;

	if (!job->limit_s || job->limit_s == NO_TIME_LIMIT)
		add_note(result, "With no time limit, a job pays for %s.",
			 duration_text(estimate->limit_s).text);
	if (estimate->price.basis == BY_CPUS_ALONE)
		add_note(result, "The size of a node is unknown, so this is CPUs x hours.");
	if (estimate->limit_s < estimate->price.minimum_s)
		add_note(result, "A run here is charged for at least %s.",
			 duration_text(estimate->price.minimum_s).text);
	if (estimate->unpriced)
		add_note(result, "We cannot price %s, so this is for whole nodes.",
			 estimate->unpriced);
	else if (estimate->packed_rate < estimate->price.rate && !job->demand.max_nodes)
		add_note(result,
			 "Slurm may spread the job over %ld nodes. With -N %ld it would cost at "
			 "most %s %s an hour.",
			 (long)estimate->nodes, (long)estimate->fewest_nodes,
			 money_ceiling(estimate->packed_rate).text, label_of(quotation, estimate));
	if (estimate->has_no_nodes && !job->demand.max_nodes && job->demand.tasks > estimate->nodes)
		add_note(result, "Slurm's nodes are unknown here, so this is for the fewest that "
				 "hold the job.");
	if (request_text(options, "bb"))
		add_note(result, "A burst buffer is not in this price, and costs more if "
				 "TRESBillingWeights has it.");
}

static void put_estimate(json_object *row, const struct estimate *estimate, int64_t tasks,
			 micro_su su)
{
	put_name(row, "partition", estimate->partition);
	put_name(row, "qos", estimate->qos);
	put_money(row, "su", su);
	put_money(row, "su_per_hour", estimate->price.rate);
	put_text(row, "set_by", basis_name(estimate->price.basis));
	put_count(row, "time_s", estimate->limit_s);
	put_count(row, "tasks", tasks);
	put_count(row, "nodes", estimate->nodes);
	put_count(row, "cpus", estimate->cpus);
	put_count(row, "memory_mib", estimate->memory_mib);
	put_count(row, "gpus", estimate->gpus);
}

static bool price_job(const struct quotation *quotation, const struct request *options,
		      const struct sbatch_job *job, json_object *row, struct fault *fault)
{
	time_t now = time(NULL);
	struct estimate estimate;

	prices_estimate(&quotation->prices, &job->request, now, job->earliest, &estimate);
	if (!has_price(quotation, &job->request, &estimate, fault))
		return false;
	micro_su later = estimate.price.rate;
	time_t rise = prices_later_rise(&quotation->prices, &job->request,
					GREATER(now, job->earliest), &later);

	if (rise && job->earliest < 0) {
		estimate.price.rate = estimate.packed_rate = later;
		add_note(quotation->result,
			 "We cannot read --begin, so this is at the dearest tariff to come.");
	} else if (rise) {
		add_note(quotation->result,
			 "If it starts on or after %s, it costs up to %s %s an hour.",
			 date_text(rise).text, money_ceiling(later).text,
			 label_of(quotation, &estimate));
	}
	micro_su su = price_over(estimate.price, estimate.limit_s);

	if (!money_valid(su) || !money_valid(su = money_scale(su, job->tasks, 1)))
		return FAIL(fault, "that comes to over 10^12 SU, the most that sledger counts");
	add_notes(quotation, options, &job->request, &estimate);
	put_estimate(row, &estimate, job->tasks, su);
	put_text(row, "unit",
		 unit_name(prices_at(&quotation->prices, now).units->at[estimate.unit].name));
	return true;
}

static bool submit(const struct quotation *quotation, const struct request *options,
		   struct sbatch_job *job, struct fault *fault)
{
	const char *account = request_text(options, "account");
	const char *user = request_text(options, "uid");
	struct submitter submitter = *quotation->submitter;
	struct submission_notes notes;

	if (user && quotation->access && strcmp(user, submitter.user) != 0) {
		if (quotation->access->role == ROLE_USER)
			return FAIL_AS(fault, FAULT_FORBIDDEN, "only an operator may pass --uid");
		if (!account)
			return FAIL_IN(fault, "account", "with --uid, name the account with -A");
		submitter.user = user;
	}
	if (!submitter_try(&submitter, &quotation->prices, account, job, &notes, fault))
		return false;
	if (*notes.unknown_qos)
		add_note(quotation->result, "No factor is known for QOS %s, so 1 is used.",
			 notes.unknown_qos);
	if (*notes.never_starts)
		add_note(quotation->result, "sbatch takes this job, but it would never start: %s.",
			 notes.never_starts);
	return true;
}

static bool price_part(const struct quotation *quotation, const struct request *options,
		       json_object *row, struct fault *fault)
{
	const char *cluster = request_text(options, "clusters");
	const char *own = quotation->site->slurm.cluster;
	struct sbatch_job job;

	if (cluster && own && strcasecmp(cluster, own) != 0)
		return FAIL(
			fault,
			"these prices are cluster %s's alone; leave out --clusters, or ask on %s",
			own, cluster);
	if (!sbatch_job(options, &job, fault))
		return false;
	char *partitions = choose_partitions(quotation, options, fault);

	if (!partitions)
		return false;
	job.request.partitions = partitions;
	bool done = submit(quotation, options, &job, fault) &&
		    price_job(quotation, options, &job, row, fault);

	free(partitions);
	return done;
}

/* The whole of a heterogeneous job has its first part's names, and the sums of its parts. */
static void add_up(json_object *result, json_object *parts)
{
	static const char *const counts[] = { "nodes", "cpus", "memory_mib", "gpus" };
	static const char *const amounts[] = { "su", "su_per_hour" };

	json_object_object_foreach (json_object_array_get_idx(parts, 0), name, value)
		json_object_object_add(result, name, json_object_get(value));
	for (size_t at = 1; at < json_object_array_length(parts); at++) {
		json_object *part = json_object_array_get_idx(parts, at);

		for (size_t i = 0; i < COUNT_OF(counts); i++)
			put_count(result, counts[i],
				  get_count(result, counts[i]) + get_count(part, counts[i]));
		bool is_alike = !strcmp(get_text(part, "unit"), get_text(result, "unit"));

		if (!is_alike)
			add_note(result,
				 "Its parts draw on different units, and the total is of those in "
				 "%s.",
				 unit_label(get_text(result, "unit")));
		for (size_t i = 0; i < COUNT_OF(amounts) && is_alike; i++)
			put_money(result, amounts[i],
				  money_add(get_money(result, amounts[i]),
					    get_money(part, amounts[i])));
	}
}

static bool price_parts(const struct quotation *quotation, const struct request *request,
			struct fault *fault)
{
	json_object *parts = json_object_new_array();
	struct request options = *request;
	bool done = true;

	for (size_t part = 0;
	     done && part < SBATCH_PARTS_MAX && (options.values = sbatch_part(request, part));
	     part++) {
		done = price_part(quotation, &options, add_row(parts), fault);
		json_object_put(options.values);
	}
	if (done)
		add_up(quotation->result, parts);
	json_object_object_add(quotation->result, "parts", parts);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	bool has_ledger = site_has_ledger(site);
	struct snapshot snapshot = { .settings = site->settings };
	struct access access = { 0 };

	if (has_ledger && !snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;
	if (!snapshot.settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	struct submitter submitter = { .needs_association =
					       site->slurm.facts.enforces_associations };
	struct quotation quotation = { .site = site,
				       .prices = site_prices(site, snapshot.ledger,
							     snapshot.settings),
				       .submitter = &submitter,
				       .result = result };

	if (has_ledger) {
		access = access_for(&snapshot, site, request);
		quotation.access = &access;
		submitter.ledger = snapshot.ledger;
		submitter.tree = access.tree;
		submitter.user = access.user;
		submitter.default_account = access.default_account;
	}
	submitter_begin(&submitter);
	bool done = price_parts(&quotation, request, fault);

	put_flag(result, "live", snapshot.live);
	if (has_ledger)
		snapshot_describe_mode(&snapshot, result);
	submitter_end(&submitter);
	prices_free(&quotation.prices);
	access_free(&access);
	return has_ledger ? snapshot_close(&snapshot, done, fault) : done;
}

static void print(json_object *result, const struct request *request)
{
	json_object *parts = get_item(result, "parts");
	bool by_parts = parts && json_object_array_length(parts) > 1 && !table_is_parsable(request);

	table_print(by_parts ? parts : result,
		    COLUMNS({ "partition", CELL_TEXT }, { "nodes", CELL_NUMBER },
			    { "cpus", CELL_NUMBER }, { "memory_mib", CELL_NUMBER },
			    { "gpus", CELL_NUMBER }, { "time_s", CELL_DURATION },
			    { "set_by", CELL_TEXT }, { "su_per_hour", CELL_MONEY },
			    { "su", CELL_MONEY }, { "unit", CELL_UNIT }),
		    request);
	if (by_parts)
		add_note(result, "Together its parts cost at most %s %s.",
			 money_ceiling(get_money(result, "su")).text,
			 unit_label(get_text(result, "unit")));
	if (request_text(request, "script-arguments"))
		add_note(result, "As for sbatch, what follows the script is the script's own, and "
				 "changes no price.");
}

const struct command quote_command = {
	.name = "quote",
	.operands = "[SCRIPT]",
	.summary = "Show the most that a job can cost, and what sets its price",
	.details = "It takes what sbatch takes: options, SBATCH_ variables, a script's #SBATCH "
		   "lines, and parts\n"
		   "between colons. Options that are not listed here change no price. A job pays "
		   "this at submit,\n"
		   "and gets back what it does not use.",
	.flags = sbatch_flags,
	.parse = sbatch_read,
	.served = true,
	.works_without_ledger = true,
	.run = run,
	.print = print,
};
