/* What the readers of parsers.c are given, and the tables that list them. */
#ifndef SLEDGER_FUZZ_READERS_H
#define SLEDGER_FUZZ_READERS_H

#include "common/base/tree.h"
#include "common/pricing/prices.h"
#include "tools/slurm/slurm_conf.h"

/* 15 January 2027, for the readers that are told the time. */
enum { SAMPLE_NOW = 1800000000 };

/* One input, less its first byte, and a small cluster to read it for. */
struct sample {
	const uint8_t *bytes;
	size_t size;
	const char *path; /* a file that has those bytes */
	char *text;	  /* those before the first 0; a reader may cut it up */

	const struct slurm_conf *conf;
	const struct prices *prices;
	const struct tree *tree;
};

struct reader {
	char letter; /* the first byte of its inputs */
	const char *name;

	/* Returns whether the product made something of the input. */
	bool (*read)(struct sample *sample);
};

/* Each ends with a NULL name. */
extern const struct reader file_readers[], answer_readers[], stored_readers[], word_readers[];

/* Takes the text up to the next form feed. After the last part it gives "". */
char *sample_next_part(struct sample *sample);

/* The programs that are started from now on answer with one part of the sample each. */
void programs_answer_with(struct sample *sample);

/* A file in memory. Its path lasts until `file` is closed, and is to be freed. */
char *memory_file(const void *bytes, size_t size, int *file);

/* Just enough of a ledger, in memory, to keep a catalog and closings in. To be closed. */
struct ledger *memory_ledger(void);

struct prices prices_of_conf(const struct slurm_conf *conf);

#endif
