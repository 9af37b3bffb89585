#include "tools/commands/report/cost.h"

#include "common/base/invariant.h"

/* A hundredth of the currency, as `rounded` and as `exact` count. */
static const int64_t CENT = MICRO / 100;
static const __int128 EXACT_CENT = (__int128)MICRO * MICRO / 100;

static int by_invoice(const struct cost_part *a, const struct cost_part *b)
{
	if (a->account != b->account)
		return COMPARE(a->account, b->account);
	if (a->month != b->month)
		return COMPARE(a->month, b->month);
	if (a->unit != b->unit)
		return COMPARE(a->unit, b->unit);
	return COMPARE(a->currency, b->currency);
}

static int by_invoice_and_line(const void *left, const void *right)
{
	const struct cost_part *a = left;
	const struct cost_part *b = right;
	int order = by_invoice(a, b);

	return order ? order : COMPARE(a->line, b->line);
}

/* Like all money, it sticks at the limit. */
static __int128 within_limit(__int128 exact)
{
	const __int128 limit = (__int128)MONEY_LIMIT * MICRO;

	return LESSER(GREATER(exact, -limit), limit);
}

void costs_add(cost_vec *parts, struct cost_part part)
{
	struct cost_part *last = parts->count ? &parts->items[parts->count - 1] : NULL;

	part.exact = within_limit(part.exact);
	if (last && !by_invoice_and_line(last, &part))
		last->exact = within_limit(last->exact + part.exact);
	else
		VEC_PUSH(*parts, part);
}

/* What rounding down takes off it. */
static __int128 loss(__int128 exact)
{
	return (exact % EXACT_CENT + EXACT_CENT) % EXACT_CENT;
}

static int greatest_loss_first(const void *left, const void *right)
{
	const struct cost_part *a = left;
	const struct cost_part *b = right;

	if (loss(a->exact) != loss(b->exact))
		return COMPARE(loss(b->exact), loss(a->exact));
	return COMPARE(a->line, b->line);
}

static void round_invoice(struct cost_part *lines, size_t count)
{
	__int128 exact = 0;

	for (size_t i = 0; i < count; i++)
		exact += lines[i].exact;
	__int128 half = exact < 0 ? -EXACT_CENT / 2 : EXACT_CENT / 2;
	__int128 cents_left = (exact + half) / EXACT_CENT;

	memory_sort(lines, count, sizeof(*lines), greatest_loss_first);
	for (size_t i = 0; i < count; i++) {
		int64_t cents = (int64_t)((lines[i].exact - loss(lines[i].exact)) / EXACT_CENT);

		lines[i].rounded = cents * CENT;
		cents_left -= cents;
	}
	INVARIANT(cents_left >= 0 && cents_left <= (__int128)count);
	for (size_t i = 0; i < count && cents_left > 0; i++, cents_left--)
		lines[i].rounded += CENT;
}

void costs_round(cost_vec *parts)
{
	cost_vec merged = { 0 };
	size_t first = 0;

	VEC_SORT(*parts, by_invoice_and_line);
	VEC_EACH (part, *parts)
		costs_add(&merged, *part);
	free(parts->items);
	*parts = merged;
	for (size_t end = 1; end <= parts->count; end++) {
		if (end < parts->count && !by_invoice(&parts->items[first], &parts->items[end]))
			continue;
		round_invoice(parts->items + first, end - first);
		first = end;
	}
}
