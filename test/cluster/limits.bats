#!/usr/bin/env bats
# The ways in which an allocation could be overdrawn, or take from another.

load helpers

setup_file() {
	SLURM_LINES='PriorityWeightQOS=5000000
SchedulerParameters=bf_continue,batch_sched_delay=0,enable_user_top' ACCOUNTS='add account faculty,other
add account a,b parent=faculty
add user alice,carol account=a
add user bob account=b
add user dave account=other
add qos high priority=100
modify user alice set qos+=high' cluster_up
}

# limit MODE ACCOUNT=SU...: leaves each account with that much, and the others unlimited.
limit() {
	local account

	settle_on '[allocation]' "exhausted = $1"
	eventually holds faculty 0
	for account in faculty a b; do
		sledger set $account --allocation none
	done
	for account in "${@:2}"; do
		leave "${account%=*}" "${account#*=}"
	done
}

@test "options that take more than they seem to are refused, and so is an array however it is written" {
	limit refuse a=200
	refuses "at most 21504 SU" submit alice 600 -t 7-0 --mincpus=128
	refuses "at most 1536 SU" submit alice 600 -t 180 -p gpu --gpus=1 --cpus-per-gpu=64
	refuses "at most 320 SU (8 SU/h for 01:00:00, 40 tasks)" submit alice 600 -c 8 --array=0%40,1-39
	refuses "with its earlier parts, 256 SU" submit alice 600 --exclusive : --exclusive
}

@test "an array is refused only if the tasks that may run at once do not fit" {
	limit refuse a=200
	refuses "to run 26 tasks at once, it needs 208 SU" submit alice 600 -c 8 --array=0-39%26
	array=$(submit alice 600 -c 8 --array=0-39%25)
	eventually is "${array}_24" RUNNING
}

@test "a job that is cancelled makes way for another at once" {
	limit refuse a=200
	# Some of these come and go between two refreshes.
	for _ in {1..40}; do
		job=$(submit alice 600 --exclusive --begin=now+1hour)
		scancel "$job"
	done
}

@test "a job that waits takes nothing from others, nor does one that its owner holds and enlarges" {
	limit refuse faculty=1000 a=500 b=200
	ours=$(submit bob 600 -t 120 --begin=now+1hour)
	theirs=$(submit bob 600 -t 60 -H)
	for job in "$ours" "$theirs"; do
		as_user bob scontrol update "JobId=$job" NumNodes=4 NumTasks=512 NumCPUs=512
	done
	eventually shows '.accounts[0] | .held == 0 and .waiting == 512 * 3 and .available == 1000' balance -A faculty
	waits "$ours"
	running --exclusive
}

@test "a job that has been admitted is not put back for one that comes ahead of it" {
	limit hold a=200
	sledger adjust a -u alice -- -100
	leave a 200
	blocker=$(occupy)
	first=$(submit alice 600 --exclusive)
	second=$(submit carol 600 --exclusive)
	eventually waits "$second"
	scancel "$blocker"
	eventually is "$first" RUNNING
	waits "$second"
}

@test "a heterogeneous job waits whole" {
	limit hold a=200
	parts=$(submit alice 600 --exclusive : --exclusive)
	eventually waits "$parts+0" "with its other parts"
	running --exclusive
}

@test "limits hold when the ledger is locked at the start" {
	limit refuse a=10
	cluster stop slurmctld
	block_store
	cluster start slurmctld
	eventually refuses "refused" submit alice 600 --test-only --exclusive
	run_job -t 1
	eventually refuses "charges are being kept in memory" sledger check --quick
	unblock_store
	passes_check
}

@test "with a damaged ledger the last known balances count, and with none jobs wait" {
	limit refuse a=10
	segment=$(segment)
	cluster stop slurmctld
	sledger backup "$BATS_TEST_TMPDIR/whole.db"
	dd if=/dev/zero of="$LEDGER" bs=100 count=1 conv=notrunc status=none
	cluster start slurmctld
	eventually refuses "a has 10 SU available" submit alice 600 --test-only --exclusive
	run_job -t 1
	cluster stop slurmctld
	rm "$segment.view"
	cluster start slurmctld
	job=$(submit alice 1 -t 1)
	eventually waits "$job" "the ledger cannot be read"
	replace_ledger "$BATS_TEST_TMPDIR/whole.db"
	cluster start sledgerd
	eventually is "$job" COMPLETED
}

@test "a demoted job is behind all that are not, whatever its QOS, and sprio adds up" {
	limit demote a=0
	partitions DOWN
	poor=$(submit dave 1 --nice=9999999)
	high=$(submit alice 1 -q high)
	both=$(submit alice 1 -q high -p work,gpu)
	plain=$(submit carol 1)
	eventually in_order "$poor" "$high" "$plain"
	so "$(squeue -h --priority -j "$both" -o %Q | sort -n | tail -n 1) < $(priority_of "$poor")"
	so "($(sprio -h -j "$high" -o %Y) - $(priority_of "$high")) ^ 2 <= 4"
	sledger grant a 1000
	eventually in_order "$high" "$plain" "$poor"
	partitions UP
}

@test "scontrol top is kept, and counts once" {
	limit demote
	occupy
	jobs=()
	for _ in 1 2 3; do
		jobs+=("$(submit bob 1 -N 4 --exclusive -t 1-0)")
	done
	eventually in_order "${jobs[@]}"
	best=$(priority_of "${jobs[0]}")
	as_user bob scontrol top "${jobs[2]}"
	eventually has_nice "${jobs[2]}" -1
	restart_controller
	eventually in_order "${jobs[2]}" "${jobs[0]}" "${jobs[1]}"
	so "$(priority_of "${jobs[2]}") < $best + 1000"
}

has_nice() {
	same "$(job_field "$1" Nice)" "$2"
}

@test "settings that have gone stay in force, and reopening the logs loads none" {
	limit refuse a=10
	mv "$CLUSTER_DIR/etc/sledger.conf" "$BATS_TEST_TMPDIR"
	restart_controller
	refuses "refused" submit alice 1 --exclusive
	refuses "the last good settings stay in force" sledger check
	sed s/refuse/ignore/ "$BATS_TEST_TMPDIR/sledger.conf" >"$CLUSTER_DIR/etc/sledger.conf"
	started=$(date -d "$(scontrol show config | sed -n '1s/.* as of //p')" +%s)
	eventually is_past $((started + 2))
	kill -USR2 "$(cluster pid slurmctld)"
	eventually grep -i "SIGUSR2" "$CLUSTER_DIR/log/slurmctld.log"
	refuses "refused" submit alice 1 --exclusive
	reconfigure
	submit alice 1 --exclusive
}

@test "with PrivateData, sbatch and explain say nothing of other accounts" {
	echo PrivateData=usage >>"$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	limit refuse faculty=1234
	occupy
	submit bob 1 --exclusive
	said=$(as_user alice sbatch --test-only -t 1 --wrap true 2>&1)
	has "$said" "at most 0.0167 SU"
	[[ $said != *faculty* ]]
	refuses "a limit above a applies" submit alice 1 -t 1-0 --exclusive
	settle_on '[allocation]' 'exhausted = hold'
	job=$(submit alice 1 -t 1-0 --exclusive)
	eventually waits "$job" "waits for its allocation; sledger explain says why"
	scancel "$job"
	AS=alice shows '.colleagues_jobs_ahead == 1 and .paid_ahead == 0' explain "$(submit alice 1)"
}

@test "where associations are not enforced, check fails and a stranger is held to the limit" {
	sed -i /^AccountingStorageEnforce/d "$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	limit refuse a=200
	run sledger check
	same "$status" 2
	has "$output" AccountingStorageEnforce
	refuses "refused" submit erin 1 -A a -N 2 --exclusive
	job=$(submit erin 1 -A a)
	eventually shows '.entries[0] | .account == "a" and (.user | test("^(erin|#20005)$"))' statement -j "$job"
	job=$(submit erin 1 -A $'x\ny')
	eventually shows '.entries[0].account == "x?y"' statement -j "$job"
}

@test "a begin time at the end of all time stops nothing" {
	settle_on '[allocation]' 'exhausted = hold'
	leave a 100
	job=$(submit alice 1 -b uts9223372036854775806)
	eventually shows '.state == "pending"' explain "$job"
	restart_controller
	shows '.price == 1 and .held_for_allocation' explain "$job"
}
