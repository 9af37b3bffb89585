#include "plugins/controller/publisher.h"

#include <math.h>
#include <string.h>

#include "common/segment/lease_report.h"
#include "plugins/controller/priority_gate.h"

enum { PUBLISH_EVERY_S = 3 };

/* Of wall time, at most, in the associations' write lock. */
static const double SHARES_SHARE = 0.002;

bool publisher_is_due(struct publisher *self, const struct books *books, time_t now)
{
	return health_board_read(self->session->health, &self->health) ||
	       llabs(now - self->published_at) >= PUBLISH_EVERY_S ||
	       (books->booked->leases && self->cached_revision != books->revision);
}

void publisher_write_view(struct publisher *self, const struct books *books,
			  const struct ranking *ranking, const struct job_table *table, time_t now)
{
	const struct store *store = self->session->store;
	struct view_header header;
	struct fault fault;

	health_board_read(self->session->health, &self->health);
	self->health.lock_held_s = table->lock_held_s;
	self->health.lock_longest_s = table->lock_longest_s;
	memset(&header, 0, sizeof(header));
	header.ledger_id = books->ledger_id;
	header.epoch = GREATER(store->epoch, books->stored_epoch);
	header.revision = books->revision;
	header.knows_balances = books_are_known(books);
	header.at = self->published_at = now;
	header.uptime_s = clock_read(CLOCK_BOOTTIME);
	header.health = self->health;
	header.facts = self->facts;
	header.facts.sets_priorities = self->shares_are_due = priority_gate_is_open();
	bool is_written =
		store->is_fenced || view_publish(store->segment_path, header, books->wallet_set,
						 books->booked, ranking, &table->jobs, &fault);

	if (is_written && !store->is_fenced && ranking->lease_uses && books_are_known(books))
		is_written = lease_report_publish(
			store->segment_path,
			(struct lease_report_header){ .ledger_id = books->ledger_id,
						      .revision = self->cached_revision,
						      .uptime_s = header.uptime_s },
			books->booked, ranking->lease_uses, &fault);
	health_board_report(self->session->health, ISSUE_VIEW, is_written ? NULL : &fault);
}

struct showing {
	const struct tree *tree;
	struct shown_share *shares;
};

static bool tell_share(uint32_t id, struct shown_share *share, void *context)
{
	const struct showing *showing = context;
	uint32_t position = id_index_find(&showing->tree->ids, id);

	if (position != NOWHERE)
		*share = showing->shares[position];
	return position != NOWHERE;
}

void publisher_show_shares(struct publisher *self, const struct books *books,
			   const struct ranking *ranking, time_t now)
{
	const struct wallet_set *set = books->wallet_set;

	if (!self->shares_are_due || clock_seconds() < self->next_shares)
		return;
	struct showing showing = { .tree = set->tree,
				   .shares = NEW(struct shown_share, tree_size(set->tree)) };

	for (uint32_t i = 0; i < tree_size(set->tree); i++) {
		uint32_t wallet = tree_at(set->tree, i)->wallet;
		micro_su settled = wallet_settled(&set->wallets[wallet], &set->policy, now);

		showing.shares[i] = (struct shown_share){
			.value = money_in_su(settled - ranking->paid[wallet]),
			.factor = standing_factor(&set->policy, ranking->next_standing[i],
						  ranking->demoted[i] & 1),
		};
	}
	double start = clock_seconds();

	ctld_show_shares(tell_share, &showing);
	double took = clock_seconds() - start;

	self->health.association_lock_s += took;
	self->next_shares = start + fmin(took / SHARES_SHARE, PUBLISH_EVERY_S);
	self->shares_are_due = false;
	free(showing.shares);
}
