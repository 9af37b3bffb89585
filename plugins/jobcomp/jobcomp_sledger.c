/* jobcomp/sledger: charges each run as it ends, and passes the record on to another plugin. */
#include "plugins/controller/sledger.h"
#include "plugins/slurm/slurm.h"

const char plugin_name[] = "sledger job completion plugin";
const char plugin_type[] = "jobcomp/sledger";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

static struct {
	int (*set_location)(LOCATION_PARAMETER);
	list_t *(*get_jobs)(slurmdb_job_cond_t *condition);
	int (*end)(job_record_t *job EVENT_PARAMETER);
	int (*start)(job_record_t *job EVENT_PARAMETER);
} other;

static plugin_context_t *other_context;

static void load_other(void)
{
	static const char *symbols[] = { "jobcomp_p_set_location", "jobcomp_p_get_jobs",
					 JOBCOMP_END_NAME, "jobcomp_p_record_job_start" };
	char *type = sledger_forward_type();

	if (type && strcmp(type, plugin_type) != 0) {
		other_context = plugin_context_create("jobcomp", type, (void **)&other, symbols,
						      (3 + JOBCOMP_HAS_START) * sizeof(*symbols));
		if (!other_context)
			error("sledger: cannot load %s, which sledger.conf names under [jobcomp] "
			      "forward",
			      type);
	}
	free(type);
}

int init(void)
{
	if (running_in_slurmctld() && !sledger_open())
		return SLURM_ERROR;
	load_other();
	return SLURM_SUCCESS;
}

FINI_RESULT fini(void)
{
	if (other_context)
		plugin_context_destroy(other_context);
	other_context = NULL;
	sledger_close();
	return FINI_DONE;
}

/* Slurm calls this after loading us, on reconfigure and on SIGUSR2. */
int jobcomp_p_set_location(LOCATION_PARAMETER)
{
	if (running_in_slurmctld())
		sledger_open();
	if (!other_context)
		load_other();
	return other_context ? other.set_location(LOCATION_ARGUMENT) : SLURM_SUCCESS;
}

int JOBCOMP_END(job_record_t *job EVENT_PARAMETER)
{
	sledger_job_ended(job);
	return other_context ? other.end(job EVENT_ARGUMENT) : SLURM_SUCCESS;
}

/* Called from 25.05. */
int jobcomp_p_record_job_start(job_record_t *job EVENT_PARAMETER)
{
	sledger_job_started(job);
	return other_context && other.start ? other.start(job EVENT_ARGUMENT) : SLURM_SUCCESS;
}

list_t *jobcomp_p_get_jobs(slurmdb_job_cond_t *condition)
{
	return other_context ? other.get_jobs(condition) : list_create(NULL);
}
