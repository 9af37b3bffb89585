/* Slurm's internal headers, and every difference between its releases. */
#ifndef SLEDGER_CONTROLLER_SLURM_H
#define SLEDGER_CONTROLLER_SLURM_H

#include "config.h" /* Slurm's own */

#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"
#include "slurm/slurmdb.h"
#include "src/common/assoc_mgr.h"
#include "src/common/plugin.h"
#include "src/common/read_config.h"
#include "src/common/uid.h"
#include "src/common/xmalloc.h"
#include "src/common/xstring.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/slurmctld.h"

#define SLURM_SINCE(major, minor, micro)                                                           \
	(SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, micro))

#if !SLURM_SINCE(22, 5, 0)
#error "sledger needs Slurm 22.05 or later"
#endif

#if SLURM_SINCE(23, 2, 0)
#include "src/interfaces/accounting_storage.h"
#include "src/interfaces/jobcomp.h"
typedef job_details_t details_record;
#define LOCATION_PARAMETER void
#define LOCATION_ARGUMENT
#else
#include "src/common/slurm_accounting_storage.h"
#include "src/common/slurm_jobcomp.h"
typedef struct job_details details_record;
typedef struct xlist list_t;
#define LOCATION_PARAMETER char *location
#define LOCATION_ARGUMENT location
#endif

#if SLURM_SINCE(23, 11, 0)
typedef list_itr_t list_cursor;
#else
typedef struct listIterator list_cursor;
#endif

/* From 25.05 the end hook has another name and an event, and there is a start hook. */
#if SLURM_SINCE(25, 5, 0)
#define JOBCOMP_END jobcomp_p_record_job_end
#define JOBCOMP_END_NAME "jobcomp_p_record_job_end"
#define JOBCOMP_HAS_START 1
#define EVENT_PARAMETER , uint32_t event
#define EVENT_ARGUMENT , event
#else
#define JOBCOMP_END jobcomp_p_log_record
#define JOBCOMP_END_NAME "jobcomp_p_log_record"
#define JOBCOMP_HAS_START 0
#define EVENT_PARAMETER
#define EVENT_ARGUMENT
#endif

#if SLURM_SINCE(25, 11, 0)
#define FINI_RESULT void
#define FINI_DONE
#else
#define FINI_RESULT int
#define FINI_DONE SLURM_SUCCESS
#endif

#if SLURM_SINCE(24, 5, 0)
#define WANTS_WHOLE_NODES(details) ((details)->whole_node & WHOLE_NODE_REQUIRED)
#else
#define WANTS_WHOLE_NODES(details) ((details)->whole_node == WHOLE_NODE_REQUIRED)
#endif

#if SLURM_SINCE(24, 11, 0)
#define HAS_SEVERAL_PRIORITIES(job) ((job)->part_ptr_list || (job)->qos_list)
#else
#define HAS_SEVERAL_PRIORITIES(job) ((job)->part_ptr_list)
#endif

#ifndef PRIORITY_FLAGS_MAX_TRES_GRES
#define PRIORITY_FLAGS_MAX_TRES_GRES 0
#endif

/* slurmctld starts its threads only once it has read its state and is in control. */
#define CONTROLLER_IS_UP() (slurmctld_config.thread_id_save && !slurmctld_config.shutdown_time)

/* sshare and sacct load the plugins too, and have none of these. */
#pragma weak job_list
#pragma weak part_list
#pragma weak default_part_loc
#pragma weak last_job_update
#pragma weak last_part_update
#pragma weak slurmctld_config
#pragma weak slurmctld_diag_stats
#pragma weak slurmctld_tres_cnt
#pragma weak acct_db_conn
#pragma weak accounting_enforce

#endif
