#include "common/pricing/placement.h"

#include <string.h>

#include "common/base/money.h"
#include "common/base/text.h"
#include "common/pricing/constraint.h"

static int64_t times(int64_t a, int64_t b)
{
	int64_t product;

	if (__builtin_mul_overflow(a, b, &product))
		return COUNT_MAX;
	return LESSER(product, COUNT_MAX);
}

static int64_t divide_up(int64_t amount, int64_t each)
{
	return each > 0 ? (amount + each - 1) / each : 0;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static void raise_to(int64_t *value, int64_t least)
{
	*value = GREATER(*value, least);
}

/* A limit of 0 is none. */
static void limit_to(int64_t *value, int64_t most)
{
	if (most)
		*value = LESSER(*value, most);
}

static int64_t gpus_per(const struct demand *demand, enum scope scope)
{
	int64_t gpus = 0;

	for (size_t i = 0; i < demand->wants; i++)
		if (want_is_gpu(&demand->want[i]))
			gpus += demand->want[i].per[scope];
	return gpus;
}

static bool wants_gpus(const struct demand *demand)
{
	for (enum scope scope = 0; scope < SCOPES; scope++)
		if (gpus_per(demand, scope))
			return true;
	return false;
}

static bool is_on_nodes(const struct want *want)
{
	return text_starts(want->name, "gres/");
}

static bool wants_from_nodes(const struct demand *demand)
{
	for (const struct want *want = demand->want; want < demand->want + demand->wants; want++)
		if (is_on_nodes(want))
			return true;
	return false;
}

/* Slurm 22.05 hands out CPUs in whole tasks only, where later releases round a node's need up. */
static bool rounds_down(const struct placement *placement)
{
	return placement->selection->release && placement->selection->release < 2302;
}

/* One count of a generic resource, with another, fixes a count of nodes or tasks. */
static void derive_from_want(struct demand *demand, struct want *want)
{
	int64_t *per = want->per;

	if (per[PER_SOCKET])
		raise_to(&per[PER_NODE], times(per[PER_SOCKET], GREATER(demand->sockets, 1)));
	/* An update can leave counts that contradict each other, and Slurm may go by either. */
	if (per[PER_JOB] && per[PER_NODE]) {
		raise_to(&demand->min_nodes, divide_up(per[PER_JOB], per[PER_NODE]));
		demand->max_nodes = demand->min_nodes;
	}
	if (demand->max_nodes && per[PER_JOB])
		limit_to(&demand->max_nodes, GREATER(per[PER_JOB], demand->min_nodes));
	if (!per[PER_TASK])
		return;
	raise_to(&demand->tasks, divide_up(per[PER_JOB], per[PER_TASK]));
	raise_to(&demand->tasks_per_node, divide_up(per[PER_NODE], per[PER_TASK]));
}

static void derive_from_gpus(struct demand *demand, const struct partition *partition)
{
	struct want *implied =
		demand->tasks_per_gpu && !wants_gpus(demand) ? demand_want(demand, TRES_GPU) : NULL;

	if (implied && demand->tasks)
		implied->per[PER_JOB] = divide_up(demand->tasks, demand->tasks_per_gpu);
	else if (implied)
		implied->per[PER_JOB] = demand->min_nodes;
	if (!wants_gpus(demand)) {
		demand->cpus_per_gpu = demand->mib_per_gpu = 0;
		return;
	}
	int64_t gpus = GREATER(gpus_per(demand, PER_JOB),
			       times(gpus_per(demand, PER_NODE), demand->min_nodes));

	raise_to(&demand->tasks, times(demand->tasks_per_gpu, gpus));
	/* From 24.05 a job's CPUs take in those for its GPUs, which need no more nodes. */
	if (demand->cpus <= times(demand->cpus_per_gpu, gpus))
		demand->cpus = 0;
	if (!demand->cpus_per_gpu && !demand->cpus_per_task)
		demand->cpus_per_gpu = partition->default_cpus_per_gpu;
	raise_to(&demand->cpus_per_task, times(demand->cpus_per_gpu, gpus_per(demand, PER_TASK)));
	if (demand->mib_per_node || demand->mib_per_cpu || demand->all_memory)
		demand->mib_per_gpu = 0;
	else if (!demand->mib_per_gpu)
		demand->mib_per_gpu = partition->default_mib_per_gpu;
}

/* With no default, a job gets all of a node's memory. Past MaxMemPerCPU, it gets more CPUs. */
static void derive_from_memory(struct placement *placement, int64_t largest_mib)
{
	struct demand *demand = &placement->demand;
	const struct partition *partition = placement->partition;
	int64_t most = partition->max_mib_per_cpu;

	if (!demand->mib_per_node && !demand->mib_per_cpu && !demand->all_memory) {
		demand->mib_per_cpu = partition->default_mib_per_cpu;
		demand->mib_per_node = partition->default_mib_per_node;
		demand->all_memory = !demand->mib_per_cpu && !demand->mib_per_node;
	}
	if (most && demand->mib_per_cpu > most) {
		int64_t ratio = divide_up(demand->mib_per_cpu, most);

		demand->cpus_per_task = times(demand->cpus_per_task, ratio);
		demand->mib_per_cpu = divide_up(demand->mib_per_cpu, ratio);
		demand->overcommit = false;
	}
	int64_t cpus = divide_up(demand->all_memory ? largest_mib : demand->mib_per_node, most);

	if (cpus <= demand->cpus_per_node)
		return;
	demand->cpus_per_node = cpus;
	if (demand->tasks_per_node)
		raise_to(&demand->cpus_per_task, divide_up(cpus, demand->tasks_per_node));
	else if (!rounds_down(placement))
		raise_to(&demand->cpus_per_task,
			 divide_up(times(cpus, demand->min_nodes),
				   GREATER(demand->tasks, demand->min_nodes)));
}

/* After 22.05, sbatch and slurmctld each write out a part of what --ntasks-per-node implies. */
static void derive_from_tasks_per_node(struct demand *demand)
{
	if (!demand->max_nodes)
		raise_to(&demand->min_nodes, divide_up(demand->tasks, demand->tasks_per_node));
	/* Each of those nodes then gets a GPU, even if the job asked for fewer. */
	for (struct want *want = demand->want; want < demand->want + demand->wants; want++)
		if (is_on_nodes(want) && want->per[PER_JOB])
			raise_to(&want->per[PER_JOB], demand->min_nodes);
	if (!demand->overcommit &&
	    demand->cpus_per_node <= times(demand->tasks_per_node, demand->cpus_per_task))
		demand->cpus_per_node = demand->cpus_per_task;
}

void placement_prepare(struct placement *placement, const struct demand *asked,
		       const struct hardware *hardware, const struct partition *partition,
		       int64_t largest_mib)
{
	const struct selection *selection = &hardware->selection;
	struct demand *demand = &placement->demand;

	*placement = (struct placement){ .demand = *asked,
					 .partition = partition,
					 .selection = selection,
					 .unit = partition->unit };
	for (struct want *want = demand->want; want < demand->want + demand->wants; want++)
		if (is_on_nodes(want))
			derive_from_want(demand, want);
	raise_to(&demand->min_nodes, GREATER(constraint_nodes(demand->constraint), 1));
	raise_to(&demand->min_nodes, partition->min_nodes);
	derive_from_gpus(demand, partition);
	raise_to(&demand->cpus_per_task, 1);
	raise_to(&demand->cpus_per_node, demand->cpus_per_task);
	derive_from_memory(placement, largest_mib);
	if (demand->tasks_per_node && !rounds_down(placement))
		derive_from_tasks_per_node(demand);
	if (!demand->tasks_per_core && selection->one_task_per_core)
		demand->tasks_per_core = 1;
	demand->overcommit &= !gpus_per(demand, PER_TASK);
	demand->special_cores &= selection->lends_special_cores != 0;
	demand->binds_gpus |= selection->binds_gpus != 0;
	demand->packs_cores |= selection->packs_cores && !demand->cycles_cores;
	if (demand->exclusive || demand->special_cores || demand->unpriced)
		placement->unit = UNIT_NODE;
	placement->needs_idle_nodes =
		placement->unit == UNIT_NODE ||
		(demand->all_memory && !demand->mib_per_gpu && !hardware->memory_goes_uncounted);
	placement->gets_used_sockets =
		placement->unit == UNIT_SOCKET && hardware_splits_sockets_of(hardware, partition);
}

/* The threads of each core that the job may use. */
static int64_t usable_threads(const struct placement *placement, const struct node_kind *kind)
{
	const struct demand *demand = &placement->demand;
	int64_t threads = kind->cpus_per_core;

	if (placement->selection->is_linear ||
	    (placement->selection->one_task_per_core && demand->cpus_per_gpu &&
	     !demand->is_retried && rounds_down(placement)))
		return threads;
	limit_to(&threads, times(demand->tasks_per_core, demand->cpus_per_task));
	limit_to(&threads, demand->threads_per_core);
	return threads;
}

/* The threads of each core for which it gets memory. */
static int64_t threads_with_memory(const struct placement *placement, const struct node_kind *kind)
{
	int64_t threads = kind->cpus_per_core;

	limit_to(&threads, placement->demand.threads_per_core);
	return threads;
}

/* With --ntasks-per-core=1, tasks of several CPUs share no core. */
static int64_t cpus_taken_by_task(const struct placement *placement, int64_t threads)
{
	const struct demand *demand = &placement->demand;
	int64_t cpus = demand->cpus_per_task;

	if (demand->tasks_per_core == 1 && placement->unit != UNIT_CPU)
		cpus = divide_up(cpus, threads) * threads;
	return GREATER(cpus, 1);
}

/* The CPUs that the job can use on an idle node. */
static int64_t usable_cpus(const struct placement *placement, const struct node_kind *kind)
{
	const struct demand *demand = &placement->demand;
	int64_t threads = usable_threads(placement, kind);
	int64_t cpus = times(kind->capacity.cores, threads);

	limit_to(&cpus, placement->partition->max_cpus_per_node);
	if (!demand->mib_per_cpu || demand->mib_per_gpu || !placement->partition->counts_memory)
		return cpus;
	int64_t with_memory = kind->capacity.memory_mib / demand->mib_per_cpu;

	if (placement->unit != UNIT_CPU && with_memory >= threads_with_memory(placement, kind))
		with_memory = with_memory / threads_with_memory(placement, kind) * threads;
	return LESSER(cpus, with_memory);
}

/* How many the job can use on an idle node. */
static int64_t usable_count(const struct placement *placement, const struct node_kind *kind,
			    const struct want *want)
{
	const struct demand *demand = &placement->demand;
	int64_t count = resources_count(&kind->whole, want->name);

	if (want_is_gpu(want) && demand->cpus_per_gpu)
		count = LESSER(count, usable_cpus(placement, kind) / demand->cpus_per_gpu);
	if (want_is_gpu(want) && demand->mib_per_gpu && placement->partition->counts_memory)
		count = LESSER(count, kind->capacity.memory_mib / demand->mib_per_gpu);
	return count;
}

static int64_t least_tasks_on_node(const struct demand *demand)
{
	return demand->overcommit ? 1 : GREATER(demand->tasks_per_node, 1);
}

const char *placement_shortage(const struct placement *placement, const struct node_kind *kind)
{
	const struct demand *demand = &placement->demand;
	int64_t tasks = least_tasks_on_node(demand);
	int64_t cpus = GREATER(demand->cpus_per_node, times(tasks, demand->cpus_per_task));

	if (!constraint_allows(demand->constraint, &kind->features) &&
	    !(demand->preference && constraint_allows(demand->preference, &kind->features)))
		return "the features";
	if (!demand->mib_per_gpu && demand->mib_per_node > kind->capacity.memory_mib)
		return "the memory";
	if (cpus > times(kind->sockets * kind->cores_per_socket, usable_threads(placement, kind)))
		return "the CPUs";
	if (demand->sockets > kind->sockets || demand->cores_per_socket > kind->cores_per_socket)
		return "the sockets and cores";
	if (placement->partition->counts_memory && !demand->mib_per_gpu &&
	    times(demand->mib_per_cpu, cpus) > kind->capacity.memory_mib)
		return "the memory";
	for (const struct want *want = demand->want; want < demand->want + demand->wants; want++) {
		int64_t least = GREATER(want->per[PER_NODE], times(want->per[PER_TASK], tasks));

		raise_to(&least, want->per[PER_JOB] > 0);
		if (is_on_nodes(want) && least > resources_count(&kind->whole, want->name))
			return want_is_gpu(want) ? "the GPUs" : "the generic resources";
		if (want_is_gpu(want) && least > usable_count(placement, kind, want))
			return "the CPUs and memory for its GPUs";
	}
	return NULL;
}

/* A node joins a job with at least one unit free, and Slurm stops adding nodes when it has enough.
 */
static int64_t fewest_tasks_on_node(const struct placement *placement, const struct node_kind *kind)
{
	const struct demand *demand = &placement->demand;
	bool may_take_one_cpu = placement->unit == UNIT_CPU || demand->tasks_per_socket ||
				demand->wants || placement->partition->max_cpus_per_node;
	int64_t cpus = may_take_one_cpu ? 1 : usable_threads(placement, kind);

	return GREATER(cpus / demand->cpus_per_task, least_tasks_on_node(demand));
}

/*
 * Slurm adds nodes until it has counted the job's CPUs, and only then gives each node all of
 * --ntasks-per-node. This is the most nodes if it counts on each only the CPUs that its GPUs bring.
 */
static int64_t nodes_for_gpu_cpus(const struct placement *placement, int64_t tasks)
{
	const struct demand *demand = &placement->demand;
	int64_t for_tasks = times(gpus_per(demand, PER_TASK), demand->tasks_per_node);
	int64_t gpus = GREATER(GREATER(gpus_per(demand, PER_NODE), for_tasks), 1);
	int64_t cpus = times(demand->cpus_per_gpu, gpus);

	if (!cpus || (demand->tasks_per_node && !for_tasks && !gpus_per(demand, PER_JOB)))
		return 0;
	return divide_up(tasks, GREATER(cpus / demand->cpus_per_task, 1));
}

/*
 * And this if it counts part of a core too few. For a job with generic resources, it rounds a
 * node's free CPUs down to whole tasks, and then takes whole cores off that.
 */
static int64_t nodes_for_cut_cores(const struct placement *placement, const struct node_kind *kind,
				   int64_t tasks)
{
	const struct demand *demand = &placement->demand;
	int64_t each = demand->cpus_per_task;
	int64_t threads = kind->cpus_per_core;
	int64_t needed = times(demand->tasks_per_node, each);

	if (!needed || !wants_from_nodes(demand) || threads % each == 0)
		return 0;
	int64_t counted =
		(divide_up(needed, threads) - 1) * threads + common_divisor(each, threads);

	if (counted >= needed)
		return 0;
	if (demand->cpus_per_gpu && gpus_per(demand, PER_TASK))
		counted -= counted % demand->cpus_per_gpu;
	return divide_up(times(tasks, each), GREATER(counted, 1));
}

struct node_range placement_nodes(const struct placement *placement, const struct node_kind *kind)
{
	const struct demand *demand = &placement->demand;
	int64_t tasks = GREATER(demand->tasks, demand->cpus / demand->cpus_per_task);
	int64_t tasks_fit = usable_cpus(placement, kind) /
			    cpus_taken_by_task(placement, usable_threads(placement, kind));
	struct node_range range = { .fewest = demand->min_nodes };

	if (!demand->overcommit)
		range.most = divide_up(tasks, fewest_tasks_on_node(placement, kind));
	limit_to(&tasks_fit, demand->tasks_per_node);
	limit_to(&tasks_fit, times(demand->tasks_per_gpu, gpus_per(demand, PER_NODE)));
	limit_to(&tasks_fit, times(demand->tasks_per_socket, kind->sockets));
	for (const struct want *want = demand->want; want < demand->want + demand->wants; want++) {
		if (!is_on_nodes(want))
			continue;
		int64_t count = GREATER(usable_count(placement, kind, want), 1);

		if (want->per[PER_TASK]) {
			tasks_fit = LESSER(tasks_fit, count / want->per[PER_TASK]);
		} else if (want->per[PER_JOB]) {
			raise_to(&range.fewest, divide_up(want->per[PER_JOB], count));
			raise_to(&range.most, want->per[PER_JOB]);
		}
	}
	if (demand->overcommit)
		raise_to(&range.fewest, divide_up(tasks, demand->tasks_per_node));
	else
		raise_to(&range.fewest, divide_up(tasks, GREATER(tasks_fit, 1)));
	if (placement->needs_idle_nodes)
		range.most = range.fewest;
	if (placement->unit != UNIT_NODE || !rounds_down(placement))
		raise_to(&range.most, nodes_for_gpu_cpus(placement, tasks));
	if (placement->unit != UNIT_NODE)
		raise_to(&range.most, nodes_for_cut_cores(placement, kind, tasks));
	if (demand->spreads)
		raise_to(&range.most, demand->tasks);
	limit_to(&range.most, demand->tasks);
	if (!demand->uses_min_nodes)
		raise_to(&range.most, demand->max_nodes);
	limit_to(&range.most, demand->max_nodes);
	raise_to(&range.most, range.fewest);
	return range;
}

static int64_t total_of(const struct want *want, int64_t nodes, int64_t tasks)
{
	int64_t total =
		GREATER(times(want->per[PER_NODE], nodes), times(want->per[PER_TASK], tasks));

	return GREATER(total, want->per[PER_JOB]);
}

/* Some nodes that share tasks and GPUs among them in a way that we cannot know; or one node. */
struct share {
	int64_t nodes, tasks, cpus, gpus;
};

static int64_t cpus_of(const struct placement *placement, struct share share)
{
	const struct demand *demand = &placement->demand;
	int64_t each = demand->cpus_per_task;
	int64_t for_gpus = times(share.gpus, demand->cpus_per_gpu);
	int64_t for_nodes = times(share.nodes, demand->cpus_per_node);
	int64_t cpus = GREATER(GREATER(times(share.tasks, each), share.cpus),
			       GREATER(for_gpus, for_nodes));

	if (rounds_down(placement) && each > 1 && demand->tasks_per_node)
		cpus = times(share.tasks, each);
	else if (rounds_down(placement))
		cpus -= cpus % each;
	int64_t least = rounds_down(placement) ? for_gpus : GREATER(for_gpus, for_nodes);

	/* At worst one node has all the spare tasks, while the others each get their least. */
	if (share.nodes > 1 && least)
		least += times(GREATER(share.tasks - share.nodes, 0), each);
	raise_to(&cpus, least);
	/* With GPUs bound to cores, the first node can take nearly all, and the others their least
	 * again. */
	if (demand->binds_gpus && share.gpus)
		cpus += times(share.nodes - 1,
			      GREATER(GREATER(demand->cpus_per_node,
					      times(each, least_tasks_on_node(demand))),
				      divide_up(for_gpus, share.nodes)));
	return cpus;
}

/*
 * Under enforced binding, Slurm takes a whole core on each socket that might serve a generic
 * resource. Where gres.conf names no cores, that is every socket, even for one task and one GPU.
 */
static bool may_get_every_socket(const struct demand *demand)
{
	return demand->binds_gpus && wants_from_nodes(demand);
}

static int64_t cores_of(const struct placement *placement, const struct node_kind *kind,
			struct share share)
{
	const struct demand *demand = &placement->demand;
	int64_t threads = usable_threads(placement, kind);
	int64_t cpus = cpus_of(placement, share);
	int64_t cores = GREATER(divide_up(cpus, threads), share.nodes);
	/* Single CPUs go two to a core, as long as nothing else ties tasks to nodes. */
	bool fills_cores = threads == 2 && demand->cpus_per_node == 1 && !demand->wants &&
			   !demand->tasks_per_socket && !demand->is_uneven &&
			   placement->unit != UNIT_SOCKET && !placement->is_mixed &&
			   !demand->spreads && demand->max_nodes <= demand->min_nodes &&
			   !placement->partition->max_cpus_per_node;

	if (share.nodes > 1 && !fills_cores) {
		int64_t step =
			common_divisor(common_divisor(demand->cpus_per_task, demand->cpus_per_node),
				       common_divisor(threads, demand->cpus_per_gpu));

		raise_to(&cores, (cpus + times(share.nodes, threads - step)) / threads);
	}
	if (demand->cpus_per_task > threads)
		raise_to(&cores, divide_up(times(cpus / demand->cpus_per_task,
						 cpus_taken_by_task(placement, threads)),
					   threads));
	if (demand->binds_gpus && share.gpus)
		raise_to(&cores, times(share.tasks, divide_up(demand->cpus_per_task, threads)));
	/* GPUs that are tied to sockets need a core on each. */
	if (gpus_per(demand, PER_SOCKET))
		raise_to(&cores, LESSER(share.gpus, times(share.nodes, kind->sockets)));
	/* At worst one node has all the spare cores, and the others have one on each socket. */
	if (may_get_every_socket(demand))
		cores = GREATER(cores - (share.nodes - 1), kind->sockets) +
			times(share.nodes - 1, kind->sockets);
	return cores;
}

/* By default single CPUs go round the sockets, and larger tasks fill one socket after another. */
static int64_t sockets_of(const struct placement *placement, const struct node_kind *kind,
			  struct share share)
{
	const struct demand *demand = &placement->demand;
	int64_t threads = usable_threads(placement, kind);
	int64_t cores = cores_of(placement, kind, share);
	int64_t cores_in_socket = kind->capacity.cores / kind->sockets;
	int64_t tasks_in_socket =
		cores_in_socket * threads / cpus_taken_by_task(placement, threads);
	bool is_plain = share.nodes == 1 && !demand->binds_gpus && !gpus_per(demand, PER_SOCKET) &&
			!demand->tasks_per_socket && cores_in_socket &&
			!(demand->wants && share.tasks > 1) && !placement->gets_used_sockets;

	if (is_plain && demand->packs_cores)
		return divide_up(cores, cores_in_socket);
	if (is_plain && demand->cpus_per_task > 1 && tasks_in_socket)
		return divide_up(divide_up(cpus_of(placement, share), demand->cpus_per_task),
				 tasks_in_socket);
	return cores;
}

/* As Slurm counts them: every thread of a core that the job has any of. */
static int64_t cpus_given(const struct placement *placement, const struct node_kind *kind,
			  struct share share)
{
	int64_t socket = kind->cores_per_socket * kind->cpus_per_core;
	int64_t physical = times(share.nodes, kind->sockets * socket);
	int64_t whole = times(share.nodes, kind->whole.cpus);
	int64_t cpus;

	switch (placement->unit) {
	case UNIT_NODE:
		return placement->demand.special_cores ? physical : whole;
	case UNIT_SOCKET:
		cpus = times(sockets_of(placement, kind, share), socket);
		return LESSER(cpus, physical);
	default:
		if (placement->unit == UNIT_CPU && !may_get_every_socket(&placement->demand))
			cpus = cpus_of(placement, share);
		else
			cpus = times(cores_of(placement, kind, share), kind->cpus_per_core);
		return LESSER(cpus, whole);
	}
}

static int64_t memory_given(const struct placement *placement, const struct node_kind *kind,
			    const struct resources *resources)
{
	const struct demand *demand = &placement->demand;
	int64_t cpus = resources->cpus;

	if (!placement->partition->counts_memory)
		return 0;
	if (demand->mib_per_gpu && !demand->unpriced)
		return times(demand->mib_per_gpu, resources->gpus);
	if (demand->all_memory || demand->unpriced)
		return times(kind->whole.memory_mib, resources->nodes);
	/* select/linear gives memory for every thread, used or not. */
	if (placement->unit != UNIT_CPU && !placement->selection->is_linear)
		cpus = cpus / kind->cpus_per_core * threads_with_memory(placement, kind);
	return GREATER(times(demand->mib_per_node, resources->nodes),
		       times(demand->mib_per_cpu, cpus));
}

/* Does each node get the same? */
static bool is_even(const struct placement *placement, struct share all)
{
	const struct demand *demand = &placement->demand;
	bool gpus_are_free = gpus_per(demand, PER_JOB) && !gpus_per(demand, PER_NODE) &&
			     !gpus_per(demand, PER_TASK) && all.gpus > all.nodes;

	return (all.tasks == all.nodes || all.tasks == times(all.nodes, demand->tasks_per_node)) &&
	       all.cpus <= times(all.tasks, demand->cpus_per_task) && !gpus_are_free &&
	       !(demand->binds_gpus && all.gpus) &&
	       (demand->tasks_per_node || demand->cpus_per_node % demand->cpus_per_task == 0);
}

/* The most CPUs that one more core can add to a job. */
static int64_t cpus_with_core(const struct placement *placement, const struct node_kind *kind)
{
	return kind->cpus_per_core * (placement->unit == UNIT_SOCKET ? kind->cores_per_socket : 1);
}

/*
 * Where the count of nodes is open, Slurm deals out the CPUs for GPUs two to each node, and then a
 * core's threads at a time. With four threads, three nodes that each need 4 get 6, 4 and 2, and the
 * last is then brought up to 4. So all nodes but one may begin another core.
 */
static void add_dealt_cores(const struct placement *placement, const struct node_kind *kind,
			    struct resources *resources)
{
	const struct demand *demand = &placement->demand;

	if (!demand->cpus_per_gpu || kind->cpus_per_core <= 2 || demand->tasks_per_node ||
	    demand->min_nodes == demand->max_nodes)
		return;
	int64_t cpus =
		resources->cpus + times(resources->nodes - 1, cpus_with_core(placement, kind));

	raise_to(&resources->cpus, LESSER(cpus, times(resources->nodes, kind->whole.cpus)));
}

/* Before 25.11, Slurm may expect more tasks on one node than the whole job has. */
static bool expects_only_its_tasks(const struct placement *placement)
{
	const struct demand *demand = &placement->demand;

	if (gpus_per(demand, PER_TASK) || demand->tasks_per_gpu)
		return true;
	if (!demand->tasks)
		return false;
	return placement->selection->release >= 2511 || demand->tasks == 1 ||
	       demand->max_nodes == 1;
}

/* The most tasks that Slurm thinks one node could get, before it deals them out. */
static int64_t tasks_expected_on_node(const struct placement *placement,
				      const struct node_kind *kind, struct share all)
{
	const struct demand *demand = &placement->demand;
	int64_t tasks = usable_cpus(placement, kind) / demand->cpus_per_task;

	limit_to(&tasks, demand->tasks_per_node);
	limit_to(&tasks, times(demand->tasks_per_socket, kind->sockets));
	limit_to(&tasks, divide_up(kind->whole.gpus, gpus_per(demand, PER_TASK)));
	if (demand->tasks == demand->min_nodes && demand->tasks == demand->max_nodes &&
	    !demand->tasks_per_socket && !demand->tasks_per_core)
		return LESSER(tasks, GREATER(demand->tasks_per_node, 1));
	if (expects_only_its_tasks(placement))
		limit_to(&tasks, all.tasks);
	return tasks;
}

/* And the most GPUs. */
static int64_t gpus_expected_on_node(const struct placement *placement,
				     const struct node_kind *kind, struct share all)
{
	const struct demand *demand = &placement->demand;
	int64_t gpus = GREATER(all.gpus - (demand->min_nodes - 1), 1);

	if (gpus_per(demand, PER_SOCKET))
		return times(gpus_per(demand, PER_SOCKET), kind->sockets);
	limit_to(&gpus, gpus_per(demand, PER_NODE));
	limit_to(&gpus, times(gpus_per(demand, PER_TASK), demand->tasks_per_node));
	return LESSER(gpus, kind->whole.gpus);
}

/* On all its nodes. If only GPUs make it add nodes, those before the last have too few free. */
static int64_t gpus_expected(const struct placement *placement, struct share all, int64_t on_node)
{
	const struct demand *demand = &placement->demand;
	int64_t gpus = times(all.nodes, on_node);
	int64_t asked = GREATER(demand->min_nodes, demand->max_nodes);

	if (demand->tasks_per_node || demand->tasks_per_socket || demand->spreads ||
	    times(demand->tasks, demand->cpus_per_task) > times(all.gpus, demand->cpus_per_gpu))
		return gpus;
	return LESSER(gpus, GREATER(times(asked, on_node), all.gpus - 1 + on_node));
}

/*
 * After 22.05, a job with CPUs for its GPUs, or with enforced binding, has whole cores set aside on
 * each node for all that the node could take of it, and keeps them though it is given less there.
 */
static void add_cores_set_aside(const struct placement *placement, const struct node_kind *kind,
				struct share all, struct resources *resources)
{
	const struct demand *demand = &placement->demand;
	int64_t threads = usable_threads(placement, kind);
	int64_t for_task = cpus_taken_by_task(placement, threads);
	int64_t on_node;
	int64_t cores;

	if (rounds_down(placement) || !(demand->cpus_per_gpu || may_get_every_socket(demand)))
		return;
	if (demand->cpus_per_gpu) {
		int64_t gpus = gpus_expected_on_node(placement, kind, all);
		int64_t cpus = times(gpus_expected(placement, all, gpus), demand->cpus_per_gpu);
		int64_t spare = threads - common_divisor(threads, demand->cpus_per_gpu);

		on_node = divide_up(times(gpus, demand->cpus_per_gpu), threads);
		cores = LESSER(times(all.nodes, on_node),
			       (cpus + times(all.nodes, spare)) / threads);
	} else {
		on_node = divide_up(times(tasks_expected_on_node(placement, kind, all), for_task),
				    threads);
		cores = times(all.nodes, on_node);
	}
	/* Its tasks count even if they are overcommitted. One node may have all the spare ones. */
	int64_t tasks = demand->tasks_per_node ? demand->tasks_per_node : all.tasks - all.nodes + 1;
	int64_t for_tasks = divide_up(times(tasks, for_task), threads);

	if (demand->tasks_per_node)
		raise_to(&cores, times(all.nodes, for_tasks));
	else
		cores += GREATER(for_tasks - on_node, 0);
	raise_to(&resources->cpus, LESSER(times(cores, cpus_with_core(placement, kind)),
					  times(all.nodes, kind->whole.cpus)));
}

/* Parts of GPUs come with a node only if the job asks for some. */
static void add_whole_nodes(const struct node_kind *kind, struct resources *resources)
{
	resources_add(resources, TRES_GPU, times(kind->whole.gpus, resources->nodes));
	for (const struct tres *each = kind->whole.other;
	     each < kind->whole.other + kind->whole.others; each++)
		if (!(text_starts(each->name, TRES_SHARD) &&
		      !resources_count(resources, TRES_SHARD)) &&
		    !(text_starts(each->name, TRES_MPS) && !resources_count(resources, TRES_MPS)))
			resources_add(resources, each->name, times(each->count, resources->nodes));
}

void placement_resources(const struct placement *placement, const struct node_kind *kind,
			 int64_t nodes, struct resources *resources)
{
	const struct demand *demand = &placement->demand;
	int64_t tasks = GREATER(demand->tasks, times(nodes, GREATER(demand->tasks_per_node, 1)));
	int64_t gpus = 0;

	/* Tried again, it may get a task's GPUs for each thread of its last core. */
	if (demand->is_retried && gpus_per(demand, PER_TASK) && !demand->tasks_per_node &&
	    tasks > 1 && placement->unit == UNIT_CORE)
		tasks = divide_up(tasks, kind->cpus_per_core) * kind->cpus_per_core;

	resources->nodes = nodes;
	resources->node_list = NULL;
	resources->gpus = 0;
	resources->billing = 0;
	resources->others = 0;
	for (const struct want *want = demand->want; want < demand->want + demand->wants; want++) {
		int64_t total = total_of(want, nodes, tasks);

		if (want_is_gpu(want))
			gpus += total;
		resources_add(resources, want->name, total);
	}
	resources_add(resources, TRES_GPU, gpus);
	raise_to(&tasks, times(gpus, demand->tasks_per_gpu));
	struct share asked = { .nodes = nodes, .tasks = tasks, .gpus = gpus };

	/* An overcommitted job gets one task's CPUs, and the other thread of a core that it has
	 * begun. */
	if (demand->overcommit) {
		bool fills_core = demand->cpus_per_task == 1 && kind->cpus_per_core > 1;

		tasks = LESSER(tasks, times(nodes, fills_core ? 2 : 1));
	}
	struct share all = { .nodes = nodes, .tasks = tasks, .gpus = gpus };
	struct share each = { .nodes = 1, .tasks = tasks / nodes, .gpus = divide_up(gpus, nodes) };

	if (!demand->overcommit)
		all.cpus = demand->cpus;
	if (is_even(placement, all))
		resources->cpus = times(nodes, cpus_given(placement, kind, each));
	else
		resources->cpus = cpus_given(placement, kind, all);
	add_dealt_cores(placement, kind, resources);
	add_cores_set_aside(placement, kind, asked, resources);
	if (placement->unit == UNIT_NODE)
		add_whole_nodes(kind, resources);
	resources->memory_mib = memory_given(placement, kind, resources);
}
