#include "common/allocation/limit_words.h"

#include "common/base/text.h"

bool limit_is_own(const struct tree *tree, uint32_t association, struct binding_limit limit)
{
	const struct association *owner = tree_at(tree, association);

	return limit.position == owner->member || (*owner->user && limit.position == owner->parent);
}

const char *limit_kind_name(struct binding_limit limit)
{
	switch (limit.kind) {
	case LIMIT_OF_GRANTS:
		return limit.stop_at == MICRO ? "grant" : "ladder";
	case LIMIT_OF_STOP:
		return "ladder";
	case LIMIT_OF_CAP:
		return "cap";
	case LIMIT_OF_NO_GRANT:
		return "no_grant";
	case LIMIT_OF_LEASE:
		return "lease";
	default:
		return "unknown";
	}
}

static const char *label_of(const struct limit_answer *answer, size_t unit)
{
	return unit_label(answer->all->policy.units.at[unit].name);
}

/* Rounded down, so that a job of the amount that is shown fits. */
static void write_spendable(FILE *out, const struct limit_answer *answer)
{
	micro_su amount = answer->spendable.amount;
	micro_su step = amount < 10 * MICRO ? MICRO / 10000 : MICRO / 100;

	fprintf(out, "%s %s", money_brief(amount - amount % step).text,
		label_of(answer, answer->claim.unit));
}

static void write_no_grant(FILE *out, const struct limit_answer *answer, const char *account)
{
	const struct binding_limit *limit = &answer->spendable.limit;
	const struct claim *claim = &answer->claim;
	const struct calendar *calendar = &answer->all->calendar;

	if (limit->from_day > calendar_day(calendar, claim->start)) {
		fprintf(out, "%s's grant ends on %s, and this job could run until %s", account,
			day_text(limit->from_day - 1).text,
			day_text(calendar_day(calendar, claim->start + claim->seconds - 1)).text);
		return;
	}
	fprintf(out, "%s has no grant", account);
	if (answer->all->policy.units.count > 1)
		fprintf(out, " in %s", label_of(answer, limit->unit));
	if (limit->from_day)
		fprintf(out, " for %s", day_text(calendar_day(calendar, claim->start)).text);
	else
		fputs(" today", out);
}

static void write_amount(FILE *out, const struct limit_answer *answer,
			 const struct association *whose)
{
	const struct binding_limit *limit = &answer->spendable.limit;

	if (limit->kind == LIMIT_OF_CAP)
		fprintf(out, "%s's cap in ", whose->user);
	fprintf(out, "%s has ", whose->account);
	write_spendable(out, answer);
	fputs(" available", out);
	if (limit->is_shared_out)
		fputs(" for a job of this length", out);
	if (limit->from_day)
		fprintf(out, ", going by what it has from %s", day_text(limit->from_day).text);
	else if (limit->last_day != NO_LAST_DAY)
		fprintf(out, " until %s", day_text(limit->last_day).text);
	if (limit->unit != answer->claim.unit)
		fprintf(out, ", going by its %s", label_of(answer, limit->unit));
	if (limit->stop_at != MICRO)
		fprintf(out, ", before its stop at %s%%",
			money_brief(100 * (micro_su)limit->stop_at).text);
	if (limit->set_aside)
		fprintf(out, ", while %s is leased to other clusters",
			money_brief(limit->set_aside).text);
}

static void write_limit(FILE *out, const struct limit_answer *answer)
{
	const struct binding_limit *limit = &answer->spendable.limit;
	const char *own = tree_at(answer->all->tree, answer->claim.association)->account;

	if (limit->position == NOWHERE) {
		fprintf(out, "no limit stops %s's jobs", own);
		return;
	}
	const struct association *whose = tree_at(answer->all->tree, limit->position);

	if (limit->kind == LIMIT_OF_LEASE)
		fputs("this cluster is still getting a lease for it from the shared budget", out);
	else if (limit->kind == LIMIT_UNDECIDED)
		fputs("its allocation is still being checked", out);
	else if (answer->is_hidden)
		fprintf(out, "a limit above %s applies", own);
	else if (limit->kind == LIMIT_OF_STOP)
		fprintf(out, "an administrator has stopped %s's jobs", whose->account);
	else if (limit->kind == LIMIT_OF_NO_GRANT)
		write_no_grant(out, answer, whose->account);
	else
		write_amount(out, answer, whose);
}

char *limit_text(const struct limit_answer *answer)
{
	struct text_stream stream;

	write_limit(text_stream_open(&stream), answer);
	return text_make_printable(text_stream_close(&stream));
}

char *shortfall_text(const struct limit_answer *answer)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	if (answer->claim.amount)
		fprintf(out, "needs %s %s, but ", money_ceiling(answer->claim.amount).text,
			label_of(answer, answer->claim.unit));
	else
		fputs("costs nothing, but ", out);
	write_limit(out, answer);
	/* The limit that fits would give a hidden figure away. */
	if (answer->fitting_s && !answer->is_hidden)
		fprintf(out, "; a time limit of %s would fit",
			duration_text(answer->fitting_s).text);
	return text_make_printable(text_stream_close(&stream));
}
