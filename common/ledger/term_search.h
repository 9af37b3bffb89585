/* A search of the few entries that grant or set something, which need not read the many charges. */
#ifndef SLEDGER_LEDGER_TERM_SEARCH_H
#define SLEDGER_LEDGER_TERM_SEARCH_H

#include "common/ledger/journal.h"

/* As journal_each(), with the search's times, direction and `after_id`. */
void journal_each_term(struct ledger *ledger, struct journal_search search,
		       bool (*visit)(const struct entry *entry, void *context), void *context);

#endif
