/* What a caller may see. Whoever can read the ledger's files sees all. */
#ifndef SLEDGER_SUPPORT_ACCESS_H
#define SLEDGER_SUPPORT_ACCESS_H

#include "tools/commands/support/reading.h"

struct access {
	const struct tree *tree;
	enum role role;
	bool sees_all, private_usage;
	const char *user, *default_account; /* "" if Slurm does not know the caller */
	uint8_t *ties;			    /* of the caller to each account */
};

struct access access_for(const struct snapshot *snapshot, const struct site *site,
			 const struct request *request);
void access_free(struct access *access);

/* An account's or a user's totals and wallet. */
bool access_sees(const struct access *access, uint32_t association);

/* A user's jobs, or with "" the entries of the account itself. `account` may be NOWHERE. */
bool access_sees_jobs(const struct access *access, uint32_t account, const char *user);

/* Of that account or one above it. `account` may be NOWHERE. */
bool access_coordinates(const struct access *access, uint32_t account);

/* Is the caller a member of this very account? */
bool access_is_member(const struct access *access, uint32_t account);

/*
 * The account that the request's "account" names, or ROOT if none is named. NOWHERE, with a
 * fault, for one that is unknown or not the caller's to see.
 */
uint32_t access_account(const struct access *access, const struct snapshot *snapshot,
			const struct request *request, struct fault *fault);

/*
 * The request's "user" as the ledger spells it, or NULL if none is named. It fails, in the same
 * words, for one who is unknown and for one who is not the caller's to see.
 */
bool access_user(const struct access *access, const struct request *request, const char **user,
		 struct fault *fault);

#endif
