/*
 * Administrators on every cluster transfer the same money, and refund, correct and revoke the same
 * runs. In the end all agree, no money has been made, and the last cap that was set is in force.
 */
#include <string.h>

#include "common/ledger/journal.h"
#include "test/shared/world.h"

enum { STEPS = 120, RUNS = 3 };

static const char *const accounts[] = { "a", "b", "c" };

static struct truth {
	micro_su cap;
} truth;

struct search {
	int64_t kind;
	VEC(int64_t) ids;
};

static bool take_id(const struct entry *entry, void *context)
{
	struct search *search = context;

	if (entry->kind == search->kind)
		VEC_PUSH(search->ids, entry->id);
	return true;
}

/* One of the job's entries of that kind, or 0. */
static int64_t any_entry(struct ledger *ledger, int64_t job_id, int64_t kind)
{
	struct search search = { .kind = kind };
	int64_t id = 0;

	journal_each(
		ledger,
		(struct journal_search){ .end = INT64_MAX, .job = { .id = job_id, .task = -1 } },
		take_id, &search);
	if (search.ids.count)
		id = search.ids.items[roll((int64_t)search.ids.count)];
	VEC_FREE(search.ids);
	return id;
}

static bool reprice(struct change *change, int64_t job_id, struct fault *fault)
{
	entry_vec runs = { 0 };

	ledger_begin(change->ledger, LEDGER_READ);
	struct entry run = journal_as_corrected(change->ledger,
						any_entry(change->ledger, job_id, ENTRY_CHARGE));

	require(ledger_end(change->ledger, fault), fault);
	run.corrects_id = run.id;
	run.su = run.rate = (1 + roll(50)) * 4 * MICRO;
	VEC_PUSH(runs, run);
	bool done = ledger_correct(change, &runs, fault);

	entries_release(&runs);
	return done;
}

static bool revoke_refund(struct change *change, int64_t job_id, struct fault *fault)
{
	ledger_begin(change->ledger, LEDGER_READ);
	int64_t id = any_entry(change->ledger, job_id, ENTRY_REFUND);

	require(ledger_end(change->ledger, fault), fault);
	return !id || ledger_revoke(change, id, false, fault);
}

static bool make_change(struct change *change, bool is_runs_cluster, struct fault *fault)
{
	struct job_name job = { .id = 1 + roll(RUNS), .task = -1 };
	int64_t choice = roll(10);
	int64_t from = roll(3);
	int64_t to = (from + 1 + roll(2)) % 3;

	if (choice < 4)
		return ledger_transfer(change, (struct target){ .account = accounts[from] },
				       accounts[to], (1 + roll(900)) * MICRO, fault);
	if (choice < 6)
		return ledger_refund_runs(
			change,
			(struct refund_order){ .jobs = &job,
					       .job_count = 1,
					       .cluster = "east",
					       .part = (1 + roll(4)) * MICRO / 4 },
			fault);
	if (choice < 7)
		return revoke_refund(change, job.id, fault);
	if (choice < 9)
		return !is_runs_cluster || reprice(change, job.id, fault);
	truth.cap = (1 + roll(1000)) * MICRO;
	return ledger_cap(change, (struct target){ .account = "a", .user = "ann" },
			  money_text(truth.cap).text, fault);
}

/* A change may well be refused, such as a transfer of more than there is. */
static void act(struct cluster *cluster)
{
	struct change change = change_at(cluster);
	struct fault fault;

	require(make_change(&change, cluster == world.clusters, &fault) ||
			fault.code != FAULT_UNAVAILABLE,
		&fault);
	change_release(&change);
}

static bool count_settlement(const struct entry *entry, void *count)
{
	*(long *)count += !strcmp(entry->names[AUTHOR], "sledgerd");
	return true;
}

static void require_sound_run(struct ledger *ledger, int64_t job_id)
{
	struct entry run = journal_as_corrected(ledger, any_entry(ledger, job_id, ENTRY_CHARGE));
	int64_t part = journal_refunded_part(ledger, &run);
	micro_su net = journal_net_charge(ledger, &run);

	if (part < 0 || part > MICRO || net < 0 || (part == MICRO && net))
		fail("job %ld costs %s with %s of it refunded", (long)job_id, money_text(net).text,
		     money_text(part).text);
	entry_release(&run);
}

long change_at_once(void)
{
	struct cluster *first = &world.clusters[0];
	uint32_t ann = tree_find(world.tree, "a", "ann", "");
	micro_su allocated = 0;
	long settlements = 0;
	struct fault fault;

	truth = (struct truth){ 0 };
	for (size_t i = 0; i < COUNT_OF(accounts); i++)
		grant(first, accounts[i], 1000 * MICRO);
	for (int job_id = 1; job_id <= RUNS; job_id++)
		charge(first, ann, job_id, 100 * MICRO);
	heal(NULL);

	world.act = act;
	live(STEPS);
	heal(NULL);

	require_agreement();
	for (size_t i = 0; i < COUNT_OF(accounts); i++) {
		micro_su allocation =
			first->booked->balances[tree_find(world.tree, accounts[i], "", "")]
				.allocation;

		if (allocation < 0)
			fail("%s has given away %s that it never had", accounts[i],
			     money_text(-allocation).text);
		allocated += allocation;
	}
	if (allocated != 3000 * MICRO)
		fail("3000 were granted, and the accounts have %s", money_text(allocated).text);
	if (truth.cap && first->booked->balances[ann].allocation != truth.cap)
		fail("the last cap was %s, and is not in force", money_text(truth.cap).text);
	ledger_begin(first->ledger, LEDGER_READ);
	for (int job_id = 1; job_id <= RUNS; job_id++)
		require_sound_run(first->ledger, job_id);
	journal_each(first->ledger, (struct journal_search){ .end = INT64_MAX }, count_settlement,
		     &settlements);
	require(ledger_end(first->ledger, &fault), &fault);
	return settlements;
}
