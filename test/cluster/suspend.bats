#!/usr/bin/env bats
# Preemption by suspend, in which two jobs hold one node.

load helpers

setup_file() {
	NODES=1 SLURM_LINES='PreemptType=preempt/partition_prio
PreemptMode=SUSPEND,GANG
PartitionName=urgent Nodes=nid1 DefMemPerCPU=100 PriorityTier=5 PreemptMode=OFF' SLEDGER_LINES=$'[allocation]\nexhausted = hold' cluster_up
}

# shellcheck disable=SC2154 # running sets $job
@test "a job that is suspended for another keeps its payment, and is charged once, for the time that it ran" {
	sledger grant a 200
	running -n 128 --mem 1G
	urgent=$(submit bob 600 -p urgent -n 128)
	eventually is "$job" SUSPENDED
	eventually shows '.state == "suspended"' explain "$job"
	shows '.accounts[0] | .used + .held | near(128; 0.1)' balance a
	used=$(sledger balance a --json | jq '.accounts[0].used')
	eventually is_past $(($(now) + 4))
	shows ".accounts[0].used == $used" balance a
	scancel "$urgent"
	eventually is "$job" RUNNING
	scancel "$job"
	eventually is_charged "$job"
	eventually is_charged "$urgent"
	eventually is_in_slurmdbd "$job" "CANCELLED by 0"
	shows ".entries[0] | .charged_s == $(sacct -nXP -j "$job" -o ElapsedRaw) and .end - .start >= .charged_s + 4 and .su_per_hour == 128" statement -j "$job"
	eventually holds a 0
}
