/* A libFuzzer target for users' files and for stored texts. The first byte chooses the reader. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/pricing/recorded_run.h"
#include "plugins/slurm/sacct_line.h"
#include "tools/input/grants.h"
#include "tools/slurm/sacct/history.h"
#include "tools/slurm/sbatch/sbatch.h"
#include "tools/slurm/slurm_conf.h"

static const char site_text[] =
	"SelectType=select/cons_tres\nNodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 "
	"RealMemory=9000 Features=a\n"
	"NodeName=g1 CPUs=8 RealMemory=9000 Gres=gpu:a100:1,gpu:1g.5gb:7,shard:8\n"
	"PartitionName=p Nodes=ALL MaxMemPerCPU=500 DefCpuPerGPU=2\nPartitionName=s Nodes=ALL "
	"SelectTypeParameters=CR_Socket\n";

static char *file_of(const void *bytes, size_t size, int *file)
{
	*file = memfd_create("input", 0);
	if (write(*file, bytes, size) < 0)
		abort();
	return text_format("/proc/self/fd/%d", *file);
}

static struct prices prices_of(const char *path)
{
	struct slurm_conf conf = { 0 };
	struct fault fault;

	slurm_conf_read(path, &conf, &fault);
	struct prices prices = { .hardware = slurm_hardware(&conf.lines) };

	prices_add(&prices, 0,
		   settings_parse("[partition DEFAULT]\ncores = 8\nmemory = 8G", "", &fault),
		   slurm_billing(&conf.lines));
	slurm_conf_free(&conf);
	return prices;
}

static bool price(const struct sacct_job *job, void *prices, struct fault *fault)
{
	struct past past = { 0 };
	struct recorded_run run;

	if (job->outcome == SACCT_FINISHED &&
	    recorded_run_price(prices, &past, job, false, &run, fault) &&
	    (run.charge.su < 0 || (run.charge.started && run.charge.ended <= run.charge.started)))
		abort();
	past_free(&past);
	return true;
}

static void read_sacct(const char *path, const char *columns, struct prices *prices)
{
	struct fault fault;
	struct sacct_reading reading = { .input = input_open(path, &fault),
					 .columns = columns,
					 .visit = price,
					 .context = prices };

	sacct_read(&reading, &fault);
	input_close(reading.input);
}

static void read_script(const char *path, const struct prices *prices)
{
	json_object *parts = json_object_new_array();
	struct estimate estimate;
	struct sbatch_job job;
	struct fault fault;

	if (sbatch_read_script(input_open(path, &fault), parts, &fault) &&
	    sbatch_job(&(struct request){ .values = json_object_array_get_idx(parts, 0) }, &job,
		       &fault)) {
		prices_estimate(prices, &job.request, 0, 0, &estimate);
		if (estimate.price.rate < 0)
			abort();
	}
	json_object_put(parts);
}

/* What the controller's sacct hands over. */
static void read_stored(const uint8_t *bytes, size_t size)
{
	char *text = text_format("%.*s", (int)size, (const char *)bytes);
	struct prices prices = { .hardware = hardware_create() };
	struct sacct_job job;
	struct fault fault;

	prices_add(&prices, 0, settings_parse("", "", &fault), billing_create());
	tariff_cluster_rate(prices_at(&prices, 0));
	if (sacct_line_read(text, &job) && job.outcome == SACCT_FINISHED &&
	    job.ended <= job.started)
		abort();
	prices_free(&prices);
	free(text);
}

static void read_grants(const char *path)
{
	static const struct grant_order options = { 0 };
	struct grant_file file = { 0 };
	struct unit_list units = { 0 };
	struct fault fault;
	char *text = sheet_file_text(path, NULL, &fault);

	unit_add(&units, "");
	unit_add(&units, "gpu");
	if (text)
		grants_read((struct sheet_source){ .name = path, .text = text }, &units, &options,
			    &file, &fault);
	grants_free(&file);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int choice = size ? *bytes : 0;
	int files[2];
	char *path = file_of(bytes + (size > 0), size - (size > 0), &files[0]);
	char *site = file_of(site_text, strlen(site_text), &files[1]);
	bool is_site = choice == 'n' && !memmem(bytes, size, "nclude", 6) &&
		       !memmem(bytes, size, "NCLUDE", 6);
	struct prices prices = prices_of(is_site ? path : site);
	struct fault fault;

	if (choice == 'g')
		read_grants(path);
	else if (choice == 's')
		settings_destroy(settings_load(path, true, &fault));
	else if (choice == 'j')
		read_script(path, &prices);
	else if (choice == 't')
		read_stored(bytes + 1, size - 1);
	else if (is_site)
		tariff_cluster_rate(prices_at(&prices, 0));
	else
		read_sacct(path,
			   choice == 'c' ? "JobID,JobName,User,Comment,Start,End,NCPUS" : NULL,
			   &prices);
	prices_free(&prices);
	close(files[0]);
	close(files[1]);
	free(site);
	free(path);
	return 0;
}
