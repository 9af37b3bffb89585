/*
 * The name that an entry has on every cluster: the ledger that made it, and its id there. This is
 * for the sharing_*.c files alone.
 *
 * A ledger that is restored from a backup uses ids again. It finds out when it reads its old
 * entries back: it takes those in like any other cluster's, and gives each new entry that has the
 * id of one another origin, in `renamed`. If the database went back with it, the new entry may get
 * there first. Whoever has the old one then renames that, under its negative id. `aliases` leads
 * from a name to an entry that does not carry it.
 */
#ifndef SLEDGER_LEDGER_SHARING_NAMES_H
#define SLEDGER_LEDGER_SHARING_NAMES_H

#include "common/ledger/sharing.h"

/* The origin of an entry that only makes this ledger agree with the others. */
enum { NOT_SHARED = -1 };

struct shared_name {
	int64_t origin, id;
};

/* Zeros for no entry. */
struct shared_name shared_name_of(struct ledger *ledger, int64_t id);

/* The id that it has here, or 0. */
int64_t shared_name_find(struct ledger *ledger, int64_t origin, int64_t id);

void shared_name_alias(struct ledger *ledger, const struct entry *named, int64_t id);

/* Whatever entry of ours has that id, now or later, is sent under another origin. */
void shared_name_give_up(struct ledger *ledger, struct sharing_state *state, int64_t id);

/* Is the entry the one that we have under its name, as `id`? If not, ours gets another name. */
bool shared_name_recognise(struct ledger *ledger, struct sharing_state *state,
			   const struct entry *entry, int64_t id);

/* sharing_closed.c. The first may move the entry, and the second follows once it is stored. */
bool sharing_keep_out_of_own_close(struct ledger *ledger, const struct sharing_state *state,
				   struct entry *entry);
void sharing_tell_of_move(struct ledger *ledger, const struct entry *moved);

/* Before an entry is stored: if it tells of such a move, makes it here too. */
void sharing_follow_move(struct ledger *ledger, const struct entry *entry);

#endif
