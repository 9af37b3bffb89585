/* Slurm's associations, people and QOS, as far as the ledger needs them. */
#ifndef SLEDGER_BASE_TREE_H
#define SLEDGER_BASE_TREE_H

#include "common/base/index.h"

#define SHARES_OF_PARENT UINT32_MAX
enum { ROOT = 0 };

struct association {
	const char *account;
	const char *user;	    /* "" for an account */
	const char *partition;	    /* "" unless the user's association is for one partition */
	const char *parent_account; /* for an account */
	uint32_t id;		    /* Slurm's */
	uint32_t shares;
	bool retired; /* unknown to Slurm now, but it has a past in the ledger */

	/* Positions, set by tree_finish(). */
	uint32_t parent; /* NOWHERE for the root */
	uint32_t end;	 /* one past the last descendant */
	uint32_t wallet; /* itself, or the nearest ancestor that has a wallet */
	uint32_t member; /* a user's first association in the account; for an account, itself */
	uint32_t above;	 /* the wallet over that one; NOWHERE for the root's */
};

/* Slurm's admin levels. These numbers are stored. */
enum role { ROLE_USER, ROLE_OPERATOR, ROLE_ADMINISTRATOR };

struct person {
	uint32_t uid;
	enum role role;
	const char *default_account;
	const char *coordinates; /* accounts, each between two line breaks */
};

/* What a QOS gives and allows a job. */
struct qos_rules {
	int64_t wall_s; /* its MaxWall where limits are enforced, or 0 */
	bool overrides_partition;
	bool denies_on_limit; /* sbatch refuses a job that is over its limits */
};

/* Likewise, one of a user's associations. */
struct user_rules {
	uint32_t association; /* Slurm's id */
	int64_t wall_s;
	const char *qos;	 /* the default */
	const char *allowed_qos; /* between commas; "" where Slurm allows any */
};

struct tree {
	/* Depth first, so a subtree is a range. Users come before sub-accounts. */
	VEC(struct association) associations;
	struct names keys;
	struct id_index ids;

	struct names person_names;
	VEC(struct person) people;

	struct names qos_names;
	VEC(struct qos_rules) qos;
	VEC(struct user_rules) user_rules;
	struct names rule_texts; /* that those point to */
};

struct tree *tree_create(void);
void tree_destroy(struct tree *tree);

/*
 * Copies the strings, which may be NULL, and ignores an association that is there already.
 * Positions mean nothing from here until tree_finish(), which also supplies missing accounts.
 */
void tree_add(struct tree *tree, struct association association);
void tree_add_person(struct tree *tree, const char *name, struct person person);
void tree_add_qos(struct tree *tree, const char *name, struct qos_rules rules);
void tree_add_user_rules(struct tree *tree, struct user_rules rules);
void tree_finish(struct tree *tree);

/* Exactly that association, or NOWHERE. */
uint32_t tree_find(const struct tree *tree, const char *account, const char *user,
		   const char *partition);

/* The account of that name in any letter case, or NOWHERE. `name` may be NULL. */
uint32_t tree_find_account(const struct tree *tree, const char *name);

/* Who pays for a run: the user in that partition, the user, the account, or NOWHERE. */
uint32_t tree_payer(const struct tree *tree, const char *account, const char *user,
		    const char *partition);

/* The user's first association in the account, or the account if there is none. */
uint32_t tree_member(const struct tree *tree, uint32_t account, const char *user);

/* The top-level wallet over an association: the one that competes with other accounts. */
uint32_t tree_top(const struct tree *tree, uint32_t association);

static inline struct association *tree_at(const struct tree *tree, uint32_t position)
{
	return &tree->associations.items[position];
}

/* The user's, or the account's. */
static inline const char *tree_name(const struct tree *tree, uint32_t position)
{
	return *tree_at(tree, position)->user ? tree_at(tree, position)->user
					      : tree_at(tree, position)->account;
}

static inline uint32_t tree_size(const struct tree *tree)
{
	return (uint32_t)tree->associations.count;
}

#endif
