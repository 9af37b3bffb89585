/* What will it cost? A quote for a request, a pasted job script, or both. */
#include "tools/sledgerd/serving.h"
#include "tools/sledgerd/web/visit.h"
#include "tools/slurm/sbatch/sbatch.h"

const char *quote_page(struct visit *visit)
{
	static const char *const options[] = { "partition", "nodes", "ntasks",	"mem", "gpus",
					       "time",	    "array", "account", "qos" };
	json_object *accounts = put_list(visit->facts, "account_names");

	put_text(visit->facts, "title", "What will it cost?");
	VEC_EACH (account, visit->memberships.list)
		put_text(add_row(accounts), "name", *account);
	if (!visit->is_post)
		return "quote";
	struct request request = { .values = json_object_new_object(),
				   .uid = visit->uid,
				   .remote = true };

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (visit_given(visit, options[i]))
			put_text(request.values, options[i], visit_given(visit, options[i]));
	if (sbatch_read_text(get_text(visit->given, "script"), &request, &visit->fault)) {
		json_object *quote =
			visit_run(visit, "quote", &quote_command, json_object_get(request.values));

		put_flag(visit->facts, "has_parts", list_length(get_item(quote, "parts")) > 1);
	} else {
		visit->status = serving_status(&visit->fault);
	}
	json_object_put(request.values);
	return "quote";
}
