/*
 * The site's prices now and in the past.
 *
 * A run is priced by the list that was in force when it started, whenever it ends and whoever
 * prices it. Lists are only ever added, so a pointer into one lasts as long as the whole.
 */
#ifndef SLEDGER_PRICING_PRICES_H
#define SLEDGER_PRICING_PRICES_H

#include "common/pricing/estimate.h"
#include "common/settings/settings.h"

/* sledger.conf and Slurm's billing, from one change of either until the next. */
struct price_list {
	time_t since;
	uint32_t first_job; /* submitted under it, or 0; it settles starts in the second of the
			       change */
	struct settings *settings;
	struct billing *billing;
	char *fault; /* why its stored settings cannot be read, so that it prices nothing; or NULL
		      */
};

struct prices {
	VEC(struct price_list) lists; /* oldest first */
	struct hardware *hardware;    /* as it is now */

	/* If it has settings, it is for runs that ended before the first list. */
	struct price_list before_records;
};

/* A queued job pays a dearer tariff this long before its date, so that limits are in place by then.
 */
enum { TARIFF_NOTICE_S = 60 };

/* Takes over the settings and the billing. A unit keeps its position from list to list. */
void prices_add(struct prices *prices, time_t since, struct settings *settings,
		struct billing *billing);
void prices_free(struct prices *prices);

/* The rest need at least one list. */
static inline struct price_list *prices_latest(const struct prices *prices)
{
	return &prices->lists.items[prices->lists.count - 1];
}

/* The latest list, with the tariffs that it has for that moment. */
struct price_book prices_at(const struct prices *prices, time_t when);

/* The list of a job that started then. The earliest stands in for the time before it. */
const struct price_list *prices_list_of_run(const struct prices *prices, time_t started,
					    int64_t job_id);

/* That list, with the tariffs that it has for the start. */
struct price_book prices_of_run(const struct prices *prices, time_t started, int64_t job_id);

/* Without the lists that came after the run's start. It borrows the rest, and is not to be freed.
 */
struct prices prices_until_run(const struct prices *prices, time_t started, int64_t job_id);

/* Any list, with the tariffs that it has for that moment. */
struct price_book prices_book(const struct prices *prices, const struct price_list *list,
			      time_t when);

/* Has every list go by a copy of these settings, and keep Slurm's billing of its own time. */
void prices_replace_settings(struct prices *prices, const struct settings *settings);

/*
 * No controller priced the runs that ended before the first list, so they go by a copy of these
 * settings, and by the earliest weights and factors that any list has.
 */
void prices_cover_earlier_runs(struct prices *prices, const struct settings *settings);

/* For a job that starts at `earliest`, or now if that has passed. Its limit is never NO_TIME_LIMIT.
 */
void prices_estimate(const struct prices *prices, const struct job_request *request, time_t now,
		     time_t earliest, struct estimate *estimate);

/* The highest rate that a later tariff has for the job, if that is above `rate`, and its date; or
 * 0. */
time_t prices_later_rise(const struct prices *prices, const struct job_request *request,
			 time_t after, micro_su *rate);

#endif
