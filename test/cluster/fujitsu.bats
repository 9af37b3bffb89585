#!/usr/bin/env bats
# The features that doc/fujitsu.md maps to Slurm, each working beside sledger and charged rightly.

load helpers

setup_file() {
	cluster_up
	cp "$CLUSTER_DIR/etc/slurm.conf" "$CLUSTER_DIR/etc/plain.conf"
}

# Restarts with these lines added to slurm.conf, and after the sed script in $EDIT.
configure() {
	{ sed "${EDIT:-}" "$CLUSTER_DIR/etc/plain.conf" && printf '%s\n' "$@"; } >"$CLUSTER_DIR/etc/slurm.conf"
	for node in nid{1..4}; do
		cluster stop "$node" KILL
	done
	restart_controller
	for node in nid{1..4}; do
		cluster start "$node"
	done
	eventually nodes_are_idle
}

nodes_are_idle() {
	same "$(sinfo -h -p work -o %t)" idle
}

# runs_at RATE SCRIPT [OPTION]...: sets $job and its $output, and checks the charge.
runs_at() {
	job=$(as_user alice sbatch --parsable -t 60 -o %j.out "${@:3}" --wrap "$2; sleep 1")
	eventually shows ".entries[0] | .su_per_hour == $1 and (.su - $1 * .elapsed_s / 3600 | near(0))" statement -j "$job"
	output=$(grep -v '^sledger:' "$CLUSTER_DIR/work/$job.out" || true)
}

nodes_of() {
	job_field "$1" NodeList
}

@test "topology/tree keeps a job under one switch" {
	printf '%s\n' 'SwitchName=odd Nodes=nid[1,3]' 'SwitchName=even Nodes=nid[2,4]' 'SwitchName=gpus Nodes=gpu1' 'SwitchName=top Switches=odd,even,gpus' >"$CLUSTER_DIR/etc/topology.conf"
	configure TopologyPlugin=topology/tree
	runs_at 256 true -N 2 --exclusive --switches 1
	[[ $(nodes_of "$job") =~ ^nid\[(1,3|2,4)\]$ ]]
}

@test "topology/torus3d gives a job a cuboid" {
	slurm_is_at_least 26.05 || skip "it came with Slurm 26.05"
	cat >"$CLUSTER_DIR/etc/topology.yaml" <<-'END'
		- topology: torus
		  cluster_default: true
		  torus3d:
		    toruses:
		      - name: all
		        dims: {x: 2, y: 2, z: 1}
		        nodes: nid[1-4]
		        placements:
		          - dims: {x: 1, y: 2, z: 1}
	END
	configure
	runs_at 256 true -N 2 --exclusive
	rm "$CLUSTER_DIR/etc/topology.yaml"
	[[ $(nodes_of "$job") =~ ^nid\[(1,3|2,4)\]$ ]]
}

@test "staging in and out with burst_buffer/lua is not charged" {
	echo 'Directive=STAGE' >"$CLUSTER_DIR/etc/burst_buffer.conf"
	{
		for hook in job_process pools job_teardown setup real_size paths pre_run post_run get_status test_data_in test_data_out; do
			echo "function slurm_bb_$hook() return slurm.SUCCESS end"
		done
		for hook in data_in data_out; do
			echo "function slurm_bb_$hook() os.execute('/bin/sleep 3; echo $hook >>$CLUSTER_DIR/log/staged') return slurm.SUCCESS end"
		done
	} >"$CLUSTER_DIR/etc/burst_buffer.lua"
	configure BurstBufferType=burst_buffer/lua
	submitted=$(date +%s)
	job=$(printf '#!/bin/sh\n#STAGE files\nsleep 1\n' | as_user alice sbatch --parsable -t 60 --exclusive -o /dev/null)
	PATIENCE=90 eventually grep data_out "$CLUSTER_DIR/log/staged"
	shows ".entries | length == 1 and .[0].start >= $submitted + 3 and .[0].charged_s < 3 and .[0].su_per_hour == 128" statement -j "$job"
}

@test "jobs are concentrated on few nodes, or with LLN spread over many" {
	for placing in '1 NO' '3 YES'; do
		EDIT="/^PartitionName=work/s/$/ LLN=${placing#* }/" configure
		for _ in 1 2 3; do
			running -n 4
		done
		same "$(squeue -h -o %N | sort -u | wc -l)" "${placing% *}"
		clear_queue
		shows '.entries[0].su_per_hour == 4' statement -j "$job"
	done
}

@test "ranks are packed or spread, at one price" {
	# shellcheck disable=SC2016 # for the job
	ranks='srun -l -m $how printenv SLURMD_NODENAME | sort | cut -d " " -f 2 | uniq | wc -l'
	runs_at 4 "how=block; $ranks" -N 2 --ntasks-per-node 2
	same "$output" 2
	runs_at 4 "how=cyclic; $ranks" -N 2 --ntasks-per-node 2
	same "$output" 4
}

@test "the node with the least Weight is taken first" {
	EDIT='/^NodeName=nid[124]/s/$/ Weight=50/' configure
	runs_at 1 true
	same "$(nodes_of "$job")" nid3
}

@test "in a partition of exclusive nodes, one core pays for the node" {
	EDIT='/^PartitionName=work/s/$/ OverSubscribe=EXCLUSIVE/' configure
	eventually shows '.su == 128' quote -n 1 -t 60
	runs_at 128 true -n 1
}

@test "task/affinity binds a rank to a core" {
	EDIT="/^NodeName=nid/s/Sockets=.*/CPUs=$(nproc)/" configure TaskPlugin=task/affinity
	runs_at 1 'srun --cpu-bind=cores grep Cpus_allowed_list /proc/self/status' -n 1
	[[ $output =~ :.[0-9]+$ ]]
}

@test "a job over its memory is killed and charged until then, and its statistics are kept" {
	configure JobAcctGatherType=jobacct_gather/linux JobAcctGatherParams=OverMemoryKill JobAcctGatherFrequency=1
	runs_at 1 'dd if=/dev/zero bs=200M count=1 | sleep 300' --mem 50M
	has "$output" "memory limit"
	eventually bash -c "sacct -nP -j $job.batch --noconvert -o MaxRSS | grep -E '^[0-9]{5,}'"
}
