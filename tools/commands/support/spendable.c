#include "tools/commands/support/spendable.h"

#include "tools/output/result.h"

struct limit_answer spendable_answer(const struct allocations *all, struct funds *funds,
				     const struct access *access, struct claim claim)
{
	struct limit_answer answer = { .all = all,
				       .claim = claim,
				       .spendable = funds_spendable(funds, claim) };
	uint32_t position = answer.spendable.limit.position;

	answer.is_hidden = position != NOWHERE && !access_sees(access, position);
	return answer;
}

static void put_limit(json_object *out, const struct limit_answer *answer)
{
	struct binding_limit limit = answer->spendable.limit;
	const struct association *whose = tree_at(answer->all->tree, limit.position);

	if (answer->is_hidden) {
		put_text(out, "kind", "above");
		return;
	}
	put_text(out, "kind", limit_kind_name(limit));
	put_text(out, "account", whose->account);
	put_name(out, "user", whose->user);
	put_text(out, "unit", unit_name(answer->all->policy.units.at[limit.unit].name));
	put_null(out, "until");
	if ((limit.kind == LIMIT_OF_GRANTS || limit.kind == LIMIT_OF_CAP) &&
	    limit.last_day != NO_LAST_DAY)
		put_text(out, "until", day_text(limit.last_day).text);
}

void put_spendable(json_object *row, const struct limit_answer *answer)
{
	put_null(row, "spendable");
	put_null(row, "limited_by");
	put_null(row, "spendable_text");
	if (answer->spendable.limit.position == NOWHERE)
		return;
	json_object *limit = json_object_new_object();
	char *text = limit_text(answer);

	if (!answer->is_hidden)
		put_money(row, "spendable", answer->spendable.amount);
	put_limit(limit, answer);
	json_object_object_add(row, "limited_by", limit);
	put_text(row, "spendable_text", text);
	free(text);
}
