/* Sites' published prices, under their sample settings. */
#include <string.h>

#include "common/base/text.h"
#include "test/unit/support.h"

#define GIB INT64_C(1024)

static const struct example {
	const char *site, *partition, *qos;
	int64_t nodes, cpus, memory_mib, gpus, minutes;
	double su;
} examples[] = {
	{ "pawsey-setonix", "work", "", 8, 1024, 0, 0, 1440, 24576 },
	{ "pawsey-setonix", "work", "", 1, 128, 0, 0, 270, 576 },
	{ "pawsey-setonix", "work", "", 1, 32, 0, 0, 600, 320 },
	{ "pawsey-setonix", "work", "", 1, 128, 0, 0, 600, 1280 },
	{ "pawsey-setonix", "work", "", 1, 4, 115 * GIB, 0, 360, 384 },
	{ "pawsey-setonix", "work", "", 3, 192, 460 * GIB, 0, 60,
	  256 }, /* half the cores, 2/3 of the memory */
	{ "pawsey-setonix", "work", "", 3, 256, 230 * GIB, 0, 60, 256 },
	{ "pawsey-setonix", "work", "", 1, 1, 3500, 0, 60, 1.9022 },
	{ "pawsey-setonix", "work", "", 2, 129, 230 * GIB, 0, 60, 129 },
	{ "pawsey-setonix", "gpu", "", 1, 6, 0, 6, 139, 889.6 },
	{ "pawsey-magnus", "workq", "", 1, 24, 0, 0, 1440, 576 },
	{ "fujitsu-tcs", "any", "", 4, 4, 0, 0, 600, 40 },
	{ "fujitsu-tcs", "any", "", 4, 4, 0, 0, 180, 40 - 28 },
	{ "nci-gadi", "normal", "", 1, 4, 16 * GIB, 0, 300, 40 },
	{ "nci-gadi", "normal", "", 1, 8, 128 * GIB, 0, 300, 320 },
	{ "nci-gadi", "gpuvolta", "", 1, 12, 380 * GIB, 1, 300, 716.2304 },
	{ "lumi", "small", "", 1, 4, 4 * GIB, 0, 1440, 96 },
	{ "lumi", "small", "", 1, 4, 32 * GIB, 0, 1440, 384 },
	{ "lumi", "small-g", "", 1, 1, 128 * GIB, 1, 1440, 24 },
	{ "tacc-stampede3", "spr", "", 4, 4, 0, 0, 5, 2 },
	{ "csc-roihu", "any", "", 1, 4, 16 * GIB, 0, 120, 12 },
	{ "csc-puhti", "any", "", 1, 4, 16 * GIB, 0, 120, 11.2 },
	{ "nersc-cori", "any", "", 10, 10, 0, 0, 300, 4500 },
	{ "nersc-cori", "any", "premium", 10, 10, 0, 0, 300, 9000 },
	{ "nersc-cori", "any", "", 1024, 1024, 0, 0, 60, 55296 },
};

TEST(every_published_example_has_its_price)
{
	struct hardware *hardware = hardware_create();
	struct billing *billing = billing_create();
	struct fault fault;

	for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
		char *path = text_format("%s/%s.conf", source_path("doc/examples/samples").text,
					 each->site);
		struct settings *settings = settings_load(path, true, &fault);
		struct resources held = { .nodes = each->nodes,
					  .cpus = each->cpus,
					  .memory_mib = each->memory_mib,
					  .gpus = each->gpus };

		assert_non_null(settings);

		struct pricing pricing =
			pricing_for((struct price_book){ settings_tariffs(settings, 0), billing,
							 hardware, &settings->policy.units },
				    each->partition, each->qos);

		assert_near(money_in_su(price_over(tariff_price(&pricing, &held),
						   each->minutes * MINUTE)),
			    each->su, 0.00005);
		settings_destroy(settings);
		free(path);
	}
	billing_destroy(billing);
	hardware_destroy(hardware);
}

/*
 * Partition p has a node like Setonix's with two threads a core, and one with four times the
 * memory.
 */
static micro_su rate_of(const char *text, const char *weights, struct resources held,
			int64_t usage_factor)
{
	struct hardware *hardware = hardware_create();
	struct fault fault;
	struct settings *settings = settings_parse(text, "test", &fault);

	struct billing *billing = billing_create();
	struct node_kind kind = { 2, 64, 2,
				  .whole = { .cpus = 256, .memory_mib = 230 * GIB, .gpus = 4 } };

	hardware_add_node(hardware, "n1", &kind, NULL);
	hardware_add_node(hardware, "n2", &kind, NULL);
	kind.whole.memory_mib *= 4;
	hardware_add_node(hardware, "fat", &kind, NULL);
	hardware_add_members(hardware,
			     hardware_add_partition(hardware, (struct partition){ .name = "p" }),
			     "n[1-2],fat");
	billing_add_weights(billing, "p", weights);
	billing_add_qos(billing, "q", usage_factor);

	struct pricing pricing =
		pricing_for((struct price_book){ settings_tariffs(settings, 0), billing, hardware,
						 &settings->policy.units },
			    "p", "q");
	micro_su rate = tariff_price(&pricing, &held).rate;

	settings_destroy(settings);
	billing_destroy(billing);
	hardware_destroy(hardware);
	return rate;
}

TEST(two_threads_of_one_core_cost_one_core)
{
	assert_int_equal(rate_of("", "", (struct resources){ .nodes = 1, .cpus = 2 }, MICRO),
			 SU(1));
}

TEST(the_settings_overrule_a_nodes_memory)
{
	assert_int_equal(
		rate_of("[partition p]\nmemory = 256G", "",
			(struct resources){ .nodes = 1, .cpus = 64, .memory_mib = 128 * GIB },
			MICRO) *
			4,
		SU(256));
}

TEST(among_unlike_nodes_the_fraction_is_of_the_node_used)
{
	assert_int_equal(rate_of("", "",
				 (struct resources){ .nodes = 1,
						     .cpus = 2,
						     .memory_mib = 230 * GIB,
						     .node_list = "fat" },
				 MICRO),
			 SU(32));
	assert_int_equal(
		rate_of("", "",
			(struct resources){
				.nodes = 1, .cpus = 2, .memory_mib = 230 * GIB, .node_list = "n2" },
			MICRO),
		SU(128));
}

TEST(a_gpu_counts_once_with_or_without_its_type)
{
	struct resources both = { .nodes = 1, .cpus = 2 };
	struct resources typed = both;

	resources_add(&both, "gres/gpu", 1);
	resources_add(&both, "gres/gpu:a100", 1);
	resources_add(&typed, "gres/gpu:a100", 1);
	assert_int_equal(rate_of("", "", both, MICRO), SU(32));
	assert_int_equal(rate_of("", "", typed, MICRO), SU(32));
}

TEST(billing_weights_are_not_rounded)
{
	assert_int_equal(rate_of("", "CPU=0.5,Mem=0.25G",
				 (struct resources){ .nodes = 1, .cpus = 1, .memory_mib = GIB },
				 MICRO),
			 SU(0.75));
}

TEST(a_qos_usage_factor_scales_the_charge_unless_the_settings_give_one)
{
	struct resources core = { .nodes = 1, .cpus = 2 };

	assert_int_equal(rate_of("", "", core, 0), 0);
	assert_int_equal(rate_of("", "", core, 3 * MICRO), SU(3));
	assert_int_equal(rate_of("[qos q]\nfactor = 2", "", core, 3 * MICRO), SU(2));
}

TEST(short_runs_lose_nothing_to_rounding)
{
	struct price core = { .rate = MICRO };

	assert_near(120 * price_over(core, 30), MICRO, 60);
	assert_near(price_over(core, 3889) + price_over(core, 4473) + price_over(core, 6122) +
			    price_over(core, 2153),
		    SU(4.6214), 50);
}

TEST(an_overflow_is_not_a_valid_amount)
{
	assert_false(money_valid(price_over((struct price){ .rate = MONEY_LIMIT - 1 }, 2 * HOUR)));
	assert_false(money_valid(money_scale(INT64_MAX, INT64_MAX, 1)));
}

RUN_TESTS(IT(every_published_example_has_its_price), IT(two_threads_of_one_core_cost_one_core),
	  IT(the_settings_overrule_a_nodes_memory),
	  IT(among_unlike_nodes_the_fraction_is_of_the_node_used),
	  IT(a_gpu_counts_once_with_or_without_its_type), IT(billing_weights_are_not_rounded),
	  IT(a_qos_usage_factor_scales_the_charge_unless_the_settings_give_one),
	  IT(short_runs_lose_nothing_to_rounding), IT(an_overflow_is_not_a_valid_amount))
