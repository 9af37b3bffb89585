#include "common/allocation/sbatch_line.h"

#include "common/base/text.h"

void sbatch_line_write_cost(FILE *out, const struct prices *prices, const struct quoted_job *job)
{
	const struct estimate *estimate = &job->estimate;
	const char *unit =
		unit_label(prices_at(prices, job->earliest).units->at[estimate->unit].name);
	micro_su later = estimate->price.rate;
	time_t rise = prices_later_rise(prices, job->request, job->earliest, &later);

	fprintf(out, "this job costs at most %s %s (%s %s/h for %s",
		money_ceiling(job->payment).text, unit, money_ceiling(estimate->price.rate).text,
		unit, duration_text(estimate->limit_s).text);
	if (job->tasks > 1)
		fprintf(out, ", %ld tasks", (long)job->tasks);
	fputc(')', out);
	if (estimate->unpriced)
		fprintf(out, "; that is for whole nodes, since we cannot price %s",
			estimate->unpriced);
	else if (estimate->packed_rate < estimate->price.rate && !job->request->demand.max_nodes)
		fprintf(out, "; with -N %ld it would be %s %s/h", (long)estimate->fewest_nodes,
			money_ceiling(estimate->packed_rate).text, unit);
	if (rise)
		fprintf(out, "; up to %s %s/h if it starts on or after %s",
			money_ceiling(later).text, unit, date_text(rise).text);
}

char *sbatch_line_balance(const struct allocations *all, struct claim claim,
			  struct binding_limit lack, bool is_private)
{
	const struct association *owner = tree_at(all->tree, claim.association);
	size_t unit = lack.position == NOWHERE ? claim.unit : lack.unit;
	const struct balance *balances = &all->balances[allocation_at(all, unit, ROOT)];
	uint32_t own = *owner->user ? owner->parent : NOWHERE;
	uint32_t shown = lack.position != NOWHERE
				 ? lack.position
				 : balances_tightest(balances, all->tree, claim.association);
	char *text = NULL;

	if (is_private && shown != own && shown != owner->member) {
		shown = lack.position == NOWHERE ? own : NOWHERE;
		text = lack.position == NOWHERE ? NULL
						: text_copy("that is more than is available");
	}
	if (shown != NOWHERE && lack.position != NOWHERE &&
	    (lack.is_ungranted || !balances[shown].limited ||
	     claim.amount <= balance_available(&balances[shown]))) {
		char *why = binding_limit_text(all, lack);

		text = text_format("%s%s", lack.is_ungranted ? "" : "that is ", why);
		free(why);
	} else if (shown != NOWHERE && balances[shown].limited) {
		text = text_format("%s%s has %s of %s %s available %s", tree_name(all->tree, shown),
				   shown == owner->member && *owner->user ? "'s cap" : "",
				   money_brief(balance_available(&balances[shown])).text,
				   money_brief(balances[shown].allocation).text,
				   unit_label(all->policy.units.at[unit].name),
				   allocations_term(all, &balances[shown]).text);
	}
	if (lack.awaits_lease) {
		char *longer = text_format("%s%sit will wait until this cluster has a lease for it",
					   text ? text : "", text ? "; " : "");

		free(text);
		text = longer;
	}
	return text ? text_make_printable(text) : NULL;
}
