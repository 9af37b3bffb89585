/* What will it cost? A quote for a request, a pasted job script, or both. */
#include "tools/sledgerd/web/visit.h"
#include "tools/slurm/sbatch/sbatch.h"

const char *quote_page(struct visit *visit)
{
	static const char *const options[] = { "partition", "nodes", "ntasks",	"mem",
					       "gpus",	    "time",  "account", "qos" };
	struct request request = { json_object_new_object(), visit->uid, true };

	put_text(visit->facts, "title", "What will it cost?");
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (visit_given(visit, options[i]))
			put_text(request.values, options[i], visit_given(visit, options[i]));
	if (visit->is_post &&
	    sbatch_read_text(get_text(visit->given, "script"), &request, &visit->fault)) {
		json_object *quote =
			visit_run(visit, "quote", &quote_command, json_object_get(request.values));

		if (quote)
			visit_put_meter(quote);
	} else if (visit->is_post) {
		visit->status = 400;
	}
	json_object_put(request.values);
	return "quote";
}
