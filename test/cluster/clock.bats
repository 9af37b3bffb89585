#!/usr/bin/env bats
# What takes hours or months, on a fast clock.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

@test "at a quarter's end a run is split, and a held job is released" {
	export TZ=Australia/Perth
	# The clock runs while the cluster starts, which can take a third of this hour.
	SPEED=60 START='2027-03-31 23:00:00' SLEDGER_LINES='[allocation]
exhausted = hold' cluster_up
	sledger grant a 100 --period 2027Q1
	sledger grant a 1000 --period 2027Q2
	sledger set b --allocation 0 --period 2027Q1
	sledger grant b 1000 --period 2027Q2
	midnight=$(date -d '2027-04-01 00:00' +%s)
	held=$(submit bob 10 --exclusive)
	across=$(submit alice $((midnight + 120 - $(now))) -n 64 -N 1 -t 70)
	PATIENCE=120 eventually is_charged "$across"
	eventually is_charged "$held"
	shows ".entries[0].start >= $midnight" statement -j "$held"
	started=$(sledger statement -j "$across" --json | jq '.entries[0].start')
	shows ".accounts[0].used | near(($midnight - $started) * 64 / 3600)" balance -A a --period 2027Q1
	shows ".accounts[0].used | near($(sledger statement -A a --json | jq '[.entries[] | select(.kind == "charge").su] | add'))" balance -A a --period 2027
}

@test "a job that times out is charged for its overrun, but not for an outage" {
	SPEED=60 SLURM_LINES='OverTimeLimit=2' cluster_up
	job=$(submit alice 9000 --exclusive -t 1)
	eventually is_charged "$job"
	eventually is "$job" TIMEOUT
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
	# The next run has paid, and may have begun.
	eventually shows '.accounts[0].held | near(1; 0.1)' balance -A root
	scrontab -r
	eventually holds root 0
}
