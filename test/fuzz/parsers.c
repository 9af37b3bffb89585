/*
 * A libFuzzer target for all that we parse, apart from sledgerd's requests. An input's first byte
 * chooses one of the readers in readers/.
 *
 * FUZZ_LETTERS limits a run to the readers with those letters. With FUZZ_SEEDS set, every input
 * must be understood and every reader must get one, which shows that the seeds are still good.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "test/fuzz/readers/readers.h"

static const char site_text[] =
	"ClusterName=c\nSelectType=select/cons_tres\n"
	"NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=9000 Features=a\n"
	"NodeName=g1 CPUs=8 RealMemory=9000 Gres=gpu:a100:1,gpu:1g.5gb:7,shard:8\n"
	"PartitionName=p Nodes=ALL MaxMemPerCPU=500 DefCpuPerGPU=2\n"
	"PartitionName=s Nodes=ALL SelectTypeParameters=CR_Socket PriorityTier=2\n";

static struct slurm_conf conf;
static struct prices prices;
static struct tree *tree;

static struct {
	const struct reader *reader;
	long inputs, understood;
} by_letter[UCHAR_MAX + 1];

static void create_site(void)
{
	static const struct association associations[] = {
		{ .account = "a", .user = "", .partition = "", .parent_account = "root", .id = 2 },
		{ .account = "b", .user = "", .partition = "", .parent_account = "root", .id = 3 },
		{ .account = "a", .user = "alice", .partition = "", .id = 4 },
	};
	struct fault fault;
	int file;
	char *path = memory_file(site_text, strlen(site_text), &file);

	if (!slurm_conf_read(path, &conf, &fault))
		abort();
	close(file);
	free(path);
	conf.user = geteuid();
	prices = prices_of_conf(&conf);
	tree = tree_create();
	for (size_t i = 0; i < COUNT_OF(associations); i++)
		tree_add(tree, associations[i]);
	tree_finish(tree);
}

static void add_readers(const struct reader *readers)
{
	const char *letters = getenv("FUZZ_LETTERS");

	for (const struct reader *reader = readers; reader->name; reader++) {
		unsigned char letter = (unsigned char)reader->letter;

		if (by_letter[letter].reader)
			abort();
		if (!letters || strchr(letters, letter))
			by_letter[letter].reader = reader;
	}
}

static void print_counts(void)
{
	for (size_t i = 0; i < COUNT_OF(by_letter); i++) {
		if (!by_letter[i].reader)
			continue;
		fprintf(stderr, "reader %c, %s: %ld of %ld inputs understood\n", (int)i,
			by_letter[i].reader->name, by_letter[i].understood, by_letter[i].inputs);
		if (getenv("FUZZ_SEEDS") && !by_letter[i].inputs) {
			fputs("that reader has no seed; add one to test/fuzz/seeds\n", stderr);
			_exit(1);
		}
	}
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
	(void)count, (void)arguments;
	create_site();
	add_readers(file_readers);
	add_readers(answer_readers);
	add_readers(stored_readers);
	add_readers(word_readers);
	return atexit(print_counts);
}

static bool read_sample(const struct reader *reader, const uint8_t *bytes, size_t size)
{
	int file;
	char *path = memory_file(bytes, size, &file);
	char *text = strndup((const char *)bytes, size);
	struct sample sample = { .bytes = bytes,
				 .size = size,
				 .path = path,
				 .text = text,
				 .conf = &conf,
				 .prices = &prices,
				 .tree = tree };

	/* No input may depend on the one before. */
	zone_use(NULL);
	moment_use_order(DATES_YEAR_FIRST);
	programs_answer_with(&sample);
	bool is_understood = reader->read(&sample);

	programs_answer_with(NULL);
	close(file);
	free(text);
	free(path);
	return is_understood;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (!size || !by_letter[*bytes].reader)
		return 0;
	bool is_understood = read_sample(by_letter[*bytes].reader, bytes + 1, size - 1);

	by_letter[*bytes].inputs++;
	by_letter[*bytes].understood += is_understood;
	if (!is_understood && getenv("FUZZ_SEEDS")) {
		fputs("this seed is not understood; correct it in test/fuzz/seeds\n", stderr);
		_exit(1);
	}
	return 0;
}
