/* Usage: shared_test FOLDER OPTION-FILE FIRST-SEED SEEDS. It empties the database. */
#include "test/shared/world.h"

#include <mysql.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/ledger/totals.h"
#include "common/segment/segment.h"

struct world world;

static bool has_faults;
static bool has_head_lock;
static int depth;

int64_t roll(int64_t bound)
{
	world.dice = hash_number(world.dice, 1);
	return (int64_t)((world.dice >> 8) % (uint64_t)bound);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "seed %lu: ", (unsigned long)world.seed);
	vfprintf(stderr, format, args);
	fputs("\n", stderr);
	va_end(args);
	exit(1);
}

void require(bool is_so, const struct fault *fault)
{
	if (!is_so)
		fail("%s", fault->text);
}

static void make_round(struct cluster *cluster)
{
	struct fault fault;
	long lost = world.lost;

	/* The seed says when a heartbeat is due, and not the clock. */
	cluster->exchange.beat_at = clock_seconds();
	if (!has_faults || !roll(3))
		cluster->exchange.beat_at -= BEAT_S;
	cluster->is_in_round = true;
	require(exchange_round(&cluster->exchange, &fault) || world.lost > lost, &fault);
	cluster->is_in_round = false;
	world.rounds++;
}

static void step(void)
{
	struct cluster *cluster = &world.clusters[roll(CLUSTERS)];

	if (!roll(cluster->is_cut_off ? 12 : 50))
		cluster->is_cut_off = !cluster->is_cut_off;
	if (roll(5) < 3)
		world.act(cluster);
	else if (!cluster->is_cut_off && !cluster->is_in_round && !has_head_lock)
		make_round(cluster);
}

static int send_statement(MYSQL *server, const char *sql)
{
	return mysql_real_query(server, sql, strlen(sql));
}

static int lose_connection(MYSQL *server)
{
	world.lost++;
	has_head_lock = false;
	shutdown(mysql_get_socket(server), SHUT_RDWR);
	return send_statement(server, "DO 0");
}

/* This takes the place of the library's, so every statement of an exchange passes here. */
int mysql_query(MYSQL *server, const char *sql)
{
	bool is_commit = !strcmp(sql, "COMMIT");

	if (!has_faults)
		return send_statement(server, sql);
	if (!depth && !roll(12)) {
		world.late++;
		depth++;
		for (int64_t steps = 1 + roll(10); steps; steps--)
			step();
		depth--;
	}
	if (!roll(100))
		return lose_connection(server);
	int failed = send_statement(server, sql);

	if (!failed && !roll(is_commit ? 10 : 100)) {
		mysql_free_result(mysql_store_result(server));
		return lose_connection(server);
	}
	if (is_commit || strstr(sql, "FOR UPDATE"))
		has_head_lock = !is_commit;
	return failed;
}

void live(int steps)
{
	has_faults = true;
	while (steps--)
		step();
	has_faults = false;
}

/* A grant, a raise, a recall and its answer each take two or three turns to get across. */
void heal(void (*between)(struct cluster *cluster))
{
	for (int turn = 0; turn < 14 * CLUSTERS; turn++) {
		if (between)
			between(&world.clusters[turn % CLUSTERS]);
		make_round(&world.clusters[turn % CLUSTERS]);
	}
}

struct change change_at(struct cluster *cluster)
{
	return (struct change){
		.ledger = cluster->ledger,
		.settings = { .settings = world.settings, .exists = true, .is_chosen = true },
		.author = "root",
		.force = true
	};
}

void grant(struct cluster *cluster, const char *account, micro_su amount)
{
	struct grant_order order = { .account = account,
				     .amount = amount,
				     .first_day = (int)(world.now / DAY) - 1,
				     .last_day = NO_LAST_DAY };
	struct change change = change_at(cluster);
	struct fault fault;

	require(ledger_grant(&change, (struct grant_orders){ .items = &order, .count = 1 }, &fault),
		&fault);
	change_release(&change);
}

void charge(struct cluster *cluster, uint32_t payer, int64_t job_id, micro_su amount)
{
	const struct association *whose = tree_at(world.tree, payer);
	struct entry run = { .kind = ENTRY_CHARGE,
			     .source = FROM_CONTROLLER,
			     .at = world.now,
			     .su = amount,
			     .paid = amount,
			     .rate = amount,
			     .job_id = job_id,
			     .started = world.now - HOUR,
			     .ended = world.now,
			     .elapsed_s = HOUR,
			     .charged_s = HOUR,
			     .names = RUN_NAMES(cluster->exchange.cluster, whose->account,
						whose->user, "work", "") };
	struct fault fault;

	ledger_begin(cluster->ledger, LEDGER_WRITE);
	ledger_add_charges(cluster->ledger, &run, 1, 0);
	require(ledger_end(cluster->ledger, &fault), &fault);
}

void reload(struct cluster *cluster)
{
	const struct policy *policy = &world.settings->policy;
	struct ledger *ledger = cluster->ledger;
	struct fault fault;

	allocations_destroy(cluster->booked);
	ledger_begin(ledger, LEDGER_READ);
	cluster->ledger_id = ledger_state(ledger).id;
	cluster->revision = ledger_state(ledger).revision;
	cluster->booked = ledger_load_allocations(
		ledger, world.tree, (struct ledger_part){ .top = ROOT }, policy,
		allocations_days(policy, ledger_calendar(ledger), world.now));
	allocations_finish(cluster->booked);
	require(ledger_end(ledger, &fault), &fault);
}

void require_agreement(void)
{
	for (struct cluster *cluster = world.clusters; cluster < world.clusters + CLUSTERS;
	     cluster++) {
		struct fault fault;
		int64_t entries;

		reload(cluster);
		ledger_begin(cluster->ledger, LEDGER_READ);
		require(!totals_audit(cluster->ledger, &entries, &fault), &fault);
		require(ledger_end(cluster->ledger, &fault), &fault);
		for (uint32_t i = 0; i < tree_size(world.tree); i++) {
			const struct balance *first = &world.clusters[0].booked->balances[i];
			const struct balance *other = &cluster->booked->balances[i];

			if (first->allocation != other->allocation || first->used != other->used)
				fail("%s %s has used %s of %s on the first cluster, and %s of %s "
				     "on %s",
				     tree_at(world.tree, i)->account, tree_at(world.tree, i)->user,
				     money_text(first->used).text,
				     money_text(first->allocation).text,
				     money_text(other->used).text,
				     money_text(other->allocation).text, cluster->exchange.cluster);
		}
	}
}

static void empty_database(void)
{
	static const char *const tables[] = { "head",	"clusters", "facts",
					      "leases", "journal",  "keys" };
	struct fault fault;
	struct connection *connection = connection_open(world.settings->shared_options, &fault);

	require(connection, &fault);
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		RUN(connection, "DELETE FROM sledger_%s", tables[i]);
		connection_lacks_table(connection);
	}
	require(connection_is_sound(connection, &fault), &fault);
	connection_close(connection);
}

static void remove_file(char *path)
{
	unlink(path);
	free(path);
}

static long tell(long (*story)(void), const char *folder)
{
	static const char *const names[CLUSTERS] = { "east", "north", "west" };
	struct fault fault;

	world.dice = world.seed;
	empty_database();
	for (int i = 0; i < CLUSTERS; i++) {
		struct cluster *cluster = &world.clusters[i];

		*cluster = (struct cluster){ .exchange = { .ledger_path = text_format(
								   "%s/%s.db", folder, names[i]),
							   .cluster = names[i],
							   .settings = world.settings } };
		cluster->ledger = ledger_open(cluster->exchange.ledger_path, LEDGER_CREATE, &fault);
		require(cluster->ledger, &fault);
		ledger_begin(cluster->ledger, LEDGER_WRITE);
		catalog_save_tree(cluster->ledger, world.tree);
		require(ledger_end(cluster->ledger, &fault), &fault);
	}
	long seen = story();

	for (struct cluster *cluster = world.clusters; cluster < world.clusters + CLUSTERS;
	     cluster++) {
		char *segment = segment_path(cluster->exchange.ledger_path, NULL);

		exchange_disconnect(&cluster->exchange);
		ledger_close(cluster->ledger);
		allocations_destroy(cluster->booked);
		VEC_FREE(cluster->jobs);
		remove_file(text_format("%s.leases", segment));
		remove_file(text_format("%s/%s.changes", folder, cluster->exchange.cluster));
		remove_file((char *)cluster->exchange.ledger_path);
		free(segment);
	}
	return seen;
}

static struct tree *make_tree(void)
{
	static const struct association members[] = {
		{ .account = "top", .id = 2 },
		{ .account = "a", .parent_account = "top", .id = 3 },
		{ .account = "b", .parent_account = "top", .id = 4 },
		{ .account = "c", .parent_account = "top", .id = 5 },
		{ .account = "a", .user = "ann", .id = 6 },
		{ .account = "a", .user = "bob", .id = 7 },
		{ .account = "b", .user = "cy", .id = 8 },
	};
	struct tree *tree = tree_create();

	for (size_t i = 0; i < COUNT_OF(members); i++)
		tree_add(tree, members[i]);
	tree_finish(tree);
	return tree;
}

int main(int count, char **arguments)
{
	struct fault fault;
	long runs = 0;
	long settlements = 0;

	if (count != 5)
		return 2;
	uint64_t first = strtoull(arguments[3], NULL, 10);
	uint64_t seeds = strtoull(arguments[4], NULL, 10);
	char *settings = text_format(
		"[allocation]\nexhausted = hold\n[shared]\noptions_file = %s\n", arguments[2]);

	signal(SIGPIPE, SIG_IGN);
	setenv("TZ", "UTC", 1);
	world.settings = settings_parse(settings, "", &fault);
	free(settings);
	require(world.settings, &fault);
	world.tree = make_tree();
	for (world.seed = first; world.seed < first + seeds; world.seed++) {
		world.now = time(NULL);
		runs += tell(spend_against_leases, arguments[1]);
		settlements += tell(change_at_once, arguments[1]);
	}
	printf("%lu seeds: %ld rounds, %ld lost messages, %ld late ones, %ld runs, %ld "
	       "settlements\n",
	       (unsigned long)seeds, world.rounds, world.lost, world.late, runs, settlements);
	return 0;
}
