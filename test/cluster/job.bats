#!/usr/bin/env bats
# Each run is charged once, whatever happens to its job.

load helpers

setup_file() {
	SLURM_LINES='PreemptType=preempt/qos
PreemptMode=REQUEUE
SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2
PartitionName=cheap Nodes=nid[1-4] DefMemPerCPU=1840' SLEDGER_LINES='[partition cheap]
node_rate = 32' ACCOUNTS="add qos urgent preempt=normal
add qos double UsageFactor=2
add qos free UsageFactor=0
modify account root set qos=normal,urgent,double,free DefaultQOS=normal
$TWO_ACCOUNTS
add user alice account=b" cluster_up
}

saved_sacct() {
	eventually bash -c "sacct -DXP $* -o JobID,Partition,State,Submit,Start,End,Elapsed,AllocTRES | tee $BATS_TEST_TMPDIR/rows | grep CANCELLED"
	echo "$BATS_TEST_TMPDIR/rows"
}

@test "an array pays for every task, and a partial cancel returns those tasks' payments" {
	job=$(submit alice 1 -H -a 1-10%2 --exclusive)
	eventually holds a 1280
	scancel "${job}_[4-10]"
	eventually holds a 384
	scontrol release "$job"
	eventually is_charged "$job" 3
	shows ".entries | map(.job) | sort == [\"${job}_1\", \"${job}_2\", \"${job}_3\"]" statement -j "$job"
	eventually holds a 0
}

@test "cancelling a pending job returns its whole payment" {
	job=$(submit alice 1 -H --exclusive)
	eventually holds a 128
	scancel "$job"
	eventually holds a 0
	is_charged "$job" 0
}

@test "each part of a heterogeneous job is charged for its own resources" {
	job=$(submit alice 1 -n 32 -N 1 : -p gpu --gpus 2 -t 60)
	eventually shows '.entries[0].su_per_hour == 32' statement -j "$job+0"
	eventually shows '.entries[0].su_per_hour == 128' statement -j "$job+1"
}

@test "a requeue starts another run, and requeueing an ended job charges nothing again" {
	running_and_recorded
	scontrol requeue "$job"
	run_again "$job"
	eventually is_in_slurmdbd "$job" RUNNING
	scancel "$job"
	eventually is "$job" CANCELLED
	eventually is_charged "$job" 2
	statement=$(sledger statement -j "$job")
	sleep 1
	scontrol requeuehold "$job"
	eventually holds a 1
	same "$(sledger statement -j "$job")" "$statement"
}

@test "a preempted run is charged, and its job pays again" {
	running_and_recorded -N 4 --exclusive
	submit bob 600 -q urgent --exclusive
	eventually is_charged "$job"
	eventually is "$job" PENDING
	eventually holds a 512
}

@test "time suspended is free, also for a job that ends suspended" {
	running --exclusive
	scontrol suspend "$job"
	sleep 2
	scontrol resume "$job"
	sleep 1
	scontrol suspend "$job"
	eventually shows '.state == "suspended"' explain "$job"
	ran=$(job_field "$job" TimeUsed)
	sleep 2
	scancel "$job"
	eventually shows ".entries[0] | .charged_s == 1${ran#*:} - 100 and .end - .start >= .charged_s + 2" statement -j "$job"
}

@test "a job that shrinks is charged for each size" {
	running -N 4 --exclusive
	env -C "$CLUSTER_DIR/work" scontrol update "JobId=$job" NumNodes=2
	eventually holds a 256 1
	sleep 1
	scancel "$job"
	eventually shows '.entries | map(.su_per_hour) == [512, 256] and .[0].end == .[1].start' statement -j "$job"
	eventually shows ".su == $(sledger statement -j "$job" --json | jq '.entries | map(.su) | add * 1e6 | round / 1e6')" \
		import -n "$(saved_sacct -j "$job")" --ledger "$BATS_TEST_TMPDIR/none.db"
}

@test "a run lost to a node failure is refunded, once" {
	running -w nid1 --no-requeue --exclusive
	scontrol update NodeName=nid1 State=DOWN Reason=test
	eventually shows '.entries | map(.kind) == ["charge", "refund"] and .[0].su == .[1].su and .[1].reason == "node failure"' statement -j "$job"
	refuses "refunded already" sledger refund "$job"
	scontrol update NodeName=nid1 State=IDLE
}

@test "a payment follows changes of limit, account and QOS" {
	job=$(submit alice 600 -H --exclusive -t 120)
	eventually holds a 256
	scontrol update "JobId=$job" TimeLimit=240
	eventually holds a 512
	scontrol update "JobId=$job" Account=b
	eventually holds b 512
	holds a 0
	scontrol update "JobId=$job" QOS=double
	eventually holds b 1024
	scontrol release "$job"
	eventually is "$job" RUNNING
	scontrol update "JobId=$job" TimeLimit=480
	eventually holds b 2048 2
}

@test "a job in several partitions pays for the dearest, and is charged where it ran" {
	job=$(submit alice 600 -H -p cheap,work --exclusive)
	eventually holds a 128
	scontrol update PartitionName=work State=DOWN
	scontrol release "$job"
	eventually holds a 32 1
	scontrol update PartitionName=work State=UP
	eventually shows '.state == "running" and .su_per_hour == 32' explain "$job"
	sledger quote -p cheap --exclusive -t 60 -P | grep '|32|su$'
}

@test "with --time-min, the payment follows the limit that backfill gives" {
	scontrol create reservation=soon StartTime=now+20minutes Duration=7-0 Nodes=ALL Users=bob Flags=IGNORE_JOBS
	job=$(submit alice 600 --exclusive -t 600 --time-min 5)
	eventually is "$job" RUNNING
	eventually shows '.limit_s <= 1200 and (.paid - .limit_s * 128 / 3600 | near(0))' explain "$job"
	scontrol delete reservation=soon
}

@test "a job in a reservation is charged like any other" {
	scontrol create reservation=now StartTime=now Duration=90 Nodes=nid2 Users=alice Flags=IGNORE_JOBS
	eventually is_charged "$(submit alice 1 --reservation now)"
	eventually scontrol delete reservation=now
}

@test "an account keeps its use when the user is deleted and the account is moved" {
	sacctmgr -i add account leaving
	sacctmgr -i add user erin account=leaving
	job=$(eventually submit erin 0 -H && submit erin 2 --exclusive)
	eventually is "$job" RUNNING
	sacctmgr -i modify account leaving set parent=b
	eventually is_charged "$job"
	su=$(sledger statement -j "$job" --json | jq '.entries[0].su')
	clear_queue
	eventually sacctmgr -i delete user erin
	eventually shows '[.wallets[].user] | index("erin") == null' share
	shows ".accounts[0] | .parent == \"b\" and .used == $su and .users[0].user == \"erin\"" balance -A leaving
}

@test "a job of a free QOS costs nothing in either view" {
	job=$(submit alice 1 -q free --exclusive)
	eventually shows '.entries[0] | .su == 0 and .paid == 0' statement -j "$job"
}

@test "after all that, the ledger and slurmdbd agree" {
	# Some of the jobs above may be cancelled in their first second, and those are no runs.
	runs=$(sledger statement --limit 0 --json | jq '[.entries[] | select(.kind == "charge" and .elapsed_s > 0)] | length')
	so "$runs >= 15"
	eventually shows ".runs >= $runs and .findings == []" reconcile
	sledger check
}
