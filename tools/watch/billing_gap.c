#include "tools/watch/billing_gap.h"

#include <string.h>

#include "tools/slurm/sacct/history.h"

static bool take_run(const struct sacct_job *seen, void *context, struct fault *fault)
{
	struct billing_gap *gap = context;
	struct recorded_run run;
	const struct entry *charge = &run.charge;

	(void)fault;
	if (seen->outcome != SACCT_FINISHED || sacct_job_is_foreign(seen, gap->cluster))
		return true;
	gap->guessed += !recorded_run_price(gap->prices, &gap->past, seen, false, &run,
					    &(struct fault){ 0 });
	uint32_t index = names_add(&gap->names, charge->names[ACCOUNT]);

	if (index == gap->accounts.count)
		VEC_PUSH(gap->accounts,
			 (struct billed_account){ .name = gap->names.list.items[index] });
	struct billed_account *account = &gap->accounts.items[index];
	int64_t factor =
		billing_usage_factor(prices_latest(gap->prices)->billing, seen->names[QOS]);
	micro_su rate = money_scale(factor, seen->held.billing, gap->scale);

	account->runs++;
	account->billing = money_add(account->billing, money_over(rate, seen->elapsed_s));
	if (!charge->refund_due)
		account->su = money_add(account->su, entry_in_su(charge, charge->su));
	return true;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct billed_account *)left)->name,
		      ((const struct billed_account *)right)->name);
}

bool billing_gap_measure(struct billing_gap *gap, time_t start, time_t end, struct fault *fault)
{
	struct sacct_reading reading = { .visit = take_run, .context = gap };
	bool done = history_ask(start, end, &reading, fault);

	VEC_SORT(gap->accounts, by_name);
	return done;
}

void billing_gap_free(struct billing_gap *gap)
{
	VEC_FREE(gap->accounts);
	names_free(&gap->names);
	past_free(&gap->past);
}
