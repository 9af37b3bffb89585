#!/usr/bin/env bats
# What takes hours or months, on a fast clock.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

now() {
	inside date +%s
}

is_past() {
	so "$(now) > $1"
}

@test "at a quarter's end a run is split, and a held job is released" {
	export TZ=Australia/Perth
	SPEED=60 START='2027-03-31 23:42:00' SLEDGER_LINES='[allocation]
exhausted = hold' cluster_up
	sledger grant a 100 --period 2027Q1
	sledger grant a 1000 --period 2027Q2
	sledger set b --allocation 0 --period 2027Q1
	sledger grant b 1000 --period 2027Q2
	midnight=$(date -d '2027-04-01 00:00' +%s)
	held=$(submit bob 10 --exclusive)
	across=$(submit alice $((midnight + 120 - $(now))) -n 64 -N 1 -t 30)
	eventually is_charged "$across"
	eventually is_charged "$held"
	shows ".entries[0].start | . >= $midnight and . < $midnight + 180" statement -j "$held"
	started=$(sledger statement -j "$across" --json | jq '.entries[0].start')
	shows ".accounts[0].used | near(($midnight - $started) * 64 / 3600)" balance -A a --period 2027Q1
	shows ".accounts[0].used | near($(sledger statement -A a --json | jq '[.entries[] | select(.kind == "charge").su] | add'))" balance -A a --period 2027
}

@test "a job that times out is charged for its overrun, but not for an outage" {
	SPEED=60 SLURM_LINES='OverTimeLimit=2' cluster_up
	job=$(submit alice 9000 --exclusive -t 1)
	eventually is_charged "$job"
	is "$job" TIMEOUT
	shows '.entries[0] | .charged_s >= 180 and .charged_s <= 210 and .returned < 0' statement -j "$job"

	job=$(submit alice 9000 --exclusive -t 600)
	eventually is "$job" RUNNING
	eventually is_past $(($(now) + 300))
	as_user alice scontrol update "JobId=$job" TimeLimit=1
	eventually shows '.entries[0] | .charged_s >= 300 and .charged_s == .elapsed_s' statement -j "$job"

	job=$(submit alice 9000 --exclusive -t 5)
	eventually is "$job" RUNNING
	cluster stop slurmctld
	eventually is_past $(($(now) + 600))
	cluster start slurmctld
	eventually shows '.entries[0] | .elapsed_s > 600 and .charged_s == 300 + 120 + 30' statement -j "$job"
}

@test "each run of a scrontab entry is charged" {
	SPEED=20 SLURM_LINES='ScronParameters=enable
SchedulerParameters=bf_continue,sched_interval=5' cluster_up
	command -v scrontab || skip "this Slurm's packages have no scrontab"
	printf '#SCRON -t 60 -o /dev/null\n* * * * * sleep 10\n' | scrontab -
	eventually is_charged "$(squeue -h -o %A)" 2
	eventually holds root 1
	scrontab -r
	eventually holds root 0
}

# shares_are_kept ORDER ALICE BOB SECONDS: each of the two functions fills the queue for its user.
# The time must be long enough for one job more or less to make little difference.
shares_are_kept() {
	local from until

	SPEED=60 NODES=8 SLURM_LINES='PlugStackConfig=/dev/null
SchedulerParameters=bf_continue,batch_sched_delay=0,sched_interval=10' SLEDGER_LINES="[fairshare]
order = $1
cluster_rate = 1024" ACCOUNTS="$TWO_ACCOUNTS
modify user root set fairshare=0
modify account a set fairshare=3" cluster_up
	partitions DOWN
	$2 alice >/dev/null
	$3 bob >/dev/null
	partitions UP
	from=$(($(now) + 5 * 300))
	until=$((from + $4))
	PATIENCE=300 eventually is_past $((until + 600))
	so "$(squeue -h -t PD -u alice | wc -l) > 0"
	shows "[.entries | group_by(.account)[] | map(.su_per_hour * ([([.end, $until] | min) - ([.start, $from] | max), 0] | max)) | add]
		| .[0] / .[1] | debug | near(3; 0.15)" statement
}

short_jobs() {
	for _ in {1..300}; do
		submit "$1" 240 --exclusive -t 5
	done
}

deep_queue() {
	for _ in 1 2; do
		short_jobs "$1"
	done
}

long_jobs() {
	for _ in {1..150}; do
		submit "$1" 480 --exclusive -t 9
	done
}

an_array() {
	submit "$1" 240 --exclusive -t 5 -a 1-900
}

@test "shares of 3:1 get SU of 3:1, whatever the lengths of their queues" {
	shares_are_kept queue short_jobs deep_queue 3000
}

@test "under turn too, with short jobs against long ones" {
	shares_are_kept turn short_jobs long_jobs 9000
}

@test "under turn too, with long jobs against an array" {
	shares_are_kept turn long_jobs an_array 9000
}
