#!/usr/bin/env bats
# sledger simulate, as a user runs it.

bats_require_minimum_version 1.5.0
load ../helpers

# id submit run cores limit user group
row() {
	echo "$1 $2 0 $3 $4 -1 -1 $4 $5 -1 1 $6 $7 -1 -1 -1 -1 -1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# User 1 floods four cores, then user 2 submits one job.
	{
		echo "; MaxProcs: 4"
		for job in 1 2 3 4; do
			row $job 0 3600 4 3600 1 10
		done
		row 5 60 3600 4 3600 2 20
	} >flood.swf
	cat >flood.txt <<-END
		JobID|Account|User|State|Submit|Start|End|Timelimit|NCPUS
		1|physics|ann|COMPLETED|2026-03-02T00:00:00|2026-03-02T00:00:00|2026-03-02T01:00:00|01:00:00|4
		1.batch|physics||COMPLETED|2026-03-02T00:00:00|2026-03-02T00:00:00|2026-03-02T01:00:00||4
		2|physics|ann|COMPLETED|2026-03-02T00:00:00|2026-03-02T01:00:00|2026-03-02T02:00:00|01:00:00|4
		3|biology|bob|COMPLETED|2026-03-02T00:01:00|2026-03-02T02:00:00|2026-03-02T03:00:00|01:00:00|4
		4|biology|bob|PENDING|2026-03-02T00:01:00|Unknown|Unknown|01:00:00|4
	END
}

start_of() {
	awk -F, -v job="$2" '$1 == job { print $5 }' "$1"
}

# "account/user<parent=shares" for each wallet, on one line.
shares_under() {
	sledger simulate --policy fifo --json "$@" |
		jq -r '[.policies[0].wallets[] | "\(.account)/\(.user // "")<\(.parent)=\(.shares)"] | join(" ")'
}

@test "fair share lets a newcomer pass a flood, and fifo does not" {
	sledger simulate flood.swf --schedule out
	[ "$(head -n 2 out/sledger.csv)" = $'job,user,cores,submit,start,end\n1,1,4,0,0,3600' ]
	[ "$(start_of out/sledger.csv 5)" = 3600 ]
	[ "$(start_of out/fairtree.csv 5)" = 3600 ]
	[ "$(start_of out/fifo.csv 5)" = 14400 ]
}

@test "the figures follow their definitions, in every form" {
	sledger simulate flood.swf --policy fifo --json >out.json
	# Waits of 0 to 3 hours and 14,340 s, for all of which user 2 is due 2 of the 4 cores.
	satisfies '.policies[0] | .mean_wait_s == 7188 and .longest_wait_s == 14340 and .utilization == 1 and
		(.daily_deficit - 2 * 14340 / 72000 | fabs) < 1e-6' out.json
	[ "$(sledger simulate flood.swf --policy fifo -P 2>/dev/null | tail -n 1 | cut -d \| -f -7)" = "fifo|1.0000|7188.0|14340|14340|3.00|0.398333" ]
	sledger simulate flood.swf --policy fifo | grep -E '^fifo +1.0000 +01:59:48 '
}

@test "a trace gives the same figures however it was saved" {
	expected=$(sledger simulate flood.swf -P 2>/dev/null)
	gzip -c flood.swf >1.swf
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' flood.swf; } >2.swf
	tac flood.swf >3.swf
	sed '2,$s/$/ 7 extra/; 2,$s/ /\t/g; G' flood.swf >4.swf
	sed '1i My cluster' flood.swf | tr '[:upper:]' '[:lower:]' >5.swf
	sed 's/ 3600 / 3600.00 /' flood.swf >6.swf
	for file in [1-6].swf; do
		[ "$(sledger simulate "$file" -P 2>/dev/null)" = "$expected" ]
	done
	[ "$(sledger simulate - -P <1.swf 2>/dev/null)" = "$expected" ]
}

@test "jobs that cannot be replayed are counted by cause" {
	{
		row 6 0 -1 4 60 1 10
		row 7 0 60 -1 60 1 10
		row 8 0 60 5 60 1 10
		row 9 -1 60 1 60 1 10
		echo "10 0 0 60 1 -1 -1 1 60 -1 2 1 10"
		row 11 0 60 1 -1 -1 -1
	} >>flood.swf
	sledger simulate flood.swf --json | satisfies '.jobs == 6 and .limits_raised == 1 and .left_out ==
		{no_run_time: 1, no_cores: 1, too_wide: 1, no_submit_time: 1, part_of_a_job: 1, unfinished: 0, duplicate: 0}'
	sledger simulate flood.swf | grep -Fx 'Left out 1: wider than the cluster.'
}

@test "sacct's output is replayed on the most cores that it shows in use" {
	TZ=UTC sledger simulate flood.txt --schedule out --json |
		satisfies '.jobs == 3 and .cores == 4 and .left_out.unfinished == 1'
	grep -Fx 3,bob,4,1772409660,1772413200,1772416800 out/sledger.csv
	sledger simulate flood.txt --cores 12 --json | satisfies 'all(.policies[]; .mean_wait_s == 0)'
}

@test "a job that two joined dumps both list is replayed once" {
	{ cat flood.txt && tail -n +2 flood.txt; } >joined.txt
	shows '.jobs == 3 and .cores == 4 and .left_out.duplicate == 3' simulate joined.txt
}

@test "several settings are compared side by side" {
	printf '[fairshare]\norder = wallet\n' >plain.conf
	: >usual.conf
	# Under the plain rule a job's own payment counts against it, so the long one goes last.
	{ row 1 0 100 4 100 1 10 && row 2 1 100 4 90000 2 20 && row 3 2 100 4 100 3 30; } >long.swf
	sledger simulate long.swf --cores 4 --config plain.conf --policy sledger,sledger:usual.conf,sledger:./plain.conf --schedule out
	[ "$(start_of out/sledger-usual.csv 2)" = 100 ]
	[ "$(start_of out/sledger-plain.csv 2)" = 200 ]
	cmp out/sledger.csv out/sledger-plain.csv
}

@test "fairtree takes its calculation period from the option" {
	sledger simulate flood.swf --policy fairtree --calc-period 2:00:00 --schedule out
	[ "$(start_of out/fairtree.csv 5)" = 7200 ]
}

@test "groups are accounts unless flat, and shares can follow use" {
	[ "$(shares_under flood.swf)" = "10/<root=1 10/1<10=1 20/<root=1 20/2<20=1" ]
	[ "$(shares_under flood.swf --flat --shares use)" = "root/1<root=800000000 root/2<root=200000000" ]
}

@test "sshare's output gives the tree and its shares, parsable or not" {
	cat >parsable <<-END
		Account|User|RawShares|NormShares|FairShare
		root|||0.000000|
		 science||5|1.0|
		  biology||1|0.25|
		   biology|bob|parent|0.25|0.5
		  physics||3|0.75|
		   physics|ann|2|1.0|0.5
	END
	awk -F'|' '{ printf "%-20s %10s %10s %11s %10s \n", $1, $2, $3, $4, $5 }
		NR == 1 { print "-------------------- ---------- ---------- ----------- ---------- " }' parsable >aligned
	for file in parsable aligned; do
		[ "$(shares_under flood.txt --shares $file)" = \
			"science/<root=5 biology/<science=1 biology/bob<biology=null physics/<science=3 physics/ann<physics=2" ]
	done
}

@test "a spreadsheet of shares is read as it was saved, and what it lacks gets one share" {
	printf '\xef\xbb\xbfShares for 2026\r\n\r\nACCOUNT;User;Shares\r\n"Physics";;3.0\r\n;;\r\n;bob;7\r\nTotal;;10\r\n' >shares.csv
	[ "$(shares_under flood.txt --shares shares.csv)" = \
		"biology/<root=1 biology/bob<biology=7 physics/<root=3 physics/ann<physics=1" ]
	sledger simulate flood.txt --shares shares.csv | grep -F 'lacks: 2 in all'
}

@test "a wallet with no shares runs only when nobody else waits" {
	printf 'account,shares\n10,1\n20,0\n' >shares.csv
	sledger simulate flood.swf --shares shares.csv --schedule out --report page.html --json |
		satisfies 'all(.policies[]; .daily_deficit == 0)'
	[ "$(start_of out/sledger.csv 5)" = 14400 ]
	[ "$(start_of out/fairtree.csv 5)" = 14400 ]
}

@test "a bad trace is refused with its file, line and cause" {
	sed '3s/3600/soon/' flood.swf >word.swf
	refuses "word.swf:3: field 4, the run time, is not a number" sledger simulate word.swf
	{ cat flood.swf && echo "6 0 0 60"; } >short.swf
	refuses "short.swf:7: a job needs at least 13 fields" sledger simulate short.swf
	row 1 0 999999999999 1 60 1 1 >long.swf
	refuses "long.swf:1: the run time is over the limit" sledger simulate long.swf
	gzip -c flood.swf | head -c 60 >cut.gz
	refuses "cut short" sledger simulate cut.gz
	sed '2s/^1/one/' flood.swf >first.swf
	refuses "first.swf:2: field 1, the job number" sledger simulate first.swf
	sed -n '1p; /batch/p' flood.txt >steps.txt
	refuses "steps.txt has only steps" sledger simulate steps.txt
	head -n 1 flood.swf >none.swf
	refuses "none.swf has no jobs" sledger simulate none.swf
	refuses "5 left out: wider than the cluster" sledger simulate flood.swf --cores 3
	refuses "cannot read absent.swf" sledger simulate absent.swf
}

@test "a bad file of shares is refused with its line and cause" {
	printf 'account,shares\n10,1.5\n' >shares.csv
	refuses "shares.csv:2: shares must be a whole number" sledger simulate flood.swf --shares shares.csv
	printf 'account,shares\n10,1\n10,2\n' >shares.csv
	refuses "shares.csv:3: line 2 has this association already" sledger simulate flood.swf --shares shares.csv
	printf 'account,parent,shares\n10,20,1\n20,10,2\n' >shares.csv
	refuses "shares.csv:2: this account's parents form a circle" sledger simulate flood.swf --shares shares.csv
	echo "10 3" >shares.csv
	refuses "has no header" sledger simulate flood.swf --shares shares.csv
}

@test "bad options are refused with what to write" {
	refuses 'unknown policy "lottery"; write sledger' sledger simulate flood.swf --policy lottery
	refuses "two policies would be called fifo" sledger simulate flood.swf --policy fifo,FIFO
	refuses "cannot read absent.conf" sledger simulate flood.swf --policy sledger:absent.conf
	refuses "--cores must be from 1" sledger simulate flood.swf --cores 0
	refuses "--calc-period must be" sledger simulate flood.swf --calc-period 0
	refuses "takes equal, use or a file" sledger simulate flood.swf --shares eqaul
	refuses "cannot write absent/page.html" sledger simulate flood.swf --report absent/page.html
}

@test "an output never overwrites an input" {
	cp flood.swf fifo.csv
	refuses "would be overwritten" sledger simulate fifo.csv --schedule .
	refuses "would be overwritten" sledger simulate fifo.csv --report ./fifo.csv
	cmp flood.swf fifo.csv
}

@test "the report has every plot and needs no other file" {
	sledger simulate flood.swf --report page.html
	for title in "Wallet values under sledger" Utilisation "Share received against share due" \
		"Mean wait by account" "Mean wait by job size"; do
		grep -qF "aria-label=\"$title\"" page.html
	done
	run -1 grep -E 'src=|href=|url\(|<script|\bnan\b|\binf\b' page.html
}

@test "names stay text in the report and the schedule" {
	sed -i 's/|ann|/|<b>"x|/; s/|bob|/|=1+1,2|/' flood.txt
	sledger simulate flood.txt --flat --report page.html --schedule out
	grep -qF '&#60;b&#62;&#34;x' page.html
	run -1 grep -F '<b>' page.html
	grep -F '1,"<b>""x",4,' out/fifo.csv
	grep -F "3,\"'=1+1,2\",4," out/fifo.csv
}

beats_fairtree() {
	sledger simulate "$@" --policy sledger,fairtree --shares equal --json | satisfies '.policies |
		.[0].daily_deficit < .[1].daily_deficit and .[0].mean_wait_s <= 1.05 * .[1].mean_wait_s and
		.[0].longest_wait_s <= 1.25 * .[1].longest_wait_s'
}

@test "on the public traces the defaults are fairer than fairtree, at about its waits" {
	[ -d "${SLEDGER_DATA:-}/swf" ] || skip "SLEDGER_DATA has no folder swf"
	for trace in KTH-SP2-1996 HPC2N-2002-2.1-cln CEA-Curie-2011-2.1-cln; do
		beats_fairtree "$SLEDGER_DATA/swf/$trace.swf.gz" --flat
	done
	beats_fairtree "$SLEDGER_DATA/swf/CEA-Curie-2011-2.1-cln.swf.gz"
}

@test "sshare's tree is the same from a part of it, in any order of columns, and with a user in two partitions" {
	{
		echo 'JobID|Account|User|State|Submit|Start|End|Timelimit|AllocTRES'
		for job in {1..24}; do
			owners=('astro|alice' 'astro|dave' 'chem|carol' 'physics|bob')
			echo "$job|${owners[job % 4]}|COMPLETED|2026-10-01T00:00:00|2026-10-01T00:00:00|2026-10-01T$((10 + job % 7)):00:00|20:00:00|cpu=8,node=1"
		done
	} >trace
	printf '%s\n' 'Account|User|RawShares' 'root||' ' astro||1' '  astro|alice|1' '  astro|dave|1' ' science||3' \
		'  chem||2' '   chem|carol|1' '  physics||2' '   physics|bob|1' >whole
	sed '/^root/d; s/^ //' whole >part
	awk -F '|' '{ print $2 "|" $1 "|" $3 }' whole >user-first
	sed /dave/p whole >twice
	tr -d ' ' <whole >flat
	for shares in whole part user-first twice flat; do
		sledger simulate trace --cores 16 --shares $shares --json | jq '.policies | map(.daily_deficit, .mean_wait_s)' >$shares.out
	done
	cmp whole.out part.out
	cmp whole.out user-first.out
	cmp whole.out twice.out
	refuses differ cmp whole.out flat.out
}
