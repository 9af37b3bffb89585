#include "plugins/controller/store.h"

#include "common/base/text.h"
#include "common/ledger/control.h"
#include "common/segment/segment.h"
#include "plugins/controller/guard.h"

/* The system caches the file too, so a cache of our own would mostly swell slurmctld. */
enum { CACHE_KIB = 256 };

struct store *store_create(const char *state_folder, bool is_shared_between_hosts)
{
	struct store *store = NEW(struct store, 1);

	store->path = text_format("%s/sledger.db", state_folder);
	store->segment_path = segment_path(store->path, NULL);
	store->is_shared_between_hosts = is_shared_between_hosts;
	return store;
}

void store_destroy(struct store *store)
{
	free(store->segment_path);
	free(store->path);
	free(store);
}

bool store_keep_open(const struct store *store, struct ledger **ledger, enum ledger_mode mode,
		     struct fault *fault)
{
	guard_check_may_use_disk();
	if (*ledger && ledger_condition(*ledger) != LEDGER_BROKEN)
		return true;
	ledger_close(*ledger);
	if (!(*ledger = ledger_open(store->path, mode, fault)))
		return false;
	ledger_set_patience(*ledger, 0.5);
	ledger_set_cache(*ledger, CACHE_KIB);
	return true;
}

void store_begin_write(struct store *store, struct ledger *ledger)
{
	int64_t epoch = store->epoch;

	guard_check_may_use_disk();
	if (ledger_begin_claimed(ledger, epoch))
		return;
	store->is_fenced = true;
	/* It was our own writer that claimed again, which sets the epoch and then lifts the fence.
	 */
	if (store->epoch != epoch)
		store->is_fenced = false;
}
