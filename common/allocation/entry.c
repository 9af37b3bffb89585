#include "common/allocation/entry.h"

#include <string.h>

#include "common/base/text.h"

void entry_keep(struct entry *entry)
{
	size_t size = 0;

	for (size_t i = 0; i < ENTRY_NAMES; i++)
		size += strlen(entry->names[i]) + 1;
	char *block = NEW(char, size);

	for (size_t i = 0; i < ENTRY_NAMES; i++) {
		char *end = stpcpy(block, entry->names[i]);

		entry->names[i] = block;
		block = end + 1;
	}
}

void entry_release(struct entry *entry)
{
	free((char *)entry->names[0]);
}

void entries_release(entry_vec *entries)
{
	VEC_EACH (entry, *entries)
		entry_release(entry);
	VEC_FREE(*entries);
}

bool entry_raises_use(const struct entry *entry)
{
	return entry->kind == ENTRY_CHARGE || entry->kind == ENTRY_ITEM ||
	       entry->kind == ENTRY_ACCRUAL;
}

bool entry_changes_use(const struct entry *entry)
{
	return entry_raises_use(entry) || entry->kind == ENTRY_REFUND ||
	       entry->kind == ENTRY_ADJUST;
}

bool entry_changes_allocation(const struct entry *entry)
{
	switch (entry->kind) {
	case ENTRY_GRANT:
	case ENTRY_TRANSFER:
	case ENTRY_SET_ALLOCATION:
	case ENTRY_SET_UNLIMITED:
	case ENTRY_REVOKE:
	case ENTRY_AMEND:
		return true;
	default:
		return false;
	}
}

struct entry entry_opposite(const struct entry *entry)
{
	struct entry opposite = *entry;

	opposite.id = opposite.origin = opposite.origin_id = opposite.change = 0;
	opposite.revokes_id = entry->id;
	opposite.names[REASON] = "";
	if (entry->kind == ENTRY_CHARGE) {
		opposite.kind = ENTRY_ADJUST;
		opposite.corrects_id = entry->id;
		return opposite;
	}
	opposite.su = -entry->su;
	if (entry_changes_allocation(entry)) {
		opposite.kind = ENTRY_REVOKE;
		opposite.corrects_id = entry->id;
	} else if (entry->kind == ENTRY_ITEM || entry->kind == ENTRY_REFUND) {
		opposite.quantity = -entry->quantity;
	} else if (entry->kind == ENTRY_ACCRUAL) {
		opposite.elapsed_s = -entry->elapsed_s;
	}
	return opposite;
}

static void join_nearest_spans(struct run_spans *spans)
{
	struct run_span *at = spans->at;
	size_t first = 0;

	for (size_t i = 1; i + 1 < spans->count; i++)
		if (at[i + 1].to - at[i].from < at[first + 1].to - at[first].from)
			first = i;
	at[first].to = at[first + 1].to;
	at[first].ran_s += at[first + 1].ran_s;
	spans->count--;
	for (size_t i = first + 1; i < spans->count; i++)
		at[i] = at[i + 1];
}

void run_spans_add(struct run_spans *spans, time_t from, time_t to)
{
	if (spans->count)
		from = GREATER(from, spans->at[spans->count - 1].to);
	if (to <= from)
		return;
	if (spans->count && spans->at[spans->count - 1].to == from) {
		spans->at[spans->count - 1].to = to;
		spans->at[spans->count - 1].ran_s += to - from;
		return;
	}
	if (spans->count == RUN_SPANS_MAX)
		join_nearest_spans(spans);
	spans->at[spans->count++] = (struct run_span){ .from = from, .to = to, .ran_s = to - from };
}

void entry_set_spans(struct entry *entry, const struct run_spans *spans, struct spans_text *text)
{
	char *end = text->text;

	entry->names[SPANS] = "";
	if (!spans->count ||
	    (spans->at[0].from <= entry->started && spans->at[0].to >= entry->ended))
		return;
	for (size_t i = 0; i < spans->count; i++) {
		const struct run_span *span = &spans->at[i];
		size_t room = (size_t)(text->text + sizeof(text->text) - end);

		end += snprintf(end, room, "%s[%ld,%ld,%ld]", i ? "," : "[", (long)span->from,
				(long)span->to, (long)span->ran_s);
	}
	stpcpy(end, "]");
	entry->names[SPANS] = text->text;
}

static int64_t take_number(const char **text)
{
	char *end;
	int64_t number = strtoll(*text + strcspn(*text, "0123456789"), &end, 10);

	*text = end;
	return number;
}

struct run_spans entry_spans(const struct entry *entry)
{
	const char *rest = entry->names[SPANS];
	struct run_spans spans;

	spans.count = 0;
	while (*rest && spans.count < RUN_SPANS_MAX) {
		int64_t from = take_number(&rest);
		int64_t to = take_number(&rest);
		int64_t ran_s = take_number(&rest);
		struct run_span span = { .from = GREATER(from, entry->started),
					 .to = LESSER(to, entry->ended) };

		if (span.to <= span.from || ran_s <= 0)
			continue;
		ran_s = LESSER(ran_s, to - from);
		span.ran_s = GREATER(money_scale(ran_s, span.to - span.from, to - from), 1);
		spans.at[spans.count++] = span;
	}
	if (!spans.count)
		spans.at[spans.count++] =
			(struct run_span){ .from = entry->started,
					   .to = entry->ended,
					   .ran_s = entry->ended - entry->started };
	return spans;
}

/* The part of an amount, spread over the time that was run, that falls before `when`. */
static int64_t part_before(const struct run_spans *spans, int64_t amount, time_t when)
{
	int64_t before_s = 0;
	int64_t all_s = 0;

	if (when <= spans->at[0].from)
		return 0;
	if (when >= spans->at[spans->count - 1].to)
		return amount;
	for (size_t i = 0; i < spans->count; i++) {
		const struct run_span *span = &spans->at[i];

		all_s += span->ran_s;
		if (when >= span->to)
			before_s += span->ran_s;
		else if (when > span->from)
			before_s +=
				money_scale(span->ran_s, when - span->from, span->to - span->from);
	}
	return money_scale(amount, before_s, all_s);
}

static int64_t part_between(const struct run_spans *spans, int64_t amount, time_t from, time_t to)
{
	return part_before(spans, amount, to) - part_before(spans, amount, from);
}

micro_su entry_between(const struct entry *entry, time_t from, time_t to)
{
	struct run_spans spans = entry_spans(entry);

	return part_between(&spans, entry->su, from, to);
}

micro_su entry_in_months(const struct entry *entry, int64_t from, int64_t to)
{
	return money_scale(entry->su, to, entry->months) -
	       money_scale(entry->su, from, entry->months);
}

static int first_day_of_entry(const struct entry *entry, const struct calendar *calendar)
{
	if (entry->months)
		return first_day_of((int)entry->month);
	if (entry->last_day)
		return (int)entry->first_day;
	return calendar_day(calendar, entry->started);
}

bool entry_keep_out_of_closed_months(struct entry *entry, const struct calendar *calendar,
				     int first_open_day, int today)
{
	bool is_run = entry->kind == ENTRY_CHARGE || entry->kind == ENTRY_ACCRUAL;

	if (!entry_changes_use(entry) && !entry_changes_allocation(entry))
		return false;
	if (!first_open_day || entry->kind == ENTRY_AMEND ||
	    first_day_of_entry(entry, calendar) >= first_open_day)
		return false;
	entry->moved_before = GREATER(entry->moved_before, first_open_day);
	if (entry->moved_to >= first_open_day)
		return true;
	if (is_run && entry->ended >= calendar_start(calendar, first_open_day))
		entry->moved_to = first_open_day;
	else
		entry->moved_to = GREATER(today, first_open_day);
	return true;
}

struct day_visitor {
	void (*add)(const struct entry *entry, struct day_use use, void *context);
	void *context;
};

static void count_on_day(const struct entry *entry, struct day_use use, struct day_visitor visitor)
{
	if (use.day < entry->moved_before)
		use.day = (int)entry->moved_to;
	if (!entry_raises_use(entry))
		use.used = -use.used;
	visitor.add(entry, use, visitor.context);
}

/* An amount for a whole period counts in even parts, each on the first day of a month. */
static void spread_over_months(const struct entry *entry, struct day_visitor visitor)
{
	for (int i = 0; i < entry->months; i++)
		count_on_day(entry,
			     (struct day_use){ .day = first_day_of((int)entry->month + i),
					       .used = entry_in_months(entry, i, i + 1) },
			     visitor);
}

static void spread_over_days(const struct entry *entry, struct day_visitor visitor)
{
	int days = (int)(entry->last_day - entry->first_day + 1);

	for (int i = 0; i < days; i++)
		count_on_day(entry,
			     (struct day_use){ .day = (int)entry->first_day + i,
					       .used = money_scale(entry->su, i + 1, days) -
						       money_scale(entry->su, i, days) },
			     visitor);
}

/* A charge that is revoked takes its run with it. */
static int runs_in(const struct entry *entry)
{
	if (entry->kind == ENTRY_CHARGE)
		return 1;
	if (entry->kind == ENTRY_ADJUST && entry->revokes_id &&
	    entry->revokes_id == entry->corrects_id)
		return -1;
	return 0;
}

static void spread_over_time(const struct entry *entry, const struct calendar *calendar,
			     struct day_visitor visitor)
{
	int runs = runs_in(entry);
	int64_t elapsed_s = runs * entry->elapsed_s;
	int first = calendar_day(calendar, entry->started);
	int last = calendar_day(calendar, GREATER(entry->ended - 1, entry->started));
	struct run_spans spans = entry_spans(entry);
	time_t from = INT64_MIN;

	if (entry->kind == ENTRY_ACCRUAL)
		elapsed_s = entry->elapsed_s;
	for (int day = first; day <= last; day++) {
		time_t to = day < last ? calendar_start(calendar, day + 1) : INT64_MAX;
		struct day_use use = { .day = day,
				       .used = part_between(&spans, entry->su, from, to),
				       .runs = day == last ? runs : 0,
				       .elapsed_s = part_between(&spans, elapsed_s, from, to) };

		count_on_day(entry, use, visitor);
		from = to;
	}
}

void entry_each_day(const struct entry *entry, const struct calendar *calendar,
		    void (*add)(const struct entry *entry, struct day_use use, void *context),
		    void *context)
{
	struct day_visitor visitor = { .add = add, .context = context };

	if (!entry_changes_use(entry))
		return;
	if (entry->months)
		spread_over_months(entry, visitor);
	else if (entry->last_day)
		spread_over_days(entry, visitor);
	else
		spread_over_time(entry, calendar, visitor);
}

const char *entry_kind_name(int64_t kind)
{
	switch (kind) {
	case ENTRY_CHARGE:
		return "charge";
	case ENTRY_REFUND:
		return "refund";
	case ENTRY_ADJUST:
		return "adjust";
	case ENTRY_GRANT:
	case ENTRY_REVOKE:
		return "grant";
	case ENTRY_TRANSFER:
		return "transfer";
	case ENTRY_ITEM:
		return "item";
	case ENTRY_AMEND:
		return "amend";
	case ENTRY_ACCRUAL:
		return "accrual";
	default:
		return "set";
	}
}
