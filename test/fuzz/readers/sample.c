/* What the readers share. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/sql.h"
#include "test/fuzz/readers/readers.h"

char *sample_next_part(struct sample *sample)
{
	char *part = sample->text;

	sample->text += strcspn(part, "\f");
	if (*sample->text)
		*sample->text++ = '\0';
	return part;
}

char *memory_file(const void *bytes, size_t size, int *file)
{
	*file = memfd_create("input", 0);
	if (write(*file, bytes, size) < 0)
		abort();
	return text_format("/proc/self/fd/%d", *file);
}

struct ledger *memory_ledger(void)
{
	struct ledger *ledger = NEW(struct ledger, 1);

	ledger->path = text_copy(":memory:");
	if (sqlite3_open(ledger->path, &ledger->db) != SQLITE_OK)
		abort();
	sql_script(ledger, "CREATE TABLE meta (key TEXT PRIMARY KEY, value);"
			   "CREATE TABLE journal (id, kind, account, month, term_value, sequence,"
			   " origin, job_id, started, end_state);"
			   "CREATE INDEX journal_terms ON journal (account)");
	return ledger;
}

struct prices prices_of_conf(const struct slurm_conf *conf)
{
	struct prices prices = { .hardware = slurm_hardware(&conf->lines) };
	struct fault fault;

	prices_add(&prices, 0,
		   settings_parse("[partition DEFAULT]\ncores = 8\nmemory = 8G", "", &fault),
		   slurm_billing(&conf->lines));
	return prices;
}
