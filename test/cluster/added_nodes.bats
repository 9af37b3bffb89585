#!/usr/bin/env bats
# What a job with GPUs and --ntasks-per-node pays, where Slurm may give it more nodes than it needs.

load helpers

setup_file() {
	MACHINES="$(printf 'NodeName=gpu%d RealMemory=64000 Sockets=4 CoresPerSocket=8 ThreadsPerCore=4 Gres=gpu:4\n' 1 2 3 4)
PartitionName=gpu Nodes=ALL Default=YES DefMemPerCPU=100 TRESBillingWeights=CPU=1" \
		GRES_LINES='NodeName=gpu[1-4] Name=gpu File=@DIR@/tmp/gpu[0-3]' cluster_up
}

# pays_for CPUS OPTION...: Slurm 22.05 gives the job all of them, and later releases no more.
pays_for() {
	job=$(submit alice 600 -H "${@:2}")
	eventually shows '.paid > 0' explain "$job"
	shows ".paid == $1" explain "$job"
	scontrol release "$job"
	eventually is "$job" RUNNING
	cpus=$(job_field "$job" NumCPUs)
	so "$cpus <= $1"
	slurm_is_at_least 23.02 || same "$cpus" "$1"
}

@test "a job whose tasks split a core has paid for the node that Slurm adds" {
	pays_for 36 -n 8 --ntasks-per-node=4 -c 3 --gres=gpu:2
}

@test "a job whose GPUs bring too few CPUs has paid for the nodes that Slurm adds" {
	other=$(submit bob 600 -N 4 --gres=gpu:3)
	eventually is "$other" RUNNING
	pays_for 16 -n 4 --ntasks-per-node=2 --gpus=2 --cpus-per-gpu=1
}
