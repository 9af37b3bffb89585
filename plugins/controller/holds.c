#include "plugins/controller/holds.h"

#include "common/base/text.h"

static const char prefix[] = "sledger: ";

void holds_label(job_record_t *job, const char *why)
{
	job->state_reason = WAIT_HELD;
	xfree(job->state_desc);
	job->state_desc = xstrdup_printf("%s%s", prefix, why);
}

static bool has_label(const job_record_t *job)
{
	return job->state_desc && text_starts(job->state_desc, prefix);
}

bool holds_has_label(const job_record_t *job, const char *why)
{
	return has_label(job) && !strcmp(job->state_desc + strlen(prefix), why);
}

bool holds_is_ours(const job_record_t *job, bool remembered)
{
	uint32_t reason = job->state_reason;

	if (job->priority || job->direct_set_prio || reason == WAIT_HELD_USER ||
	    reason == FAIL_BAD_CONSTRAINTS || reason == WAIT_RESV_DELETED ||
	    reason == FAIL_BURST_BUFFER_OP || reason == WAIT_MAX_REQUEUE)
		return false;
	return remembered || has_label(job);
}

bool holds_place(job_record_t *job, const char *why)
{
	if (!job->priority && holds_has_label(job, why))
		return false;
	job->priority = 0;
	holds_label(job, why);
	return true;
}

void holds_lift(job_record_t *job)
{
	job->priority = 1;
	job->state_reason = WAIT_NO_REASON;
	xfree(job->state_desc);
}
