/*
 * Does for one ledger what sledgerd does, until there is nothing left to exchange.
 * Usage: shared_exchange LEDGER CLUSTER SETTINGS
 */
#include "tools/clusters/exchange.h"

int main(int count, char **arguments)
{
	struct fault fault;

	if (count != 4)
		return 2;
	struct settings *settings = settings_load(arguments[3], true, &fault);
	struct exchange exchange = { .ledger_path = arguments[1],
				     .cluster = arguments[2],
				     .settings = settings };
	bool done = settings;

	do {
		done = done && exchange_round(&exchange, &fault);
	} while (done && exchange.has_more);
	if (!done)
		fprintf(stderr, "%s\n", fault.text);
	exchange_disconnect(&exchange);
	settings_destroy(settings);
	return !done;
}
