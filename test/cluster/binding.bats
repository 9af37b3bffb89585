#!/usr/bin/env bats
# What a job pays when its GPUs must be near its cores, on a node of four sockets.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

# Slurm 22.05 gives one task with one GPU a core, with both of its threads, on every socket.
pays_for_every_socket() {
	MACHINES='NodeName=gpu1 RealMemory=64000 Sockets=4 CoresPerSocket=6 ThreadsPerCore=2 Gres=gpu:8
PartitionName=gpu Nodes=gpu1 Default=YES DefMemPerCPU=100 TRESBillingWeights=CPU=1' \
		SLURM_LINES="SelectTypeParameters=$1" cluster_up
	job=$(submit alice 600 -H -N 1 -n 1 --gres=gpu:1 --gres-flags=enforce-binding)
	eventually shows '.paid > 0' explain "$job"
	shows '.paid == 8' explain "$job"
	scontrol release "$job"
	eventually is "$job" RUNNING
	cpus=$(job_field "$job" NumCPUs)
	so "$cpus <= 8"
	slurm_is_at_least 23.02 || same "$cpus" 8
}

@test "a job has paid for a core on each socket, where Slurm hands out cores" {
	pays_for_every_socket CR_Core_Memory
}

@test "and where it hands out single threads" {
	pays_for_every_socket CR_CPU_Memory
}
