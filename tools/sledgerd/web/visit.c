#include "tools/sledgerd/web/visit.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/output/output_file.h"
#include "tools/sledgerd/serving.h"

json_object *visit_values(const char *const *pairs)
{
	json_object *values = json_object_new_object();

	for (; *pairs; pairs += 2)
		if (pairs[1])
			json_object_object_add(values, pairs[0], json_object_new_string(pairs[1]));
	return values;
}

char *visit_address(const char *page, json_object *values)
{
	struct text_stream address;
	char separator = '?';

	fputs(page, text_stream_open(&address));
	json_object_object_foreach (values, name, value) {
		fputc(separator, address.file);
		output_url_text(address.file, name);
		fputc('=', address.file);
		output_url_text(address.file, json_object_get_string(value));
		separator = '&';
	}
	json_object_put(values);
	return text_stream_close(&address);
}

json_object *visit_run(struct visit *visit, const char *name, const struct command *command,
		       json_object *values)
{
	json_object *result = json_object_new_object();
	unsigned status =
		serve_command(visit->site, command, visit->uid, values, result, &visit->fault);

	json_object_put(values);
	if (status != MHD_HTTP_OK) {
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

void visit_put_first(struct visit *visit, const char *name, json_object *list, size_t few)
{
	json_object *fact = put_object(visit->facts, name);
	json_object *first = put_list(fact, "first");

	JSON_EACH (item, list)
		if (item_at < few)
			json_object_array_add(first, json_object_get(item));
	put_count(fact, "count", (int64_t)list_length(list));
	put_count(fact, "more", (int64_t)(list_length(list) - list_length(first)));
}

const char *visit_refuse(struct visit *visit, enum fault_code code, const char *why)
{
	visit->status = serving_refuse(&visit->fault, code, why);
	return NULL;
}

const char *visit_redirect(struct visit *visit, char *address)
{
	visit->redirect = address;
	return NULL;
}

void visit_put_units(struct visit *visit, const char *chosen)
{
	json_object *list = put_list(visit->facts, "units");

	if (!visit->site->settings)
		return;
	const struct unit_list *units = &visit->site->settings->policy.units;

	for (size_t i = 0; units->count > 1 && i < units->count; i++) {
		json_object *unit = add_row(list);

		put_text(unit, "unit", unit_name(units->at[i].name));
		put_flag(unit, "is_chosen", !strcmp(get_text(unit, "unit"), chosen));
	}
}

void visit_add_units(json_object *rows, json_object *account)
{
	json_object_array_add(rows, json_object_get(account));
	JSON_EACH (other, get_item(account, "other_units")) {
		put_shared(other, "account", get_item(account, "account"));
		json_object_array_add(rows, json_object_get(other));
	}
}

static void put_width(json_object *meter, const char *key, double amount, double whole)
{
	put_number(meter, key, fmin(fmax(100 * amount / fmax(whole, 1), 0), 100), 1);
}

void visit_put_meter(json_object *balance)
{
	if (!get_money(balance, "allocation"))
		return;
	json_object *meter = put_object(balance, "meter");
	double allocation = (double)get_money(balance, "allocation");
	double used = (double)get_money(balance, "used");

	put_width(meter, "used_width", used, allocation);
	put_width(meter, "paid_width", used + (double)get_money(balance, "held"), allocation);
}
