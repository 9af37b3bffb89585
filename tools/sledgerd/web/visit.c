#include "tools/sledgerd/web/visit.h"

#include <math.h>
#include <string.h>

#include "tools/sledgerd/serving.h"

json_object *visit_values(const char *const *pairs)
{
	json_object *values = json_object_new_object();

	for (; *pairs; pairs += 2)
		if (pairs[1])
			json_object_object_add(values, pairs[0], json_object_new_string(pairs[1]));
	return values;
}

json_object *visit_run(struct visit *visit, const char *name, const struct command *command,
		       json_object *values)
{
	json_object *result = json_object_new_object();
	unsigned status =
		serve_command(visit->site, command, visit->uid, values, result, &visit->fault);

	json_object_put(values);
	if (status != 200) {
		visit->status = status;
		json_object_put(result);
		return NULL;
	}
	json_object_object_add(visit->facts, name, result);
	return result;
}

const char *visit_given(const struct visit *visit, const char *name)
{
	return json_object_get_string(get_item(visit->given, name));
}

void visit_put_meter(json_object *balance)
{
	double allocation = fmax((double)get_money(balance, "allocation"), 1);
	double used = (double)get_money(balance, "used");

	put_flag(balance, "limited", get_item(balance, "allocation"));
	put_text(balance, "label",
		 unit_label(strcmp(get_text(balance, "unit"), "su") ? get_text(balance, "unit")
								    : ""));
	put_number(balance, "used_width", fmin(fmax(100 * used / allocation, 0), 100), 1);
	put_number(
		balance, "paid_width",
		fmin(fmax(100 * (used + (double)get_money(balance, "held")) / allocation, 0), 100),
		1);
	JSON_EACH (other, get_item(balance, "other_units"))
		visit_put_meter(other);
}
