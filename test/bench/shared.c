/*
 * Simulated clusters, each a process with a ledger, exchange charges through a real MariaDB.
 * Usage: shared FOLDER OPTION-FILE DATABASE-PID CLUSTERS ENTRIES-PER-SECOND
 *
 * Each has a lease in each of 10,000 accounts, and reports on those every second as a controller
 * would. They idle first, and then charge. Prints lines of "measure value".
 */
#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/change.h"
#include "common/ledger/control.h"
#include "common/ledger/journal.h"
#include "common/segment/lease_report.h"
#include "tools/clusters/exchange.h"

enum { ACCOUNTS = 10000, IDLE_S = 15, BUSY_S = 20 };

static struct progress {
	atomic_int ready, done;
	_Atomic double busy_since;
	_Atomic long cpu_us;
} * progress;

static long clusters, charges_each;

static void require(bool is_so, const struct fault *fault)
{
	if (is_so)
		return;
	fprintf(stderr, "shared: %s\n", fault->text);
	exit(1);
}

struct cluster {
	struct exchange exchange;
	struct ledger *ledger;
	struct allocations *all;
	struct lease_use *uses;
	long number, charged;
	double reported_at;
};

static void make_accounts(struct cluster *self)
{
	const struct policy *policy = &self->exchange.settings->policy;
	const struct calendar *calendar = ledger_calendar(self->ledger);
	struct grant_order *orders = NEW(struct grant_order, ACCOUNTS);
	struct tree *tree = tree_create();
	struct fault fault;

	for (size_t i = 0; i < ACCOUNTS; i++) {
		orders[i] = (struct grant_order){ text_format("p%zu", i), .amount = MICRO * MICRO };
		tree_add(tree, (struct association){ .account = orders[i].account });
	}
	tree_finish(tree);
	self->all = allocations_create(tree, policy, calendar,
				       allocations_days(policy, calendar, time(NULL)));
	self->uses = NEW(struct lease_use, tree_size(tree));
	for (uint32_t i = 1; i < tree_size(tree); i++)
		self->uses[i] = (struct lease_use){ .spare = MICRO,
						    .share = 2 * clusters * MICRO,
						    .is_needed = true };
	struct change change = { self->ledger,
				 { self->exchange.settings, .exists = true, .is_chosen = true },
				 "bench",
				 .force = true };

	require(self->number ||
			ledger_grant(&change, (struct grant_orders){ orders, ACCOUNTS, NULL },
				     &fault),
		&fault);
	free(orders);
}

static void charge(struct cluster *self)
{
	double since = progress->busy_since;
	long due =
		since > 0
			? (long)(fmin((clock_seconds() - since) / BUSY_S, 1) * (double)charges_each)
			: 0;
	struct fault fault;

	if (self->charged == due)
		return;
	ledger_begin(self->ledger, LEDGER_WRITE);
	for (; self->charged < due; self->charged++) {
		uint32_t account = 1 + (uint32_t)(hash_number((uint64_t)self->number << 32,
							      (uint64_t)self->charged) %
						  ACCOUNTS);
		struct entry run = { .kind = ENTRY_CHARGE,
				     .source = FROM_CONTROLLER,
				     .at = time(NULL),
				     .su = MICRO,
				     .job_id = self->charged + 1,
				     .started = time(NULL) - 60,
				     .ended = time(NULL),
				     .elapsed_s = 60,
				     .charged_s = 60,
				     .cpus = 60,
				     .rate = 60 * MICRO,
				     .names = RUN_NAMES(self->exchange.cluster,
							tree_at(self->all->tree, account)->account,
							"ann", "work", "normal") };

		ledger_add_charges(self->ledger, &run, 1, 0);
	}
	require(ledger_end(self->ledger, &fault), &fault);
}

/* At sledgerd's pace. Returns how many entries the ledger then has. */
static long make_round(struct cluster *self)
{
	struct fault fault;
	double start = clock_seconds();

	charge(self);
	ledger_begin(self->ledger, LEDGER_READ);
	struct lease_report_header header = { ledger_state(self->ledger).id, INT64_MAX,
					      clock_read(CLOCK_BOOTTIME), 0, 0 };

	require(ledger_end(self->ledger, &fault), &fault);
	if (start - self->reported_at >= (progress->busy_since > 0 ? 1 : 3)) {
		char *segment = segment_path(self->exchange.ledger_path, NULL);

		require(lease_report_publish(segment, header, self->all, self->uses, &fault),
			&fault);
		self->reported_at = start;
		free(segment);
	}
	if (!exchange_round(&self->exchange, &fault))
		fprintf(stderr, "shared: %s\n", fault.text);
	ledger_begin(self->ledger, LEDGER_READ);
	long entries = journal_last_id(self->ledger);

	require(ledger_end(self->ledger, &fault), &fault);
	clock_pause(exchange_pause(&self->exchange, clock_seconds() - start));
	return entries;
}

static void run_cluster(const char *folder, const char *options_file, long number)
{
	struct fault fault;
	struct cluster self = {
		{ text_format("%s/%ld.db", folder, number), text_format("c%ld", number),
		  .settings = settings_parse(
			  text_format("[shared]\noptions_file = %s", options_file), "", &fault) },
		.number = number
	};

	self.ledger = ledger_open(self.exchange.ledger_path, LEDGER_CREATE, &fault);
	require(self.ledger, &fault);
	make_accounts(&self);
	for (int quiet = 0; quiet < 3;)
		quiet += make_round(&self) >= ACCOUNTS &&
			 (long)self.exchange.members.count == clusters;
	for (progress->ready++; progress->busy_since <= 0;)
		make_round(&self);
	double cpu_s = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	while (make_round(&self) < ACCOUNTS + clusters * charges_each)
		;
	progress->cpu_us += (long)(1e6 * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_s));
	for (progress->done++; progress->done < clusters;)
		make_round(&self);
	unlink(text_format("%s.leases", segment_path(self.exchange.ledger_path, NULL)));
	exit(0);
}

static void await(const atomic_int *count)
{
	for (int status; *count < clusters; clock_pause(0.02))
		if (waitpid(-1, &status, WNOHANG) > 0 && status)
			exit(1);
}

int main(int count, char **arguments)
{
	clockid_t database;

	if (count != 6 || clock_getcpuclockid((pid_t)strtol(arguments[3], NULL, 10), &database))
		return 2;
	clusters = strtol(arguments[4], NULL, 10);
	charges_each = strtol(arguments[5], NULL, 10) * BUSY_S / clusters;
	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	for (long number = 0; number < clusters; number++)
		if (!fork())
			run_cluster(arguments[1], arguments[2], number);
	await(&progress->ready);
	double idle_s = clock_read(database);

	clock_pause(IDLE_S);
	double busy_s = clock_read(database);
	double entries = (double)(clusters * charges_each);

	progress->busy_since = clock_seconds();
	await(&progress->done);
	double took = clock_seconds() - progress->busy_since;

	printf("idle_database_cpu_percent_each %.3f\n",
	       100 * (busy_s - idle_s) / IDLE_S / (double)clusters);
	printf("entries_per_s %.0f\nlast_arrival_s %.1f\n", entries / took, took - BUSY_S);
	printf("database_cpu_us_per_entry %.0f\n", 1e6 * (clock_read(database) - busy_s) / entries);
	printf("cluster_cpu_us_per_entry %.0f\n",
	       (double)progress->cpu_us / (double)clusters / entries);
	while (wait(NULL) > 0)
		;
	return 0;
}
