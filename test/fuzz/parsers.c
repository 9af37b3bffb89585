/* A libFuzzer target for everything that reads users' files. The first byte chooses which. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/sacct/history.h"
#include "tools/site/slurm_conf.h"
#include "tools/text/grants.h"

static bool price(const struct sacct_job *job, void *settings, struct fault *fault)
{
	struct hardware *hardware = hardware_create();
	struct tree *tree = tree_create();
	struct entry charge;

	(void)fault;
	if (job->outcome == SACCT_FINISHED) {
		history_charge(job, settings, hardware, tree, &charge);
		if (charge.su < 0 || (charge.started && charge.ended <= charge.started))
			abort();
	}
	tree_destroy(tree);
	hardware_destroy(hardware);
	return true;
}

static void read_sacct(const char *path, const char *columns)
{
	struct fault fault;
	struct settings *settings =
		settings_parse("[partition DEFAULT]\ncores = 8\nmemory = 8G", "", &fault);
	struct sacct_reading reading = { .input = input_open(path, &fault),
					 .columns = columns,
					 .visit = price,
					 .context = settings };

	sacct_read(&reading, &fault);
	input_close(reading.input);
	settings_destroy(settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int file = memfd_create("input", 0);
	char *path = text_format("/proc/self/fd/%d", file);
	int choice = size && write(file, bytes + 1, size - 1) >= 0 ? *bytes : 0;
	struct slurm_conf conf = { 0 };
	grant_vec grants = { 0 };
	struct fault fault;

	if (choice == 'g')
		grants_read(path, &grants, &fault);
	else if (choice == 's')
		settings_destroy(settings_load(path, true, &fault));
	else if (choice == 'n' && !memmem(bytes, size, "nclude", 6) &&
		 !memmem(bytes, size, "NCLUDE", 6))
		slurm_conf_read(path, true, &conf, &fault);
	else
		read_sacct(path,
			   choice == 'c' ? "JobID,JobName,User,Comment,Start,End,NCPUS" : NULL);
	slurm_conf_free(&conf);
	grants_free(&grants);
	close(file);
	free(path);
	return 0;
}
