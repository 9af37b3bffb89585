/* What the upgrades of a ledger and of a shared database have in common. */
#ifndef SLEDGER_LEDGER_MIGRATION_H
#define SLEDGER_LEDGER_MIGRATION_H

#include "common/ledger/sharing.h"

/* clang-format off */
#define MIGRATION_SAME_COLUMNS \
	"at, su, month, months, job_id, array_id, array_task, started, ended, elapsed_s, charged_s," \
	" nodes, cpus, memory_mib, gpus, rate, paid, cluster, account, user, partition_name, qos," \
	" author, reason, unit, worth, first_day, last_day, moved_before, moved_to, origin, origin_id"

/*
 * The old `detail` has two parts with a space between: a ladder's step and its value, or a run's
 * other TRES and its nodes.
 */
#define DETAIL_BEFORE_SPACE \
	"CASE instr(detail, ' ') WHEN 0 THEN detail ELSE substr(detail, 1, instr(detail, ' ') - 1) END"
#define DETAIL_AFTER_SPACE \
	"CASE instr(detail, ' ') WHEN 0 THEN '' ELSE substr(detail, instr(detail, ' ') + 1) END"

/* The columns of this format that an old entry has, and their values. SQLite and MariaDB read both. */
#define MIGRATION_NEW_COLUMNS \
	MIGRATION_SAME_COLUMNS ", kind, source, sequence, quantity, end_state, other_tres, node_list," \
	" term, term_value, reservation, spans, item, currency"
#define MIGRATION_OLD_COLUMNS \
	MIGRATION_SAME_COLUMNS ", CASE kind" \
	" WHEN 1 THEN 'charge' WHEN 2 THEN 'refund' WHEN 3 THEN 'adjust'" \
	" WHEN 4 THEN 'grant' WHEN 5 THEN 'transfer' WHEN 6 THEN 'set_allocation'" \
	" WHEN 7 THEN 'set_value' WHEN 8 THEN 'set_recovery' WHEN 9 THEN 'set_timezone'" \
	" WHEN 10 THEN 'set_unlimited' WHEN 11 THEN 'revoke' WHEN 12 THEN 'set_cap'" \
	" WHEN 13 THEN 'set_cap_part' WHEN 14 THEN 'set_ladder' WHEN 15 THEN 'close'" \
	" END," \
	" CASE source WHEN 1 THEN 'controller' WHEN 2 THEN 'recovery' WHEN 3 THEN 'import'" \
	" WHEN 4 THEN 'admin' END," \
	" CASE WHEN source != 4 THEN 0 WHEN origin_id THEN origin_id ELSE id END," \
	" CASE WHEN kind = 2 THEN 1000000 WHEN kind = 3 AND corrects_id THEN su ELSE 0 END," \
	" CASE WHEN kind = 1 AND reason = 'until a resize' THEN 'RESIZING' ELSE '' END," \
	" CASE kind WHEN 14 THEN '' ELSE " DETAIL_BEFORE_SPACE " END," \
	" CASE kind WHEN 14 THEN '' ELSE " DETAIL_AFTER_SPACE " END," \
	" CASE kind WHEN 14 THEN " DETAIL_BEFORE_SPACE " ELSE '' END," \
	" CASE kind WHEN 14 THEN " DETAIL_AFTER_SPACE " ELSE '' END," \
	" '', '', '', ''"
/* clang-format on */

/* A cluster's profile used to be lines of a name, a tab and a value. */
void migration_add_facts(fact_vec *facts, const char *topic, const char *lines);

/* The shared database had a line for each key: its request, its first entry, its length and itself.
 */
void migration_add_keys(struct shared_entry *shared, char *text);

#endif
