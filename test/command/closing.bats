#!/usr/bin/env bats
# Closed months, their seals, and prices in money.

bats_require_minimum_version 1.5.0
load helpers

# ran JOB ACCOUNT USER START END CPUS. A core-hour costs 1 SU.
ran() {
	printf '%s\n' 'JobID|Account|User|Partition|QOS|State|Start|End|NCPUS' "$1|$2|$3|work|normal|COMPLETED|$4|$5|$6" | sledger import - >/dev/null
}

an_autumn() {
	printf '%s\n' '[unit su]' 'price = 0.012 EUR' "$@" >sledger.conf
	sledger grant astro 10000 --period 2025Q3
	sledger grant astro 10000 --period 2025Q4
	ran 1 astro ann 2025-10-10T00:00:00 2025-10-10T15:00:00 100
	ran 2 bio bob 2025-10-31T20:00:00 2025-11-01T06:00:00 10
}

october() {
	sledger usage --period 2025-10 --by account,user,item --hours --csv
	sledger statement astro --period 2025-10
	sledger statement astro --period 2025-10 --summary --csv
	sledger statement bio --period 2025-10
}

seal() {
	sledger close "$1" "${@:2}" --json | jq -er .seal
}

# Runs SQL on the ledger as somebody would who then puts its guards back.
tamper() {
	local guards

	guards=$(sqlite3 sledger.db "SELECT sql || ';' FROM sqlite_master WHERE type = 'trigger'")
	sqlite3 sledger.db "SELECT 'DROP TRIGGER ' || name || ';' FROM sqlite_master WHERE type = 'trigger'" | cat - <(echo "$1; $guards") | sqlite3 sledger.db
}

@test "a grant that was made after a close stays whole under a shorter period" {
	an_autumn
	sledger close 2025-10
	sledger grant chem 9000 --period 2025Q4
	shows '.accounts[0].allocation == 9000' balance -A chem --period 2025Q4
	printf '%s\n' '[allocation]' 'period = month' >sledger.conf
	shows '.accounts[0].allocation == 6000' balance -A chem --period 2025-11
	shows '.accounts[0].allocation == 3000' balance -A chem --period 2025-12
}

@test "nothing that is entered or set later changes a closed month, in SU or in money" {
	an_autumn
	sledger close 2025-10
	shows '.rows[0] | .su == 1500 and .cost == 18' usage --period 2025-10
	october >before
	sledger adjust astro 5 --period 2025Q4
	printf '%s\n' '[unit su]' 'price = 0.015 EUR' '[unit su from 2025-10-05]' 'price = 1 USD' '[item disk]' 'rate = 1' 'per = day' \
		'[partition work]' 'core_rate = 3' '[allocation]' 'carry_over = 100%' 'period = month' 'year_starts = july' >sledger.conf
	october | diff - before
	ran 3 astro ann 2025-10-20T00:00:00 2025-10-20T01:00:00 7
	sledger refund 2
	sledger reprice -S 2025-10-01 -E 2025-12-01
	sledger charge astro 2 --item disk --from 2025-10-01 --until 2025-11-30
	sledger grant astro 77 --from 2025-10-01 --until 2025-12-31
	sledger grant bio 5 --period 2025-11
	has "$(sledger set astro --price '9 EUR' --from 2025-10-01)" "only from 2025-11-01"
	october | diff - before
	sledger close 2025-11
	october | diff - before
	sledger check
}

@test "a run that is imported after its month was closed is listed in the month in which it counts" {
	sledger grant astro 1000
	sledger close 2025-10
	ran 1 astro ann 2025-10-02T00:00:00 2025-10-02T10:00:00 10
	shows '[.entries[] | select(.kind == "charge").change] == [-100] and .summaries[0].charges == -100' statement astro --period "$(date +%Y-%m)"
	shows '.entries == []' statement astro --period 2025-10
}

@test "a month that was closed without a price never gets one" {
	ran 1 astro ann 2025-10-10T00:00:00 2025-10-10T15:00:00 100
	sledger close 2025-10
	printf '%s\n' '[unit su]' 'price = 0.012 EUR' >sledger.conf
	shows '.rows[0] | .su == 1500 and .cost == null' usage --period 2025-10
}

@test "months that the last release closed keep the prices of the upgrade, and can be sealed" {
	gzip -dc "$BATS_TEST_DIRNAME/../data/format-2.db.gz" >sledger.db
	chmod 600 sledger.db
	sqlite3 sledger.db "INSERT INTO settings VALUES (1, '[unit su]' || char(10) || 'price = 2 EUR' || char(10))"
	printf '%s\n' '[unit su]' 'price = 3 EUR' >sledger.conf
	shows '.totals[0] | .su > 0 and (.cost / .su | near(2; 0.001))' usage -E 2025-07-01 --unit su
	before=$(sledger usage -E 2025-07-01 --csv)
	has "$(sledger check)" "run: sledger close 2025-06"
	shows 'any(.checks[]; .check == "seal" and .status == "ok")' check --seal "$(seal 2025-06)"
	same "$(sledger usage -E 2025-07-01 --csv)" "$before"
}

@test "a day's use costs that day's price, and an account's own before the unit's" {
	an_autumn '[unit su from 2025-11-01]' 'price = 0.02 EUR' '[unit SU from 1 Dec 2025]' 'price = none'
	shows '[.rows[] | [.month, .cost]] == [["2025-10", 0.48], ["2025-11", 1.2]]' usage bio --period 2025 --by month
	sledger set bio --price '0.5 EUR' --from 2025-11-01
	sledger set bio --price '0.1 EUR' --from 2025-10-01
	shows '[.rows[].cost] == [18, 34] and .totals[0].cost == 52' usage --period 2025
	sledger set bio --price none --from 2025-11-01
	shows '[.rows[].cost] == [18, 5.2]' usage --period 2025
	sledger set root --price '1 USD' --from 2025-11-01
	shows '[.rows[] | [.su, .cost, .currency]] == [[1500, 18, "EUR"], [40, 4, "EUR"], [60, 60, "USD"]]' usage --period 2025
	shows '[.totals[] | [.cost, .currency]] == [[22, "EUR"], [60, "USD"]] and .total == 1600' usage --period 2025
	ran 3 astro ann 2025-12-10T00:00:00 2025-12-10T01:00:00 1
	sledger set root --price none --from 2025-12-01
	shows '.rows[0] | .su == 1501 and .cost == 18' usage --period 2025
	shows '[.entries[].price] == [0.5, 0.1, null, 1, null]' statement --kind price
	refuses 'an amount and a currency' sledger set bio --price 0.5
	refuses 'an amount and a currency' sledger set bio --price '-1 EUR'
	refuses 'leave out the user' sledger set bio -u bob --price '1 EUR'
}

@test "an invoice is rounded once, and its lines add up however it is split" {
	printf '%s\n' '[unit su]' 'price = 0.004 EUR' >sledger.conf
	for user in 1 2 3 4; do
		ran "$user" astro "u$user" "2025-10-0${user}T00:00:00" "2025-10-0${user}T01:00:00" 1
	done
	ran 5 bio bob 2025-10-01T00:00:00 2025-10-01T01:15:00 1
	ran 6 bio bob 2025-11-01T00:00:00 2025-11-01T01:15:00 1
	shows '[.rows[].cost] == [0.02, 0.02] and .totals[0].cost == 0.04' usage --period 2025
	shows '[.rows[].cost] == [0.01, 0.01, 0, 0] and .totals[0].cost == 0.02' usage astro --period 2025-10
	for by in day user month,user qos; do
		shows '([.rows[].cost * 100] | add | near(4)) and .totals[0].cost == 0.04' usage --period 2025 --by "$by"
	done
}

@test "a seal is what the manual says, and vouches for all before it" {
	an_autumn
	sledger grant astro 1 --period 2026Q1 --reason 'Zoë asked'
	shows '.seal == null' close 2025-10 --dry-run
	first=$(seal 2025-10 --key october)
	same "$(seal 2025-10 --key october)" "$first"
	sledger refund 1
	second=$(seal 2025-11)
	same "$("$BATS_TEST_DIRNAME/seal" sledger.db)" "$first"$'\n'"$second"
	has "$(sledger check --seal "$first")" "the seal of 2025-10"
	has "$(sledger check --quick --seal "${second^^}")" "the seal of 2025-11"
	refuses 'does not have that seal' sledger check --seal "$(tr 0-9a-f 1-9a-f0 <<<"$first")"
	refuses '64 hexadecimal digits' sledger check --seal "${first:0:12}"
	refuses 'closed already' sledger close 2025-11
}

@test "check finds each way of editing sealed books" {
	an_autumn
	kept=$(seal 2025-10)
	sledger close 2025-11
	sledger backup sound.db
	while IFS='|' read -r edit words; do
		rm sledger.db*
		cp sound.db sledger.db
		tamper "$edit"
		refuses "$words" sledger check --seal "$kept"
	done <<-'END'
		UPDATE journal SET su = su * 100 WHERE id = 1|the seal of 2025-10 is broken
		UPDATE journal SET author = 'ann' WHERE id = 2|the seal of 2025-10 is broken
		UPDATE journal SET su = 1 WHERE currency != '' AND first_day > 0|the seal of 2025-11 is broken
		DELETE FROM journal WHERE id = 2|the seal of 2025-10 is broken
		DELETE FROM published WHERE batch > 0|the seal of 2025-10 is broken
		DELETE FROM seals|does not have that seal
		DELETE FROM seals WHERE last_id = (SELECT max(last_id) FROM seals)|has no seal
		UPDATE meta SET value = 0 WHERE key = 'first_open_month'|opened again
	END
}

@test "check finds an edited or missing entry, and a missing guard, in open months" {
	an_autumn
	sledger backup sound.db
	for edit in 'UPDATE journal SET su = su * 100 WHERE id = 1' 'DELETE FROM journal WHERE id = 2' guard; do
		rm sledger.db*
		cp sound.db sledger.db
		sledger check
		if [ "$edit" = guard ]; then
			sqlite3 sledger.db 'DROP TRIGGER journal_never_shrinks'
		else
			tamper "$edit"
		fi
		shows 'any(.checks[]; .status == "failure")' check
	done
}

@test "a closing cannot be revoked" {
	an_autumn
	batch=$(sledger close 2025-10 --json | jq -r .batch)
	run ! sledger revoke "$batch"
	run ! sledger revoke "${batch#b}"
	shows '.rows[0].cost == 18' usage --period 2025-10
}

@test "periods, carry-over and reports follow a year that starts in July" {
	printf '%s\n' '[allocation]' 'period = year' 'year_starts = July' 'carry_over = 50%' >sledger.conf
	sledger grant astro 1000 --period FY2025
	sledger grant astro 2000 --period fy2026
	ran 1 astro ann 2025-06-30T20:00:00 2025-07-01T01:00:00 100
	shows '.period == "FY2025" and (.accounts[0] | .allocation == 1000 and .used == 400)' balance --at 2025-06-30
	shows '.accounts[0] | .allocation == 2300 and .used == 100' balance --period FY2026
	shows '[.rows[] | [.year, .quarter, .su]] == [["FY2025", "FY2025Q4", 400], ["FY2026", "FY2026Q1", 100]]' usage --period 2025 --by year,quarter
	shows '.from == "2025-07-01" and .until == "2025-09-30" and .total == 100' usage --period FY2026Q1
	shows '.from == "2025-01-01" and .total == 0' usage --period 2025Q1
	refuses 'the fiscal year that ends in' sledger usage --period FY2026-03
}

@test "quarters follow a year that starts in February" {
	printf '%s\n' '[allocation]' 'year_starts = feb' >sledger.conf
	sledger grant astro 400 --period FY2026
	ran 1 astro ann 2025-04-30T20:00:00 2025-05-01T01:00:00 10
	shows '.period == "FY2026Q1" and (.accounts[0] | .allocation == 100 and .used == 40)' balance --at 2025-04-30
	shows '.accounts[0] | .allocation == 100 and .used == 10' balance --period 'Q2 FY2026'
	shows '.summaries[0] | .opening == 60 and .lapsed == -60 and .closing == 90' statement astro --period 2025-05
	sledger set astro --allocation 7 --period FY2026Q3
	shows '.accounts[0].allocation == 7' balance --at 2025-10-31
	refuses "FY2026Q" sledger set astro --allocation 7 --period 2025Q3
}
