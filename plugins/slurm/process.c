/* slurmctld as a process: its log, its state and its locks. */
#include <stdarg.h>

#include "common/base/text.h"
#include "plugins/controller/guard.h"
#include "plugins/slurm/fields.h"

void ctld_log(enum log_level level, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (level == LOG_AS_ERROR)
		error("sledger: %s", text);
	else
		info("sledger: %s", text);
}

/* slurmctld starts its threads only once it has read its state and is in control. */
enum ctld_state ctld_state(void)
{
	if (slurmctld_config.shutdown_time)
		return CTLD_STOPPING;
	return slurmctld_config.thread_id_save ? CTLD_IN_CONTROL : CTLD_NOT_READY;
}

struct ctld_counters ctld_counters(void)
{
	return (struct ctld_counters){ .configured = slurm_conf.last_update,
				       .partitions_changed = last_part_update,
				       .jobs_changed = last_job_update,
				       .starts = slurmctld_diag_stats.jobs_started };
}

static char *conf_path;

const char *slurm_conf_path(void)
{
	return conf_path;
}

struct ctld_config ctld_config(void)
{
	if (!conf_path)
		conf_path = text_copy(name_or_empty(slurm_conf.slurm_conf));
	return (struct ctld_config){
		.cluster = name_or_empty(slurm_conf.cluster_name),
		.state_folder = slurm_conf.state_save_location,
		.has_backup = slurm_conf.control_cnt > 1,
		.has_slurmdbd = slurm_with_slurmdbd(),
		.reconfigures_in_place = RECONFIGURES_IN_PLACE,
		.usage_is_private =
			slurm_conf.private_data & (PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS),
		.calc_period_s = slurm_conf.priority_calc_period,
		.array_size_max = slurm_conf.max_array_sz,
	};
}

char *ctld_settings_path(void)
{
	char *found = get_extra_conf_path((char *)"sledger.conf");
	char *path = text_copy(found);

	xfree(found);
	return path;
}

/*
 * Jobs are read under the write lock too. Readers share the job lock but not the list, for which we
 * would wait out a whole state save.
 */
static slurmctld_lock_t locks_for(enum ctld_locks which)
{
	slurmctld_lock_t locks = PRIORITY_LOCKS;

	/* As Slurm's own scheduler has them. */
	if (which == LOCKS_TO_REVIEW_JOBS) {
		locks.conf = locks.fed = READ_LOCK;
		locks.node = WRITE_LOCK;
	} else if (which == LOCKS_TO_READ_SITE) {
		locks.conf = READ_LOCK;
		locks.job = NO_LOCK;
	}
	return locks;
}

bool ctld_lock(enum ctld_locks locks)
{
	if (ctld_state() == CTLD_STOPPING)
		return false;
	guard_note_taken(RANK_SLURM_JOBS);
	lock_slurmctld(locks_for(locks));
	if (ctld_state() != CTLD_STOPPING && job_list)
		return true;
	ctld_unlock(locks);
	return false;
}

void ctld_unlock(enum ctld_locks locks)
{
	unlock_slurmctld(locks_for(locks));
	guard_note_released(RANK_SLURM_JOBS);
}

static assoc_mgr_lock_t association_locks = {
	.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK
};

void ctld_lock_associations(void)
{
	guard_note_taken(RANK_SLURM_ASSOCIATIONS);
	assoc_mgr_lock(&association_locks);
}

void ctld_unlock_associations(void)
{
	assoc_mgr_unlock(&association_locks);
	guard_note_released(RANK_SLURM_ASSOCIATIONS);
}
