/* Linked into a copy of libsledger, so that each job is estimated at a sixteenth of its rate. */
#include "common/pricing/prices.h"

void __real_prices_estimate(const struct prices *prices, const struct job_request *request,
			    time_t now, time_t earliest, struct estimate *estimate);

void __wrap_prices_estimate(const struct prices *prices, const struct job_request *request,
			    time_t now, time_t earliest, struct estimate *estimate)
{
	__real_prices_estimate(prices, request, now, earliest, estimate);
	estimate->price.rate /= 16;
}
