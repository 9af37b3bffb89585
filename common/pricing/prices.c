#include "common/pricing/prices.h"

void prices_add(struct prices *prices, time_t since, struct settings *settings,
		struct billing *billing)
{
	/* A clock that has stepped back must not put a list before the one that it replaces. */
	if (prices->lists.count) {
		since = GREATER(since, prices_latest(prices)->since);
		units_follow(&settings->policy.units,
			     &prices_latest(prices)->settings->policy.units);
	}
	VEC_PUSH(prices->lists, (struct price_list){ since, 0, settings, billing });
}

void prices_free(struct prices *prices)
{
	VEC_EACH (list, prices->lists) {
		settings_destroy(list->settings);
		billing_destroy(list->billing);
	}
	VEC_FREE(prices->lists);
	hardware_destroy(prices->hardware);
	prices->hardware = NULL;
}

static struct price_book book_of(const struct prices *prices, const struct price_list *list,
				 time_t when)
{
	return (struct price_book){ settings_tariffs(list->settings, when), list->billing,
				    prices->hardware, &list->settings->policy.units };
}

struct price_book prices_at(const struct prices *prices, time_t when)
{
	return book_of(prices, prices_latest(prices), when);
}

const struct price_list *prices_list_of_run(const struct prices *prices, time_t started,
					    int64_t job_id)
{
	const struct price_list *list = prices_latest(prices);

	while (list > prices->lists.items && started <= list->since &&
	       !(started == list->since && list->first_job && job_id >= list->first_job))
		list--;
	return list;
}

struct price_book prices_of_run(const struct prices *prices, time_t started, int64_t job_id)
{
	return book_of(prices, prices_list_of_run(prices, started, job_id), started);
}

void prices_estimate(const struct prices *prices, const struct job_request *request, time_t now,
		     time_t earliest, struct estimate *estimate)
{
	struct price_book book = prices_at(prices, GREATER(now, earliest));
	struct price_book soon = prices_at(prices, GREATER(now + TARIFF_NOTICE_S, earliest));

	estimate_job(book, request, estimate);
	if (soon.tariffs != book.tariffs) {
		struct estimate then;

		estimate_job(soon, request, &then);
		if (then.price.rate > estimate->price.rate || then.unit != estimate->unit)
			*estimate = then;
	}
	if (estimate->limit_s == NO_TIME_LIMIT)
		estimate->limit_s = prices_latest(prices)->settings->policy.unlimited_time_s;
}

time_t prices_later_rise(const struct prices *prices, const struct job_request *request,
			 time_t after, micro_su *rate)
{
	micro_su present = *rate;
	time_t first = 0;

	VEC_EACH (tariffs, prices_latest(prices)->settings->tariffs) {
		time_t from = zone_moment(tariffs->from);
		struct estimate then;

		if (from <= after)
			continue;
		estimate_job(prices_at(prices, from), request, &then);
		if (!first && then.price.rate > present)
			first = from;
		*rate = GREATER(*rate, then.price.rate);
	}
	return first;
}
