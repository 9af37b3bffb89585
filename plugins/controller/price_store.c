#include "plugins/controller/price_store.h"

#include <string.h>

#include "common/ledger/catalog.h"
#include "plugins/controller/ctld.h"
#include "plugins/controller/guard.h"

struct price_store {
	atomic_uint version;
	time_t created_at;

	struct guard guard;
	struct prices prices;
	uint64_t hardware_hash;	  /* of what the refresher last gave */
	bool has_billing;	  /* Slurm's has been read since the start */
	size_t provisional_lists; /* the latest ones, made before that with an earlier list's */
	size_t saved_lists;
	bool has_saved_own_list;
	struct hardware *hardware_being_saved; /* outside the guard, so only its saver frees it */
};

struct price_store *price_store_create(struct ledger *ledger)
{
	struct price_store *store = NEW(struct price_store, 1);

	store->guard = (struct guard)GUARD(RANK_PRICES);
	store->created_at = time(NULL);
	if (!ledger) {
		store->prices.hardware = hardware_create();
		return store;
	}
	store->prices.hardware = catalog_load_hardware(ledger);
	catalog_load_price_lists(ledger, &store->prices);
	store->saved_lists = store->prices.lists.count;
	return store;
}

bool price_store_recall(struct price_store *store, struct ledger *ledger)
{
	struct prices recalled = { 0 };

	/* Only the refresher, which calls this, changes that. */
	if (!store->saved_lists)
		catalog_load_price_lists(ledger, &recalled);
	if (!recalled.lists.count || ledger_condition(ledger) != LEDGER_SOUND) {
		prices_free(&recalled);
		return false;
	}
	const struct settings *last = prices_latest(&recalled)->settings;

	guard_take(&store->guard);
	store->saved_lists = recalled.lists.count;
	VEC_EACH (list, store->prices.lists) {
		/* The defaults stood in for a file that had gone. */
		if (!*list->settings->text && *last->text) {
			settings_destroy(list->settings);
			list->settings = settings_copy(last);
		}
		prices_add(&recalled, list->since, list->settings, list->billing);
		prices_latest(&recalled)->first_job = list->first_job;
	}
	free(store->prices.lists.items);
	store->prices.lists = recalled.lists;
	store->version++;
	guard_release(&store->guard);
	return true;
}

void price_store_destroy(struct price_store *store)
{
	prices_free(&store->prices);
	free(store);
}

const struct prices *price_store_borrow(struct price_store *store)
{
	guard_take(&store->guard);
	return &store->prices;
}

void price_store_give_back(struct price_store *store)
{
	guard_release(&store->guard);
}

unsigned price_store_version(const struct price_store *store)
{
	return store->version;
}

/* Inside the guard. Takes over the settings. */
static void take_settings(struct price_store *store, struct settings *settings)
{
	struct prices *prices = &store->prices;

	store->version++;
	if (!prices->lists.count) {
		prices_add(prices, time(NULL), settings, billing_create());
		store->provisional_lists++;
		return;
	}
	const struct price_list *latest = prices_latest(prices);
	bool is_our_list = store->has_billing || store->provisional_lists;

	if (is_our_list && !strcmp(latest->settings->text, settings->text)) {
		settings_destroy(settings);
		return;
	}
	prices_add(prices, time(NULL), settings, billing_copy(latest->billing));
	store->provisional_lists += !store->has_billing;
}

enum settings_outcome price_store_read_settings(struct price_store *store, struct fault *fault)
{
	struct prices *prices = &store->prices;
	char *path = ctld_settings_path();

	guard_take(&store->guard);
	bool has_last = prices->lists.count && !prices_latest(prices)->fault;
	bool had_file = has_last && *prices_latest(prices)->settings->text;

	guard_release(&store->guard);
	/* A file that has gone is a fault: the defaults would reset tariffs and release holds. */
	struct settings *settings = settings_load(path, had_file, fault);
	enum settings_outcome outcome = settings ? SETTINGS_TAKEN : SETTINGS_KEPT;

	free(path);
	if (settings && settings->withdrawn)
		ctld_log(LOG_AS_ERROR, "%s", settings->withdrawn);
	if (!settings && !has_last)
		return SETTINGS_LACKING;
	guard_take(&store->guard);
	take_settings(store, settings ? settings : settings_copy(prices_latest(prices)->settings));
	guard_release(&store->guard);
	return outcome;
}

/* Slurm's billing cannot be read while it loads us, so the lists made until then get it now. */
static void take_billing(struct price_store *store, struct billing *billing)
{
	struct price_list *latest = prices_latest(&store->prices);

	if (billing_equals(latest->billing, billing)) {
		billing_destroy(billing);
		return;
	}
	store->version++;
	if (store->has_billing) {
		prices_add(&store->prices, time(NULL), settings_copy(latest->settings), billing);
		return;
	}
	for (size_t back = 0; back < store->provisional_lists; back++) {
		struct price_list *list = latest - back;

		billing_destroy(list->billing);
		list->billing = billing_copy(billing);
	}
	billing_destroy(billing);
}

bool price_store_take_site(struct price_store *store, struct hardware *hardware,
			   struct billing *billing)
{
	uint64_t hash = hardware_hash(hardware);

	guard_take(&store->guard);
	struct hardware *old = store->prices.hardware;
	bool has_changed = hash != store->hardware_hash;

	store->prices.hardware = hardware;
	store->hardware_hash = hash;
	take_billing(store, billing);
	store->has_billing = true;
	guard_release(&store->guard);
	hardware_destroy(old);
	return has_changed;
}

void price_store_catch_up(struct price_store *store, struct job_billing job)
{
	struct prices *prices = &store->prices;
	const struct billing *billing = prices_latest(prices)->billing;
	const struct weights *weights = billing_weights(billing, job.partition);

	if (job.has_nodes && !hardware_partition(prices->hardware, job.partition)) {
		if (prices->hardware != store->hardware_being_saved)
			hardware_destroy(prices->hardware);
		prices->hardware = ctld_hardware();
	}
	if ((job.weights && strcmp(weights ? weights->text : "", job.weights) != 0) ||
	    (*job.qos && billing_usage_factor(billing, job.qos) != job.usage_factor))
		take_billing(store, ctld_billing());
}

void price_store_note_new_job(struct price_store *store, uint32_t job_id)
{
	struct price_list *latest = prices_latest(&store->prices);

	if (latest->first_job)
		return;
	latest->first_job = job_id;
	/* It matters only for a job that starts in the list's own second, and is then saved. */
	store->version += time(NULL) == latest->since;
}

/*
 * A list's parts never change once Slurm's billing has been read, though the array may move. The
 * last one that was saved is saved again, for its first job.
 */
size_t price_store_save(struct price_store *store, struct ledger *ledger)
{
	guard_take(&store->guard);
	size_t unsaved = store->has_billing ? store->prices.lists.count - store->saved_lists : 0;
	size_t count = unsaved + (store->has_billing && store->has_saved_own_list);
	struct price_list *lists =
		memory_copy(store->prices.lists.items + store->prices.lists.count - count, count,
			    sizeof(*lists));

	store->hardware_being_saved = store->has_billing ? store->prices.hardware : NULL;
	guard_release(&store->guard);

	catalog_note_controller_start(ledger, store->created_at);
	if (store->hardware_being_saved)
		catalog_record_hardware(ledger, store->hardware_being_saved, time(NULL));
	for (size_t i = 0; i < count; i++)
		catalog_save_price_list(ledger, &lists[i]);
	free(lists);

	guard_take(&store->guard);
	if (store->hardware_being_saved != store->prices.hardware)
		hardware_destroy(store->hardware_being_saved);
	store->hardware_being_saved = NULL;
	guard_release(&store->guard);
	return unsaved;
}

void price_store_note_saved(struct price_store *store, size_t lists)
{
	guard_take(&store->guard);
	store->saved_lists += lists;
	store->has_saved_own_list |= lists > 0;
	guard_release(&store->guard);
}
