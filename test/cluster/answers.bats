#!/usr/bin/env bats
# What users and PIs are told: why a job waits, who used what, and notices.

load helpers

setup_file() {
	NODES=2 SLURM_LINES='SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=1,sched_interval=1
AccountingStorageEnforce=associations,limits,qos
EnforcePartLimits=NO' SLEDGER_LINES=$'[allocation]\nwarn_at = 50%, 80%\nexhausted = hold' ACCOUNTS="$TWO_ACCOUNTS
add account sub parent=a
add user dave account=sub
add coordinator account=a names=carol
add qos few MaxJobsPerUser=1
modify user bob set qos+=few
modify user carol set MaxJobs=1" cluster_up
}

# waits JOB KIND WORDS: its owner is told that in the first line.
waits() {
	AS=$(job_field "$1" UserName | head -n 1) eventually shows ".reason_kind == \"$2\" and (.notes[0] | contains(\"$3\"))" explain "$1"
}

@test "a dependency, a begin time and a hold each have their own first line" {
	running
	waits "$(submit alice 1 -d "afterok:$job")" dependency "not yet met, afterok:$job"
	waits "$(submit alice 1 -d "afternotok:$job" -H)" hold "scontrol release"
	later=$(submit alice 1 -b 2037-01-02T03:04:05)
	waits "$later" begin_time "expects it to start at 2037-01-02T03:04:05"
	scontrol hold "$later"
	waits "$later" hold "an administrator"
	doomed=$(submit alice 1 -d "afterok:$job")
	scancel "$job"
	waits "$doomed" dependency "can never be met"
}

@test "a limit is named, with whose it is" {
	submit carol 600
	waits "$(submit carol 1)" limit "carol has reached the limit on running jobs in account a"
	submit bob 600 -q few
	waits "$(submit bob 1 -q few)" limit "QOS few's limit on running jobs for each user"
	scontrol update PartitionName=gpu MaxTime=30
	waits "$(submit alice 1 -p gpu -t 31)" limit "partition gpu's limit on run time"
	sacctmgr -i modify account sub set GrpTRES=cpu=2
	submit dave 600 -n 2
	waits "$(submit dave 1)" limit "account sub, or that account or one above, has reached its limit on CPUs"
	waits "$(submit alice 600 -a 1-3%1)_3" limit "as many tasks as its own limit"
}

@test "a reservation, a partition that is down and an allocation are reasons too" {
	scontrol create reservation Reservation=course StartTime=now+1day Duration=60 NodeCnt=1 Users=alice
	waits "$(submit alice 1 --reservation course)" reservation "its reservation, course,"
	sledger set b --allocation 1
	waits "$(submit bob 1 --exclusive)" allocation "it needs 128 SU, but b has "
	sledger set b --allocation none
	partitions DOWN
	waits "$(submit alice 1)" partition "partition work is down"
	partitions UP
}

@test "a job that is fourth is told so, with Slurm's expected start" {
	occupy
	for _ in 1 2 3 4; do
		job=$(submit alice 1 -N 2 --exclusive)
	done
	waits "$job" priority "number 4 in the queue of work"
	eventually shows '.place == 4 and .expected_start > now + 3 * 3600' explain "$job"
}

@test "an array's task and a heterogeneous job's part answer for themselves" {
	occupy
	array=$(submit alice 1 -a 1-600 -n 2)
	eventually shows ".job == \"${array}_500\" and .place == 500 and .paid == 2" explain "${array}_500"
	refuses "no waiting task 601" sledger explain "${array}_601"
	both=$(as_user bob sbatch --parsable -o /dev/null -H -t 60 -n 1 : -t 60 -n 3 --wrap true 2>/dev/null)
	eventually shows ".job_id == $both + 1 and .paid == 3 and .reason_kind == \"hold\"" explain "$both+1"
}

@test "usage shows nobody more than balance does, and adds up to it" {
	for user in alice carol dave bob; do
		job=$(submit $user 1)
		eventually is_charged "$job"
	done
	used=$(sledger balance a --json | jq '.accounts[0].used')
	AS=alice shows "(.total | near($used)) and [.rows[] | [.account, .user]] == [[\"a\", null], [\"a\", \"alice\"], [\"a\", \"carol\"]]" usage --by account,user
	AS=carol shows "(.total | near($used)) and [.rows[].user] == [\"alice\", \"carol\", \"dave\"]" usage a
	AS=bob shows '[.rows[].account] == ["b"]' usage --html "$CLUSTER_DIR/work/use.html"
	has "$(cat "$CLUSTER_DIR/work/use.html")" '<td>b<td'
	refuses 'you have no account "a"' as_user bob sledger usage a
	refuses 'no user "alice"' as_user bob sledger usage -u alice
	has "$(as_user carol pawseyAccountBalance -project=a -u)" --sub
}

@test "a coordinator gets a long statement whole through sledgerd" {
	awk 'BEGIN { print "JobID|Account|User|Partition|State|Start|End|AllocTRES"
		for (job = 1; job <= 11000; job++) print 500000 + job "|a|alice|work|COMPLETED|1760000000|1760003600|cpu=1,mem=1G,node=1" }' | sledger import -
	AS=carol shows '(.entries | length) == 11000 and .summaries[0].charges == -11000' statement a --period 2025-10
	AS=carol shows '(.entries | length) > 11000' statement --limit 0
}

were_sent() {
	same "$(xargs <"$CLUSTER_DIR/work/notices")" "$1"
}

restart_sledgerd() {
	cluster stop sledgerd
	cluster start sledgerd
	AS=bob eventually shows .live balance
}

@test "each notice is sent once, across failures and restarts, and again after a top-up" {
	cd "$CLUSTER_DIR/work"
	# It fails while the file "fail" is there.
	cat >notify <<-END
		#!/bin/sh
		cd $PWD && [ ! -e fail ] && echo "\$1:\$2:\${SLEDGER_PERCENT:-\$SLEDGER_AMOUNT}" >>notices
	END
	install -m 666 /dev/null notices
	chmod 755 notify
	touch fail
	sacctmgr -i add account news
	eventually sledger balance news
	printf '[notices]\nprogram = %s\n' "$PWD/notify" >>"$CLUSTER_DIR/etc/sledger.conf"
	restart_sledgerd
	sledger grant news 100 --from today --until "$(date -d '90 days' +%F)"
	eventually grep -q 'will be tried again' "$CLUSTER_DIR/log/sledgerd.out"
	rm fail
	eventually were_sent grant:news:100
	sledger adjust news -85
	eventually were_sent "grant:news:100 warn:news:80"
	restart_sledgerd
	sledger grant news 100 --from today --until "$(date -d '90 days' +%F)"
	eventually were_sent "grant:news:100 warn:news:80 grant:news:100"
	sledger adjust news -20
	eventually were_sent "grant:news:100 warn:news:80 grant:news:100 warn:news:50"
	: >notices
	sledger adjust news -95
	eventually were_sent stop:news:100
	sledger grant news 900 --from today --until "$(date -d '3 days' +%F)"
	eventually were_sent "stop:news:100 grant:news:900 ending:news:900"
}

# shellcheck disable=SC2016 # it is to stay text
@test "the example program mails an account's coordinators" {
	mkdir "$BATS_TEST_TMPDIR/bin"
	printf '#!/bin/sh\necho "$*"\ncat\n' >"$BATS_TEST_TMPDIR/bin/sendmail"
	chmod +x "$BATS_TEST_TMPDIR/bin/sendmail"
	mail=$(PATH=$BATS_TEST_TMPDIR/bin:$PATH SLEDGER_ACCOUNT=a SLEDGER_USER=alice SLEDGER_SUBJECT='$(true)' SLEDGER_TEXT=Words. "$BATS_TEST_DIRNAME/../../doc/examples/mail-notice")
	has "$mail" $'-- carol alice\nTo: carol,alice\nSubject: sledger: $(true)'
	has "$mail" ALLOCATION
}
