#!/usr/bin/env bats
# Grants, balances and statements, with no controller.

load helpers

@test "a year's grant is split evenly, to the last millionth" {
	shows '.entries | map(.period) == ["2026Q1", "2026Q2", "2026Q3", "2026Q4"] and .[0].su == 250' grant a 1000.000001 --period 2026
	shows '.accounts[0].allocation == 1000.000001' balance --period 2026
	refuses "below zero" sledger grant a -251 --period 2026Q1
	refuses "not a period" sledger grant a 1 --period 2026Q5
	refuses "under 10^12" sledger grant a 1000000000000
}

@test "an allocation can be taken away altogether, and cannot overflow" {
	sledger grant a 100
	shows '.entries[0] | .su == -100 and .reason == "allocation to none"' set a --allocation none
	shows '.accounts[0].allocation == null' balance -A a
	sledger grant a 999999999999
	shows '.accounts[0].allocation == 999999999999' balance -A a
	refuses "over the limit" sledger grant a 1
	sledger set a --allocation 290
	sledger adjust a 5000
	refuses "only 290 SU" sledger transfer a b 5000
	sledger check
}

@test "time does not restore an allocation, and nothing carries over unless set" {
	sledger grant a 1000 --period 2026Q3
	sledger grant a 1000 --period 2026Q4
	sledger adjust a -100 --period 2026Q3
	shows '.accounts[0].available == 900' balance --period 2026Q3
	shows '.accounts[0].available == 1000' balance --period 2026Q4
	printf '[allocation]\ncarry_over = 50%%\n' >sledger.conf
	shows '.accounts[0] | .carried == 450 and .available == 1450' balance --period 2026Q4
}

@test "a balance says when it runs out at this pace" {
	sledger grant a 1000 --period 2026Q4
	sledger adjust a -500 --period 2026Q4
	has "$(faketime -f '2026-10-11 00:00:00' sledger balance)" 2026-10-21T00:00:00
	has "$(script -qc 'stty cols 150; sledger balance --period 2026Q4' /dev/null)" '[##########..........]'
}

@test "grants come from a CSV as a spreadsheet saves it" {
	printf 'account,su,reason\na,"1,000.5","merit,\nround 2"\nB,20,\n' >1.csv
	printf '\xef\xbb\xbfGrants\r\n\r\nProject;Amount;Note\r\na;1.000,5;merit\r\n;;\r\nb;20;\r\n' >2.csv
	printf 'SU\tAccount\n1 000,50\ta\n20\tb\n' >3.csv
	for file in ?.csv; do
		shows '.entries | map([.account, .su]) == [["a", 1000.5], ["b", 20]]' grant --file "$file"
	done
}

@test "a CSV with a bad row grants nothing" {
	printf 'account;su\na;5\nb;1.000\n' | refuses 'standard input:3: "1.000" could be thousands or a fraction' sledger grant --file -
	printf 'account,su\na,5\nb,1,000\n' | refuses 'more fields than the header' sledger grant --file -
	printf 'account,su,period\na,5,2026Q4\nb,5,soon\n' | refuses '3: "soon" is not a period' sledger grant --file -
	printf 'account,su\na,5\nTotal,5\n' | refuses "the sheet's total" sledger grant --file -
	printf 'account,su\na,1.23E+07\n' | refuses 'may have lost digits' sledger grant --file -
	printf 'account,su,reason\na,250,000\n' | refuses 'could be one amount' sledger grant --file -
	printf 'account,su,year,qtr\na,1,2027,Q1\n' | refuses 'which column is the period' sledger grant --file -
	printf 'a,5\n' | refuses 'no header' sledger grant --file -
	shows '.entries == []' statement
}

@test "an unknown account gets one line that names it, and no figure" {
	sledger grant a 5
	for report in balance share statement; do
		run sledger $report -A nobody
		same "$status $output" '1 sledger: there is no account "nobody"'
	done
}

@test "Pawsey's report has whole SU, and users by their use" {
	sledger grant project 575000
	sledger adjust project -28880 -u alice
	sledger adjust project -128725.2 -u bob
	ln -s "$(type -P sledger)" pawseyAccountBalance
	same "$(./pawseyAccountBalance -p project -u | grep -v -- --- | tr -s ' ')" "Compute Information
 Project ID Allocation Usage % used
 project 575000 157605 27.4
 --bob 128725 22.4
 --alice 28880 5.0"
}

@test "a statement is filtered by account, user, job and time" {
	sledger import "$SAMPLE"
	shows '.entries | map(.job) == ["100", "101_4"]' statement -A A
	shows '.entries | length == 3' statement -u bob
	shows '.entries | map(.job_id) == [105]' statement -j 101_4
	shows '.entries | map(.job_id) == [111]' statement -S 2026-10-15 -E 2026-10-17
	shows '.truncated and (.entries | map(.su) == [2, 6])' statement --limit 2
	shows '.entries[0] | [.paid, .su, .returned] == [256, 128, 128]' statement -j 100
}

@test "a refund covers each of a job's runs, once, in the period of the run" {
	sledger import "$SAMPLE"
	shows '.entries | map(.su) == [2]' refund 120 --start 2026-10-17T09:00:00
	shows '.entries | map(.su) == [6]' refund 120
	refuses "refunded already" sledger refund 120
	refuses "no such charge" sledger refund 999
	shows '.accounts[0].used == 50' balance -A b --period 2026Q4
}

@test "periods follow the ledger's time zone, whatever the caller's" {
	printf 'JobID|Account|Start|End|NCPUS\n1|a|2027-03-31T22:00:00|2027-04-01T02:00:00|128\n' | sledger import -
	TZ=Asia/Tokyo shows '.accounts[0].used == 256' balance --period 2027Q2
	sledger set --timezone Australia/Perth
	shows '.accounts[0].used == 512' balance --period 2027Q2
	refuses "no time zone" sledger set --timezone Perth
	sledger check
}

@test "users' text stays text" {
	sledger grant "x'); DROP TABLE journal;--" 1 --reason $'=1+1|\e[31m"\n'
	has "$(sledger statement -P)" "|'=1+1\\x7c?[31m\"?"
	shows '.entries[0].account == "x'"'"'); drop table journal;--"' statement
	sledger grant 'a"b\c' 1
	sledger metrics | promtool check metrics
}

@test "check fails when a total differs from the journal, which cannot be edited" {
	sledger import "$SAMPLE"
	refuses "append-only" sqlite3 sledger.db 'UPDATE journal SET su = 0'
	sqlite3 sledger.db "UPDATE totals SET days = x'' WHERE user = 'alice'"
	run sledger check
	same "$status" 2
	has "$output" 'user "alice", in 2026-10, the journal has 128 more used'
}

@test "no command overwrites a damaged ledger, a newer one or a backup" {
	sledger grant a 1
	sledger backup copy.db
	refuses "there already" sledger backup copy.db
	sqlite3 copy.db 'PRAGMA user_version = 99'
	refuses "upgrade sledger" sledger grant a 1 --ledger copy.db
	echo "not a ledger, but long enough to be looked at" >sledger.db
	refuses "is damaged" sledger grant a 1
	refuses "is damaged" sledger import "$SAMPLE"
	has "$(cat sledger.db)" "not a ledger"
}

@test "a backup that is killed leaves no draft" {
	sledger grant a 1
	mkdir copies
	gdb -q -batch -ex 'set breakpoint pending on' -ex 'break sqlite3_backup_step' -ex run -ex 'shell ls copies >during' -ex kill --args sledger backup copies/one.db
	has "$(cat during)" one.db.
	eventually rmdir copies
}
