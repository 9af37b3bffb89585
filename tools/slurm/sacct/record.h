/* sacct's fields, and the job that a row of them describes. */
#ifndef SLEDGER_SACCT_RECORD_H
#define SLEDGER_SACCT_RECORD_H

#include "tools/slurm/sacct/sacct.h"

enum field {
	FIELD_JOB_ID,
	FIELD_RAW_ID,
	FIELD_STATE,
	FIELD_SUBMIT,
	FIELD_START,
	FIELD_END,
	FIELD_ELAPSED,
	FIELD_ELAPSED_RAW,
	FIELD_SUSPENDED,
	FIELD_CPU_TIME,
	FIELD_CPU_TIME_RAW,
	FIELD_LIMIT,
	FIELD_LIMIT_RAW,
	FIELD_CPUS,
	FIELD_NODES,
	FIELD_MEMORY,
	FIELD_TRES,
	FIELD_CLUSTER,
	FIELD_ACCOUNT,
	FIELD_USER,
	FIELD_PARTITION,
	FIELD_QOS,
	FIELD_NODE_LIST,
	FIELD_RESERVATION,
	FIELD_RESERVATION_ID,
	FIELDS,
	/* Columns that we do not use: */
	FIELD_FREE_TEXT = FIELDS, /* may hold a delimiter or a line break */
	FIELD_OTHER_TIME,
	FIELD_OTHER_NUMBER,
	FIELD_OTHER,
};

/* NULL for a column that the file lacks. */
struct record {
	const char *values[FIELDS];
	unsigned cut; /* a bit for each value that a fixed-width table cut short */
};

enum field field_named(const char *heading);

/* Could the text be this field's? It shows where a stray delimiter has shifted a row. */
bool field_fits(enum field field, const char *text);

/* Do these columns suffice? `present` has a bit for each field. */
bool fields_suffice(unsigned present, unsigned needs, struct fault *fault);

/* A doubtful step has an id such as 123.0, and no column that would tell it from a job. */
enum row_kind { ROW_JOB, ROW_STEP, ROW_DOUBTFUL_STEP };

/* Sets `kind`, and for a job the job, whose texts point into the record's or into `job` itself. */
bool record_read(const struct record *record, struct sacct_job *job, enum row_kind *kind,
		 struct fault *fault);

/* Counts a step, or checks the needs and visits the job. */
bool record_deliver(struct sacct_reading *reading, struct sacct_job *job, enum row_kind kind,
		    struct fault *fault);

#endif
