#include "common/settings/site_facts.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/pricing/resources.h"

void site_facts_read_lists(struct site_facts *facts, const char *submit_plugins,
			   const char *tracked)
{
	char name[TRES_NAME_MAX];

	while (text_next_item(&submit_plugins, ",", name, sizeof(name))) {
		facts->submit_plugin_is_last = strstr(name, "sledger");
		facts->has_submit_plugin |= facts->submit_plugin_is_last;
	}
	while (text_next_item(&tracked, ",", name, sizeof(name))) {
		facts->tracks_gpus |= !strcasecmp(name, TRES_GPU);
		facts->tracks_shards |= !strcasecmp(name, TRES_SHARD);
	}
}

void site_facts_allow_over_time(struct site_facts *facts, int64_t minutes)
{
	if (facts->over_time_minutes >= 0 && (minutes < 0 || minutes > facts->over_time_minutes))
		facts->over_time_minutes = minutes;
}
