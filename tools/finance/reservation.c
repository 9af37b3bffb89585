#include "tools/finance/reservation.h"

#include <string.h>

#include "common/base/text.h"
#include "common/pricing/resources.h"
#include "tools/watch/answer.h"

/* The name comes last, because it may have any character. */
#define FORMAT "format=ID,TimeStart,TimeEnd,Nodenames,TRES,Flags,Associations,Name"
enum { ID, START, END, NODES, TRES, FLAG_LIST, ASSOCIATIONS, NAME, FIELDS };

/* Slurm reads no time before 1970-01-13 in this form. */
enum { EARLIEST_S = 2000000 };

static bool has_flag(const char *flags, const char *wanted)
{
	for (char flag[64]; text_next_item(&flags, ",", flag, sizeof(flag));)
		if (!strcmp(flag, wanted))
			return true;
	return false;
}

static void take_row(char **fields, void *context)
{
	reservation_vec *list = context;
	struct resources resources = { 0 };
	int64_t start;
	int64_t end;

	if (!parse_count(fields[START], &start) || !parse_count(fields[END], &end) ||
	    !*fields[NAME] || has_flag(fields[FLAG_LIST], "TIME_FLOAT"))
		return;
	resources_parse(fields[TRES], &resources);
	VEC_PUSH(*list,
		 (struct reservation){ .id = text_copy(fields[ID]),
				       .name = text_copy(fields[NAME]),
				       .node_list = text_copy(fields[NODES]),
				       .associations = text_copy(fields[ASSOCIATIONS]),
				       .start = start,
				       .end = end,
				       .cpus = resources.cpus,
				       .is_maintenance = has_flag(fields[FLAG_LIST], "MAINT"),
				       .is_flexible = has_flag(fields[FLAG_LIST], "FLEX") });
}

static int by_name_and_start(const void *left, const void *right)
{
	const struct reservation *a = left;
	const struct reservation *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : COMPARE(a->start, b->start);
}

bool reservations_read(const char *cluster, time_t since, reservation_vec *list,
		       struct fault *fault)
{
	char *where = text_format("clusters=%s", cluster);
	char *start = text_format("start=uts%ld", (long)GREATER(since, EARLIEST_S));
	char *end = text_format("end=uts%ld", (long)(time(NULL) + 366 * DAY));
	const char *const command[] = { "sacctmgr", "-nP", "show", "reservation", where,
					start,	    end,   FORMAT, NULL };
	bool done = slurm_ask((struct question){ .command = command,
						 .advice = "reservations are read from slurmdbd, "
							   "so see that it runs",
						 .fields = FIELDS,
						 .separator = "|",
						 .take_row = take_row,
						 .context = list },
			      fault);

	VEC_SORT(*list, by_name_and_start);
	free(end);
	free(start);
	free(where);
	if (!done)
		fault->code = FAULT_UNAVAILABLE;
	return done;
}

void reservations_free(reservation_vec *list)
{
	VEC_EACH (reservation, *list) {
		free(reservation->id);
		free(reservation->name);
		free(reservation->node_list);
		free(reservation->associations);
	}
	VEC_FREE(*list);
}

int reservation_accounts(const struct reservation *reservation, const struct tree *tree,
			 uint32_t *first)
{
	const char *rest = reservation->associations;

	*first = NOWHERE;
	for (char word[24]; text_next_item(&rest, ",", word, sizeof(word));) {
		int64_t id;

		if (!parse_count(word, &id))
			continue;
		uint32_t account = id_index_find(&tree->ids, (uint32_t)id);

		if (account != NOWHERE && *tree_at(tree, account)->user)
			account = tree_at(tree, account)->parent;
		if (account == NOWHERE || account == ROOT || account == *first)
			continue;
		if (*first != NOWHERE)
			return 2;
		*first = account;
	}
	return *first != NOWHERE;
}

uint32_t reservation_payer(const struct reservation *reservation,
			   const struct reservation_rule *rule, const struct tree *tree)
{
	uint32_t account;

	if (*rule->payer)
		return tree_find_account(tree, rule->payer);
	return reservation_accounts(reservation, tree, &account) == 1 ? account : NOWHERE;
}
