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

static void write_balance(FILE *out, const struct purse *purse, struct claim claim)
{
	const struct allocations *all = purse->all;
	const struct association *owner = tree_at(all->tree, claim.association);
	const struct balance *balances = &all->balances[allocation_at(all, claim.unit, ROOT)];
	uint32_t shown = balances_tightest(balances, all->tree, claim.association);

	if (purse->is_private && shown != owner->member)
		shown = *owner->user ? owner->parent : NOWHERE;
	if (shown == NOWHERE || !balances[shown].limited)
		return;
	char *text = text_format("%s%s has %s of %s %s available %s", tree_name(all->tree, shown),
				 shown == owner->member && *owner->user ? "'s cap" : "",
				 money_brief(balance_available(&balances[shown])).text,
				 money_brief(balances[shown].allocation).text,
				 unit_label(all->policy.units.at[claim.unit].name),
				 allocations_term(all, &balances[shown]).text);

	fprintf(out, "; %s", text_make_printable(text));
	free(text);
}

static struct claim claim_for_tasks(const struct asked_money *asked, int64_t tasks)
{
	struct claim claim = asked->claim;

	claim.amount = money_scale(claim.amount, tasks, asked->tasks);
	return claim;
}

/* Where the check would take too long, the refresher will make it. */
static bool is_short(struct funds *funds, struct claim claim, enum lease_test test)
{
	struct binding_limit limit = funds_binding_limit(funds, claim, test);

	return limit.position != NOWHERE && limit.kind != LIMIT_UNDECIDED;
}

static struct limit_answer answer_for(const struct purse *purse, struct funds *funds,
				      struct claim claim)
{
	struct limit_answer answer = { .all = purse->all,
				       .claim = claim,
				       .spendable = funds_spendable(funds, claim) };

	answer.is_hidden = purse->is_private && !limit_is_own(purse->all->tree, claim.association,
							      answer.spendable.limit);
	return answer;
}

static void write_shortfall(FILE *out, const struct purse *purse, struct funds *funds,
			    const struct asked_money *asked, int64_t tasks)
{
	struct limit_answer answer = answer_for(purse, funds, claim_for_tasks(asked, tasks));

	if (!asked->is_later_part && answer.spendable.limit.kind != LIMIT_OF_LEASE)
		answer.fitting_s =
			funds_longest_fit(funds, answer.claim, money_scale(asked->least, tasks, 1));
	char *text = shortfall_text(&answer);

	fputs(text, out);
	free(text);
}

static void write_part_of_array(FILE *out, const struct purse *purse,
				const struct asked_money *asked)
{
	struct limit_answer answer = answer_for(purse, purse->funds, asked->claim);
	micro_su task = GREATER(claim_for_tasks(asked, 1).amount, 1);
	char *text = limit_text(&answer);

	fprintf(out, "; %s", text);
	if (answer.is_hidden || answer.spendable.limit.kind != LIMIT_OF_GRANTS)
		fputs(", so some tasks", out);
	else
		fprintf(out, ", which pays for %ld of the tasks, so the others",
			(long)(answer.spendable.amount / task));
	fputs(" will wait until there is more", out);
	free(text);
}

enum prospect sbatch_line_write_prospect(FILE *out, const struct purse *purse,
					 const struct asked_money *asked)
{
	if (purse->refusing &&
	    is_short(purse->refusing, claim_for_tasks(asked, asked->tasks_at_once),
		     BY_WHOLE_BUDGET)) {
		if (asked->tasks_at_once > 1)
			fprintf(out, "; to run %ld tasks at once, it ", (long)asked->tasks_at_once);
		else
			fputs("; it ", out);
		write_shortfall(out, purse, purse->refusing, asked, asked->tasks_at_once);
		return PROSPECT_REFUSED;
	}
	if (purse->funds && is_short(purse->funds, claim_for_tasks(asked, 1), BY_ALL_LEASES)) {
		fputs(asked->tasks > 1 ? "; it will wait: a task " : "; it will wait: it ", out);
		write_shortfall(out, purse, purse->funds, asked, 1);
		return PROSPECT_WAITS;
	}
	if (purse->funds && asked->tasks > 1 &&
	    is_short(purse->funds, asked->claim, BY_ALL_LEASES)) {
		write_part_of_array(out, purse, asked);
		return PROSPECT_WAITS;
	}
	write_balance(out, purse, asked->claim);
	if (!(purse->demoted & (asked->claim.other_units | 1U << asked->claim.unit)))
		return PROSPECT_FITS;
	fputs("; it will stand behind other accounts' jobs", out);
	return PROSPECT_DEMOTED;
}
