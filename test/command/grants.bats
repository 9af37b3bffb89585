#!/usr/bin/env bats
# Grants with dates, units, caps, keys and closed months, with no controller.

load helpers

# ran JOB ACCOUNT START END CPUS [USER] [PARTITION]
ran() {
	printf 'JobID|Account|Start|End|NCPUS|User|Partition\n%s|%s|%s|%s|%s|%s|%s\n' "${@:1:5}" "${6:-ann}" "${7:-work}" | sledger import - >/dev/null
}

left_on() {
	shows "[.accounts[0].grants[].left] == [$2]" balance -A "${3:-a}" --at "$1"
}

# Gives the ledger the tree that a controller would have recorded: ACCOUNT/PARENT...
accounts() {
	local pair

	for pair; do
		sqlite3 sledger.db "DELETE FROM associations WHERE account = '${pair%/*}'; INSERT INTO associations VALUES ('${pair%/*}', '', '', '${pair#*/}', 0, 1, 0)"
	done
}

@test "a run over a grant's last midnight is half from the grant, and half from none" {
	sledger grant a 12000 --from 2026-02-15 --until 2026-08-14
	ran 1 a 2026-08-14T22:00:00 2026-08-15T02:00:00 128
	shows '.accounts[0] | .used == 256 and .grants == [{id: 1, amount: 12000, from: "2026-02-15", until: "2026-08-14", left: 11744}]' balance --at 2026-08-14
	shows '.accounts[0] | .allocation == 0 and .used == 256 and .grants == []' balance --at 2026-08-15
	shows '.accounts[0].later_grants[0].left == 12000' balance --at 2026-02-14
}

@test "the grant that ends first is spent first, and a late refund lands rightly" {
	sledger grant a 5000 --from 2026-01-01 --until 2026-12-31
	sledger grant a 1000 --from 2026-01-01 --until 2026-03-31
	ran 1 a 2026-03-02T00:00:00 2026-03-02T10:00:00 110
	ran 2 a 2026-03-09T00:00:00 2026-03-09T10:00:00 40 bob
	left_on 2026-03-31 '0, 4500'
	shows '.accounts[0] | .used == 500 and .available == 4500 and (.users | map(.used) | add | near(500))' balance --at 2026-04-01
	sledger refund 1
	left_on 2026-03-31 '600, 5000'
	shows '.accounts[0].available == 5000' balance --at 2026-04-01
}

@test "what no grant covers overdraws the last, and lapses with it" {
	sledger grant a 100 --from 2026-01-01 --until 2026-03-31
	sledger grant a 5000 --from 2026-03-15 --until 2026-12-31
	ran 1 a 2026-03-02T00:00:00 2026-03-02T10:00:00 30
	left_on 2026-03-31 '-200, 5000'
	left_on 2026-04-01 5000
}

@test "a quarter's grant that is carried once comes to two of them at most" {
	sledger grant a 300000 --every quarter --carry 1 --from 2026-01-01 --until 2026-12-31
	sledger grant b 1200000 --period 2026
	printf '[allocation]\ncarry_over = once\n' >sledger.conf
	shows '.accounts | map(.available) == [600000, 600000]' balance --at 2026-08-01
}

@test "a sliding window has three months to spend, never four" {
	shows '.entries | length == 12' grant a 10000 --every month --ahead 1 --carry 1 --from 2026-01-01 --until 2026-12-31
	for day in 2026-02-01 2026-05-31 2026-06-01 2026-11-30; do
		shows '.accounts[0].available == 30000' balance --at $day
	done
	refuses "needs its last day" sledger grant a 1 --every month
	refuses "go with --every" sledger grant a 1 --carry 1
}

@test "a balance says what will lapse at this pace" {
	sledger grant a 1000 --from 2026-01-01 --until 2026-01-20
	sledger grant a 500 --from 2026-01-01 --until 2026-03-31
	ran 1 a 2026-01-02T00:00:00 2026-01-02T10:00:00 20
	faketime -f '2026-01-11 00:00:00' sledger balance --json | satisfies '.accounts[0] | (.grants | map(.will_lapse)) == [600, 0] and (.runs_out | todate) == "2026-02-15T00:00:00Z"'
}

@test "a unit is a budget of its own, and has its worth in wallets" {
	printf '[fairshare]\ncluster_rate = 1\ndebt_half_life = none\n[partition gpu]\nunit = GPU\nrule = nodes\n[unit gpu]\nworth = 64\nprice = 0.5 EUR\n' >sledger.conf
	sledger grant a 100 --unit gpu
	sledger grant a 1000
	now=$(date +%s)
	ran 1 a $((now - 3)) "$now" 1 ann gpu
	sledger adjust a -10 --unit gpu
	shows '.accounts[0] | .available == 1000 and (.other_units[0] | .unit == "gpu" and (.used | near(10; 0.001)))' balance
	shows '.accounts[0].available | near(90; 0.001)' balance --unit gpu
	shows '.wallets[0] | .cap - .value | near(640; 0.1)' share -A a
	shows '.su == 2 and .unit == "gpu"' quote -p gpu -t 120
	has "$(sledger metrics)" 'sledger_unit_allocation{account="a",unit="gpu"} 100'
	refuses 'no unit "gpus"' sledger grant a 1 --unit gpus
	printf '[partition gpu]\nunit = gpus\n[unit gpu]\nworth = 64\n' >bad.conf
	refuses 'bad.conf:2: the unit "gpus" has no section' sledger check --config bad.conf
}

@test "a cap is an amount or a part, until it is lifted" {
	sledger grant a 10000
	sledger adjust a -2400 -u ann
	sledger cap a ann 2500
	shows '.accounts[0].users[0] | .cap == 2500 and .available == 100' balance
	has "$(sledger cap a ann 50% | tr -s ' ')" "ann - cap to 50%"
	sledger grant a 2000
	shows '.accounts[0].users[0].cap == 6000' balance
	sledger cap a ann none
	shows '.accounts[0].users[0].cap == null' balance
	refuses "up to 100%" sledger cap a ann 101%
}

@test "the ladder is the site's, unless an account has its own" {
	printf '[allocation]\nwarn_at = 75%%, 90%%\ndemote_at = 100%%\nstop_at = 130%%\n' >sledger.conf
	sledger grant a 100000
	for step in 74999:null 1:'"warned"' 24999:'"warned"' 1:'"demoted"' 30000:'"stopped"'; do
		sledger adjust a "-${step%:*}"
		shows ".accounts[0].step == ${step#*:}" balance
	done
	sledger set a --stop-at none --demote-at 150%
	shows '.accounts[0].step == "warned"' balance
	sledger set a --stop-at default
	shows '.accounts[0].step == "stopped"' balance
	refuses "a percentage" sledger set a --stop-at 1.1
}

@test "a first grant that begins later says what it does to today" {
	has "$(sledger grant a 100 --from 2060-01-01 --until 2060-12-31 --dry-run)" "Until that begins on 2060-01-01, it has nothing"
	shows '.notes | length == 1' grant a 100
}

@test "a revoked grant was never made, and a batch goes as a whole" {
	has "$(sledger grant b 100)" "b had no allocation, and is now limited to this one."
	has "$(sledger grant b -100)" "b is now limited to 0"
	refuses "below zero" sledger revoke 1
	sledger revoke 2
	shows '(.entries | map([.su, .revokes]) == [[-100, 1]]) and (.notes[0] | contains("set b --allocation none"))' revoke 1
	shows '.accounts[0].allocation == 0' balance -A b
	sledger set b --allocation none
	shows '.accounts[0].allocation == null' balance -A b
	refuses "revoked already" sledger revoke 1
	batch=$(sledger grant c 400 --period 2026 --json | jq -r .batch)
	shows '.entries | length == 4' revoke "$batch"
	has "$(faketime 2026-12-01 sledger grant c 400 --period 2026)" "75% of a grant for 2026 goes to periods that are past"
}

@test "a negative grant comes off those that end with it" {
	sledger grant a 1000 --from 2026-01-01 --until 2026-06-30
	sledger grant a -300 --from 2026-03-01 --until 2026-06-30
	left_on 2026-02-28 1000
	left_on 2026-03-01 700
	refuses "same last day" sledger grant a -1 --from 2026-03-01 --until 2026-06-29
}

@test "a dry run of any change shows the balances before and after, and changes nothing" {
	shows '.balances[0] | .before.allocation == null and .after.available == 5' grant a 5 -n
	[ ! -e sledger.db ]
	sledger grant a 1000
	now=$(date +%s)
	ran 1 a $((now - 1)) "$now" 36000
	before=$(sqlite3 sledger.db .dump)
	for change in '1090:grant a 100' '1090:adjust a 100' '890:transfer a b 100' '1000:refund 1' '-10:revoke 1' '40:set a --allocation 50' '5:cap a ann 15'; do
		read -ra words <<<"${change#*:}"
		shows ".dry_run and .balances[0].after.available == ${change%%:*}" "${words[@]}" --dry-run --key k
	done
	sledger close 2025-01 -n
	sledger set --timezone Asia/Tokyo -n
	same "$(sqlite3 sledger.db .dump)" "$before"
}

@test "a key makes a repeat harmless, and cannot be used for another change" {
	for _ in 1 2; do
		shows '.entries | map(.id) == [1]' grant a 100 --key award-7
		sledger adjust a -10 --key storage-1
	done
	shows '.accounts[0].available == 90' balance
	refuses "was used for a different change" sledger grant a 200 --key award-7
	printf 'key,account,su\naward-7,A,100\naward-8,a,5\n' | shows '.repeated == 1' grant --file -
	shows '.accounts[0].available == 95' balance
}

@test "a file has dates as a spreadsheet saves them, and is applied once" {
	printf 'account,su,start,end\na,5,2026-02-03,2026-08-14\n' >1.csv
	printf 'Project;Amount;Start Date;End Date\r\nA;5;03.02.2026;14.08.2026\r\n' >2.csv
	printf 'account,su,from,until\na,5,03/02/2026,14/08/2026\n' >3.csv
	printf 'account,su,valid from,valid to\na,5,2/3/2026 0:00,8/14/2026 0:00\n' >4.csv
	printf 'account\tsu\tfirst day\tlast day\na\t5\t3 Feb 2026\tAugust 14, 2026\n' >5.csv
	for file in ?.csv; do
		shows '.entries | map([.id, .from, .until]) == [[1, "2026-02-03", "2026-08-14"]]' grant --file "$file"
	done
	has "$(sledger grant --file 1.csv)" "had been granted already"
	sledger revoke b1
	sledger grant --file 1.csv
	sledger grant --file 1.csv --again
	left_on 2026-03-01 '5, 5'
	printf 'account,su,from,until\na,5,03/02/2026,04/08/2026\n' | refuses ':2: "03/02/2026" cannot be read: the date could be day first' sledger grant --file -
	printf 'account,su,project start,project finish\na,5,2026-01-01,2026-02-01\n' | refuses "--ignore-columns 'project start,project finish'" sledger grant --file -
	printf 'account,su,from,until\nz,5,2026-01-01,2026-02-01\na,5,2026-03-01,2026-02-01\n' | refuses ':3: the last day' sledger grant --file -
	refuses 'no account' sledger balance -A z
}

@test "moving allocation to a sub-account costs its parent nothing" {
	sledger grant top 10000
	accounts top/root sub/top other/root
	sledger transfer top sub 1000
	sledger adjust sub -1000
	shows '.accounts | map(.available) == [9000, 0]' balance -A top
	sledger grant other 50 --until 2100-01-01
	sledger grant other 70 --until 2101-01-01
	shows '.entries | map([.account, .su, .until[:4]]) == [["other", -50, "2100"], ["sub", 50, "2100"], ["other", -10, "2101"], ["sub", 10, "2101"]]' transfer other sub 60
	sledger transfer sub top 60
	shows '.accounts | map(.available) == [9000, 0]' balance -A top
}

@test "an account with nothing left to carry has nothing, and one with its limit lifted is unlimited" {
	printf '[allocation]\ncarry_over = 1%%\n' >sledger.conf
	sledger grant a 100 --period 2026Q1
	sledger adjust a -100 --period 2026Q1
	shows '.accounts[0].allocation == 0' balance -A a --period 2026Q2
	sledger grant b 900 --period 2026Q2
	sledger set b --allocation none --period 2026Q2
	printf '[allocation]\nperiod = month\n' >sledger.conf
	shows '.accounts[0].allocation == null' balance -A b --period 2026-05
	shows '.accounts[0].allocation == null' balance -A b --period 2026
}

@test "a closed month keeps its figures, and corrections count today" {
	printf '[allocation]\nperiod = month\n' >sledger.conf
	sledger grant a 1000 --period 2025-03
	ran 1 a 2025-03-02T00:00:00 2025-03-02T10:00:00 10
	sledger close 2025-03
	before=$(sledger balance --period 2025-03 --json)
	shows ".entries[0] | .mends == 2 and .booked_on == \"$(date +%F)\"" refund 1
	ran 2 a 2025-03-31T23:00:00 2025-04-01T02:00:00 7
	sledger adjust a -1 --period 2025-03
	same "$(sledger balance --period 2025-03 --json)" "$before"
	shows '.accounts[0].used == 21' balance --period 2025-04
	shows '.accounts[0].used == -100 + 1' balance
	refuses "is closed" sledger grant a 1 --period 2025-03
	refuses "month that is closed" sledger revoke 1
	refuses "closed already" sledger close 2025-02
	refuses "not over yet" sledger close "$(date +%Y-%m)"
	sledger check
}

@test "reprice corrects a range to the tariffs of its time, once" {
	ran 1 a 2025-03-02T00:00:00 2025-03-02T10:00:00 10
	ran 2 a 2025-03-12T00:00:00 2025-03-12T10:00:00 10
	ran 3 a 2025-03-13T00:00:00 2025-03-13T10:00:00 10
	ran 4 a 2025-03-14T00:00:00 2025-03-14T10:00:00 10 ann gpu
	sledger refund 3
	printf '[partition work]\n[partition work from 2025-03-10]\ncore_rate = 2\n[partition gpu]\nunit = gpu\nrule = nodes\n[unit gpu]\nworth = 64\n' >sledger.conf
	shows '.changed == 2 and (.balances | map(.after.used) == [300, 10])' reprice -S 2025-03-01 -E 2025-04-01 --dry-run
	shows '.changed == 2' reprice -S 2025-03-01 -E 2025-04-01
	shows '.changed == 0 and .runs == 4' reprice -S 2025-03-01 -E 2025-04-01
	shows '.accounts[0] | .used == 300 and .other_units[0].used == 10' balance --period 2025Q1
	shows '.entries[0] | .su == 10 and .unit == "gpu"' refund 4
	sledger check
}

@test "changes that run at once have the result of some serial order" {
	sledger grant a 1000
	for i in {1..8}; do
		sledger transfer a "to$i" 300 >/dev/null 2>&1 &
		sledger grant k 7 --key once >/dev/null &
	done
	wait
	shows '[.accounts[].allocation | values] | sort == [7, 100, 300, 300, 300]' balance
}

@test "a mend that was worked out before another change credits nothing twice" {
	mkfifo slow
	for other in 'refund 1:0' 'reconcile right.txt --fix:200'; do
		rm -f sledger.db* sledger.changes
		ran 1 a 2025-03-02T00:00:00 2025-03-02T10:00:00 100
		printf 'JobID|Account|Start|End|NCPUS|User\n1|a|2025-03-02T00:00:00|2025-03-02T10:00:00|20|ann\n' >right.txt
		sledger reconcile slow --fix 3>&- &
		exec 4>slow
		# More than any buffer holds, so the run has been compared when this returns.
		{ cat right.txt && yes '2.batch|a|2025-03-02T00:00:00|2025-03-02T10:00:00|20|ann' | head -n 100000; } >&4
		read -ra words <<<"${other%:*}"
		sledger "${words[@]}"
		exec 4>&-
		wait $!
		shows ".accounts[0].used == ${other#*:}" balance --period 2025Q1
	done
}

@test "an adjustment cannot put a total where a charge would not fit" {
	sledger adjust a -u ann -- -999999999999.999
	refuses "over the limit" sledger adjust a -1
	now=$(date +%s)
	ran 1 a $((now - 1)) "$now" 3600
	sledger adjust a -u ann 999999999999.999
	shows '.accounts[0].used == 1' balance
}
