/* The operators' page: every account in every unit, those that need attention, and our health. */
#include "tools/sledgerd/web/health.h"
#include "tools/sledgerd/web/site_accounts.h"
#include "tools/sledgerd/web/visit.h"

const char *site_page(struct visit *visit)
{
	if (visit->role < ROLE_OPERATOR)
		return visit_refuse(visit, FAULT_FORBIDDEN,
				    "this page is for operators and administrators");
	json_object *values = json_object_new_object();

	for (const struct flag *flag = site_accounts_command.flags; flag->name; flag++)
		if (visit_given(visit, flag->name))
			put_shared(values, flag->name, get_item(visit->given, flag->name));
	visit_run(visit, "balance", &site_accounts_command, values);
	put_text(visit->facts, "title", "The site");
	health_put(put_object(visit->facts, "health"), visit->site);
	visit_put_units(visit, get_text(visit->given, "unit"));
	return "site";
}
