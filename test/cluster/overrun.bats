#!/usr/bin/env bats
# Runs that last longer than was foreseen when they were admitted, on a fast clock.

load helpers

setup_file() {
	export TZ=UTC
	SPEED=30 START='2027-03-31 23:15:00' NODES=2 SLEDGER_LINES='[fairshare]
unlimited_time = 00:03:00
[allocation]
exhausted = hold' SLURM_LINES='PartitionName=endless Nodes=nid2 DefMemPerCPU=1840' cluster_up
}

@test "a job with no time limit runs for as long as its allocation pays" {
	sledger grant b 16
	job=$(submit bob 9000 -p endless -t 0 -N 1 -n 120)
	PATIENCE=90 eventually is_charged "$job"
	eventually is "$job" TIMEOUT
	shows '.entries[0] | .charged_s >= 7 * 60 and .su <= 16 + 2 * 2' statement -j "$job"
}

@test "a suspended job's use stays in its quarter, and it gets only what the next one can pay" {
	midnight=$(date -d '2027-04-01' +%s)
	sledger grant a 1000 --period 2027Q1
	sledger grant a 6 --period 2027Q2
	PATIENCE=120 eventually is_past $((midnight - 20 * 60))
	job=$(submit alice 9000 -N 1 -n 120 -t 12)
	eventually is "$job" RUNNING
	eventually is_past $(($(now) + 120))
	scontrol suspend "$job"
	PATIENCE=90 eventually is_past $((midnight + 60))
	shows '.accounts[0].used == 0' balance -A a
	before=$(sledger balance -A a --period 2027Q1 --json | jq '.accounts[0].used')
	so "$before >= 4"
	scontrol resume "$job"
	eventually is_charged "$job"
	shows ".accounts[0].used | near($before)" balance -A a --period 2027Q1
	shows '.accounts[0].used | . >= 2 and . <= 6 + 2 * 2' balance -A a
	grep -a "job $job was suspended, and would now run on days" "$CLUSTER_DIR/log/slurmctld.log"
}

@test "a job that was resumed while sledger was away is judged when it is back" {
	midnight=$(date -d '2027-04-02' +%s)
	sledger grant b 100000 --from 2027-04-01 --until 2027-04-01
	job=$(submit bob 90000 -N 1 -t 600)
	eventually is "$job" RUNNING
	started=$(SLURM_TIME_FORMAT=%s job_field "$job" StartTime)
	scontrol update "JobId=$job" "TimeLimit=$(((midnight - 1 - started) / 60))"
	scontrol suspend "$job"
	eventually shows '.state == "suspended"' explain "$job"
	eventually is_past $(($(now) + 180))
	cluster stop slurmctld
	take_sledger_out
	eventually scontrol resume "$job"
	so "$(SLURM_TIME_FORMAT=%s job_field "$job" EndTime) > $midnight + 120"
	put_sledger_back
	eventually grep -a "job $job was suspended, and would now run on days" "$CLUSTER_DIR/log/slurmctld.log"
	so "$(SLURM_TIME_FORMAT=%s job_field "$job" EndTime) <= $midnight + 60"
}
