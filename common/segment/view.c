#include "common/segment/view.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

/* Pending jobs go in blocks of so many. */
enum { BLOCK = 512 };

struct draft {
	struct view view; /* without balances, and with the running jobs only */
	const struct balance *balances;
	const job_vec *jobs;
};

static size_t balances_size(const struct view *view)
{
	return view->header.units.count * view->header.wallets * sizeof(struct balance);
}

static void fill_view(int file, bool *failed, const void *context)
{
	const struct draft *draft = context;
	const struct view *view = &draft->view;
	struct job *block = NEW(struct job, BLOCK);
	size_t count = 0;

	segment_write_block(file, failed, &view->header, sizeof(view->header));
	segment_write_block(file, failed, view->ids, view->wallets.count * sizeof(*view->ids));
	segment_write_block(file, failed, view->payments.items,
			    view->payments.count * sizeof(struct view_payment));
	segment_write_block(file, failed, view->wallets.items,
			    view->wallets.count * sizeof(struct view_wallet));
	segment_write_block(file, failed, draft->balances, balances_size(view));
	segment_write_block(file, failed, view->jobs.items, view->jobs.count * sizeof(struct job));
	segment_write_block(file, failed, view->details,
			    view->jobs.count * sizeof(struct run_details));
	segment_write_block(file, failed, view->place_names, view->header.place_names_size);
	VEC_EACH (job, *draft->jobs) {
		if (job->phase == PHASE_PENDING)
			block[count++] = *job;
		if (count == BLOCK) {
			segment_write_block(file, failed, block, count * sizeof(*block));
			count = 0;
		}
	}
	segment_write_block(file, failed, block, count * sizeof(*block));
	free(block);
}

static void write_name(FILE *file, const char *name)
{
	if (name)
		fputs(name, file);
	fputc('\0', file);
}

static void list_details(struct view *view)
{
	struct run_details *details = view->details = NEW(struct run_details, view->jobs.count);
	struct text_stream stream;
	FILE *file = text_stream_open(&stream);

	VEC_EACH (job, view->jobs) {
		*details = *job_details(job);
		write_name(file, details->place.partition);
		write_name(file, details->place.qos);
		write_name(file, details->place.reservation);
		details++;
	}
	view->place_names = text_stream_close(&stream);
	view->header.place_names_size = stream.size;
}

static void list_payments(struct view *view, const struct allocations *booked, const job_vec *jobs)
{
	struct balance *balances =
		memory_copy(booked->balances, allocations_size(booked), sizeof(*balances));
	const struct balance *balance = balances;

	balances_add_queue(booked, balances, jobs, view->header.at);
	for (uint32_t unit = 0; unit < view->header.units.count; unit++)
		for (size_t i = 0; i < view->wallets.count; i++, balance++)
			if (balance->paid || balance->waiting)
				VEC_PUSH(view->payments,
					 (struct view_payment){ .id = view->ids[i],
								.unit = unit,
								.paid = balance->paid,
								.waiting = balance->waiting });
	view->header.payments = view->payments.count;
	free(balances);
}

bool view_publish(const char *segment, struct view_header header,
		  const struct wallet_set *wallet_set, const struct allocations *booked,
		  const struct ranking *ranking, const job_vec *jobs, struct fault *fault)
{
	struct draft draft = { .view.header = header, .balances = booked->balances, .jobs = jobs };
	struct view *view = &draft.view;

	view->header.units = booked->policy.units;
	view->header.stops_jobs = booked->stops_jobs;
	view->header.is_shared = booked->leases;
	view->wallets.count = view->header.wallets = tree_size(wallet_set->tree);
	view->wallets.items = NEW(struct view_wallet, view->wallets.count);
	view->ids = NEW(uint32_t, view->wallets.count);
	for (uint32_t i = 0; i < view->wallets.count; i++) {
		struct view_wallet *row = &view->wallets.items[i];

		row->id = view->ids[i] = tree_at(wallet_set->tree, i)->id;
		row->demoted = ranking->demoted[i];
		row->wallet = wallet_set->wallets[i];
		row->lag = lags_get(&wallet_set->lags, i);
		row->input = ranking->inputs[i];
		row->next_standing = ranking->next_standing[i];
	}
	VEC_EACH (job, *jobs) {
		struct view_wallet *row = &view->wallets.items[job->association];

		if (job->phase == PHASE_PENDING) {
			row->queued = money_add(
				row->queued,
				job_in_su(job, &wallet_set->policy,
					  job_unspent(job, &wallet_set->policy, header.at)));
			view->header.pending++;
		} else if (job->phase != PHASE_GONE) {
			VEC_PUSH(view->jobs, *job);
		}
	}
	view->header.running = view->jobs.count;
	list_details(view);
	list_payments(view, booked, jobs);
	char *path = text_format("%s.view", segment);
	int file = segment_replace(path, fill_view, &draft, fault);

	free(path);
	view_free(view);
	return file >= 0 && !close(file);
}

static bool read_jobs(int file, struct view *view, size_t count)
{
	VEC_RESERVE(view->jobs, view->jobs.count + count);
	view->jobs.count += count;
	return segment_read_block(file, view->jobs.items + view->jobs.count - count,
				  count * sizeof(struct job));
}

/* Past the last name it gives "". */
static const char *next_name(const char **rest, const char *end)
{
	const char *name = *rest;

	*rest = LESSER(name + strlen(name) + 1, end);
	return name;
}

static bool read_details(int file, struct view *view)
{
	size_t size = view->header.place_names_size;
	const char *rest = view->place_names = NEW(char, size + 1);
	struct run_details *details = view->details = NEW(struct run_details, view->jobs.count);
	bool whole = segment_read_block(file, details, view->jobs.count * sizeof(*details)) &&
		     segment_read_block(file, view->place_names, size);

	VEC_EACH (job, view->jobs) {
		details->place.partition = next_name(&rest, view->place_names + size);
		details->place.qos = next_name(&rest, view->place_names + size);
		details->place.reservation = next_name(&rest, view->place_names + size);
		job->details = details++;
	}
	return whole;
}

static bool read_payments(int file, struct view *view)
{
	view->ids = NEW(uint32_t, view->header.wallets);
	view->payments.count = view->header.payments;
	view->payments.items = NEW(struct view_payment, view->payments.count);
	return segment_read_block(file, view->ids, view->header.wallets * sizeof(*view->ids)) &&
	       segment_read_block(file, view->payments.items,
				  view->payments.count * sizeof(struct view_payment));
}

static bool read_wallets(int file, struct view *view, bool are_wanted)
{
	size_t size = view->header.wallets * sizeof(struct view_wallet);

	if (!are_wanted)
		return segment_skip_block(file, size) &&
		       segment_skip_block(file, balances_size(view));
	view->wallets.count = view->header.wallets;
	view->wallets.items = NEW(struct view_wallet, view->wallets.count);
	view->balances = memory_new(1, balances_size(view));
	return segment_read_block(file, view->wallets.items, size) &&
	       segment_read_block(file, view->balances, balances_size(view));
}

bool view_read(const char *segment, uid_t owner, struct view_parts parts, struct view *view)
{
	char *path = text_format("%s.view", segment);
	int file = segment_open(path, owner);
	bool whole = file >= 0 && segment_read_block(file, &view->header, sizeof(view->header)) &&
		     read_payments(file, view) && read_wallets(file, view, parts.wallets) &&
		     read_jobs(file, view, view->header.running) && read_details(file, view);

	free(path);
	for (size_t done = 0; whole && parts.pending && done < view->header.pending; done += BLOCK)
		whole = read_jobs(file, view, LESSER(view->header.pending - done, (size_t)BLOCK));
	if (file >= 0)
		close(file);
	if (!whole)
		view_free(view);
	return whole;
}

void view_free(struct view *view)
{
	free(view->ids);
	free(view->payments.items);
	free(view->wallets.items);
	free(view->balances);
	free(view->details);
	free(view->place_names);
	free(view->jobs.items);
	*view = (struct view){ 0 };
}
