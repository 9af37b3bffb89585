#include "common/ledger/term_search.h"

#include "common/ledger/sql.h"

#define IN_RANGE "SELECT * FROM " SQL_TERMS " AND at < ?2 AND (at > ?1 OR (at = ?1 AND id > ?3))"

void journal_each_term(struct ledger *ledger, struct journal_search search,
		       bool (*visit)(const struct entry *entry, void *context), void *context)
{
	sqlite3_stmt *rows =
		sql_query(ledger,
			  search.latest_first ? IN_RANGE " ORDER BY at DESC, id DESC"
					      : IN_RANGE " ORDER BY at, id",
			  ARGS(NUM(search.start), NUM(search.end), NUM(search.after_id)));

	for (struct entry entry; journal_next(ledger, rows, &entry);)
		if (!visit(&entry, context))
			return;
}
