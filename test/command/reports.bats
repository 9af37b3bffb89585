#!/usr/bin/env bats
# usage, statements that add up, and tables for people.

load helpers

# Ann's first run has a day in October and two in November. A core-hour costs 1 SU.
a_quarter() {
	printf '%s\n' '[partition gpu]' 'unit = gpu' '[unit gpu]' 'worth = 64' 'price = 0.5 EUR' '[allocation]' "$@" >sledger.conf
	sledger import - >/dev/null <<-END
		JobID|Account|User|Partition|QOS|State|Start|End|NCPUS
		1|astro|ann|work|normal|COMPLETED|2025-10-31T00:00:00|2025-11-03T00:00:00|100
		2|astro|bob|work|high|COMPLETED|2025-11-10T00:00:00|2025-11-10T10:00:00|5
		3|astro|bob|work|normal|NODE_FAIL|2025-11-11T00:00:00|2025-11-11T02:00:00|5
		4|=bio|<i>é|work|normal|COMPLETED|2025-11-30T23:00:00|2025-12-01T01:00:00|1
		5|astro|ann|gpu|normal|COMPLETED|2025-11-12T00:00:00|2025-11-12T03:00:00|3
	END
}

@test "usage splits runs over their days, and groups them by any keys" {
	a_quarter
	shows '.total == 4851 and [.rows[] | [.account, .su, .runs]] == [["=bio", 1, 0], ["astro", 4850, 3], ["astro", 9, 1]]' usage --period 2025-11
	shows '[.rows[] | [.user, .month, .su]] == [["ann", "2025-10", 2400], ["ann", "2025-11", 4800], ["bob", "2025-11", 50]]' usage astro --period 2025Q4 --by User,month --unit su
	shows '[.rows[] | [.week, .su]] == [["2025-10-27", 7200], ["2025-11-10", 50]]' usage -A astro -S 2025-10-01 --by week --unit su
	shows '[.rows[] | [.day, .su, .runs, .core_hours]] == [["2025-11-02", 2400, 1, 2400]]' usage -S 2025-11-02 -E 2025-11-03 --by day
	shows '[.rows[] | [.qos, .su]] == [["high", 50], ["normal", 0]]' usage -u bob -E 2026-01-01 --by qos
	shows '.total == 9 and .rows[0].cost == 4.5 and .totals[0].currency == "EUR"' usage --period 2025 --unit gpu
	shows '.total == 7252 and [.rows[].user] == ["ann"] and (.notes[0] | contains("2 smaller rows, of 52 SU"))' usage --period 2025 --by user --top 1 --unit su
	shows '.rows == [] and .total == 0' usage --period 2024
}

@test "usage takes lists of accounts, users, partitions and QOS, and counts plain hours" {
	a_quarter
	shows '.total == 7252 and .account == null' usage -A astro,=bio,ASTRO --period 2025
	shows '[.rows[] | [.user, .su]] == [["<i>é", 2], ["bob", 50]]' usage -u 'bob,<i>é' --period 2025 --by user
	shows '[.rows[] | [.su, .unit]] == [[9, "gpu"]]' usage -p gpu,debug --period 2025
	shows '.total == 50' usage -q HIGH -p work --period 2025
	shows '[.rows[] | [.year, .quarter]] == [["2025", "2025Q4"]]' usage --unit su --period 2025 --by year,quarter
	shows '.rows[0] | .su == 50 and .core_hours == 60' usage -u bob --period 2025
	sledger import - <<-END
		JobID|Account|User|Partition|State|Start|End|AllocTRES
		6|geo|gus|work|COMPLETED|2024-01-31T22:00:00|2024-02-01T01:00:00|cpu=16,gres/gpu=4,node=2
	END
	same "$(sledger usage geo --period 2024-01 --by user --hours --csv | cut -d, -f 7-)" $'core_hours,gpu_hours,node_hours\n32,8,4'
	refuses 'no account "nosuch"' sledger usage -A astro,nosuch
	refuses 'needs a name' sledger usage -p ,
}

@test "statement finds who changed what" {
	a_quarter
	SUDO_USER=ann sledger grant astro 5 --period 2025Q4
	SUDO_USER=bob sledger cap astro ann 3
	SUDO_USER=bob sledger refund 2
	shows '[.entries[].kind] == ["set", "refund"]' statement --author bob
	shows '[.entries[].kind] == ["grant", "set"]' statement --kind Grant,cap
	shows '[.entries[].kind] == ["grant", "set"]' statement --kind grant,set --limit 0
	shows '[.entries[].job] == ["3", "2"]' statement --kind refund
	shows '.entries == []' statement --kind grant --author bob
	refuses 'kind cannot be "gift"' sledger statement --kind grant,gift
}

@test "the latest entries of a future period include what was granted ahead" {
	sledger grant astro 1 --period 2049Q1
	sledger grant astro 2 --period 2049Q1
	shows '[.entries[].su] == [1, 2]' statement astro --period 2049Q1 --limit 25
	shows '[.entries[].su] == [2] and .truncated' statement astro --period 2049Q1 --limit 1
}

@test "usage says what is wrong with a question" {
	a_quarter
	refuses 'write any of account, user' sledger usage --by project
	refuses 'whole days' sledger usage -S 2025-11-01T12:00
	refuses 'the day after the last' sledger usage -S 2025-11-01 -E 2025-11-01
	refuses 'no user "eve"' sledger usage -u eve
	refuses 'no user "eve"' sledger statement -u eve
	refuses 'no account "geo"' sledger usage geo
	refuses 'is not a web page' sledger usage --html sledger.db
	refuses 'cannot write' sledger usage --html /nowhere/page.html
	shows '.total == 2400' usage -S 2025-11-01T00:00:00 -E 2025-11-02
}

@test "names stay text in a spreadsheet and on a page" {
	a_quarter
	sledger grant astro 9200 --period 2025Q4
	same "$(sledger usage astro --period 2025-11 --unit gpu --csv)" $'account,user,su,runs,unit,cost,currency\nastro,ann,9,1,gpu,4.5,EUR'
	same "$(sledger usage --period 2025-12 --by account,user --csv)" $'\xef\xbb\xbfaccount,user,su,runs,unit,cost,currency\n\'=bio,<i>é,1,1,su,,'
	shows '.curves[0] | .account == "astro" and .used[-1] - .used_before == 4850 and .even[-1] == 6100 and (.days | length) == 31' usage --period 2025-11 --by user --html page.html
	has "$(cat page.html)" '<td>&#60;i&#62;é'
	has "$(cat page.html)" 'the allocation, spent evenly'
}

@test "a month's statement leads from one balance to the next, with what lapsed and was carried over" {
	a_quarter 'period = month' 'carry_over = 50%'
	sledger grant astro 3000 --period 2025-10
	sledger grant astro 5000 --period 2025-11
	sledger adjust astro 7 --period 2025-11
	shows '.summaries[0] | [.opening, .lapsed, .carried, .grants, .charges, .refunds, .adjustments, .closing] == [600, -600, 300, 5000, -4860, 10, 7, 457]' statement astro --period 2025-11
	shows '[.entries[] | select(.unit == "su") | .change] == [-4800, -50, -10, 10, 5000, 7]' statement astro --period 2025-11
	shows '[.entries[].change] == [-2400, 3000]' statement astro --period 2025-10
	shows '.summaries[0].closing == 457' statement astro -S 2025-11-01 -E 2025-12-01
	has "$(sledger statement astro --period 2025-11 --summary)" 'Charges                    -4,860'
	refuses 'a whole account' sledger statement --summary
}

@test "statements, usage and balances agree to the micro-SU on random ledgers" {
	"$BATS_TEST_DIRNAME/statements" 1 16
}

@test "a long listing comes whole, in every form" {
	awk 'BEGIN { print "JobID|Account|User|State|Start|End|NCPUS"
		for (job = 1; job <= 12000; job++) print job "|a|u|COMPLETED|1760000000|" 1760003600 + int(job / 7000) "|1" }' | sledger import -
	same "$(sledger statement -P | cut -d '|' -f 3 | sort -u | wc -l)" 12001
	same "$(sledger statement -S 2025-10-01 -E 2025-11-01 -P | wc -l)" 12001
	same "$(sledger statement --period 2025-10 --csv | wc -l)" 12001
	shows '[.entries[].job_id] == [range(1; 12001)] and .truncated == false and (.summaries | length) == 1' statement a --period 2025-10
	shows '(.entries | length) == 12000' statement --limit 0
	shows '(.entries | length) == 10000 and .truncated and (.notes[0] | contains("earlier ones"))' statement
}

@test "tables group thousands, line up decimals, and fit a terminal" {
	a_quarter
	sledger grant astro 1234567.5 --period 2025Q4
	sledger grant =bio 20 --period 2025Q4
	table=$(sledger balance --period 2025Q4)
	has "$table" ' 1,234,567.50 '
	has "$table" '        20.00 '
	so "$(script -qec 'stty cols 70; sledger statement' /dev/null | tr -d '\r' | wc -L) <= 70"
	so "$(sledger statement | wc -L) > 70"
}

@test "an account is a plain argument, and -u takes a name everywhere" {
	a_quarter
	for report in balance share statement usage; do
		same "$(sledger $report astro -P)" "$(sledger $report -A astro -P)"
	done
	shows '[.accounts[] | [.account, .users[].user]] == [["astro", "bob"]]' balance -u bob --period 2025Q4
	shows '.accounts[0].users | length == 2' balance -u astro --period 2025Q4
	ln -s "$(command -v sledger)" pawseyAccountBalance
	same "$(./pawseyAccountBalance -project=astro -users)" "$(./pawseyAccountBalance -p astro -u)"
}

@test "a revoked grant stays revoked when its key is repeated, and a corrected one may take the key" {
	sledger grant astro 500 --key award
	sledger revoke 1
	shows '.repeated == 1 and any(.notes[]; contains("stays revoked"))' grant astro 500 --key award
	shows '.accounts[0].allocation == 0' balance astro
	sledger revoke "$(sledger grant astro 500 --key award --again --json | jq -r .batch)"
	sledger grant astro 600 --key award
	shows '.accounts[0].allocation == 600' balance astro
	refuses 'a different change' sledger grant astro 700 --key award --again
}

@test "a balance says what will lapse at the pace so far" {
	sledger grant astro 500
	shows '.accounts[0].will_lapse == 500' balance astro
}
