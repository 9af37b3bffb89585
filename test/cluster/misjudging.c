/*
 * Linked into a copy of libsledger, so that each job is estimated at a sixteenth of its rate. A run
 * on several nodes is taken for that too, so its real rate shows only when it shrinks to one.
 *
 * With NEVER_CUTS in its environment, the refresher hangs just before it would cut a time limit.
 */
#include <unistd.h>

#include "common/pricing/run_price.h"
#include "plugins/controller/job_write.h"

enum { TOO_CHEAP_BY = 16 };

void __real_prices_estimate(const struct prices *prices, const struct job_request *request,
			    time_t now, time_t earliest, struct estimate *estimate);
struct price __real_run_price(const struct prices *prices, const struct run *run);
void __real_job_write_reviews(struct job_table *table, const struct verdict *verdict);

void __wrap_prices_estimate(const struct prices *prices, const struct job_request *request,
			    time_t now, time_t earliest, struct estimate *estimate)
{
	__real_prices_estimate(prices, request, now, earliest, estimate);
	estimate->price.rate /= TOO_CHEAP_BY;
}

struct price __wrap_run_price(const struct prices *prices, const struct run *run)
{
	struct price price = __real_run_price(prices, run);

	if (run->resources->nodes > 1)
		price.rate /= TOO_CHEAP_BY;
	return price;
}

void __wrap_job_write_reviews(struct job_table *table, const struct verdict *verdict)
{
	while (verdict->ranking->cuts.count && getenv("NEVER_CUTS"))
		pause();
	__real_job_write_reviews(table, verdict);
}
