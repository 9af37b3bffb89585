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

char *sbatch_line_balance(struct limit_answer answer, bool is_private)
{
	const struct allocations *all = answer.all;
	uint32_t association = answer.claim.association;
	const struct association *owner = tree_at(all->tree, association);
	const struct balance *balances =
		&all->balances[allocation_at(all, answer.claim.unit, ROOT)];
	uint32_t shown = balances_tightest(balances, all->tree, association);

	if (answer.spendable.limit.position != NOWHERE) {
		answer.is_hidden =
			is_private && !limit_is_own(all->tree, association, answer.spendable.limit);
		return limit_text(&answer);
	}
	if (is_private && shown != owner->member)
		shown = *owner->user ? owner->parent : NOWHERE;
	if (shown == NOWHERE || !balances[shown].limited)
		return NULL;
	return text_make_printable(
		text_format("%s%s has %s of %s %s available %s", tree_name(all->tree, shown),
			    shown == owner->member && *owner->user ? "'s cap" : "",
			    money_brief(balance_available(&balances[shown])).text,
			    money_brief(balances[shown].allocation).text,
			    unit_label(all->policy.units.at[answer.claim.unit].name),
			    allocations_term(all, &balances[shown]).text));
}
