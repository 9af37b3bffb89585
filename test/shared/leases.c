/*
 * Jobs on every cluster want more than there is. At no moment may all charges and all admitted jobs
 * together pass a limit, and once the faults end, one job must be able to have all that is left.
 */
#include "common/base/clock.h"
#include "common/fairshare/queue_admission.h"
#include "common/segment/lease_report.h"
#include "test/shared/world.h"

enum { POSITIONS = 8, STEPS = 700, JOBS_MAX = 5 };

/* The truth, which no cluster knows. A limit of 0 is none. */
static struct truth {
	micro_su limits[POSITIONS], charged[POSITIONS];
	uint32_t last_job;
	long runs;
} truth;

static uint32_t position_of(const char *account, const char *user)
{
	return tree_find(world.tree, account, user, "");
}

static void add_upward(micro_su *sums, uint32_t position, micro_su amount)
{
	for (; position != ROOT; position = tree_at(world.tree, position)->parent)
		sums[position] += amount;
}

static void require_no_overdraft(void)
{
	micro_su admitted[POSITIONS] = { 0 };

	for (int i = 0; i < CLUSTERS; i++)
		VEC_EACH (job, world.clusters[i].jobs)
			if (!(job->flags & NOT_ADMITTED))
				add_upward(admitted, job->association, job->payment);
	for (uint32_t i = 0; i < POSITIONS; i++)
		if (truth.limits[i] && truth.charged[i] + admitted[i] > truth.limits[i])
			fail("%s %s has been charged %s and has admitted %s, of %s",
			     tree_at(world.tree, i)->account, tree_at(world.tree, i)->user,
			     money_text(truth.charged[i]).text, money_text(admitted[i]).text,
			     money_text(truth.limits[i]).text);
}

static void admit(struct cluster *cluster, bool reports)
{
	struct lease_use uses[POSITIONS] = { 0 };
	struct admitted admitted = queue_admit(cluster->booked, cluster->booked->balances,
					       &cluster->jobs, ADMIT_WHAT_FITS, uses, world.now);
	struct lease_report_header header = { .ledger_id = cluster->ledger_id,
					      .revision = cluster->revision,
					      .uptime_s = clock_read(CLOCK_BOOTTIME) };
	char *segment = segment_path(cluster->exchange.ledger_path, NULL);
	struct fault fault;

	if (reports)
		require(lease_report_publish(segment, header, cluster->booked, uses, &fault),
			&fault);
	funds_destroy(admitted.funds);
	funds_destroy(admitted.unpaid_funds);
	VEC_FREE(admitted.cuts);
	free(segment);
	require_no_overdraft();
}

static void refresh(struct cluster *cluster)
{
	reload(cluster);
	admit(cluster, true);
}

static void submit(struct cluster *cluster, uint32_t payer, micro_su payment)
{
	VEC_PUSH(cluster->jobs, (struct job){ .id = ++truth.last_job,
					      .association = payer,
					      .tasks = 1,
					      .tasks_allowed = 1,
					      .limit_s = HOUR,
					      .flags = NOT_ADMITTED,
					      .phase = PHASE_PENDING,
					      .rate = payment,
					      .payment = payment,
					      .started = world.now,
					      .since = world.now });
}

/* One that waits may be cancelled, one that is admitted starts, and one that runs ends. */
static void move_on(struct cluster *cluster, struct job *job)
{
	if (job->phase == PHASE_PENDING && !(job->flags & NOT_ADMITTED)) {
		job->phase = PHASE_RUNNING;
		return;
	}
	if (job->phase == PHASE_PENDING && roll(3))
		return;
	if (job->phase == PHASE_RUNNING) {
		micro_su cost = job->payment / (1 + roll(8));

		charge(cluster, job->association, job->id, cost);
		add_upward(truth.charged, job->association, cost);
		truth.runs++;
		reload(cluster);
	}
	*job = cluster->jobs.items[--cluster->jobs.count];
}

static void top_up(struct cluster *cluster, const char *account, int64_t whole_su)
{
	truth.limits[position_of(account, "")] += whole_su * MICRO;
	grant(cluster, account, whole_su * MICRO);
}

static void act(struct cluster *cluster)
{
	static const char *const accounts[] = { "top", "a", "b" };
	const uint32_t payers[] = { position_of("a", "ann"), position_of("a", "bob"),
				    position_of("b", "cy") };
	int64_t choice = roll(100);

	if (choice < 20 && cluster->jobs.count < JOBS_MAX) {
		uint32_t payer = payers[roll(COUNT_OF(payers))];

		submit(cluster, payer, (1 + roll(400)) * MICRO);
	} else if (choice < 40 && cluster->jobs.count) {
		move_on(cluster, &cluster->jobs.items[roll((int64_t)cluster->jobs.count)]);
	} else if (choice < 60) {
		admit(cluster, roll(2));
	} else if (choice < 99) {
		refresh(cluster);
	} else {
		top_up(cluster, accounts[roll(COUNT_OF(accounts))], 100);
	}
}

static void require_all_to_be_spendable(void)
{
	uint32_t b = position_of("b", "");
	uint32_t top = position_of("top", "");
	struct cluster *cluster = &world.clusters[roll(CLUSTERS)];

	top_up(cluster, "top", 1);
	top_up(cluster, "b", 1);
	micro_su left =
		LESSER(truth.limits[b] - truth.charged[b], truth.limits[top] - truth.charged[top]);

	submit(cluster, position_of("b", "cy"), left);
	heal(refresh);
	if (cluster->jobs.items[0].flags & NOT_ADMITTED)
		fail("a job on %s cannot have the %s that are left", cluster->exchange.cluster,
		     money_text(left).text);
}

long spend_against_leases(void)
{
	struct cluster *first = &world.clusters[0];
	struct change change = change_at(first);
	struct fault fault;

	truth = (struct truth){ 0 };
	top_up(first, "top", 1000);
	top_up(first, "a", 700);
	top_up(first, "b", 600);
	require(ledger_cap(&change, (struct target){ .account = "a", .user = "ann" }, "300",
			   &fault),
		&fault);
	change_release(&change);
	truth.limits[position_of("a", "ann")] = 300 * MICRO;
	heal(NULL);
	for (int i = 0; i < CLUSTERS; i++)
		reload(&world.clusters[i]);

	world.act = act;
	live(STEPS);

	for (int i = 0; i < CLUSTERS; i++)
		world.clusters[i].jobs.count = 0;
	heal(refresh);
	require_agreement();
	for (uint32_t i = ROOT + 1; i < POSITIONS; i++)
		if (first->booked->balances[i].used != truth.charged[i])
			fail("%s has used %s, and the clusters say %s",
			     tree_at(world.tree, i)->account, money_text(truth.charged[i]).text,
			     money_text(first->booked->balances[i].used).text);
	require_all_to_be_spendable();
	return truth.runs;
}
