/* A made-up site whose history happens both to the product and to the model. */
#ifndef SLEDGER_BOOKS_WORLD_H
#define SLEDGER_BOOKS_WORLD_H

#include <json.h>

#include "common/fairshare/ranking.h"
#include "common/ledger/ledger.h"
#include "test/books/model.h"
#include "test/unit/support.h"

enum { DAY_ZERO = 20089, RUNS_MAX = 2 * EVENTS_MAX };

extern const char *const account_names[ACCOUNTS], *const member_names[MEMBERS],
							  *const unit_names[UNITS];

/* Its rate is a whole number of millionths a second, so that no rounding comes into it. */
struct lived_run {
	int account, unit, member;
	int64_t per_second;
	struct run_spans spans; /* those that are over */
	struct job job;		/* PHASE_GONE once it is charged */
	struct run_details details;
	time_t ended;
	int moved_to;
	bool is_refunded;
};

struct world {
	uint64_t seed, random;
	struct model model;
	int64_t grant_ids[EVENTS_MAX];
	int changes;
	time_t midnights[DAYS + 1];
	struct lived_run runs[RUNS_MAX];
	int run_count;

	char *path, *settings_path, *segment;
	struct settings *settings;
	struct ledger *ledger;

	/* The controller's. */
	struct tree *tree;
	struct allocations *booked;
	int64_t revision;
	struct ranking ranking;
};

/* What time() says to the product. */
extern time_t world_now;

struct world *world_create(uint64_t seed);
void world_destroy(struct world *world);
int world_draw(struct world *world, int bound);
int world_day(const struct world *world, time_t when);
struct short_text world_date(int day);
struct short_text world_month(int month);

/* Runs the command's own code on these words. NULL if it refuses; otherwise to be put. */
__attribute__((format(printf, 2, 3))) json_object *world_command(struct world *world,
								 const char *format, ...);

/* Gives the ledger the model's tree, as the controller would record it. */
void world_save_tree(struct world *world);

/* Does what a refresh does with the books, and tells the model what the live jobs will spend. */
void world_refresh(struct world *world);

/* Adds what a run at that rate spends on each day. */
void world_spread(const struct world *world, int64_t *days, time_t from, time_t to,
		  int64_t per_second);

/* history.c: lets some time pass, and has one thing happen. Returns its name, or NULL. */
const char *history_step(struct world *world);

#endif
