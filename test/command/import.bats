#!/usr/bin/env bats
# import and reconcile, on files.

load helpers

# CPUs x hours: 128 + 2 + 50 + 2 + 6.
WHOLE='.runs == 5 and .su == 188'

adds_up() {
	shows "$1" import --dry-run "${@:2}"
}

@test "only finished whole jobs count, and a requeued job's rows are separate runs" {
	adds_up "$WHOLE and .steps == 2 and .unfinished == 1 and .never_ran == 1 and .priced_by_cpus == 5" "$SAMPLE"
	[ ! -e sledger.db ]
}

@test "runs are priced by the tariff, and set use and wallets" {
	printf '[fairshare]\ncluster_rate = 1\ndebt_half_life = none\ncap = 1\n' >sledger.conf
	sed '1,/^exhausted/d' "$SETONIX" >>sledger.conf
	shows '.su == 128 + 32 + 1600 + 8' import "$SAMPLE"
	shows '.accounts | map(.used) == [160, 1608]' balance --period 2026Q4
	run faketime '2026-10-19 09:00' sledger share -A b --json
	so "($(jq '.wallets[0].value' <<<"$output") + 1608 - 96 * 0.5) ^ 2 < 0.01"
}

@test "a second import changes nothing, with or without raw ids" {
	sledger import "$SAMPLE"
	cut -d '|' -f 1,3- "$SAMPLE" | shows '.runs == 0 and .duplicates == 5' import -
	gzip -c "$SAMPLE" | shows '.runs == 0 and .duplicates == 5' import -
	adds_up '.runs == 0 and .duplicates == 5' "$SAMPLE"
	rm -f sledger.db sledger.changes
	cut -d '|' -f 1,3- "$SAMPLE" | shows "$WHOLE" import -
	shows '.runs == 0' import "$SAMPLE"
	sledger check
}

@test "a file saved in the usual other ways gives the same result" {
	sed 's/$/\r/' "$SAMPLE" | adds_up "$WHOLE" -
	tr '\n' '\r' <"$SAMPLE" | adds_up "$WHOLE" -
	sed 's/$/|/' "$SAMPLE" | adds_up "$WHOLE" -
	sed 's/|128|/|1.28E+02|/; s/|8|/|8.0|/' "$SAMPLE" | cut -d '|' -f -13 | adds_up "$WHOLE" -
	tr '|' ';' <"$SAMPLE" | adds_up "$WHOLE" -
	tr '|' '\t' <"$SAMPLE" | adds_up "$WHOLE" -
	sed 's/|/<>/g' "$SAMPLE" | adds_up "$WHOLE" -
	sed 's/"/""/g; s/|/","/g; s/.*/"&"/' "$SAMPLE" | adds_up "$WHOLE" -
	sed '1s/.*/\L&/; 2,$s/.*/\U&/' "$SAMPLE" | adds_up "$WHOLE" -
	sed -E 's/(2026)-(..)-(..)T/\3.\2.\1 /g' "$SAMPLE" | adds_up "$WHOLE" -
	sed -E 's/(2026)-(..)-(..)T(..:..):../\2\/\3\/\1 \4/g' "$SAMPLE" | adds_up "$WHOLE" -
	{ printf '\xef\xbb\xbf' && cat "$SAMPLE"; } | adds_up "$WHOLE" -
	{ printf 'Jobs by user, October\n\n' && sed 's/$/\n|||\n/' "$SAMPLE"; } | adds_up "$WHOLE" -
	awk -F '|' -v OFS='|' '{ first = $1; $1 = $NF; $NF = first; print }' "$SAMPLE" | adds_up "$WHOLE" -
	cat "$SAMPLE" "$SAMPLE" | adds_up "$WHOLE and .duplicates == 5" -
	sed 1d "$SAMPLE" | adds_up "$WHOLE" - --columns "$(head -n 1 "$SAMPLE" | tr '|' ,)"
}

@test "what is ambiguous gets a message that names the cause" {
	sed 's/2026-10-13T/10\/11\/2026 /g' "$SAMPLE" | refuses "day first or month first" sledger import -n -
	iconv -t UTF-16 "$SAMPLE" | refuses "UTF-16" sledger import -n -
	gzip -c "$SAMPLE" | head -c 200 | refuses "cut short" sledger import -n -
	sed 1d "$SAMPLE" | refuses "--columns" sledger import -n -
	head -c 2000000 /dev/zero | tr '\0' x | refuses "limit of 1 MiB" sledger import -n -
	sed "s/|alice|/|$(printf 'x%.0s' {1..300})|/" "$SAMPLE" | refuses "limit of 255 bytes" sledger import -n -
}

@test "a bar or a line break in a job's name, constraint or submit line leaves one job" {
	cat >rows <<-'END'
		JobID|JobName|User|Constraints|Start|Elapsed|NCPUS|SubmitLine
		1|plain|alice|intel|2026-10-13T09:00:00|01:00:00|1|sbatch --wrap 'a | b | c'
		2|two
		lines|alice||2026-10-13T09:00:00|01:00:00|2|sbatch --wrap 'x
		y | z
		'
		3|x|alice||2026-10-13T09:00:00|01:00:00|4|sbatch
	END
	adds_up '.runs == 3 and .su == 7' rows
	printf 'JobID|JobName|State|User|Constraints|Elapsed|NCPUS\n1|a|b|FAILED|alice|intel|amd|01:00:00|3\n' | adds_up '.su == 3' -
	printf 'JobID|JobName|User|Constraints|Elapsed|NCPUS\n1|a|b|alice|c|01:00:00|3\n' | refuses "two ways" sledger import -n -
}

@test "a bad row is named with its line and cause, and nothing is imported" {
	cp "$SAMPLE" rows
	seq 1000 41000 | sed 's/.*/&|&|x|a|alice|work|FAILED||1791882000|1791882060|01:00||1|/' >>rows
	sed -n '2s/|01:00:00|/|an hour|/p; 5p' "$SAMPLE" >>rows
	refuses 'rows: line 40012: Elapsed cannot be "an hour"' sledger import rows
	shows '.entries == []' statement
	same "$(sqlite3 sledger.db 'SELECT count(*) FROM journal')" 0
	head -c -30 "$SAMPLE" | refuses "line 10: the row has" sledger import -n -
}

@test "an import that was killed just before it would have counted is no part of the next one" {
	sledger import "$SAMPLE"
	sqlite3 sledger.db "DELETE FROM published WHERE batch > 0; REPLACE INTO meta VALUES ('staged_from', 1)"
	sledger import "$SAMPLE"
	shows '.checks[] | select(.check == "journal") | .status == "ok"' check
}

@test "an import that is killed leaves nothing, and the next one works" {
	mkfifo pipe
	command sledger import pipe 3>&- &
	exec 4>pipe
	{ head -n 1 "$SAMPLE" && seq 1000 41000 | sed 's/.*/&|&|x|a|alice|work|FAILED||1791882000|1791882060|01:00||1|/'; } >&4
	refuses "another import" sledger import "$SAMPLE"
	kill -KILL $!
	wait $! || true
	so "$(sqlite3 sledger.db 'SELECT count(*) FROM journal') > 0"
	shows '.entries == []' statement
	shows "$WHOLE" import "$SAMPLE"
	shows '.accounts | map(.used) | add == 188' balance --period 2026
	sledger check
}

@test "a missing column is named with the sacct command, and a dry run makes do" {
	cut -d '|' -f 1,11,13 "$SAMPLE" >rows
	refuses "there is no Start column; this gives all that is used: sacct" sledger import rows
	adds_up '.su == 188' rows
	printf 'CPUTimeRAW\n7200\n' | adds_up '.su == 2' -
}

@test "old spellings of memory do not overflow" {
	printf 'JobID|Partition|Elapsed|NNodes|NCPUS|ReqMem\n1|work|01:00:00|1|8|2147486648Mn\n2|work|01:00:00|1|1|0n\n3|work|01:00:00|2|2|115Gn\n' |
		adds_up '.su | near(8 * 3000 / 1840 + 1 + 128)' - --config "$SETONIX" --unpriced guess
}

@test "a run through the night when clocks go back lasts as long as it did" {
	printf 'JobID|Start|End|NCPUS\n1|2026-10-25T01:30:00|2026-10-25T03:30:00|128\n' >rows
	TZ=Europe/Berlin adds_up '.su == 384' rows
	printf 'JobID|Start|End|Elapsed|NCPUS\n1|2026-10-25T02:30:00|2026-10-25T03:30:00|01:00:00|1\n' | sledger import - --timezone Europe/Berlin
	shows '.entries[0].start | todate == "2026-10-25T01:30:00Z"' statement
}

@test "a step whose id a table has cut is never a job" {
	cat >rows <<-'END'
		JobID         Partition  AllocCPUS    Elapsed
		------------ ---------- ---------- ----------
		1234567_10         work          4   01:00:00
		1234567_10.+                     4   01:00:00
		12345678_10+                     4   01:00:00
	END
	adds_up '.runs == 1 and .su == 4' rows
	cut -c 1-13,25- rows | refuses 'cuts JobID short ("12345678_10+")' sledger import -n -
}

@test "a job that has run for years past its limit is reported, and not charged" {
	printf 'JobID|State|Elapsed|Timelimit|NCPUS\n77|RUNNING|970-00:00:00|5-00:00:00|8\n' | adds_up '.su == 0 and .runaways == ["77"]' -
}

@test "JSON is read in its old and new shapes" {
	shows '.runs == 2 and .su == 130' import "${SAMPLE%.txt}.json"
	shows '.runs == 3' import "$SAMPLE"
	head -c 600 "${SAMPLE%.txt}.json" | refuses "cut short" sledger import -n -
}

@test "reconcile finds runs that are missing, extra or different, and mends them at their own rate" {
	sledger import "$SAMPLE"
	sledger reconcile "$SAMPLE"
	sed '/^101_4/d; 2s/|01:00:00|/|00:30:00|/; $s/.*/140|140|new|b|bob|work|FAILED||1792141200|1792144800|01:00:00||3|/' "$SAMPLE" >rows
	shows '.findings | map([.problem, .su]) | sort == [["different", -64], ["extra", -2], ["missing", 3]]' reconcile rows
	printf '[partition work]\ncore_rate = 10\n' >sledger.conf
	run sledger reconcile rows
	same "$status" 1
	shows '.findings[] | select(.problem == "different") | .su == -64' reconcile rows
	rm sledger.conf
	refuses "no run at all of some users" sledger reconcile rows --fix --credit-extra
	sledger reconcile rows --fix --credit-extra --force
	sledger reconcile rows
	shows '.accounts | map(.used) == [64, 61]' balance --period 2026
	sledger check
}

@test "reconcile moves a run that was charged to the wrong account, and a refund follows it" {
	cut -d '|' -f 1,2,5- "$SAMPLE" | sledger import -
	sledger reconcile "$SAMPLE" --fix
	sledger reconcile "$SAMPLE"
	sledger refund 100
	shows '.accounts | map([.account, .used]) == [["a", 2], ["b", 58], ["unknown", 0]]' balance --period 2026
}

@test "the row after a resize counts from the resize, with or without Submit" {
	cat >rows <<-'END'
		JobID|State|Start|End|Elapsed|NCPUS|Submit
		1|RESIZING|2026-10-13T09:00:00|2026-10-13T10:00:00|01:00:00|512|2026-10-13T08:00:00
		1|COMPLETED|2026-10-13T09:00:00|2026-10-13T11:00:00|02:00:00|256|2026-10-13T10:00:00
	END
	adds_up '.runs == 2 and .su == 768' rows
	cut -d '|' -f -6 rows | adds_up '.runs == 2 and .su == 768' -
}

@test "what may be half a run is not charged" {
	printf 'JobID|Start|Elapsed|NCPUS\n1|%s|10:00|1\n' $(($(date +%s) - 600)) | adds_up '.runs == 0 and .unfinished == 1' -
	head -n 2 "$SAMPLE" | head -c -18 | refuses "ends in the middle" sledger import -n -
	refuses 'did you mean "account"' sledger import -n "$SAMPLE" --columns JobID,Acount
}

@test "public exports give their known totals" {
	[ -d "${SLEDGER_DATA:-}/sacct" ] || skip "SLEDGER_DATA does not name a folder of them"
	cd "$SLEDGER_DATA/sacct"
	adds_up '.su | near(11767.9883; 0.0005)' xdmod-phillips.log --columns JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName
	adds_up '(.su | near(120622.0156; 0.0005)) and .unfinished == 10' groningen-habrok.txt --delimiter ☃ --columns "JobID,JobName,User,Partition,NodeList,NNodes,NCPUS,NTasks,State,Submit,Start,End,Timelimit,Elapsed,TotalCPU,CPUTime,UserCPU,SystemCPU,ReqMem,MaxRSS,MaxVMSize,ReqTRES,AllocTRES$(printf ',other%.0s' {1..13}),Comment"
	adds_up '.su | near(26.6458; 0.0005)' aws-hcs-v2.txt --columns State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,End,ExitCode,DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,MaxVMSize,CPUTime,UserCPU,SystemCPU,TotalCPU,Partition
	adds_up '.su | near(2.0308; 0.00005)' gcm-invalid-utf8.txt
	adds_up '.su | near(7.1186; 0.00005)' slurm2sql-data1.csv
	adds_up '.su == 0 and .steps > 0' gcm-running.txt
	adds_up '.su == 0 and .unfinished == 1' sarc-23.11.5.json
}

@test "one date settles whether the whole file has the day or the month first" {
	header=JobID,Account,State,Start,Elapsed,AllocCPUS
	{ echo $header && seq -f '%g,a,COMPLETED,03/11/2026 09:00:00,01:00:00,1' 3000 && echo '9999,a,COMPLETED,25/10/2026 09:00:00,01:00:00,1'; } >days.csv
	shows '.su == 3001' import days.csv
	shows '.entries[0].start | todate == "2026-11-03T09:00:00Z"' statement -j 1
	printf '%s\n' $header '1,a,CD,10/25/2026 09:00:00,01:00:00,1' '2,a,CD,25/10/2026 09:00:00,01:00:00,1' >both.csv
	refuses "the other way round" sledger import -n both.csv
}

@test "runs that sacct lists for a federation's other clusters are left out" {
	echo ClusterName=here >>slurm.conf
	mkdir bin
	printf '%s\n' '#!/bin/sh' "echo 'JobID|Cluster|Account|State|Start|End|AllocCPUS'" \
		"echo '1|here|a|COMPLETED|2026-10-01T00:00:00|2026-10-01T01:00:00|1'" \
		"echo '2|there|a|COMPLETED|2026-10-01T00:00:00|2026-10-01T01:00:00|8'" >bin/sacct
	chmod +x bin/sacct
	sledger grant a 1
	PATH=$PWD/bin:$PATH shows '.su == 1' import -n -S 2026-10-01 -E 2026-10-02
	PATH=$PWD/bin:$PATH shows '.missing == 1 and .findings[0].job_id == 1' reconcile --fix -S 2026-10-01 -E 2026-10-02
}
