/* priority/sledger: multifactor, with the fair-share term of each job taken from the ledger. */
#include "common/base/memory.h"
#include "common/fairshare/order.h"
#include "plugins/controller/sledger.h"
#include "plugins/priority/stock.h"

const char plugin_name[] = "sledger priority plugin";
const char plugin_type[] = "priority/sledger";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* For the job whose priority stock's code is summing on this thread. */
static _Thread_local double job_factor;

void ledger_set_priority_factors(time_t when, job_record_t *job)
{
	stock_set_priority_factors(when, job);
	job->prio_factors->priority_fs = job_factor;
}

/*
 * The common case, summed from the terms that stock left in the record, at a fraction of its cost.
 */
static bool sum_plain_job(job_record_t *job, double factor)
{
	__typeof__(job->prio_factors) terms = job->prio_factors;

	if (!terms || !terms->nice || terms->priority_tres || HAS_SEVERAL_PRIORITIES(job) ||
	    job->direct_set_prio || !IS_JOB_PENDING(job))
		return false;
	terms->priority_site = job->site_factor;
	terms->priority_fs = factor * slurm_conf.priority_weight_fs;
	double sum = terms->priority_age + terms->priority_assoc + terms->priority_fs +
		     terms->priority_js + terms->priority_part + terms->priority_qos +
		     (double)((int64_t)terms->priority_site - NICE_OFFSET) -
		     (double)((int64_t)terms->nice - NICE_OFFSET);

	job->priority = (uint32_t)LESSER(GREATER(sum, 1), UINT32_MAX);
	return true;
}

static uint32_t band_top(void)
{
	return GREATER(slurm_conf.priority_weight_fs / DEMOTION, 1);
}

/*
 * Demoted jobs get the lowest hundredth of the fair-share weight, in the order that they would
 * otherwise have had. Others' lowest priorities are pressed together just above that.
 */
static uint32_t in_band(uint32_t priority, struct rank rank)
{
	double weight = slurm_conf.priority_weight_fs;
	uint32_t top = band_top();

	if (rank.band == BAND_ABOVE_DEMOTED)
		return priority < 2 * top ? top + (priority + 1) / 2 : priority;
	double undemoted = priority + rank.factor * weight * (DEMOTION - 1);
	double scaled = undemoted * top / GREATER(weight + (double)OTHER_PRIORITY_WEIGHTS(), 1);

	return scaled < 1 ? 1 : (uint32_t)LESSER(scaled, top);
}

/* For a priority that stock has just summed. sprio shows the difference as the site's term. */
static uint32_t move_to_band(job_record_t *job, uint32_t priority, struct rank rank)
{
	if (rank.band == BAND_ONLY || !priority || job->direct_set_prio || !IS_JOB_PENDING(job))
		return priority;
	uint32_t *several = SEVERAL_PRIORITIES(job);
	uint32_t moved = in_band(priority, rank);

	for (size_t i = 0; several && i < xsize(several) / sizeof(*several); i++)
		several[i] = several[i] ? in_band(several[i], rank) : 0;
	if (job->prio_factors)
		job->prio_factors->priority_site += moved - priority;
	return moved;
}

static bool rewrite(job_record_t *job, struct rank rank, time_t terms_at, bool all_terms)
{
	time_t last_update = last_job_update;

	if (all_terms || !sum_plain_job(job, rank.factor)) {
		job_factor = rank.factor;
		decay_apply_weighted_factors(job, &terms_at);
		/* Stock moves it even when nothing differs, which would end a backfill pass. */
		last_job_update = last_update;
	}
	bool is_low = job->priority < 2 * band_top() || SEVERAL_PRIORITIES(job);

	job->priority = move_to_band(job, job->priority, rank);
	return is_low;
}

static const char *what_to_set(void)
{
	if (!slurm_with_slurmdbd())
		return "set AccountingStorageType=accounting_storage/slurmdbd";
	if (xstrcmp(slurm_conf.job_comp_type, "jobcomp/sledger"))
		return "set JobCompType=jobcomp/sledger";
	if (!(slurm_conf.priority_flags & PRIORITY_FLAGS_FAIR_TREE))
		return "remove NO_FAIR_TREE and DEPTH_OBLIVIOUS from PriorityFlags";
	if (slurm_conf.priority_flags & PRIORITY_FLAGS_INCR_ONLY)
		return "remove INCR_ONLY from PriorityFlags";
	return NULL;
}

int init(void)
{
	const char *mend = running_in_slurmctld() ? what_to_set() : NULL;

	if (mend)
		error("sledger: priority/sledger cannot start: in slurm.conf, %s", mend);
	if (mend || (running_in_slurmctld() && !sledger_start_ordering(rewrite)))
		return SLURM_ERROR;
#if !SLURM_SINCE(23, 2, 0)
	/* This release loads us once it has read its jobs. */
	sledger_resume_waiting_jobs();
#endif
	return stock_init();
}

#if SLURM_SINCE(23, 2, 0)
/* Slurm calls this once it has read its jobs, with no lock held. */
uint32_t priority_p_recover(uint32_t boost)
{
	lock_slurmctld(PRIORITY_LOCKS);
	sledger_resume_waiting_jobs();
	unlock_slurmctld(PRIORITY_LOCKS);
	return stock_priority_p_recover(boost);
}
#endif

FINI_RESULT fini(void)
{
	sledger_stop_ordering();
	sledger_save_waiting_jobs_as_free();
	return stock_fini();
}

/*
 * To 23.02 a reconfigure calls this with `assoc_clear` and no lock, and stock frees the TRES
 * weights that our refresher reads under the job lock. Every other caller has that lock.
 */
void priority_p_reconfig(bool assoc_clear)
{
	slurmctld_lock_t locks = { .conf = READ_LOCK, .job = WRITE_LOCK };

	if (assoc_clear)
		lock_slurmctld(locks);
	stock_priority_p_reconfig(false);
	stock_keep_our_flags();
	const char *mend = what_to_set();

	if (mend)
		error("sledger: priority/sledger goes on as before, but would not start again: in "
		      "slurm.conf, %s",
		      mend);
	if (assoc_clear) {
		unlock_slurmctld(locks);
		stock_rebase_run_seconds();
	}
}

uint32_t priority_p_set(uint32_t last_priority, job_record_t *job)
{
	bool hold;
	struct rank rank = sledger_job_submitted(job, &hold);

	job_factor = rank.factor;
	uint32_t priority = move_to_band(job, stock_priority_p_set(last_priority, job), rank);

	return hold ? 0 : priority;
}
