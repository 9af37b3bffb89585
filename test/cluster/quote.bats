#!/usr/bin/env bats
# quote refuses what sbatch refuses, and nothing else.

load helpers

setup_file() {
	MACHINES='NodeName=nid1 RealMemory=235520 Sockets=2 CoresPerSocket=64
NodeName=nid2 RealMemory=235520 Sockets=2 CoresPerSocket=64
NodeName=gpu1 RealMemory=235520 CoresPerSocket=64 Gres=gpu:8
PartitionName=work Nodes=nid[1-2] Default=YES MaxTime=7-0 DefMemPerCPU=1840
PartitionName=gpu Nodes=gpu1 MaxTime=1-0 DefMemPerCPU=3680
PartitionName=small Nodes=nid[1-2] MaxNodes=1 DefMemPerCPU=1840
PartitionName=theirs Nodes=nid1 AllowAccounts=b DefMemPerCPU=1840
PartitionName=closed Nodes=nid1 State=DRAIN DefMemPerCPU=1840' ACCOUNTS='add qos dear UsageFactor=2
add qos short MaxWall=30
add qos strict MaxWall=30 Flags=DenyOnLimit
add account a,b
add user alice account=a qos=normal,short,strict
add user bob account=b qos=dear DefaultQOS=dear' cluster_up
}

REQUESTS=('-A a' '-A A' '-A b' '-A nosuch' '-q dear' '-q nosuch' '-q short' '-q strict' '-q strict -t 30'
	--mem=1.5G --mem=1536M --mem=2GB --mem=2GiB --mem=900G --mem-per-cpu=0.5G '-a 1-1000%1' '-a 1-1001' '-a 5000'
	'-t 9-0' '-t 9-0 --time-min=30' '-t 10 --time-min=30' '-t 2-0 -p gpu,work' '-N 2 -p small'
	'-n 0' '-c 0' '-n 1.5' '-c 200' '-N 1 -n 200' '-p theirs' '-p closed' '-p nosuch' '-w gpu1' '-w nosuch' '-C nosuch'
	--gres=gpu:1 '-p gpu --gres=gpu:9' '-p gpu --gres=gpu:8,gpu:0' '-p gpu --gres=nosuch:1'
	'-p gpu --gpus=3 --gpus-per-node=2' '-p gpu --gpus=2 -n 4 --gpus-per-task=1' '-p gpu --gpus-per-socket=1'
	'-p gpu --gpus=1 -c 2 --cpus-per-gpu=2')
TOO_BIG=('-N 3' '-n 300')

# agrees_with_sbatch REQUEST...
agrees_with_sbatch() {
	local request by_sbatch by_quote differences=

	for request; do
		read -ra options <<<"$request"
		by_sbatch=$(submit alice 1 "${options[@]}" 2>&1) && by_sbatch=taken
		by_quote=$(as_user alice sledger quote -t 60 "${options[@]}" 2>&1) && by_quote=taken
		if [[ $by_sbatch != "$by_quote" && ($by_sbatch == taken || $by_quote == taken) ]]; then
			differences+="$request: sbatch: $by_sbatch; quote: $by_quote"$'\n'
		fi
	done
	same "$differences" ""
}

@test "quote takes just the jobs that sbatch takes" {
	agrees_with_sbatch "${REQUESTS[@]}"
	# This release refuses them although it enforces no partition's limits. 24.11.6 mends that.
	[[ $(slurmctld -V) == *24.11.5 ]] || agrees_with_sbatch "${TOO_BIG[@]}"
	AS=alice shows '.notes | join(" ") | contains("would never start")' quote -t 9-0
}

@test "also where Slurm enforces its partitions' limits" {
	echo EnforcePartLimits=ALL >>"$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	eventually refuses 'allows a time limit' as_user alice sledger quote -t 9-0
	agrees_with_sbatch "${REQUESTS[@]}" "${TOO_BIG[@]}"
}

@test "a member is quoted the price of the account's own QOS, and an operator may ask for them" {
	AS=bob shows '.su == 2' quote -t 60 -A b
	shows '.su == 2' quote -t 60 -A b --uid bob
	refuses 'only an operator' as_user alice sledger quote -t 60 --uid bob
}
