#!/usr/bin/env bats
# Watching, adopting and previewing on a Slurm that has none of our plugins.

load helpers

setup_file() {
	export NODES=2 SLURM_LINES='PriorityType=priority/multifactor
JobCompType=
JobSubmitPlugins=
PriorityWeightFairshare=100000
PriorityWeightQOS=1000000
PriorityCalcPeriod=5
AccountingStorageEnforce=associations,limits,qos,safe'
	export SLEDGER_LINES=$'[partition DEFAULT]\nrule = billing\n[server]\nwatch = yes'
	export ACCOUNTS='add account a,b,c,d,e,f
add account a1 parent=a
add qos own,both,extra flags=NoDecay
add qos fading
add qos urgent priority=10
modify qos own set UsageFactor=2
modify account c set qos=own defaultqos=own
modify account d,e set qos=both defaultqos=both
modify account f set qos+=extra,fading,urgent defaultqos=normal
add user alice account=a
add user carol account=a1
add user bob account=b
add user dave account=c
add user erin account=f
add user u1 account=d
add user u2 account=e
add user u3 account=a partition=work,gpu
add coordinator account=a names=bob'
	cluster_up
	: >"$CLUSTER_DIR/etc/plugstack.conf"
	export FROM UNTIL
	FROM=$(date -d '3 days ago' +%F) UNTIL=$(date -d '30 days' +%F)
}

round() {
	inside "$CLUSTER_DIR/sledger/sledgerd" --watch-once
}

adopt() {
	sledger adopt --from "$FROM" --until "$UNTIL" "$@"
}

adopts() {
	shows "$1" adopt --from "$FROM" --until "$UNTIL" "${@:2}"
}

limit() {
	sacctmgr -i modify "$@" >/dev/null
}

slurmdbd_has_all() {
	sdiag | grep -q 'DBD Agent queue size: *0$'
}

# A short job's end can reach slurmdbd seconds before its start.
is_recorded() {
	is_in_slurmdbd "$@" && [[ $(SLURM_TIME_FORMAT=%s sacct -nXP -s R -S now-1days -E now -j "$1" -o Start,Partition) == [1-9]*\|?* ]]
}

# Sets $job to one of this user's that has run on a whole node, and that slurmdbd has.
run_as() {
	job=$(submit "$1" 1 --exclusive)
	eventually is "$job" COMPLETED
	eventually is_recorded "$job"
}

# slurm_used HEADING: the billing-minutes of the association or QOS whose first line has this.
slurm_used() {
	scontrol show assoc_mgr flags=assoc,qos |
		sed -n "/$1/,/GrpTRESMins/s/.*GrpTRESMins=.*billing=[^(]*(\([0-9]*\)).*/\1/p"
}

# uses ACCOUNT HEADING: to within the minute to which Slurm rounds.
uses() {
	so "$(slurm_used "$2") > 0"
	shows ".accounts[0].used * 60 | near($(slurm_used "$2") + 0.5; 0.501)" balance -A "$1"
}

@test "sledgerd starts a ledger by itself, and knows Slurm's accounts and roles" {
	eventually is_live
	shows '.mode == "watch" and .enforced == false and (.notes | any(test("Nothing is enforced")))' balance
	AS=bob shows '.accounts | map(.account) == ["a", "a1"]' balance -A a
	refuses 'account' as_user dave sledger balance -A a
	shows '.checks | any(.check == "watch" and .status == "ok")' check
}

@test "a running job counts, a queued one pays, and the run is charged once" {
	running --exclusive
	queued=$(submit alice 1 -N 2 --exclusive -a 1-3)
	eventually is_recorded "$job" RUNNING
	round
	shows '.accounts[0] | .used > 0 and (.used + .held | near(128 + 3 * 256))' balance -A a
	scancel "$queued"
	scancel "$job"
	eventually is_recorded "$job" 'CANCELLED by 0'
	round
	round
	is_charged "$job"
	shows ".accounts[0] | .held == 0 and (.used | near(128 * $(sacct -nXP -j "$job" -o ElapsedRaw) / 3600))" balance -A a
}

@test "runs that end while slurmdbd is down are charged once it is back" {
	cluster stop slurmdbd
	job=$(submit bob 1 --exclusive)
	eventually is "$job" COMPLETED
	before=$(in_ledger "SELECT value FROM meta WHERE key = 'whole_until'")
	refuses slurmdbd round
	shows '.checks | any(.check == "watch" and .status == "warning")' check --quick
	cluster start slurmdbd
	eventually is_recorded "$job"
	same "$(in_ledger "SELECT value FROM meta WHERE key = 'whole_until'")" "$before"
	round
	is_charged "$job"
	shows '.checks | any(.check == "watch" and .status == "ok")' check --quick
}

@test "a slurmdbd that hangs keeps sledgerd neither from answering nor from stopping" {
	cluster stop sledgerd
	kill -STOP "$(cluster pid slurmdbd)"
	cluster start sledgerd
	eventually pgrep -P "$(cluster pid sledgerd)"
	stuck=$(pgrep -P "$(cluster pid sledgerd)")
	AS=alice shows '.accounts[0].used > 0' balance -A a
	cluster stop sledgerd
	left=$(pgrep -g "$stuck" -r D,R,S || true)
	kill -CONT "$(cluster pid slurmdbd)"
	same "$left" ''
	cluster start sledgerd
}

# with_fake COMMAND BODY: a round in which that command of Slurm's is this script.
with_fake() {
	mkdir -p "$CLUSTER_DIR/fake-$1"
	printf '#!/bin/sh\n%s\n' "$2" | install /dev/stdin "$CLUSTER_DIR/fake-$1/$1"
	PATH=$CLUSTER_DIR/fake-$1:$PATH round
}

@test "a slurmdbd that is behind, or gives an empty answer, closes no gap" {
	run_as bob
	in_ledger "UPDATE meta SET value = value - 7200 WHERE key = 'whole_until'"
	before=$(in_ledger "SELECT value FROM meta WHERE key = 'whole_until'")
	with_fake sacct 'exit 0' || true
	with_fake sdiag 'echo "DBD Agent queue size: 7"'
	same "$(in_ledger "SELECT value FROM meta WHERE key = 'whole_until'")" "$before"
	eventually slurmdbd_has_all
	round
	so "$(in_ledger "SELECT value FROM meta WHERE key = 'whole_until'") >= $before + 7200"
	is_charged "$job"
}

@test "a dry run shows what each budget becomes, names the rest, and changes nothing" {
	limit account a set GrpTRESMins=billing=600000,cpu=5000000 GrpWall=900000
	limit account a1 set GrpTRESMins=billing=60000
	limit account c set GrpTRESMins=billing=60
	limit user alice set GrpTRESMins=billing=120000
	limit user u3 partition=gpu set GrpTRESMins=billing=6000
	limit qos own,both,extra,fading set GrpTRESMins=billing=180000
	adopts '.budgets | map([.account, .user, .su]) | sort ==
		[["a", null, 10000], ["a", "alice", 2000], ["a1", null, 1000], ["c", null, 3000]]' --dry-run
	adopts '.skipped | map({ key: "\(.qos // .user // .account) \(.tres)", value: .reason }) | from_entries |
		length == 7 and (.["both billing"] | test("several accounts")) and (.["extra billing"] | test("default QOS")) and
		(.["fading billing"] | test("NoDecay")) and (.["c billing"] | test("overrides")) and
		(.["u3 billing"] | test("partitions")) and (.["a cpu"] | test("--tres cpu")) and has("a wall")' --dry-run
	adopts '.budgets | map(.su) | sort == [1, 2, 3, 10]' --dry-run --scale 1000
	shows '.entries | all(.kind == "charge")' statement
	refuses 'before today' sledger adopt --from "$FROM" --until "$FROM"
	refuses 'no GrpTRESMins' adopt --tres gres/gpu
}

@test "after adopt each account has used what Slurm says, also where slurmdbd has lost the history" {
	run_as alice
	run_as dave
	cluster stop sledgerd
	run_as carol
	database -e "DELETE FROM slurm_acct_db.demo_job_table WHERE id_job = $job"
	wallets=$(sledger share --json | jq '[.wallets[] | select(.account == "a1") | .settled]')
	adopts '.entries | any(.kind == "adjust" and .account == "a1")'
	cluster start sledgerd
	uses a ' Account=a UserName= '
	uses a1 ' Account=a1 UserName= '
	uses c '^QOS=own('
	shows "[.wallets[] | select(.account == \"a1\") | .settled] == $wallets" share
}

@test "neither a repeat nor a later import adds anything, and a changed limit grants the difference" {
	sledger import -S "$FROM"
	adopts '.entries == [] and (.budgets | all(.status == "adopted before"))'
	shows '.entries == []' adopt --from "$(date +%F)" --until "$(date -d '1 year' +%F)"
	uses a ' Account=a UserName= '
	limit account a1 set GrpTRESMins=billing=90000
	adopts '.entries | map([.kind, .account, .su]) == [["grant", "a1", 500]]'
	limit account a1 set GrpTRESMins=billing=30000
	limit account f set GrpTRESMins=billing=0
	adopt
	shows '.accounts[0].allocation == 500' balance -A a1
	shows '.accounts[0].allocation == 0' balance -A f
	limit account f set GrpTRESMins=billing=-1
	sledger grant f 10000
}

@test "the commands lift just the adopted limits, and put them back" {
	limits() {
		sacctmgr -nP show associations format=account,user,partition,grptresmins,grpwall
		sacctmgr -nP show qos format=name,grptresmins
	}
	before=$(limits)
	commands=$(adopt --json)
	jq -r '.commands[].lift' <<<"$commands" | sh -e
	adopts '.budgets == [] and (.skipped | length == 6)' --dry-run
	jq -r '.commands[].restore' <<<"$commands" | sh -e
	same "$(limits)" "$before"
}

@test "use that Slurm has forgotten is credited, but not what it has yet to count of a running job" {
	run_as bob
	limit account b set RawUsage=0
	limit account b set GrpTRESMins=billing=600000
	job=$(submit bob 600 -N 2 --exclusive)
	eventually is_recorded "$job" RUNNING
	sleep 3
	adopts '.entries | any(.kind == "adjust" and .account == "b" and .su > 0)'
	scancel "$job"
	eventually is_recorded "$job" 'CANCELLED by 0'
	round
	# A second of this job is 4.3 minutes, and it had run for over three.
	shows ".accounts[0].used * 60 | near($(slurm_used ' Account=b UserName= '); 5.5)" balance -A b
}

@test "no report says that a job is demoted or stopped, and explain gives Slurm's own limit" {
	sledger adjust a1 -600 -r test
	limit qos own set GrpTRESMins=billing=100
	stopped=$(submit dave 1 --exclusive)
	eventually bash -c "squeue -h -j $stopped -o %r | grep QOSGrp"
	occupy
	over=$(submit carol 1)
	round
	said=$(as_user carol sledger balance && as_user carol sledger explain "$over" && as_user carol sledger share)
	has "$said" 'Nothing is enforced'
	same "$(grep -ciE 'demot|stopped|behind all' <<<"$said")" 0
	has "$(as_user dave sledger explain "$stopped")" 'GrpTRESMins=billing=100'
}

@test "preview orders the queue by the ledger and the site's own weights, and names what would be stopped" {
	sledger set b --value -500000
	occupy
	poor=$(submit bob 1 --exclusive)
	demoted=$(submit carol 1 --exclusive)
	plain=$(submit u1 1 --exclusive)
	urgent=$(submit erin 1 --exclusive -q urgent)
	held=$(submit erin 1 -H)
	preview=$(sledger preview --json)
	today=$(squeue -h -t PD -S -p,i -o '%A %Q' | awk '$2 { print $1 }' | paste -sd,)
	satisfies "[.jobs[] | select(.new_place)] | sort_by(.new_place) | map(.job_id) == [$urgent, $plain, $poor, $demoted]" <<<"$preview"
	satisfies "[.jobs[] | select(.place)] | map(.job_id) == [$today]" <<<"$preview"
	satisfies "(.jobs[] | select(.job_id == $demoted) | .would == \"demote\") and (.jobs[] | select(.job_id == $held) | .place == null)" <<<"$preview"
	satisfies '.total.su > 0 and (.accounts | all(.su == .billing))' <<<"$preview"

	printf '[allocation]\nexhausted = hold\n[partition DEFAULT]\ncore_rate = 2\n' >"$BATS_TEST_TMPDIR/other.conf"
	shows "(.jobs[] | select(.job_id == $demoted) | .would == \"hold\" and .new_place == null) and (.total.percent | near(100; 0.1))" \
		preview --config "$BATS_TEST_TMPDIR/other.conf" --html "$BATS_TEST_TMPDIR/page.html"
	has "$(cat "$BATS_TEST_TMPDIR/page.html")" 'Would be held'
}

@test "a typo in sledger.conf stops neither sledgerd nor the watching, and the command keeps its port" {
	cp "$CLUSTER_DIR/etc/sledger.conf" "$BATS_TEST_TMPDIR"
	sed -i 's/^rule = billing/rule = biling/; s/^listen/lisen/' "$CLUSTER_DIR/etc/sledger.conf"
	cluster stop sledgerd
	cluster start sledgerd
	run_as bob
	round
	AS=bob shows "[.entries[] | select(.kind == \"charge\")] | length == 1" statement -j "$job"
	same "$(ss -Hltn "sport = :$(($(cat "$CLUSTER_DIR/etc/port") + 3))" | awk '{ sub(/:.*/, "", $4); print $4 }')" 127.0.0.1
	shows '.checks | any(.check == "settings" and .status == "failure")' check --quick
	cp "$BATS_TEST_TMPDIR/sledger.conf" "$CLUSTER_DIR/etc"
}

@test "an operator can watch without root, and a plain user cannot" {
	own=("--ledger=$CLUSTER_DIR/work/own.db")
	refuses Operator as_user u2 inside "$CLUSTER_DIR/sledger/sledgerd" --watch-once "${own[@]}"
	limit user u2 set AdminLevel=Operator
	as_user u2 inside "$CLUSTER_DIR/sledger/sledgerd" --watch-once "${own[@]}"
	AS=u2 shows '.mode == "watch" and (.accounts | any(.account == "b" and .used > 0))' balance "${own[@]}"
	rm "$(sledger check --quick "${own[@]}" --json | jq -r .segment).view"
}
