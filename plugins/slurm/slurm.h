/* Slurm's internal headers, and every difference between its releases. */
#ifndef SLEDGER_SLURM_SLURM_H
#define SLEDGER_SLURM_SLURM_H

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
#include "src/slurmctld/acct_policy.h"
#include "src/slurmctld/fed_mgr.h"
#include "src/slurmctld/job_scheduler.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/state_save.h"

#define SLURM_SINCE(major, minor, micro)                                                           \
	(SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, micro))

#if !SLURM_SINCE(22, 5, 0)
#error "sledger needs Slurm 22.05 or later"
#endif

#if SLURM_SINCE(23, 2, 0)
#include "src/interfaces/accounting_storage.h"
#include "src/interfaces/gres.h"
#include "src/interfaces/jobcomp.h"
typedef job_details_t details_record;
#define LOCATION_PARAMETER void
#define LOCATION_ARGUMENT
#else
#include "src/common/gres.h"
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
#define WANTS_WHOLE_NODES(details) ((details)->whole_node & (WHOLE_NODE_REQUIRED | WHOLE_TOPO))
#else
#define WANTS_WHOLE_NODES(details) ((details)->whole_node == WHOLE_NODE_REQUIRED)
#define JOB_SHARED_TOPO JOB_SHARED_NONE
#define PART_FLAG_EXCLUSIVE_TOPO 0
#define CONF_FLAG_ASRU CTL_CONF_ASRU
#endif

#if SLURM_SINCE(24, 11, 0)
#define HAS_SEVERAL_PRIORITIES(job) ((job)->part_ptr_list || (job)->qos_list)
#define QOS_ASKED(details) ((details)->qos_req)
#else
#define HAS_SEVERAL_PRIORITIES(job) ((job)->part_ptr_list)
#define QOS_ASKED(details) NULL
#define IS_JOB_IN_DB(job) ((job)->db_index)
#endif

/* A job's priority in each of its partitions and QOS, or NULL. */
#if SLURM_SINCE(25, 5, 1) || (SLURM_SINCE(24, 11, 7) && !SLURM_SINCE(25, 5, 0))
#define SEVERAL_PRIORITIES(job) ((job)->prio_mult ? (job)->prio_mult->priority_array : NULL)
#elif SLURM_SINCE(24, 5, 0)
#define SEVERAL_PRIORITIES(job) ((job)->part_prio ? (job)->part_prio->priority_array : NULL)
#else
#define SEVERAL_PRIORITIES(job) ((job)->priority_array)
#endif

#if SLURM_SINCE(23, 2, 3)
#define IS_RESERVATION_INVALID(reason) ((reason) == WAIT_RESV_INVALID)
#else
#define IS_RESERVATION_INVALID(reason) false
#endif

/* Later releases fill in a count of tasks that they do not keep to. */
#if SLURM_SINCE(23, 2, 0)
#define TASKS_ARE_GIVEN(job) ((job)->bit_flags & JOB_NTASKS_SET || (job)->tres_per_task)
#else
#define TASKS_ARE_GIVEN(job) true
#endif

/* 26.05 fills in a greatest count of nodes, which it does not aim at as it does for -N 2-8. */
#ifndef JOB_IMPLICIT_MAX_NODES
#define JOB_IMPLICIT_MAX_NODES 0
#endif
#define MAX_NODES_ARE_GIVEN(job) (!((job)->bit_flags & JOB_IMPLICIT_MAX_NODES))

#if SLURM_SINCE(25, 11, 0)
#define CR_CORE SELECT_CORE
#define CR_SOCKET SELECT_SOCKET
#define CR_MEMORY SELECT_MEMORY
#define CR_ONE_TASK_PER_CORE SELECT_ONE_TASK_PER_CORE
#define CR_CORE_DEFAULT_DIST_BLOCK SELECT_CORE_DEFAULT_DIST_BLOCK
#define ENFORCE_BINDING_GRES SELECT_ENFORCE_BINDING_GRES
#elif !defined(ENFORCE_BINDING_GRES)
#define ENFORCE_BINDING_GRES 0
#endif

/* Until then a reconfigure keeps the process, and calls jobcomp's set_location. */
#define RECONFIGURES_IN_PLACE (!SLURM_SINCE(23, 11, 0))

#ifndef PRIORITY_FLAGS_MAX_TRES_GRES
#define PRIORITY_FLAGS_MAX_TRES_GRES 0
#endif

#define OTHER_PRIORITY_WEIGHTS()                                                                   \
	((int64_t)slurm_conf.priority_weight_age + slurm_conf.priority_weight_js +                 \
	 slurm_conf.priority_weight_assoc + slurm_conf.priority_weight_part +                      \
	 slurm_conf.priority_weight_qos)

/* What stock's code needs to change a job's priority or usage. */
#define PRIORITY_LOCKS                                                                             \
	((slurmctld_lock_t){ .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK })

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
#pragma weak fed_mgr_cluster_rec
#pragma weak accounting_enforce

#endif
