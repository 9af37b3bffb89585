#include "common/pricing/recorded_run.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/hostlist.h"
#include "common/base/job_name.h"
#include "common/base/text.h"

/* Slurm looks for jobs that are past their limits only every half minute. */
enum { LIMIT_CHECKED_WITHIN_S = 60 };

/* One run as it is being priced. */
struct inquiry {
	const struct prices *prices;
	const struct past *past;
	struct resources *resources;
	struct run run;
	struct pricing pricing;

	/* What its nodes had together. */
	struct capacity nodes;
	struct resources gres;
	int64_t nodes_listed;
	char unknown_node[TRES_NAME_MAX];

	bool is_known;
	struct fault *fault;
};

/* The first doubt is the one that is told. */
__attribute__((format(printf, 2, 3))) static void doubt(struct inquiry *inquiry, const char *format,
							...)
{
	char why[sizeof(inquiry->fault->text)];
	va_list args;

	if (!inquiry->is_known)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	inquiry->is_known = FAIL(inquiry->fault, "%s", text_make_printable(why));
}

static bool changes_price(const struct inquiry *inquiry, const struct resources *resources,
			  const struct capacity *nodes)
{
	struct run other = inquiry->run;

	other.resources = resources;
	other.nodes = nodes;
	return run_price(inquiry->prices, &other).rate !=
	       run_price(inquiry->prices, &inquiry->run).rate;
}

static bool knows_slurm(const struct inquiry *inquiry)
{
	return inquiry->prices->hardware->partitions.count;
}

static int64_t rule_of(const struct inquiry *inquiry)
{
	return tariff_rule(inquiry->pricing.tariff, inquiry->pricing.weights);
}

static void add_listed_node(const char *name, void *context)
{
	struct inquiry *inquiry = context;
	const struct node_kind *kind =
		past_node(inquiry->past, inquiry->prices->hardware, name, inquiry->run.ended);

	inquiry->nodes_listed++;
	if (kind) {
		capacity_add(&inquiry->nodes, kind->capacity);
		kind_add_gres(kind, 1, &inquiry->gres);
	} else if (!*inquiry->unknown_node) {
		text_copy_part(inquiry->unknown_node, TRES_NAME_MAX, name, strlen(name));
	}
}

static bool take_listed_nodes(struct inquiry *inquiry)
{
	struct resources *resources = inquiry->resources;

	if (!resources->node_list || !inquiry->prices->hardware->kinds.count ||
	    !hostlist_each(resources->node_list, add_listed_node, inquiry) ||
	    !inquiry->nodes_listed || *inquiry->unknown_node)
		return false;
	if (!resources->nodes)
		resources->nodes = inquiry->nodes_listed;
	return resources->nodes == inquiry->nodes_listed;
}

/* With nothing said of nodes or their price, the rule is CPUs x hours, and that needs no size. */
static bool size_matters(const struct inquiry *inquiry)
{
	const struct tariff *tariff = inquiry->pricing.tariff;

	if (tariff->cores != UNSET || !tariff->factor || !inquiry->pricing.qos_factor)
		return false;
	if (rule_of(inquiry) != RULE_FRACTION)
		return knows_slurm(inquiry) && tariff->core_rate != UNSET &&
		       tariff->threads == UNSET;
	return knows_slurm(inquiry) || tariff->node_rate != UNSET || tariff->memory_mib != UNSET ||
	       tariff->gpus != UNSET;
}

static void doubt_unlisted_nodes(struct inquiry *inquiry, int64_t count)
{
	const struct partition *partition = inquiry->pricing.partition;

	VEC_EACH (group, partition->groups) {
		const struct node_kind *kind = inquiry->prices->hardware->kinds.items[group->kind];
		struct capacity nodes = capacity_of(kind, count);

		if (changes_price(inquiry, inquiry->resources, &nodes))
			doubt(inquiry,
			      "partition %s has nodes of several sizes, and the record has no "
			      "NodeList to say which the run had",
			      partition->name);
	}
}

static void find_nodes(struct inquiry *inquiry)
{
	const struct partition *partition = inquiry->pricing.partition;
	const struct node_kind *usual = NULL;

	inquiry->nodes = capacity_of(NULL, 0);
	inquiry->run.nodes = &inquiry->nodes;
	if (take_listed_nodes(inquiry))
		return;
	int64_t count = pricing_nodes(&inquiry->pricing, inquiry->resources);

	if (partition)
		usual = hardware_usual_kind(inquiry->prices->hardware, partition);
	inquiry->nodes = capacity_of(usual, count);
	inquiry->gres.gpus = 0;
	inquiry->gres.others = 0;
	if (usual)
		kind_add_gres(usual, count, &inquiry->gres);

	if (usual && !*inquiry->unknown_node)
		doubt_unlisted_nodes(inquiry, count);
	else if (size_matters(inquiry))
		doubt(inquiry,
		      "the size of %s %s is unknown; set cores and memory under [partition %s] in "
		      "sledger.conf",
		      *inquiry->unknown_node ? "node" : "the nodes of partition",
		      *inquiry->unknown_node ? inquiry->unknown_node : inquiry->run.partition,
		      *inquiry->run.partition ? inquiry->run.partition : "DEFAULT");
}

static bool has_partition_prices(struct price_book book)
{
	VEC_EACH (name, book.tariffs->partition_names.list)
		if (strcmp(*name, "DEFAULT") != 0)
			return true;
	VEC_EACH (weights, book.billing->weights)
		if (*weights->text)
			return true;
	return false;
}

/* One that has gone, or the whole list that a job named, which slurmdbd can be left with. */
static bool is_strange_partition(const struct inquiry *inquiry, const char *name)
{
	struct price_book book = inquiry->pricing.book;

	return knows_slurm(inquiry) && !inquiry->pricing.partition &&
	       names_find(&book.tariffs->partition_names, name) == NOWHERE &&
	       names_find(&book.billing->partition_names, name) == NOWHERE;
}

static void check_list(struct inquiry *inquiry)
{
	const struct price_list *list = run_price_list(inquiry->prices, &inquiry->run);

	if (list->fault)
		doubt(inquiry, "%s", list->fault);
}

static void check_names(struct inquiry *inquiry, const struct sacct_job *job)
{
	const struct settings *settings = run_price_list(inquiry->prices, &inquiry->run)->settings;
	struct price_book book = inquiry->pricing.book;
	const char *partition = inquiry->run.partition;

	if (!*partition && has_partition_prices(book))
		doubt(inquiry, "the record has no Partition, and partitions have their own prices");
	if (is_strange_partition(inquiry, partition) && has_partition_prices(book))
		doubt(inquiry,
		      "partition %s is unknown; give it a [partition %s] section in sledger.conf",
		      partition, partition);
	if (!*job->names[QOS] &&
	    (book.tariffs->qos_factors.count || billing_has_factors(book.billing)))
		doubt(inquiry, "the record has no QOS, and some QOS have a factor");
	if (job->says_reservation)
		return;
	VEC_EACH (rule, settings->items.reservations)
		if (rule->charge == RESERVATION_WHOLE)
			doubt(inquiry,
			      "the record has no Reservation by name, and runs in some are free");
}

static void check_memory(struct inquiry *inquiry, const struct sacct_job *job)
{
	const struct partition *partition = inquiry->pricing.partition;

	if (job->says_memory || (partition && !partition->counts_memory))
		return;
	struct resources with_all = *inquiry->resources;

	with_all.memory_mib = inquiry->nodes.memory_mib ? inquiry->nodes.memory_mib : INT32_MAX;
	if (changes_price(inquiry, &with_all, &inquiry->nodes))
		doubt(inquiry, "the record has no AllocTRES or ReqMem, and memory has a price");
}

/* With no slurm.conf, AllocTRES is taken to be whole. */
static bool is_recorded(const struct inquiry *inquiry, const struct sacct_job *job,
			const char *tres)
{
	const struct hardware *hardware = inquiry->prices->hardware;

	if (!job->has_tres)
		return false;
	return !hardware->selection.knows_tracked ||
	       past_tracks(inquiry->past, hardware, tres, inquiry->run.started);
}

/* The run may have had any number of a family that is not recorded, up to all of its nodes'. */
static void check_family(struct inquiry *inquiry, const struct sacct_job *job, const char *family)
{
	struct resources with_all = *inquiry->resources;

	resources_add_family(&with_all, &inquiry->gres, family);
	if (!changes_price(inquiry, &with_all, &inquiry->nodes))
		return;
	if (job->has_tres)
		doubt(inquiry,
		      "its nodes have %s, which was not in AccountingStorageTRES, so the record "
		      "does not say how many it had",
		      family);
	else
		doubt(inquiry, "the record has no AllocTRES to say how many %s it had", family);
}

/* GPUs that are recorded with no type are of a type that Slurm does not track. */
static void find_gpu_types(struct inquiry *inquiry, const struct sacct_job *job)
{
	const struct resources untyped = *inquiry->resources;
	int64_t count = resources_untyped(&untyped, TRES_GPU);
	bool has_type = false;

	for (size_t i = 0; i < inquiry->gres.others; i++) {
		const char *name = inquiry->gres.other[i].name;

		if (!tres_type(name, TRES_GPU) || is_recorded(inquiry, job, name))
			continue;
		struct resources typed = untyped;

		resources_add(&typed, name, resources_count(&untyped, name) + count);
		if (!has_type)
			*inquiry->resources = typed;
		else if (changes_price(inquiry, &typed, &inquiry->nodes))
			doubt(inquiry,
			      "its nodes have GPUs of several prices, and %s was not in "
			      "AccountingStorageTRES to say which it had",
			      name);
		has_type = true;
	}
}

static void find_gpus(struct inquiry *inquiry, const struct sacct_job *job)
{
	static const char *const families[] = { TRES_GPU, TRES_SHARD, TRES_MPS };
	const struct partition *partition = inquiry->pricing.partition;
	const struct tariff *tariff = inquiry->pricing.tariff;
	struct resources *resources = inquiry->resources;

	if (!inquiry->nodes.cores && (tariff->gpus > 0 || tariff->gpu_rate > 0))
		inquiry->gres.gpus = GREATER(tariff->gpus, 1) * GREATER(resources->nodes, 1);
	if (!inquiry->gres.gpus)
		return;
	/* An exclusive job has all the GPUs of its nodes, whether or not Slurm says so. */
	bool had_all_unsaid = !resources->gpus && partition && partition->unit == UNIT_NODE &&
			      (inquiry->prices->hardware->selection.is_linear ||
			       !is_recorded(inquiry, job, TRES_GPU));

	if (had_all_unsaid || resources->gpus == inquiry->gres.gpus)
		resources_add_family(resources, &inquiry->gres, TRES_GPU);
	else if (resources_untyped(resources, TRES_GPU))
		find_gpu_types(inquiry, job);
	/* A job has whole GPUs or shares of them, and never both. */
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (resources_count(resources, families[i]))
			return;
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (!is_recorded(inquiry, job, families[i]))
			check_family(inquiry, job, families[i]);
}

/*
 * sacct keeps only a job's last limit. A run that is far past that either ended while slurmctld was
 * down, and is charged to its limit, or had its limit lowered, and is charged in full.
 */
static void find_seconds(struct inquiry *inquiry, const struct sacct_job *job, bool keeps_overrun,
			 struct entry *charge)
{
	const struct partition *partition = inquiry->pricing.partition;
	bool knows_grace = partition && partition->knows_grace;
	int64_t ran_before_s = inquiry->run.earlier.seconds;

	if (job->limit_s == UNSET)
		return;
	int64_t longest_s =
		run_longest_s(job->limit_s, knows_grace ? partition->grace_s : 0, ran_before_s);

	charge->limit_s = GREATER(job->limit_s - ran_before_s, 0);
	if (job->elapsed_s <= longest_s)
		return;
	bool is_far_past = job->elapsed_s - longest_s > LIMIT_CHECKED_WITHIN_S;

	if (is_far_past && run_price(inquiry->prices, &inquiry->run).rate)
		doubt(inquiry,
		      "it ran for %s with a limit of %s, and the record does not say whether "
		      "slurmctld was down or the limit was lowered",
		      duration_text(ran_before_s + job->elapsed_s).text,
		      duration_text(job->limit_s).text);
	if (is_far_past ? keeps_overrun : !knows_grace)
		return;
	charge->charged_s = longest_s;
	charge->names[REASON] = RUN_PAST_LIMIT;
}

bool recorded_run_was_forgotten(const struct past *past, const struct sacct_job *job)
{
	return !strcmp(job->names[END_STATE], "CANCELLED") &&
	       past_has_restart_in(past, job->started, job->ended);
}

static void check_start(struct inquiry *inquiry, const struct sacct_job *job)
{
	if (recorded_run_was_forgotten(inquiry->past, job))
		doubt(inquiry,
		      "slurmctld started again after this run began and saw no end of it, "
		      "so it had forgotten the start, and the job was cancelled in the queue");
}

/* slurmdbd has no partition for a run of which a controller sent it only the end. */
static void find_partition(const struct hardware *hardware, struct recorded_run *run)
{
	if (*run->charge.names[PARTITION] || !run->resources.node_list)
		return;
	const struct partition *only =
		hardware_only_partition_of(hardware, run->resources.node_list);

	if (only)
		run->charge.names[PARTITION] = only->name;
}

static void begin(struct inquiry *inquiry, struct recorded_run *run)
{
	struct entry *charge = &run->charge;

	inquiry->is_known = true;
	inquiry->resources = &run->resources;
	inquiry->run = run_of_entry(charge, &run->resources);
	inquiry->run.earlier = past_earlier_pieces(inquiry->past, charge);
	/* A file for a dry run may have no times. */
	if (!charge->started && charge->ended)
		inquiry->run.started = charge->ended - charge->elapsed_s;
	else if (!charge->started)
		inquiry->run.started = time(NULL);
	inquiry->pricing = run_pricing(inquiry->prices, &inquiry->run);
	check_list(inquiry);
}

static bool finish(struct inquiry *inquiry, struct past *past, struct recorded_run *run)
{
	const struct entry *charge = &run->charge;

	run->price = run_charge(inquiry->prices, &inquiry->run, &run->charge, &run->others);
	past_add_run(past, charge);
	if (!inquiry->is_known)
		fault_prefix(
			inquiry->fault, "the price of job %s cannot be known: ",
			job_name_text(charge->job_id, charge->array_id, charge->array_task).text);
	return inquiry->is_known;
}

bool recorded_run_price(const struct prices *prices, struct past *past, const struct sacct_job *job,
			bool keeps_overrun, struct recorded_run *run, struct fault *fault)
{
	struct inquiry inquiry = { .prices = prices, .past = past, .fault = fault };

	run->charge = sacct_job_entry(job);
	run->resources = job->held;
	find_partition(prices->hardware, run);
	begin(&inquiry, run);
	check_names(&inquiry, job);
	find_nodes(&inquiry);
	find_gpus(&inquiry, job);
	check_memory(&inquiry, job);
	check_start(&inquiry, job);
	find_seconds(&inquiry, job, keeps_overrun, &run->charge);
	run->charge.refund_due =
		job->node_failed &&
		run_price_list(prices, &inquiry.run)->settings->policy.refund_node_failure;
	return finish(&inquiry, past, run);
}

bool recorded_run_reprice(const struct prices *prices, struct past *past,
			  const struct entry *charge, struct recorded_run *run, struct fault *fault)
{
	struct inquiry inquiry = { .prices = prices, .past = past, .fault = fault };

	run->charge = *charge;
	run_resources(charge, &run->resources);
	begin(&inquiry, run);
	find_nodes(&inquiry);
	return finish(&inquiry, past, run);
}
