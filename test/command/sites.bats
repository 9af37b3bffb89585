#!/usr/bin/env bats
# Prices from slurm.conf alone, for sites that differ from the test cluster.

load helpers

# Each argument is a line of slurm.conf.
site() {
	printf '%s\n' "StateSaveLocation=$PWD" SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory \
		AccountingStorageEnforce=associations EnforcePartLimits=ANY "$@" >slurm.conf
	: >sledger.conf
}

# costs SU OPTION...: for an hour. With a sledger.conf of its own, quote asks no sledgerd.
costs() {
	shows ".su | near($1; 0.0001)" quote --config sledger.conf -t 60 "${@:2}"
}

cannot_run() {
	refuses "cannot run: $1" sledger quote --config sledger.conf "${@:2}"
}

# is_charged SU TRES [NODE [PARTITION [START]]]: for an hour.
is_charged() {
	printf 'JobID|Partition|State|Start|Elapsed|NodeList|AllocTRES\n1|%s|COMPLETED|%s|01:00:00|%s|%s,node=1\n' \
		"${4:-p}" "${5:-2026-10-01T00:00:00}" "${3:-n1}" "$2" >runs
	shows ".su | near($1; 0.0001)" import -n runs
}

@test "a shard or a MIG slice is its part of a card" {
	site 'NodeName=n1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:v100:2,shard:8' \
		'NodeName=m1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:a100:1,gpu:1g.10gb:7' \
		'PartitionName=p Nodes=n1 Default=YES DefMemPerCPU=1000' 'PartitionName=mig Nodes=m1 DefMemPerCPU=1000'
	costs 16 --gres shard:4
	is_charged 16 cpu=1,gres/shard=4
	costs 16 -p mig --gres gpu:a100:1
	costs 16/7 -p mig --gres gpu:1g.10gb:1
	costs 16 -p mig --gres gpu:1
	is_charged 48/7 cpu=1,gres/gpu:1g.10gb=3,gres/gpu=3 m1 mig
}

@test "a model has its own rate, which its shards and slices share" {
	site 'NodeName=n1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:v100:2,shard:8' \
		'NodeName=m1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:A100:1,gpu:3g.40gb:2' \
		'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=1000'
	printf '[gpu v100]\nrate = 40\n[gpu a100]\nrate = 70\n' >sledger.conf
	costs 80 --gres gpu:v100:2
	costs 10 --gres shard:1
	costs 30 -G 3g.40gb:1
	costs 70 -G 1
	is_charged 40 cpu=1,gres/gpu=1
	printf '[gpu 3g.40gb]\nrate = 25\n[partition p]\nrule = sum\ncore_rate = 1\n' >>sledger.conf
	costs 52 -c 2 --gres gpu:3g.40gb:2
}

@test "weights for a model apply however the GPUs are asked for" {
	site 'NodeName=n1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:a100:4' \
		'PartitionName=p Nodes=n1 Default=YES DefMemPerCPU=1000 TRESBillingWeights="CPU=1.0,GRES/gpu:a100=100"'
	costs 201 --gres=gpu:a100:2
	costs 201 --gres=gpu:2
	costs 432 --exclusive
	sledger grant a 1
	shows '.wallets[0].recovery_per_hour == 432' share -A a
}

@test "Slurm's defaults and maxima give a job more than it names" {
	site 'NodeName=n1 Sockets=2 CoresPerSocket=8 RealMemory=64000' \
		'NodeName=g1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:a100:4' \
		'PartitionName=nomem Nodes=n1 Default=YES' \
		'PartitionName=maxmem Nodes=n1 DefMemPerCPU=2000 MaxMemPerCPU=4000 TRESBillingWeights="CPU=1.0"' \
		'PartitionName=defgpu Nodes=g1 DefCpuPerGPU=8 DefMemPerGPU=64000 TRESBillingWeights="CPU=1.0,Mem=0.25G,GRES/gpu=10"' \
		'PartitionName=sock Nodes=n1 DefMemPerCPU=1000 SelectTypeParameters=CR_Socket_Memory'
	costs 16 -p nomem -n 1
	costs 8 -p maxmem --mem=32000
	costs 67.25 -p defgpu --gres=gpu:2
	costs 8 -p sock -n 1
}

@test "a job that gets whole sockets pays for one with each core, where other jobs can split them" {
	site 'NodeName=n[1-2] Sockets=4 CoresPerSocket=6 RealMemory=48000' DefMemPerCPU=500 \
		'PartitionName=cores Nodes=n1' \
		'PartitionName=beside Nodes=n1 SelectTypeParameters=CR_Socket_Memory' \
		'PartitionName=alone Nodes=n2 SelectTypeParameters=CR_Socket_Memory'
	costs 6 -p alone -c 3
	costs 18 -p beside -c 3
	costs 18 -p beside -c 3 -m block:block
	costs 24 -p beside -c 5
	costs 6 -p beside -c 1
}

@test "a job that one partition's DefMemPerGPU can leave with all of a node's memory pays for that" {
	site 'NodeName=g1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:4' \
		'PartitionName=bygpu Nodes=g1 DefMemPerCPU=1024 DefMemPerGPU=4096 TRESBillingWeights="CPU=1,Mem=1G"' \
		'PartitionName=bycpu Nodes=g1 Default=YES DefMemPerCPU=1024 TRESBillingWeights="CPU=1,Mem=1G"'
	costs 5 -p bygpu --gres=gpu:1
	costs 2 -p bycpu --gres=gpu:1
	costs 251 -p bygpu,bycpu --gres=gpu:1
	costs 3 -p bygpu,bycpu --gres=gpu:1 --mem=2G
	costs 2 -p bygpu,bycpu
}

@test "with four threads to a core, CPUs for GPUs can fall unevenly on a range of nodes" {
	site 'NodeName=g[1-3] Sockets=2 CoresPerSocket=8 ThreadsPerCore=4 RealMemory=48000 Gres=gpu:4' \
		'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=500 DefCpuPerGPU=2 TRESBillingWeights="CPU=1"'
	costs 12 -N 3 -n 3 --gres=gpu:2
	costs 20 -N 1-3 -n 3 --gres=gpu:2
	costs 12 -N 1-3 -n 3
}

@test "a job with GPUs and --ntasks-per-node pays for the nodes that Slurm may add, unless it has -N" {
	site 'NodeName=g[1-8] CoresPerSocket=12 ThreadsPerCore=2 RealMemory=192000 Gres=gpu:4' \
		'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=500 MaxMemPerCPU=2000 TRESBillingWeights="CPU=1"'
	costs 18 -n 4 --ntasks-per-node=2 -c 3 --gres=gpu:1
	costs 18 -n 4 --ntasks-per-node=2 --mem-per-cpu=5000 --gres=gpu:1
	costs 8 -n 4 --ntasks-per-node=2 --gpus=2 --cpus-per-gpu=1
	costs 12 -N 2 --ntasks-per-node=2 -c 3 --gres=gpu:1
	costs 12 -n 4 --ntasks-per-node=2 -c 3
	costs 16 -n 4 --ntasks-per-node=2 -c 4 --gres=gpu:1
}

@test "among unlike nodes a job pays for the dearest that it can get" {
	site 'NodeName=n[1-2] Sockets=2 CoresPerSocket=64 RealMemory=235520 Feature=wide' \
		'NodeName=g1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:a100:4 Feature=narrow,ib' \
		'PartitionName=p Nodes=n[1-2],g1 Default=YES DefMemPerCPU=1000'
	costs 32 -G 4
	costs 128 --exclusive
	costs 32 --exclusive -C 'narrow&ib'
	costs 128 --exclusive -C narrow --prefer wide
	costs 32 --exclusive -x 'n[1-2]'
	costs 32 --exclusive -w g1
	cannot_run 'no node of partition p has the features' -C 'wide&ib'
}

@test "a job that Slurm may spread pays for that, and is told how not to" {
	site 'NodeName=n[1-3] CPUs=128 RealMemory=235520' 'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=1840'
	costs 192 -n 4 --mem 115G
	has "$(sledger quote --config sledger.conf -n 4 --mem 115G)" "With -N 1 it would cost at most 64 SU an hour"
	costs 64 -n 4 -N 1 --mem 115G
	costs 4 -n 4
}

@test "options that take more CPUs are paid for" {
	site 'NodeName=n1 Sockets=2 CoresPerSocket=64 RealMemory=235520' \
		'NodeName=t1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000' \
		'NodeName=g1 CoresPerSocket=32 RealMemory=256000 Gres=gpu:a100:4' 'DefMemPerCPU=1000' \
		'PartitionName=p Nodes=n1 Default=YES' 'PartitionName=smt Nodes=t1' 'PartitionName=gpu Nodes=g1'
	costs 16 -p gpu -G 1 --cpus-per-gpu=16
	costs 4 -p smt -n 4 --ntasks-per-core=1
	costs 4 -p smt -n 4 --hint=nomultithread
	costs 2 -p smt -n 4
	costs 32 --mincpus=32
}

@test "memory that Slurm does not hand out costs nothing" {
	site 'NodeName=n1 Sockets=2 CoresPerSocket=64 RealMemory=235520' 'PartitionName=p Nodes=n1 Default=YES'
	sed -i s/CR_Core_Memory/CR_Core/ slurm.conf
	costs 1 --mem=115G
}

@test "quote takes what sbatch takes" {
	site 'NodeName=n[1-2] CoresPerSocket=64 RealMemory=235520 Gres=gpu:8' 'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=3680 MaxTime=1-0'
	costs 16 --gres=gres:gpu:2
	costs 16 --gres=gres/gpu=2
	costs 16 --gres=gpu:2 --gpus-per-node=2
	costs 1 -J x --hint=nomultithread --exclusive=user --nice -k --mail-type=END --wrap 'true'
	costs 40 --array=0%40,1-39
	costs 7 --array=1-5,3-7
	costs 67 -n 3 : -N 1 --exclusive
	SBATCH_GRES=gpu:4 costs 32
	shows '.time_s == 60' quote --config sledger.conf -t 0:10
	cannot_run 'no node of partition p has the GPUs' --gres=gpu:16
	cannot_run 'it needs 3 nodes' -N 3
	cannot_run 'partition p allows a time limit of 1-00:00:00' -t 2-0
	refuses 'did you mean --gpus' sledger quote --gpu-s 2
}

@test "quote reads a script's #SBATCH lines as sbatch does" {
	site 'NodeName=n[1-2] CoresPerSocket=64 RealMemory=235520 Gres=gpu:8' 'PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=3680'
	printf '#!/bin/sh\r\n\r\n#SBATCH -J "a # b" --gres gpu:2 # --exclusive\r\n##SBATCH -N 2\r\n#SBATCH --time=02:00:00\r\ntrue\r\n#SBATCH -N 2\r\n' >job.sh
	shows '.su == 32' quote --config sledger.conf job.sh --exclusive
	costs 16 job.sh
	printf '#!/bin/sh\n#SBATCH -c 2 -t 60\n#SBATCH hetjob\n#SBATCH -G 1\n' >parts.sh
	shows '.su == 10 and (.parts | map(.su)) == [2, 8]' quote --config sledger.conf parts.sh
	printf '#!/bin/sh\n#SBATCH --sites-own-option x -t 60\n' >spank.sh
	shows '.su == 64 and (.notes[0] | test("cannot price --sites-own-option"))' quote --config sledger.conf spank.sh
	printf '#!/bin/sh\n#SBATCH --ntask=2 --exclusve\n' >slip.sh
	refuses 'slip.sh: unknown option' sledger quote slip.sh
	printf '#!/bin/sh\n#PBS -l nodes=2\n' >pbs.sh
	refuses '#PBS' sledger quote pbs.sh
}

@test "nodes are read as slurmctld reads them" {
	site 'NodeName=n1 Procs=16 RealMemory=64000' 'PartitionName=p Nodes=n1'
	is_charged 16 cpu=16,mem=1000M
	site 'NodeName=n1 Sockets=2 RealMemory=64000 \ # a remark' '  CoresPerSocket=8' 'PartitionName=p Nodes=n1'
	is_charged 16 cpu=16,mem=1000M
	site 'NodeName=n[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Feature=plain' \
		'NodeSet=plain Feature=plain' 'PartitionName=p Nodes=plain Default=YES'
	is_charged 16 cpu=32,mem=1000M
	costs 32 -N 2 --exclusive
}

@test "a run is charged at the tariff of its start, and a quote names a rise to come" {
	site 'NodeName=n1 CPUs=64 RealMemory=64000' 'PartitionName=p Nodes=n1 Default=YES DefMemPerCPU=1000'
	printf '%s\n' '[partition p from 2099-01-01]' 'node_rate = 640' '[partition p]' 'node_rate = 64' 'factor = 2' \
		'[Partition p FROM 2026-10-01]' 'node_rate = 128' '[qos q from 2026-10-01T00:30]' 'factor = 0' >sledger.conf
	is_charged 128 cpu=64 n1 p 2026-09-30T23:59:59
	is_charged 256 cpu=64 n1 p 2026-10-01T00:00:00
	shows '.su == 256 and (.notes[0] | test("after 2099-01-01, it costs up to 1280"))' quote --config sledger.conf --exclusive -t 60
	costs 1280 --exclusive --begin 2099-01-02
	costs 0 -q q
	for date in 2027-02-30 01/02/2027 soon; do
		printf '[partition p from %s]\nnode_rate = 1\n' $date >sledger.conf
		refuses 'no such date' sledger check
	done
}

@test "check names each setting that would make a charge or a limit wrong" {
	nodes='NodeName=n1 CPUs=64 RealMemory=64000 Gres=gpu:a100:8'
	site "$nodes" 'PartitionName=p Nodes=n1 MaxTime=60' AccountingStorageTRES=gres/gpu
	sledger check --config sledger.conf
	while IFS='|' read -r slurm ours words; do
		site "$nodes" 'PartitionName=p Nodes=n1 MaxTime=60' AccountingStorageTRES=gres/gpu "$slurm"
		printf '%b' "$ours" >sledger.conf
		refuses "$words" sledger check --config sledger.conf
	done <<-'END'
		AccountingStorageTRES=cpu||add gres/gpu to AccountingStorageTRES
		AccountingStorageEnforce=0||set AccountingStorageEnforce=associations
		JobSubmitPlugins=sledger,lua||put sledger last
		SelectType=select/other||each pays for whole nodes
		PartitionName=w Nodes=n1 TRESBillingWeights=CPU=1||gres/gpu:a100 costs nothing in partition w
		SelectTypeParameters=CR_Core|[partition p]\nmemory_rate = 1|has a price for memory
		OverTimeLimit=10|[allocation]\nexhausted = hold|set OverTimeLimit=0
		PartitionName=long Nodes=n1|[allocation]\nexhausted = hold|set MaxTime for partition long
		|[gpu h100]\nrate = 1|[gpu h100] is not a type
	END
}
