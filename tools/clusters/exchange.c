#include "tools/clusters/exchange.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/snapshot.h"
#include "common/ledger/staging.h"
#include "tools/clusters/entering.h"
#include "tools/clusters/own_leases.h"
#include "tools/clusters/profile.h"

/* In one round, so that neither transaction keeps others waiting. */
enum { SENT_MAX = 5000, RECEIVED_MAX = 10000 };

struct round {
	struct exchange *exchange;
	struct ledger *ledger;
	struct sharing_state state;
	bool is_beat, is_serving;

	/* To be sent. */
	shared_entry_vec outgoing;
	int64_t sent;
	struct own_leases own;
	fact_vec profile; /* ours, or none */
	bool has_sent;

	/* Read. */
	struct head head;
	shared_entry_vec incoming;
	lease_vec leases;
	VEC(struct peer_news {
		struct peer peer;
		bool has_new_facts;
		fact_vec facts;
	}) peers;

	/* The peers as the ledger has them. The two lists run parallel. */
	struct names known_peers;
	VEC(struct peer) known;
};

int exchange_lock(const struct ledger *ledger, struct fault *fault)
{
	char *path = text_format("%s.exchange", ledger_path(ledger));
	int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (lock < 0 || (!geteuid() && fchown(lock, ledger_owner(ledger), (gid_t)-1)) ||
	    flock(lock, LOCK_EX)) {
		fault_set(fault, "cannot lock %s: %m", path);
		close(lock);
		lock = -1;
	}
	free(path);
	return lock;
}

void exchange_disconnect(struct exchange *exchange)
{
	connection_close(exchange->connection);
	members_free(&exchange->members);
	exchange->connection = NULL;
	exchange->has_entered = exchange->is_caught_up = false;
	exchange->report_uptime_s = 0;
}

bool exchange_connect(struct exchange *exchange, bool may_create, struct fault *fault)
{
	if (!exchange->settings->shared_options)
		return FAIL(fault, "sledger.conf has no options_file under [shared]");
	if (!exchange->cluster)
		return FAIL(fault, "slurm.conf has no ClusterName");
	if (exchange->connection)
		return true;
	exchange->connection = connection_open(exchange->settings->shared_options, fault);
	return exchange->connection &&
	       database_prepare(exchange->connection, may_create, &(struct head){ 0 }, fault);
}

static bool is_current(const struct member *member, const struct sharing_state *state)
{
	return member && member->generation == state->generation;
}

static void plan_leases(struct round *round, const struct lease_report *report)
{
	int64_t clusters = 0;
	bool may_raise = true;

	VEC_EACH (member, round->exchange->members) {
		clusters += member->membership == MEMBER;
		may_raise &= member->membership != MEMBER || is_current(member, &round->state);
	}
	own_leases_load(&round->own, round->ledger);
	if (report)
		own_leases_note_holders(&round->own, report);
	VEC_EACH (shared, round->outgoing)
		if (shared->entry.id > round->state.leased_until &&
		    !strcmp(shared->entry.names[CLUSTER], round->exchange->cluster) &&
		    shared->entry.kind == ENTRY_CHARGE &&
		    (shared->entry.source == FROM_CONTROLLER ||
		     shared->entry.source == FROM_RECOVERY))
			own_leases_spend(&round->own, &shared->entry);
	if (report && report->header.revision >= round->state.lease_revision)
		own_leases_follow(&round->own, report, GREATER(clusters, 1), may_raise);
}

static void note_known_peer(const struct peer *peer, void *context)
{
	struct round *round = context;

	names_add(&round->known_peers, peer->cluster);
	VEC_PUSH(round->known,
		 (struct peer){ .heard_at = peer->heard_at, .profile_hash = peer->profile_hash });
}

/* Inside a transaction. Nothing is sent until our own old entries have been read back. */
static void gather(struct round *round, struct ledger_state ledger)
{
	struct exchange *exchange = round->exchange;
	char *segment = segment_path(ledger_path(round->ledger), NULL);
	struct lease_report report = { 0 };
	bool is_behind =
		!is_current(members_find(&exchange->members, exchange->cluster), &round->state);

	round->sent = round->state.sent;
	/* The rows of an import that was given up have gone. */
	round->state.resend_until =
		LESSER(round->state.resend_until, journal_last_id(round->ledger));
	sharing_each_peer(round->ledger, note_known_peer, round);
	if (exchange->is_caught_up && !round->state.must_settle)
		round->sent = sharing_load_unsent(round->ledger, &round->state, exchange->cluster,
						  SENT_MAX, &round->outgoing);
	round->is_serving =
		lease_report_read(segment, ledger_owner(round->ledger),
				  round->outgoing.count ? 0 : exchange->report_uptime_s, &report) &&
		report.header.ledger_id == ledger.id &&
		clock_read(CLOCK_BOOTTIME) - report.header.uptime_s < VIEW_STALE_S;
	bool has_report = round->is_serving && report.rows;

	if (exchange->is_caught_up && (has_report || round->outgoing.count || is_behind)) {
		plan_leases(round, has_report ? &report : NULL);
		exchange->report_uptime_s = report.header.uptime_s;
	}
	if (exchange->is_caught_up &&
	    (round->is_beat || round->own.has_new_holder ||
	     !members_find(&exchange->members, exchange->cluster)->profile_hash))
		round->profile = profile_load(round->ledger, exchange->settings);
	lease_report_free(&report);
	free(segment);
}

static bool is_as_we_left_it(const struct round *round, const struct head *head,
			     const struct member *own)
{
	return own && own->membership == MEMBER && own->version == round->state.own_version &&
	       head->generation == round->state.generation && head->format <= SHARED_FORMAT;
}

static bool start_over(struct round *round)
{
	exchange_disconnect(round->exchange);
	round->exchange->has_more = true;
	return true;
}

/* Our changes are settled with all that are in the database before anyone hears of them. */
static bool must_read_first(const struct round *round)
{
	VEC_EACH (shared, round->outgoing)
		if (shared->entry.sequence)
			return database_has_new_changes(round->exchange->connection,
							round->state.received);
	return false;
}

static void send_nothing(struct round *round)
{
	own_leases_free(&round->own);
	round->sent = round->state.sent;
	round->exchange->report_uptime_s = 0;
	round->exchange->has_more = true;
}

/* What this round has for the database, beside its entries. */
struct sending {
	lease_vec leases;
	bool turns_current;	  /* with this, all that we have is there again after a restore */
	int64_t new_profile_hash; /* or 0 */
};

static struct sending plan_sending(const struct round *round)
{
	const struct exchange *exchange = round->exchange;
	const struct member *last = members_find(&exchange->members, exchange->cluster);
	struct sending sending = { 0 };

	sending.turns_current = last && !is_current(last, &round->state) &&
				round->sent >= round->state.resend_until && exchange->is_caught_up;
	if (last && round->profile.count && profile_hash(&round->profile) != last->profile_hash)
		sending.new_profile_hash = profile_hash(&round->profile);
	sending.leases = own_leases_to_publish(&round->own, sending.turns_current);
	return sending;
}

static void write_all(struct round *round, const struct sending *sending, struct head *head,
		      struct member *own)
{
	struct connection *connection = round->exchange->connection;

	own->version = ++round->state.own_version;
	own->beat_at = head->now;
	own->is_serving = round->is_serving;
	if (sending->turns_current)
		own->generation = head->generation;
	if (sending->new_profile_hash) {
		own->profile_hash = sending->new_profile_hash;
		database_write_facts(connection, own, &round->profile);
	}
	database_write_entries(connection, head, &round->outgoing);
	database_write_leases(connection, head, own->name, &sending->leases);
	database_write_member(connection, own);
}

static bool send_all(struct round *round, struct fault *fault)
{
	struct exchange *exchange = round->exchange;
	struct sending sending = plan_sending(round);

	round->has_sent = round->outgoing.count || sending.leases.count || sending.turns_current ||
			  sending.new_profile_hash;
	if (!round->has_sent) {
		if (round->is_beat)
			database_beat(exchange->connection, exchange->cluster, round->is_serving);
		return connection_is_sound(exchange->connection, fault);
	}
	struct head head = database_begin_write(exchange->connection);
	member_vec members = database_read_members(exchange->connection);
	struct member *own = members_find(&members, exchange->cluster);
	bool is_in_place =
		is_as_we_left_it(round, &head, own) && head.version > round->state.head_version;
	bool sends = is_in_place && !must_read_first(round);

	if (sends)
		write_all(round, &sending, &head, own);
	else
		send_nothing(round);
	VEC_FREE(sending.leases);
	members_free(&members);
	return database_end(exchange->connection, sends ? &head : NULL, fault) &&
	       (is_in_place || start_over(round));
}

static struct peer_news news_of(struct round *round, const struct member *member)
{
	uint32_t index = names_find(&round->known_peers, member->name);
	int64_t silent_s = GREATER(round->head.now - member->beat_at, 0);
	struct peer_news news = { 0 };
	struct peer *peer = &news.peer;

	if (index != NOWHERE)
		*peer = round->known.items[index];
	peer->cluster = member->name;
	peer->version = member->version;
	peer->is_member = member->membership == MEMBER;
	peer->is_responsive = member->is_serving && silent_s < SILENT_S;
	peer->goes_first = strcmp(member->name, round->exchange->cluster) < 0;
	if (member->beat_at && round->exchange->is_caught_up)
		peer->heard_at = time(NULL) - silent_s;
	if (member->profile_hash && member->profile_hash != peer->profile_hash) {
		peer->profile_hash = member->profile_hash;
		news.has_new_facts = true;
		news.facts = database_read_facts(round->exchange->connection, member);
	}
	return news;
}

/* A lease that has shrunk means nothing without the charges that it paid for. */
static bool read_all(struct round *round, struct fault *fault)
{
	struct exchange *exchange = round->exchange;

	round->head = database_begin_read(exchange->connection);
	members_free(&exchange->members);
	exchange->members = database_read_members(exchange->connection);

	round->state.received = database_read_entries(exchange->connection, round->state.received,
						      RECEIVED_MAX, &round->incoming);
	exchange->is_caught_up = round->incoming.count < RECEIVED_MAX;
	VEC_EACH (member, exchange->members)
		if (strcmp(member->name, exchange->cluster) != 0)
			VEC_PUSH(round->peers, news_of(round, member));
	if (exchange->is_caught_up)
		round->leases = database_read_leases(exchange->connection, exchange->cluster, false,
						     round->state.head_version);
	return database_end(exchange->connection, NULL, fault);
}

/*
 * Before we keep news, the database notes that we have read it. A backup from before the news then
 * has an older row of ours, however far the others have gone on from that backup.
 */
static bool note_read(struct round *round, struct fault *fault)
{
	struct exchange *exchange = round->exchange;
	struct member *own = members_find(&exchange->members, exchange->cluster);

	if (round->head.version == round->state.head_version ||
	    !is_as_we_left_it(round, &round->head, own))
		return true;
	database_note_read(exchange->connection, exchange->cluster);
	own->version = ++round->state.own_version;
	return connection_is_sound(exchange->connection, fault);
}

/* Returns whether the controller should read them at once. */
static bool store_news(struct round *round)
{
	struct exchange *exchange = round->exchange;
	bool is_urgent = false;
	bool is_wanted = false;

	/* Before their entries, so that their runs are told from ours. */
	VEC_EACH (news, round->peers) {
		is_urgent |= sharing_save_peer(round->ledger, &news->peer) || news->has_new_facts;
		if (news->has_new_facts)
			sharing_save_facts(round->ledger, news->peer.cluster, &news->facts);
	}
	VEC_EACH (shared, round->incoming)
		is_urgent |= sharing_receive(round->ledger, &round->state, shared);
	VEC_EACH (row, round->own.rows)
		is_wanted |= row->wanted > 0;
	/* A cluster that has not sent all again since a restore may have more than the database
	 * says. */
	VEC_EACH (row, round->leases) {
		if (is_current(members_find(&exchange->members, row->cluster), &round->state))
			sharing_save_lease(round->ledger, row);
		is_urgent |= row->recalls || is_wanted;
	}
	return is_urgent;
}

static bool store(struct round *round, struct fault *fault)
{
	struct exchange *exchange = round->exchange;
	struct sharing_state *state = &round->state;

	ledger_begin(round->ledger, LEDGER_WRITE);
	if (!is_as_we_left_it(round, &round->head,
			      members_find(&exchange->members, exchange->cluster)) ||
	    database_has_gone_back(round->ledger, state, &round->head, &exchange->members,
				   exchange->cluster))
		return ledger_end(round->ledger, fault) && start_over(round);
	/* An entry that is received may have one of ours sent again. */
	state->sent = round->sent;
	bool is_urgent = store_news(round) || round->own.has_moved ||
			 (exchange->is_caught_up && !state->exchanged_at);

	own_leases_save(&round->own, round->ledger, exchange->is_caught_up);
	if (is_urgent || round->incoming.count || round->leases.count) {
		int64_t revision = sharing_announce(round->ledger, is_urgent);

		if (round->own.has_moved)
			state->lease_revision = revision;
	}
	state->leased_until = GREATER(state->leased_until, round->sent);
	state->clock_offset_s = time(NULL) - round->head.now;
	if (exchange->is_caught_up) {
		state->head_version = round->head.version;
		state->exchanged_at = time(NULL);
		state->must_settle =
			state->must_settle && sharing_has_unsent_changes(round->ledger, state);
	}
	sharing_save_state(round->ledger, state);
	sharing_save_fault(round->ledger, "");
	return ledger_end(round->ledger, fault);
}

static void round_free(struct round *round)
{
	VEC_EACH (news, round->peers)
		facts_free(&news->facts);
	free(round->peers.items);
	free(round->known.items);
	names_free(&round->known_peers);
	leases_free(&round->leases);
	shared_entries_free(&round->incoming);
	shared_entries_free(&round->outgoing);
	own_leases_free(&round->own);
	facts_free(&round->profile);
}

static bool has_unsaved_lease(const struct own_leases *own)
{
	VEC_EACH (plan, own->plans)
		if (plan->is_to_save)
			return true;
	return false;
}

/* With nothing to send, an idle round costs the database one read of one row. */
static bool make_round(struct round *round, struct fault *fault)
{
	struct exchange *exchange = round->exchange;
	bool was_caught_up = exchange->is_caught_up;

	ledger_begin(round->ledger, LEDGER_READ);
	round->state = sharing_load_state(round->ledger);
	gather(round, ledger_state(round->ledger));
	bool waits_for_import = sharing_waits_for_import(round->ledger);

	if (!ledger_end(round->ledger, fault) || !send_all(round, fault))
		return false;
	if (waits_for_import && round->is_beat)
		staging_clear_abandoned(round->ledger);
	if (!exchange->connection)
		return true;
	if (was_caught_up && !round->has_sent && !round->state.must_settle && !round->is_beat &&
	    !has_unsaved_lease(&round->own) &&
	    database_read_head(exchange->connection).version == round->state.head_version)
		return connection_is_sound(exchange->connection, fault);
	bool done = read_all(round, fault) && note_read(round, fault) && store(round, fault);

	if (done && exchange->is_caught_up && round->state.must_settle) {
		done = sharing_settle(round->ledger, exchange->settings, fault);
		exchange->has_more = true;
	}
	exchange->has_more |= !was_caught_up || !exchange->is_caught_up ||
			      round->outgoing.count == SENT_MAX || round->state.sent < round->sent;
	return done;
}

bool exchange_locked_round(struct exchange *exchange, struct ledger *ledger, struct fault *fault)
{
	struct round round = { .exchange = exchange,
			       .ledger = ledger,
			       .is_beat = clock_seconds() - exchange->beat_at >= BEAT_S };
	bool done = exchange_connect(exchange, true, fault);

	if (done && !exchange->has_entered)
		done = exchange->has_entered = exchange_enter(exchange, ledger, fault);
	exchange->has_more = false;
	done = done && make_round(&round, fault);
	if (round.is_beat)
		exchange->beat_at = clock_seconds();
	round_free(&round);
	if (!done)
		exchange_disconnect(exchange);
	return done;
}

static bool is_ours_to_exchange(struct ledger *ledger)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	ledger_begin(ledger, LEDGER_READ);
	struct ledger_state state = ledger_state(ledger);
	bool has_left = sharing_load_state(ledger).has_left;

	return ledger_end(ledger, &(struct fault){ 0 }) && !has_left &&
	       (!*state.host || !strcmp(state.host, host));
}

static void note_fault(struct ledger *ledger, const char *text)
{
	ledger_begin(ledger, LEDGER_READ);
	char *known = sharing_load_fault(ledger);

	if (ledger_end(ledger, &(struct fault){ 0 }) && strcmp(known, text) != 0) {
		ledger_begin(ledger, LEDGER_WRITE);
		sharing_save_fault(ledger, text);
		ledger_end(ledger, &(struct fault){ 0 });
	}
	free(known);
}

/* The ledger is opened for each round, so that the controller can change its kind of journal, and a
 * restored one is seen. */
bool exchange_round(struct exchange *exchange, struct fault *fault)
{
	struct ledger *ledger = ledger_open(exchange->ledger_path, LEDGER_WRITE, fault);
	int lock = ledger ? exchange_lock(ledger, fault) : -1;
	bool done = lock >= 0;

	exchange->has_more = false;
	if (done && !is_ours_to_exchange(ledger)) {
		exchange_disconnect(exchange);
	} else if (done) {
		done = exchange_locked_round(exchange, ledger, fault);
		if (!done)
			note_fault(ledger, fault->text);
	}
	if (lock >= 0)
		close(lock);
	ledger_close(ledger);
	return done;
}

/* The database cannot call us, so a lease or a grant moves at the next round. slurmctld needs the
 * ledger in between. */
double exchange_pause(const struct exchange *exchange, double took_s)
{
	if (exchange->has_more)
		return 0.02;
	return LESSER(GREATER(4 * took_s, 0.3), 1.5);
}
