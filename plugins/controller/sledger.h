/* What libsledger offers the plugins. Each plugin links it, so all share one ledger. */
#ifndef SLEDGER_CONTROLLER_SLEDGER_H
#define SLEDGER_CONTROLLER_SLEDGER_H

#include <stdbool.h>
#include <time.h>

/* Slurm's own, which only plugins/slurm looks into. */
struct job_record;
struct job_descriptor;

/* jobcomp/sledger. Opening again in a reconfigure reloads the settings. */
bool sledger_open(void);
void sledger_close(void);
void sledger_job_started(struct job_record *record);
void sledger_job_ended(struct job_record *record);

/* The jobcomp plugin to forward to, or NULL. Free it with free(). */
char *sledger_forward_type(void);

/* While any account is demoted, its jobs have the lowest priorities to themselves. */
enum band { BAND_ONLY, BAND_DEMOTED, BAND_ABOVE_DEMOTED };

struct rank {
	double factor;
	enum band band;
};

static inline enum band band_of(bool demoted, bool any_demoted)
{
	if (demoted)
		return BAND_DEMOTED;
	return any_demoted ? BAND_ABOVE_DEMOTED : BAND_ONLY;
}

/*
 * priority/sledger. `rewrite` sums a job's priority afresh with this rank, and returns whether it
 * is so low that the band matters. It is called under the job write lock, and never after
 * sledger_stop_ordering() has returned.
 */
typedef bool sledger_rewrite(struct job_record *record, struct rank rank, time_t terms_at,
			     bool all_terms);
bool sledger_start_ordering(sledger_rewrite *rewrite);
void sledger_stop_ordering(void);

/*
 * Slurm saves the jobs that wait for an allocation as free, so that they run if sledger is taken
 * out. The second makes them wait again, before Slurm has started any thread that uses jobs.
 */
void sledger_save_waiting_jobs_as_free(void);
void sledger_resume_waiting_jobs(void);

/* Stock multifactor's period has come round: every term is due, as of `when`. */
void sledger_refresh_all(time_t when);

/* The provisional rank of a job that is new or has changed. Sets `hold` if its priority must be 0.
 */
struct rank sledger_job_submitted(struct job_record *record, bool *hold);

/* job_submit/sledger. False refuses the job. Sets `line` to NULL, or to a text to free(). */
bool sledger_quote(const struct job_descriptor *request, char **line);

#endif
