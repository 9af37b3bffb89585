/*
 * Three clusters in one process, with real ledgers, that exchange through a real MariaDB. A seed
 * decides all that happens: which statement or answer is lost, which cluster is cut off, and what
 * the others do between one cluster's statements.
 */
#ifndef SLEDGER_TEST_SHARED_WORLD_H
#define SLEDGER_TEST_SHARED_WORLD_H

#include "common/ledger/change.h"
#include "tools/clusters/exchange.h"

enum { CLUSTERS = 3 };

struct cluster {
	struct exchange exchange;
	struct ledger *ledger;
	bool is_cut_off, is_in_round;

	/* Its controller, which knows the ledger as it was at `revision`. */
	struct allocations *booked;
	int64_t ledger_id, revision;
	job_vec jobs;
};

struct world {
	uint64_t seed, dice;
	time_t now;
	struct settings *settings;
	struct tree *tree;
	struct cluster clusters[CLUSTERS];
	void (*act)(struct cluster *cluster); /* one thing that a story has a cluster do */
	long rounds, lost, late;
};

extern struct world world;

/* From 0 to `bound` - 1. */
int64_t roll(int64_t bound);

__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);
void require(bool is_so, const struct fault *fault);

/* So many steps, with faults. */
void live(int steps);

/* With no faults, until every cluster has had several turns. `between` may be NULL. */
void heal(void (*between)(struct cluster *cluster));

struct change change_at(struct cluster *cluster);
void grant(struct cluster *cluster, const char *account, micro_su amount);
void charge(struct cluster *cluster, uint32_t payer, int64_t job_id, micro_su amount);

/* Has the cluster's controller read the ledger again. */
void reload(struct cluster *cluster);

/* Fails unless every cluster has the same balances. */
void require_agreement(void);

/* The stories. Each returns how often it saw what it is about. */
long spend_against_leases(void);
long change_at_once(void);

#endif
