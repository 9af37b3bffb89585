#include "plugins/controller/roster.h"

bool roster_lock(struct roster *roster, slurmctld_lock_t locks, double *since)
{
	if (roster->session->stopping || slurmctld_config.shutdown_time)
		return false;
	lock_slurmctld(locks);
	*since = clock_seconds();
	if (!roster->session->stopping && !slurmctld_config.shutdown_time && job_list)
		return true;
	unlock_slurmctld(locks);
	return false;
}

void roster_unlock(struct roster *roster, slurmctld_lock_t locks, double since)
{
	double held = clock_seconds() - since;

	unlock_slurmctld(locks);
	roster->lock_held_s += held;
	roster->lock_longest_s = GREATER(roster->lock_longest_s, held);
	slice_pause();
}

uint32_t roster_enrol(struct roster *roster, uint32_t job_id)
{
	uint32_t position = id_index_find(&roster->position_of_job, job_id);

	if (position == NOWHERE) {
		position = (uint32_t)roster->jobs.count;
		id_index_set(&roster->position_of_job, job_id, position);
		VEC_PUSH(roster->jobs, (struct job){ .id = job_id });
		VEC_PUSH(roster->watches, (struct watch){ .factor = -1 });
	}
	return position;
}

void roster_take_touched(struct roster *roster)
{
	VEC_EACH (touch, roster->session->touched) {
		uint32_t position = roster_enrol(roster, touch->job_id);

		roster->watches.items[position] = (struct watch){ .factor = -1,
								  .priority = touch->is_ranked,
								  .scan = roster->scans };
		if (touch->is_ranked)
			roster->jobs.items[position].nice = touch->nice;
		if (touch->held)
			roster->jobs.items[position].flags |= HELD_BY_US;
		if (touch->change.paid || touch->change.admitted)
			VEC_PUSH(roster->unscanned, *touch);
		roster->changed = roster->hooked = true;
	}
	roster->session->touched.count = 0;
}

void roster_forget_positions(struct roster *roster)
{
	VEC_EACH (job, roster->jobs) {
		job->phase = PHASE_GONE;
		job->association = ROOT;
	}
}

void roster_strike(struct roster *roster, const struct entry *charge)
{
	uint32_t position = id_index_find(&roster->position_of_job, (uint32_t)charge->job_id);
	struct job *job = position == NOWHERE ? NULL : &roster->jobs.items[position];

	if (job && (job->phase == PHASE_PENDING ? job->started <= charge->started
						: job->started == charge->started)) {
		job->phase = PHASE_GONE;
		roster->watches.items[position].fingerprint = 0;
	}
}

void roster_free(struct roster *roster)
{
	free(roster->jobs.items);
	free(roster->watches.items);
	free(roster->unscanned.items);
	id_index_free(&roster->position_of_job);
	id_index_free(&roster->holds);
}
