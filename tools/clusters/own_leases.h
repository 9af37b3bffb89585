/* This cluster's leases during one exchange. common/leases/leases.h has the rules that the order
 * here keeps. */
#ifndef SLEDGER_CLUSTERS_OWN_LEASES_H
#define SLEDGER_CLUSTERS_OWN_LEASES_H

#include "common/segment/lease_report.h"
#include "tools/clusters/database.h"

/* Starts zeroed. */
struct own_leases {
	lease_vec rows;
	VEC(struct lease_plan {
		micro_su raise; /* counts only once the others' leases have been read after it */
		bool is_to_publish, is_to_save, is_reported;
	}) plans;
	struct names keys;
	bool has_moved; /* some lease is raised or lowered */
	bool has_new_holder;
};

/* Inside a transaction. */
void own_leases_load(struct own_leases *own, struct ledger *ledger);
void own_leases_free(struct own_leases *own);

/* Keeps each within what the database has for us, which is all that the others allow for. */
void own_leases_keep_within(struct own_leases *own, const lease_vec *published);

/* Knows the report's holders. Then each charge that is sent comes off a lease, and last the report
 * is followed. */
void own_leases_note_holders(struct own_leases *own, const struct lease_report *report);
void own_leases_spend(struct own_leases *own, const struct entry *charge);
void own_leases_follow(struct own_leases *own, const struct lease_report *report, int64_t clusters,
		       bool may_raise);

/* Borrows their names; only the list is to be freed. */
lease_vec own_leases_to_publish(const struct own_leases *own, bool all);

/* Inside a write transaction. */
void own_leases_save(const struct own_leases *own, struct ledger *ledger, bool with_raises);

#endif
