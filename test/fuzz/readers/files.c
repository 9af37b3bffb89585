/* The files that users and administrators write or export. */
#include <string.h>

#include "common/pricing/recorded_run.h"
#include "test/fuzz/readers/readers.h"
#include "tools/clusters/tls_demands.h"
#include "tools/commands/support/salvage.h"
#include "tools/finance/item_file.h"
#include "tools/input/grants.h"
#include "tools/simulate/shares.h"
#include "tools/simulate/trace.h"
#include "tools/slurm/sacct/history.h"
#include "tools/slurm/sbatch/sbatch.h"

static bool price(const struct sacct_job *job, void *context, struct fault *fault)
{
	const struct sample *sample = context;
	struct past past = { 0 };
	struct recorded_run run;

	if (job->outcome == SACCT_FINISHED &&
	    recorded_run_price(sample->prices, &past, job, false, &run, fault) &&
	    (run.charge.su < 0 || (run.charge.started && run.charge.ended <= run.charge.started)))
		abort();
	past_free(&past);
	return true;
}

static bool read_export(struct sample *sample, const char *columns)
{
	struct fault fault;
	struct sacct_reading reading = { .input = input_open(sample->path, &fault),
					 .columns = columns,
					 .visit = price,
					 .context = sample };
	bool done = sacct_read(&reading, &fault);

	input_close(reading.input);
	return done;
}

static bool read_sacct(struct sample *sample)
{
	return read_export(sample, NULL);
}

static bool read_sacct_columns(struct sample *sample)
{
	return read_export(sample, "JobID,JobName,User,Comment,Start,End,NCPUS");
}

static bool read_script(struct sample *sample)
{
	json_object *parts = json_object_new_array();
	struct estimate estimate;
	struct sbatch_job job;
	struct fault fault;
	bool done = sbatch_read_script(input_open(sample->path, &fault), parts, &fault) &&
		    sbatch_job(&(struct request){ .values = json_object_array_get_idx(parts, 0) },
			       &job, &fault);

	if (done) {
		prices_estimate(sample->prices, &job.request, 0, 0, &estimate);
		if (estimate.price.rate < 0)
			abort();
	}
	json_object_put(parts);
	return done;
}

static bool read_grants(struct sample *sample)
{
	static const struct grant_order options = { 0 };
	struct grant_file file = { 0 };
	struct unit_list units = { 0 };
	struct fault fault;
	char *text = sheet_file_text(sample->path, NULL, &fault);

	unit_add(&units, "");
	unit_add(&units, "gpu");
	bool done = text && grants_read((struct sheet_source){ .name = "grants", .text = text },
					&units, &options, &file, &fault);

	grants_free(&file);
	free(text);
	return done;
}

/* The first part is for --ignore-columns. */
static bool read_items(struct sample *sample)
{
	static const struct item_order options = { 0 };
	struct sheet_source source = { .name = "items", .ignored = sample_next_part(sample) };
	struct item_file file = { 0 };
	struct fault fault;

	source.text = sample->text;
	bool done = item_file_read(source, &options, &file, &fault);

	item_file_free(&file);
	return done;
}

static bool read_utf_16(struct sample *sample)
{
	struct fault fault;
	char *text = sheet_file_text(sample->path, "UTF-16", &fault);
	bool done = text;

	free(text);
	return done;
}

static bool read_settings(struct sample *sample)
{
	struct fault fault;
	struct settings *settings = settings_load(sample->path, true, &fault);
	bool done = settings;

	settings_destroy(settings);
	return done;
}

static bool read_faulty_settings(struct sample *sample)
{
	struct settings *settings = settings_salvage(sample->path);
	bool has_lines = *settings->text;

	settings_destroy(settings);
	return has_lines;
}

static bool read_slurm_conf(struct sample *sample)
{
	struct slurm_conf conf = { 0 };
	struct fault fault;
	bool done = slurm_conf_read(sample->path, &conf, &fault);
	struct prices prices = prices_of_conf(&conf);

	tariff_cluster_rate(prices_at(&prices, 0));
	prices_free(&prices);
	slurm_conf_free(&conf);
	return done;
}

static bool read_tls_demands(struct sample *sample)
{
	struct tls_demands demands;
	struct fault fault;

	/* It may include files of the current folder only. */
	if (memmem(sample->bytes, sample->size, "!include", strlen("!include")) &&
	    memchr(sample->bytes, '/', sample->size))
		return false;
	if (!tls_demands_read(sample->path, &demands, &fault))
		return false;
	if (demands.verifies_server && !demands.is_required)
		abort();
	return demands.is_required;
}

static bool read_shares(struct sample *sample)
{
	struct shares shares = { 0 };
	struct fault fault;
	bool done = shares_read(sample->path, &shares, &fault);

	shares_free(&shares);
	return done;
}

static bool read_trace(struct sample *sample)
{
	struct trace trace = { 0 };
	struct fault fault;
	bool has_jobs = trace_read(&trace, sample->path, NULL, NULL, &fault) && trace.jobs.count;

	trace_free(&trace);
	return has_jobs;
}

const struct reader file_readers[] = {
	{ 'a', "sacct's export", read_sacct },
	{ 'c', "sacct's export without a header", read_sacct_columns },
	{ 'j', "job script", read_script },
	{ 'g', "file of grants", read_grants },
	{ 'i', "file of items", read_items },
	{ 'u', "sheet in UTF-16", read_utf_16 },
	{ 's', "sledger.conf", read_settings },
	{ 'f', "faulty sledger.conf", read_faulty_settings },
	{ 'n', "slurm.conf", read_slurm_conf },
	{ 'm', "MariaDB's options", read_tls_demands },
	{ 'h', "file of shares", read_shares },
	{ 'w', "simulator's trace", read_trace },
	{ 0 },
};
