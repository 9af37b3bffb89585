/* What in Slurm's settings or ours would make charges, limits or the order wrong. */
#ifndef SLEDGER_SUPPORT_ADVICE_H
#define SLEDGER_SUPPORT_ADVICE_H

#include <json.h>

#include "common/pricing/prices.h"
#include "common/settings/site_facts.h"

/* Also the exit status of `check`, as monitoring systems take it. */
enum verdict { FINE, WARNING, FAILURE };

/* Adds a row to the result's "checks", and keeps the worst verdict as its status. */
__attribute__((format(printf, 4, 5))) void advice_report(json_object *result, enum verdict verdict,
							 const char *subject, const char *format,
							 ...);

void advise_on_tariffs(json_object *result, const struct prices *prices);
void advise_on_slurm(json_object *result, const struct prices *prices,
		     const struct site_facts *facts);

#endif
