/* job_submit/sledger: tells the user what a job can cost, and refuses it where the site says so. */
#include "plugins/controller/sledger.h"
#include "plugins/slurm/slurm.h"

const char plugin_name[] = "sledger job submit plugin";
const char plugin_type[] = "job_submit/sledger";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int job_submit(job_desc_msg_t *request, uint32_t uid, char **message)
{
	char *line = NULL;
	bool is_accepted = !message || sledger_quote(request, &line);

	(void)uid;
	if (line)
		xstrfmtcat(*message, "%s%s", *message ? "\n" : "", line);
	free(line);
	return is_accepted ? SLURM_SUCCESS : ESLURM_ACCOUNTING_POLICY;
}

/* A change that makes a job too dear makes it wait. Later releases pass a fourth argument. */
int job_modify(job_desc_msg_t *request, job_record_t *job, uint32_t uid)
{
	(void)request;
	(void)job;
	(void)uid;
	return SLURM_SUCCESS;
}
