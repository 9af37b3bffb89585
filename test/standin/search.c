/* The stand-in's slurmdbd. */
#include "plugins/controller/run_search.h"
#include "test/standin/world.h"

struct run_search {
	time_t from, to;
	uint32_t next;
};

bool run_search_may_start(void)
{
	return true;
}

struct run_search *run_search_start(const char *cluster, time_t from, time_t to,
				    struct fault *fault)
{
	struct run_search search = { .from = from, .to = to };

	(void)cluster;
	(void)fault;
	return memory_copy(&search, 1, sizeof(search));
}

int run_search_descriptor(const struct run_search *search)
{
	(void)search;
	return -1;
}

static struct sacct_job row_of(const struct true_run *run)
{
	return (struct sacct_job){
		.outcome = SACCT_FINISHED,
		.job_id = run->job_id,
		.started = run->started,
		.ended = run->ended,
		.elapsed_s = LESSER(run->elapsed_s, run->limit_s),
		.limit_s = run->limit_s,
		.held = { .nodes = 1, .cpus = run->cpus },
		.has_tres = true,
		.says_memory = true,
		.says_reservation = true,
		.names = RUN_NAMES("standin", payers[run->owner].account, payers[run->owner].user,
				   "work", ""),
	};
}

enum answer_state run_search_continue(struct run_search *search,
				      void (*visit)(const struct sacct_job *job, void *context),
				      void *context)
{
	enum { PIECE = 50 };

	if (world->slurmdbd_is_down)
		return ANSWER_FAILED;
	slurm_lock();
	uint32_t end = LESSER(search->next + PIECE, world->runs_count);
	enum answer_state state = search->next < end ? ANSWER_ARRIVING : ANSWER_COMPLETE;

	for (; search->next < end; search->next++) {
		struct sacct_job job = row_of(&world->runs[search->next]);

		if (job.ended >= search->from && job.started <= search->to)
			visit(&job, context);
	}
	slurm_unlock();
	return state;
}

void run_search_destroy(struct run_search *search)
{
	free(search);
}
