#!/usr/bin/env bats
# What a job with GPUs pays, where Slurm may give it more nodes or cores than it needs.

load helpers

setup_file() {
	MACHINES="$(printf 'NodeName=gpu%d RealMemory=64000 Sockets=4 CoresPerSocket=8 ThreadsPerCore=4 Gres=gpu:4\n' 1 2 3 4)
PartitionName=gpu Nodes=ALL Default=YES DefMemPerCPU=100 TRESBillingWeights=CPU=1" \
		GRES_LINES='NodeName=gpu[1-4] Name=gpu File=@DIR@/tmp/gpu[0-3]' cluster_up
}

# runs_as_quoted OPTION...: sets "paid" and "cpus". A CPU costs 1 SU an hour.
runs_as_quoted() {
	job=$(submit alice 600 -H "$@")
	eventually shows '.paid > 0' explain "$job"
	paid=$(sledger explain "$job" --json | jq .paid)
	AS=alice shows ".su == $paid" quote -t 60 "$@"
	scontrol release "$job"
	eventually is "$job" RUNNING
	cpus=$(job_field "$job" NumCPUs)
	so "$cpus <= $paid"
	scancel "$job"
	eventually is "$job" CANCELLED
}

# pays_for CPUS OPTION...: Slurm 22.05 gives the job all of them, and later releases no more.
pays_for() {
	runs_as_quoted "${@:2}"
	same "$paid" "$1"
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

@test "the CPUs for one node's GPUs are paid for once" {
	pays_for 8 --gres=gpu:1 --cpus-per-gpu=8
}

@test "a job has paid for the cores that Slurm sets aside for GPUs that it is not given" {
	runs_as_quoted -N 2 --gpus=5 --cpus-per-gpu=8
	slurm_is_at_least 24.11 || return 0
	same "$paid $cpus" "64 64"
}

@test "a job with enforced binding has paid for the cores that Slurm sets aside for tasks that it lacks" {
	runs_as_quoted -n 4 --ntasks-per-node=2 -c 4 --gres=gpu:1 --gres-flags=enforce-binding
	runs_as_quoted -N 2 -n 4 -c 16 --gres=gpu:1 --gres-flags=enforce-binding
	runs_as_quoted -n 1 -c 16 --gres=gpu:1 --gres-flags=enforce-binding
	so "$paid <= 32"
	runs_as_quoted --gres=gpu:1 --gres-flags=enforce-binding
	slurm_is_at_least 24.11 || return 0
	same "$paid $cpus" "128 128"
}

@test "an overcommitted job has paid for the cores that Slurm sets aside for its tasks" {
	runs_as_quoted -N 1 -n 12 --overcommit --gpus-per-node=1 --cpus-per-gpu=2
}

@test "a job for whole nodes has paid for the node that Slurm adds for want of its GPUs' CPUs" {
	runs_as_quoted -n 7 --gpus=1 --cpus-per-gpu=3 --exclusive
}
