#!/usr/bin/env bats
# A run from sacct has the controller's price, or is refused with what is missing.

load helpers

# Each argument is one more line of slurm.conf.
site() {
	printf '%s\n' "StateSaveLocation=$PWD" SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory \
		'NodeName=n1 CoresPerSocket=64 RealMemory=64000' 'NodeName=big1 CoresPerSocket=64 RealMemory=256000' \
		'NodeName=g1 CoresPerSocket=64 RealMemory=64000 Gres=gpu:8' \
		'NodeName=g2 CoresPerSocket=64 RealMemory=64000 Gres=gpu:a100:4,gpu:v100:4' \
		'PartitionName=cpu Nodes=n1,big1' 'PartitionName=gpu Nodes=g1,g2' \
		'PartitionName=whole Nodes=g1 OverSubscribe=EXCLUSIVE' \
		'PartitionName=weighed Nodes=n1 TRESBillingWeights="CPU=0.1,Mem=0.25G"' "$@" >slurm.conf
	: >sledger.conf
}

# row PARTITION NODES TRES [ELAPSED]: with a limit of an hour.
row() {
	printf '%s\n' 'JobID|Account|Partition|State|Start|Elapsed|Timelimit|NodeList|AllocTRES' \
		"1|a|$1|COMPLETED|2026-10-01T00:00:00|${4:-01:00:00}|01:00:00|$2|$3,node=1" >runs
}

costs() {
	shows ".su | near($1; 0.0001)" import -n runs "${@:2}"
}

is_unpriced() {
	refuses "$1" sledger import runs
	shows '.entries == []' statement
	shows '.runs == 0 and .unpriced == 1' import -n runs --unpriced skip
	shows ".missing == 1 and .unpriced == 1 and (.findings[0].detail | contains(\"$1\"))" reconcile runs --fix
	shows '.entries == []' statement
}

@test "GPUs that Slurm did not track are missed only where they could change the price" {
	site
	row gpu g1 cpu=4,mem=1G
	is_unpriced 'gres/gpu, which was not in AccountingStorageTRES'
	costs 4 --unpriced guess
	row gpu g1 cpu=64,mem=1G
	costs 64
	printf '%s\n' '[partition whole]' 'rule = sum' 'gpu_rate = 10' >sledger.conf
	row whole g1 cpu=64,mem=1G
	costs 80
	site AccountingStorageTRES=gres/gpu
	row gpu g1 cpu=4,mem=1G
	costs 4
}

@test "a GPU's model is needed only where the node has two prices" {
	site AccountingStorageTRES=gres/gpu
	row gpu g2 cpu=1,gres/gpu=1
	costs 8
	printf '%s\n' '[gpu a100]' 'rate = 70' '[gpu v100]' 'rate = 30' >sledger.conf
	is_unpriced 'GPUs of several prices'
	site AccountingStorageTRES=gres/gpu,gres/gpu:a100
	printf '%s\n' '[gpu a100]' 'rate = 70' '[gpu v100]' 'rate = 30' >sledger.conf
	costs 30
}

@test "time past the limit is free as in the controller, and a long overrun needs a decision" {
	site OverTimeLimit=2 KillWait=60
	row cpu n1 cpu=60,mem=1G 01:03:20
	costs 63
	row cpu n1 cpu=60,mem=1G 10:00:00
	is_unpriced 'whether slurmctld was down or the limit was lowered'
	costs 63 --unpriced guess
	costs 600 --unpriced recorded
	site OverTimeLimit=UNLIMITED
	costs 600
	refuses 'write skip, guess or recorded' sledger import runs --unpriced maybe
}

@test "a node of unknown size has no price until sledger.conf describes it" {
	site
	row cpu old1 cpu=1,mem=32000M
	is_unpriced 'the size of node old1 is unknown'
	row cpu '' cpu=1,mem=32000M
	is_unpriced 'has nodes of several sizes'
	row retired old1 cpu=1,mem=32000M
	is_unpriced 'give it a [partition retired] section'
	printf '%s\n' '[partition retired]' 'factor = 1' >sledger.conf
	is_unpriced 'set cores and memory under [partition retired]'
	printf '%s\n' '[partition retired]' 'cores = 16' 'memory = 64000M' >sledger.conf
	costs 8
}

@test "a column is missed only where it could change the price" {
	site
	printf '%s\n' 'JobID,Account,Partition,Start,Elapsed,NodeList,AllocCPUS' '1,a,cpu,2026-10-01T00:00:00,01:00:00,n1,8' >runs
	is_unpriced 'no AllocTRES or ReqMem'
	sed -i 's/,8$/,64/' runs
	costs 64
	printf '%s\n' '[qos high]' 'factor = 2' >sledger.conf
	is_unpriced 'no QOS'
}

@test "ids that a spreadsheet has made decimals are jobs, or else the file is refused" {
	printf '%s\n' JobID,Account,User,State,Start,End,AllocCPUS 1001.0,astro,ann,COMPLETED,2026-11-02T09:00:00,2026-11-02T11:00:00,8 \
		1001.0,astro,,COMPLETED,2026-11-02T09:00:00,2026-11-02T10:00:00,8 >runs
	shows '.runs == 1 and .su == 16 and .steps == 1' import -n runs
	cut -d, -f 1,2,4- runs >ownerless
	refuses 'save the column as text' sledger import -n ownerless
}

@test "rule = billing rounds down as Slurm does, and takes Slurm's own figure" {
	site
	printf '%s\n' '[partition DEFAULT]' 'rule = billing' >sledger.conf
	shows '.su == 2' quote --config sledger.conf -t 60 -p weighed -c 9 --mem 8G
	shows '.su == 9' quote --config sledger.conf -t 60 -p cpu -c 9 --mem 8G
	row weighed n1 cpu=9,mem=8G
	costs 2
	row weighed n1 billing=5,cpu=9,mem=8G
	costs 5
}

@test "a run in a reservation that its booker has paid for costs nothing" {
	site
	printf '%s\n' '[reservation course]' 'charge = whole' >sledger.conf
	shows '.su == 0' quote --config sledger.conf -t 60 -p cpu --reservation course
	row cpu n1 cpu=8,mem=1G
	is_unpriced 'no Reservation'
	sed -i '1s/$/|Reservation/; 2s/$/|course/' runs
	costs 0
	sed -i 's/course$//' runs
	costs 8
	sed -i '1s/$/|ReservationId/; 2s/$/|7/' runs
	is_unpriced 'no Reservation by name'
}
