/* Dates, times and amounts as people write them, and the zone in which they are read. */
#include "common/base/moment.h"
#include "test/unit/support.h"

/* 2026-12-29 15:20:00 UTC, which is 00:20 on the 30th in Tokyo. */
static const time_t NOW = 1798557600;

static void set_tz(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

/* As if a ledger of one zone had been opened by a caller in another. */
static void use_ledger_in(const char *zone)
{
	struct calendar calendar;

	set_tz(zone);
	calendar_from_local_zone(&calendar);
	zone_use(&calendar);
	set_tz("America/Los_Angeles");
}

static struct short_text typed(const char *text, enum short_dates short_dates)
{
	struct typed_moment moment;

	if (moment_parse_typed(text, NOW, short_dates, &moment))
		return (struct short_text){ "refused" };
	return moment_text(moment.when);
}

static struct short_text day_in_file(const char *text)
{
	int day;

	return moment_parse_day(text, &day) ? (struct short_text){ "refused" } : day_text(day);
}

TEST(an_option_takes_saccts_forms_in_the_ledgers_zone)
{
	static const char *const cases[][2] = {
		{ "now", "2026-12-30T00:20:00" },
		{ "now-30days", "2026-11-30T00:20:00" },
		{ "NOW - 2 weeks", "2026-12-16T00:20:00" },
		{ "now+90", "2026-12-30T00:21:30" },
		{ "now-1hour", "2026-12-29T23:20:00" },
		{ "now-5minutes", "2026-12-30T00:15:00" },
		{ "today", "2026-12-30T00:00:00" },
		{ "yesterday", "2026-12-29T00:00:00" },
		{ "tomorrowT08:00", "2026-12-31T08:00:00" },
		{ "today teatime", "2026-12-30T16:00:00" },
		{ "midnight", "2026-12-30T00:00:00" },
		{ "noon", "2026-12-30T12:00:00" },
		{ "2:30 PM", "2026-12-30T14:30:00" },
		{ "10/15", "2026-10-15T00:00:00" },
		{ "1015", "2026-10-15T00:00:00" },
		{ "101525", "2025-10-15T00:00:00" },
		{ "10.15.25", "2025-10-15T00:00:00" },
		{ "03/04/26-14:30", "2026-03-04T14:30:00" },
		{ "2026-10-15T09:30", "2026-10-15T09:30:00" },
		{ "2026-10-15 09:30:05Z", "2026-10-15T18:30:05" },
		{ "15 Oct 2026", "2026-10-15T00:00:00" },
		{ "October 15, 2026 9:30 am", "2026-10-15T09:30:00" },
		{ "15.10.2026", "2026-10-15T00:00:00" },
		{ "1798557600", "2026-12-30T00:20:00" },
		{ "uts1798557600", "2026-12-30T00:20:00" },
		{ "03/04/2026", "refused" },
		{ "03.04.26", "refused" },
		{ "2026", "refused" },
		{ "2026-02-29", "refused" },
		{ "2026-10-15T24:00", "refused" },
		{ "now-3months", "refused" },
		{ "now-999999999weeks", "refused" },
		{ "nowhere", "refused" },
		{ "", "refused" },
	};

	use_ledger_in("Asia/Tokyo");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(typed(cases[i][0], SHORT_DATES_PAST).text, cases[i][1]);
	assert_string_equal(typed("10/15", SHORT_DATES_COMING).text, "2027-10-15T00:00:00");
	assert_string_equal(typed("midnight", SHORT_DATES_COMING).text, "2026-12-31T00:00:00");
	assert_string_equal(typed("03/04/27", SHORT_DATES_REFUSED).text, "refused");
}

TEST(a_files_date_is_the_day_that_its_writer_meant)
{
	static const char *const cases[][2] = {
		{ "1-Jan-27", "2027-01-01" },
		{ "31 Sept 2027", "refused" },
		{ "30 Sept 2027", "2027-09-30" },
		{ "2027-Feb-15", "2027-02-15" },
		{ "Feb 15, 2027", "2027-02-15" },
		{ "2/15/2027 0:00", "2027-02-15" },
		{ "2027-01-01T00:00:00Z", "2027-01-01" },
		{ "2027-12-31T23:59:59Z", "2027-12-31" },
		{ "2026-12-31T23:00:00.000Z", "2027-01-01" },
		{ "Feb-27", "refused" },
		{ "15.02.27", "refused" },
		{ "1970-01-01", "refused" },
		{ "9999-12-31", "refused" },
		{ "today", "refused" },
	};

	use_ledger_in("Europe/Berlin");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(day_in_file(cases[i][0]).text, cases[i][1]);
}

/* Santiago changes its clocks at midnight, and Lord Howe by half an hour. */
TEST(a_stored_zone_has_the_c_librarys_time_at_every_quarter_hour)
{
	static const char *const zones[] = { "Europe/London",	    "America/New_York",
					     "America/Santiago",    "Asia/Kolkata",
					     "Australia/Lord_Howe", "Europe/Helsinki" };

	for (size_t i = 0; i < COUNT_OF(zones); i++) {
		use_ledger_in(zones[i]);
		char *exported = zone_export();

		zone_use(NULL);
		zone_import(exported);
		free(exported);
		assert_non_null(zone_calendar());
		set_tz(zones[i]);
		for (time_t when = NOW - 400 * DAY - 5 * MINUTE; when < NOW; when += 15 * MINUTE) {
			struct moment read;

			assert_int_equal(zone_offset(when), local_zone_offset(when));
			assert_int_equal(zone_offset(when - 1), local_zone_offset(when - 1));
			assert_null(moment_parse(moment_text(when).text, &read));
			assert_true(read.earlier == when || read.later == when);
		}
	}
}

TEST(an_amount_is_read_as_it_is_printed)
{
	static const char *const refused[] = { "1,5",	   "0,500",   "1,0000",	     ",100",
					       "1000,000", "1.000,5", "1,000.000,1", "-,100" };
	uint64_t seed = 1;
	micro_su read;

	for (int64_t bound = 10; bound < MONEY_LIMIT; bound *= 10) {
		micro_su amount = random_below(&seed, bound) - bound / 2;

		assert_true(money_parse_grouped(money_grouped(amount, 6).text, &read));
		assert_int_equal(read, amount);
	}
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_false(money_parse_grouped(refused[i], &read));
}

RUN_TESTS(IT(an_option_takes_saccts_forms_in_the_ledgers_zone),
	  IT(a_files_date_is_the_day_that_its_writer_meant),
	  IT(a_stored_zone_has_the_c_librarys_time_at_every_quarter_hour),
	  IT(an_amount_is_read_as_it_is_printed))
