#include "tools/finance/reservation_charging.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/ledger/catalog.h"
#include "tools/commands/support/reading.h"
#include "tools/finance/reservation_bill.h"

/* The view is up to 3 s old, so a part waits for a little longer than that. */
enum { ROUND_S = 30, SETTLING_S = 5, TRIES = 3 };

/* For how long slurmdbd may be behind without sledgerd missing a change until its next start. */
static const time_t LOOK_BACK_S = 7 * DAY;

struct reservation_charger {
	const struct site *site;
	pthread_t thread;
	int stop;
};

/* Every list that a controller recorded, or else the site's own. They have no hardware yet. */
static struct prices load_prices(const struct site *site, const struct snapshot *snapshot)
{
	struct prices prices = { 0 };

	catalog_load_price_lists(snapshot->ledger, &prices);
	if (!prices.lists.count)
		return site_prices(site, snapshot->ledger, snapshot->settings);
	return prices;
}

static bool charges_any(const struct prices *prices, time_t since)
{
	for (size_t i = prices->lists.count; i--;) {
		if (reservations_are_charged(&prices->lists.items[i].settings->items))
			return true;
		if (prices->lists.items[i].since <= since)
			break;
	}
	return false;
}

/* Sets `since` to a midnight, or to -1 if there is nothing to charge. */
static bool choose_start(const struct site *site, time_t *since, struct fault *fault)
{
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, (struct extent){ .without_tree = true }, fault))
		return false;
	const struct calendar *calendar = ledger_calendar(snapshot.ledger);
	struct prices prices = load_prices(site, &snapshot);
	int last_closed = GREATER(snapshot.state.first_open_month - 1, 0);
	int day = calendar_day(calendar, GREATER(*since, prices.lists.items[0].since));

	*since = calendar_start(calendar, GREATER(day, first_day_of(last_closed)));
	*since = GREATER(*since, 0);
	if (!charges_any(&prices, *since))
		*since = -1;
	prices_free(&prices);
	return snapshot_close(&snapshot, true, fault);
}

static bool knows_jobs(const struct snapshot *snapshot)
{
	if (snapshot->live)
		return !*snapshot->view.header.health.issues[ISSUE_LOST_RUNS].text;
	return snapshot_watch_is_fresh(snapshot);
}

static bool make_bill(const struct site *site, struct reservation_round round,
		      struct billing_run run, struct reservation_bill *bill, struct fault *fault)
{
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;
	bool done = knows_jobs(&snapshot) || !round.needs_live_jobs ||
		    FAIL_AS(fault, FAULT_UNAVAILABLE, "it is not known which jobs have run");
	struct prices prices = load_prices(site, &snapshot);

	if (!prices.hardware)
		prices.hardware = catalog_load_hardware(snapshot.ledger);
	if (snapshot_watch_is_fresh(&snapshot))
		run.until = LESSER(run.until, snapshot.view.header.facts.runs_seen_at);
	run.snapshot = &snapshot;
	run.prices = &prices;
	if (done)
		*bill = reservations_bill(&run);
	prices_free(&prices);
	return snapshot_close(&snapshot, done, fault);
}

static bool enter_bill(const struct site *site, const struct reservation_bill *bill,
		       struct fault *fault)
{
	struct change change = { .ledger = site_open_ledger(site, LEDGER_WRITE, fault),
				 .settings = site_settings(site),
				 .author = "sledger" };
	bool done = change.ledger && ledger_charge_reservations(&change, bill, fault);

	change_release(&change);
	if (change.ledger)
		ledger_close(change.ledger);
	return done;
}

static bool charge_once(const struct site *site, struct reservation_round round,
			struct fault *fault)
{
	reservation_vec reservations = { 0 };
	struct reservation_bill bill = { 0 };
	struct billing_run run = { .reservations = &reservations,
				   .since = round.since,
				   .until = time(NULL) - (round.needs_live_jobs ? SETTLING_S : 0) };
	bool done = reservations_read(site->slurm.cluster, round.since, &reservations, fault);

	if (done && reservations.count)
		done = make_bill(site, round, run, &bill, fault);
	if (done && bill.entries.count)
		done = enter_bill(site, &bill, fault);
	entries_release(&bill.entries);
	reservations_free(&reservations);
	return done;
}

bool reservations_charge(const struct site *site, struct reservation_round round,
			 struct fault *fault)
{
	if (!site->slurm.cluster || !site_has_ledger(site))
		return true;
	if (!choose_start(site, &round.since, fault))
		return false;
	if (round.since < 0)
		return true;
	for (int tries = 1; !charge_once(site, round, fault); tries++)
		if (fault->code != FAULT_CONFLICT || tries == TRIES)
			return false;
	return true;
}

static void *keep_charging(void *context)
{
	struct reservation_charger *self = context;
	struct reservation_round round = { .needs_live_jobs = true };
	struct pollfd stop = { .fd = self->stop, .events = POLLIN };
	struct fault last = { 0 };

	while (poll(&stop, 1, ROUND_S * 1000) <= 0) {
		struct fault fault = { 0 };
		time_t began = time(NULL);

		if (reservations_charge(self->site, round, &fault)) {
			round.since = began - LOOK_BACK_S;
			*fault.text = '\0';
		} else if (strcmp(fault.text, last.text) != 0) {
			fprintf(stderr, "sledgerd: reservations will be charged later: %s\n",
				fault.text);
		}
		last = fault;
	}
	return NULL;
}

struct reservation_charger *reservation_charger_start(const struct site *site)
{
	struct reservation_charger *self = NEW(struct reservation_charger, 1);

	self->site = site;
	self->stop = eventfd(0, EFD_CLOEXEC);
	if (self->stop >= 0) {
		errno = pthread_create(&self->thread, NULL, keep_charging, self);
		if (!errno)
			return self;
	}
	fprintf(stderr, "sledgerd: reservations will be charged only by sledger close: %m\n");
	free(self);
	return NULL;
}

void reservation_charger_stop(struct reservation_charger *charger)
{
	if (!charger)
		return;
	eventfd_write(charger->stop, 1);
	pthread_join(charger->thread, NULL);
	close(charger->stop);
	free(charger);
}
