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
	VEC_PUSH(prices->lists,
		 (struct price_list){ .since = since, .settings = settings, .billing = billing });
}

static void free_list(struct price_list *list)
{
	settings_destroy(list->settings);
	billing_destroy(list->billing);
	free(list->fault);
}

void prices_free(struct prices *prices)
{
	VEC_EACH (list, prices->lists)
		free_list(list);
	free_list(&prices->before_records);
	free(prices->lists.items);
	hardware_destroy(prices->hardware);
	*prices = (struct prices){ 0 };
}

void prices_replace_settings(struct prices *prices, const struct settings *settings)
{
	VEC_EACH (list, prices->lists) {
		settings_destroy(list->settings);
		free(list->fault);
		list->settings = settings_copy(settings);
		list->fault = NULL;
	}
}

void prices_cover_earlier_runs(struct prices *prices, const struct settings *settings)
{
	struct billing *earliest = billing_copy(prices->lists.items[0].billing);

	VEC_EACH (list, prices->lists)
		billing_add_missing(earliest, list->billing);
	free_list(&prices->before_records);
	prices->before_records =
		(struct price_list){ .settings = settings_copy(settings), .billing = earliest };
}

struct price_book prices_book(const struct prices *prices, const struct price_list *list,
			      time_t when)
{
	return (struct price_book){ .tariffs = settings_tariffs(list->settings, when),
				    .billing = list->billing,
				    .hardware = prices->hardware,
				    .units = &list->settings->policy.units };
}

struct price_book prices_at(const struct prices *prices, time_t when)
{
	return prices_book(prices, prices_latest(prices), when);
}

static bool was_in_force(const struct price_list *list, time_t started, int64_t job_id)
{
	if (started != list->since)
		return started > list->since;
	return list->first_job && job_id >= list->first_job;
}

const struct price_list *prices_list_of_run(const struct prices *prices, time_t started,
					    int64_t job_id)
{
	const struct price_list *list = prices_latest(prices);

	while (list > prices->lists.items && !was_in_force(list, started, job_id))
		list--;
	return list;
}

struct price_book prices_of_run(const struct prices *prices, time_t started, int64_t job_id)
{
	return prices_book(prices, prices_list_of_run(prices, started, job_id), started);
}

struct prices prices_until_run(const struct prices *prices, time_t started, int64_t job_id)
{
	struct prices then = *prices;

	then.lists.count =
		(size_t)(prices_list_of_run(prices, started, job_id) - prices->lists.items) + 1;
	return then;
}

static void estimate_at(const struct prices *prices, const struct job_request *request, time_t when,
			struct estimate *estimate)
{
	estimate_job(prices_at(prices, when), request, estimate);
	if (reservation_is_prepaid(prices_latest(prices)->settings, request->reservation))
		estimate->price.rate = estimate->packed_rate = 0;
}

void prices_estimate(const struct prices *prices, const struct job_request *request, time_t now,
		     time_t earliest, struct estimate *estimate)
{
	time_t first = GREATER(now, earliest);
	time_t soon = GREATER(now + TARIFF_NOTICE_S, earliest);

	estimate_at(prices, request, first, estimate);
	if (prices_at(prices, soon).tariffs != prices_at(prices, first).tariffs) {
		struct estimate then;

		estimate_at(prices, request, soon, &then);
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
		estimate_at(prices, request, from, &then);
		if (!first && then.price.rate > present)
			first = from;
		*rate = GREATER(*rate, then.price.rate);
	}
	return first;
}
