#!/usr/bin/env bats
# To Slurm, a job that waits for its allocation is like one that waits for a limit of its own.
# job_submit/sledger is left out, so every job goes through the refresher.

load helpers

setup_file() {
	NODES=1 SLURM_LINES="JobSubmitPlugins=
MailProg=@DIR@/bin/mail
SchedulerParameters=bf_continue,batch_sched_delay=0,sched_interval=2,bf_interval=2" \
		SLEDGER_LINES=$'[allocation]\nexhausted = hold' cluster_up
}

setup() {
	eventually holds a 0
	leave a 100
}

# Sets $job to one of alice's that costs 128 SU, and waits.
too_dear() {
	job=$(submit alice 600 --exclusive "$@")
	eventually waits "$job" "needs 128 SU"
}

reason_in_sacct() {
	same "$(sacct -nXP -j "$1" -o Reason)" "$2"
}

@test "a waiting job's reason follows what other queued jobs have paid" {
	other=$(submit alice 600 -n 60 -H)
	eventually holds a 60
	too_dear
	eventually waits "$job" "needs 128 SU, but a has 40 SU"
	scancel "$other"
	eventually waits "$job" "needs 128 SU, but a has 100 SU"
}

@test "a waiting job keeps its priority, and sacct gives a limit as its reason" {
	too_dear
	has "$(job_field "$job" Reason)" "a time limit of 00:46:00 would fit"
	so "$(priority_of "$job") > 1"
	same "$(sprio -h -j "$job" -o %i | xargs)" "$job"
	eventually reason_in_sacct "$job" AssocGrpBillingMinutes
	so "$(SLURM_TIME_FORMAT=%s sacct -nXP -j "$job" -o Eligible) <= $(now)"
	sledger grant a 28
	eventually is "$job" RUNNING
	eventually is_in_slurmdbd "$job" RUNNING
	reason_in_sacct "$job" AssocGrpBillingMinutes
}

@test "a request that no node can meet is refused, whatever it costs" {
	refuses "Memory specification can not be satisfied" submit alice 1 --exclusive --mem=900G
	refuses "Memory specification can not be satisfied" as_user alice srun -t 60 --exclusive --mem=900G true
	has "$(as_user alice sbatch --test-only -t 60 --exclusive --wrap true 2>&1)" "to start at $(date +%Y-)"
}

@test "srun waits, and has no deadline or begin time of ours" {
	as_user alice srun -t 60 --exclusive -J patient true 3>&- &
	eventually waits "$(eventually job_named patient && job_named patient)" "needs 128 SU"
	has "$(scontrol -o show job "$(job_named patient)")" "Deadline=N/A"
	sledger grant a 28
	wait $!
}

job_named() {
	squeue -h -n "$1" -o %i | grep .
}

@test "a hold on a waiting job outlasts a grant, and a release does not get round the wait" {
	too_dear
	owners=$job
	too_dear
	admins=$job
	as_user alice scontrol hold "$owners"
	scontrol hold "$admins"
	sledger grant a 1000
	run_job -t 1
	same "$(job_field "$owners" Reason) $(job_field "$admins" Reason)" "JobHeldUser JobHeldAdmin"
	leave a 100
	eventually holds a 0
	as_user alice scontrol release "$owners"
	scontrol release "$admins"
	eventually waits "$owners"
	eventually waits "$admins"
	as_user alice scontrol release "$owners"
	waits "$owners"
}

@test "an administrator who sets a priority lets the job run" {
	too_dear
	scontrol update "JobId=$job" Priority=1000
	eventually is "$job" RUNNING
}

has_reason() {
	has "$(job_field "$1" Reason)" "$2"
}

@test "a failed dependency is mailed once, and the job then pays nothing" {
	first=$(submit alice 600 -t 1)
	too_dear -d "afterok:$first" --mail-type=ALL
	fits=$(submit alice 600 -N 1 -n 90 -d "afterok:$first")
	eventually holds a 90 0.1
	scancel "$first"
	eventually has_reason "$job" DependencyNeverSatisfied
	eventually has_reason "$fits" DependencyNeverSatisfied
	eventually holds a 0
	run_job -t 40
	eventually test -s "$CLUSTER_DIR/log/mail"
	same "$(grep -c 'Invalid dependency' "$CLUSTER_DIR/log/mail")" 1
}

@test "a job that is past a limit of Slurm's keeps no money from others" {
	scontrol update PartitionName=work MaxTime=90
	never=$(submit alice 600 -t 100 -N 1 -n 54)
	eventually has_reason "$never" PartitionTimeLimit
	eventually holds a 0
	running -N 1 -n 90
	scontrol update PartitionName=work MaxTime=7-0
	waits "$never"
}

@test "a job that is past a limit of Slurm's says so, and runs once that is raised" {
	scontrol update PartitionName=work MaxTime=90
	never=$(submit alice 600 -t 200 -N 1 -n 27)
	eventually has_reason "$never" PartitionTimeLimit
	raised=$(submit alice 600 -t 100 -N 1 -n 54)
	eventually waits "$raised" "past a limit of its partition"
	eventually has_reason "$never" PartitionTimeLimit
	eventually holds a 0
	has "$(sledger explain "$raised")" "it is past a limit of its partition"
	too_dear
	waits "$job" "needs 128 SU, but a has 100 SU available"
	scontrol update PartitionName=work MaxTime=100
	eventually is "$raised" RUNNING
	scontrol update PartitionName=work MaxTime=7-0
}

@test "a waiting job is held when its reservation ends, and ends at its deadline" {
	scontrol create reservation ReservationName=r StartTime=now Duration=600 Users=alice Nodes=nid1
	too_dear --reservation=r
	reserved=$job
	too_dear --deadline=now+3605
	eventually is "$job" DEADLINE
	scontrol update ReservationName=r EndTime=now
	PATIENCE=90 eventually has_reason "$reserved" "Reservation r was deleted"
}

@test "an update that costs no more keeps a job's admission" {
	partitions DOWN
	first=$(submit alice 1 -N 1 -n 60 --nice=1)
	eventually holds a 60
	second=$(submit alice 1 -N 1 -n 60)
	eventually waits "$second"
	as_user alice scontrol update "JobId=$first" Comment=x
	partitions UP
	eventually is "$second" COMPLETED
	so "$(SLURM_TIME_FORMAT=%s job_field "$first" EndTime) <= $(SLURM_TIME_FORMAT=%s job_field "$second" StartTime)"
}

@test "what a run returns is there for the next job at once" {
	eventually holds a 0
	for _ in {1..4}; do
		as_user alice srun -I5 -n 1 -c 60 -t 60 true
	done
}

tasks_in() {
	same "$(squeue -hr -t "$2" -j "$1" | wc -l)" "$3"
}

has_throttle() {
	has "$(squeue -h -t PD -j "$1" -o %i)" "%$2]"
}

@test "an array runs as far as the money reaches, and keeps its owner's throttle" {
	array=$(submit alice 600 -a 1-40%8 -N 1 -n 15)
	eventually tasks_in "$array" R 6
	eventually waits "${array}_40" "needs 15 SU"
	has_throttle "$array" 8
	eventually shows '.accounts[0].waiting == 34 * 15' balance -A a
	scancel "${array}_1"
	eventually is "${array}_7" RUNNING
	tasks_in "$array" R 6
	sledger grant a 1000
	eventually tasks_in "$array" R 8
}

@test "lifting the throttle that the money has set starts no more tasks" {
	partitions DOWN
	array=$(submit alice 600 -a 1-40 -N 1 -n 15)
	eventually has_throttle "$array" 6
	printf '%s\n' "update JobId=$array ArrayTaskThrottle=40" "update PartitionName=work State=UP" | scontrol
	partitions UP
	eventually waits "${array}_40" "needs 15 SU"
	eventually is "${array}_6" RUNNING
	tasks_in "$array" R 6
}

@test "an array that does not fit whole gets through on its returns" {
	array=$(submit alice 0 -a 1-12 -N 1 -n 30)
	PATIENCE=90 eventually queue_is_empty
	same "$(squeue -hr -t CD -j "$array" | wc -l)" 12
}

@test "a job goes on waiting through a reconfigure, a restart and a crash" {
	too_dear
	await_row "$job" PENDING
	reconfigure
	waits "$job" "needs 128 SU"
	restart_controller
	waits "$job" "needs 128 SU"
	scontrol update "JobId=$job" Comment=saved
	eventually grep -qa saved "$CLUSTER_DIR/state/job_state"
	restart_controller KILL
	waits "$job" "needs 128 SU"
	sledger grant a 28
	eventually is "$job" RUNNING
}

@test "a restart cuts no run that paid in full, though its price and its allocation have fallen" {
	running -N 1 -n 90
	crash_controller
	leave a 1
	cp "$CLUSTER_DIR/etc/sledger.conf" "$BATS_TEST_TMPDIR"
	printf '[partition work]\nfactor = 0.5\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	touch "$CLUSTER_DIR/stopped"
	cluster start slurmctld
	eventually is_refreshed
	cp "$BATS_TEST_TMPDIR/sledger.conf" "$CLUSTER_DIR/etc"
	shows '.paid == 90' explain "$job"
	same "$(job_field "$job" TimeLimit)" 1:00:00
	reconfigure
}

@test "if sledger is taken out straight after a crash, a hold and a release free a waiting job" {
	too_dear
	await_row "$job" PENDING
	crash_controller
	take_sledger_out
	waiting=$(squeue -h -t PD -o '%i %r' | awk '$2 == "sledger:" { print $1 }')
	same "$waiting" "$job"
	scontrol hold "$waiting"
	scontrol release "$waiting"
	eventually is "$job" RUNNING
	clear_queue
	put_sledger_back
}

@test "waiting jobs and arrays are free once sledger is taken out" {
	partitions DOWN
	array=$(submit alice 0 -a 1-4 -N 1 -n 40)
	eventually holds a 80
	job=$(submit alice 0 --exclusive)
	eventually waits "$job"
	cluster stop slurmctld
	take_sledger_out
	partitions UP
	eventually queue_is_empty
	is "$job" COMPLETED
	has "$(scontrol -o show job "${array}_4")" "ArrayTaskId=4 JobName"
}
