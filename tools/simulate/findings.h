/* The outcomes as the lists of the command's result, and the tables that show them. */
#ifndef SLEDGER_SIMULATE_FINDINGS_H
#define SLEDGER_SIMULATE_FINDINGS_H

#include "tools/output/table.h"
#include "tools/simulate/outcome.h"

/* Sets "policies", "partitions", "changes" and "run_outs". */
void findings_put(json_object *result, const struct workload *workload,
		  const struct outcome *outcomes, size_t count, bool with_wallets);

struct findings_table {
	char *title;
	json_object *rows;
	const struct column *columns;
};

typedef VEC(struct findings_table) findings_table_vec;

/*
 * The tables that have something to say, of which the first compares the policies. The others have
 * at most so many rows for each policy.
 */
findings_table_vec findings_tables(json_object *result, size_t most_rows);
void findings_tables_free(findings_table_vec *tables);

#endif
