#!/usr/bin/env bats
# Prices on a cluster that keeps Slurm's defaults, and prices that change.

load helpers

setup_file() {
	SLURM_LINES='AccountingStorageTRES=
SlurmctldParameters=enable_configless
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
SuspendTimeout=1
ResumeTimeout=300
PartitionName=sockets Nodes=nid[3-4] DefMemPerCPU=100 MaxTime=1-0 SelectTypeParameters=CR_Socket_Memory
PartitionName=weighed Nodes=nid1 DefMemPerCPU=1000 MaxTime=1-0 TRESBillingWeights=CPU=2' ACCOUNTS="$TWO_ACCOUNTS
add qos premium UsageFactor=3 MaxWall=120
modify user bob set qos=premium" cluster_up
}

was_charged_at() {
	eventually shows ".entries[0].su_per_hour == $2" statement -j "$1"
}

@test "GPUs that Slurm does not track are charged, and reconcile leaves that alone" {
	running -p gpu --gres=gpu:8
	restart_controller
	scancel "$job"
	was_charged_at "$job" 512
	eventually is_in_slurmdbd "$job" "CANCELLED by 0"
	eventually shows '.runs == 1 and .findings == []' reconcile
	refuses "add gres/gpu to AccountingStorageTRES" sledger check
}

@test "quote knows the caller's default QOS, with its factor and its longest time" {
	AS=bob shows '.qos == "premium" and .su == 6' quote
	has "$(as_user bob sbatch -H --wrap true 2>&1)" "at most 6 SU"
	refuses 'no QOS "premum"' sledger quote -q premum
}

@test "a job that names nodes and a partition that does not exist is refused by Slurm, which goes on" {
	refuses "nvalid partition" submit alice 1 -p work,nowhere -w nid1 -x nid2
	run_job
}

@test "a job has paid for both sockets when another partition's job leaves it a part of each" {
	running -w nid3 -n 100
	# Slurm overlooks the cores of other partitions only when this one has a job too.
	running -p sockets -w nid4
	job=$(submit alice 600 -H -p sockets -w nid3 -c 20)
	eventually shows '.paid == 128' explain "$job"
	scontrol release "$job"
	eventually is "$job" RUNNING
	same "$(job_field "$job" NumCPUs)" 128
}

@test "a job that counts tasks pays for the nodes that they fill, until it is given a range of nodes" {
	job=$(submit alice 1 -H --exclusive -n 200)
	eventually shows '.paid == 256' explain "$job"
	scontrol update JobId="$job" NumNodes=2-3
	eventually shows '.paid == 384' explain "$job"
}

@test "a job that names several QOS pays for the dearest" {
	slurm_is_at_least 24.11 || skip "this Slurm takes one QOS"
	sacctmgr -i modify user carol set qos+=premium
	eventually as_user carol sbatch --test-only -q premium -t 60 --wrap true
	job=$(submit carol 1 -H -q normal,premium)
	eventually shows '.paid == 3' explain "$job"
}

@test "a run keeps the price of its start through changes of tariff, weights and factor, and a restart" {
	running -c 64
	by_tariff=$job
	running -p weighed -c 2
	by_weights=$job
	by_factor=$(submit bob 600)
	eventually is "$by_factor" RUNNING
	eventually is_past "$(date +%s)"
	sed -i 's/Weights=CPU=2/Weights=CPU=20/' "$CLUSTER_DIR/etc/slurm.conf"
	sacctmgr -i modify qos premium set UsageFactor=30
	settle_on '[partition work]' 'node_rate = 1280'
	eventually is_past "$(date +%s)"
	running -c 64
	later=$job
	running -p weighed -c 2
	restart_controller
	scancel -u alice
	scancel "$by_factor"
	was_charged_at "$by_tariff" 64
	was_charged_at "$by_weights" 4
	was_charged_at "$by_factor" 3
	was_charged_at "$later" 640
	was_charged_at "$job" 40
}

@test "a queued job pays a dated tariff before its date, and a run that began earlier does not" {
	settle_on
	running -c 64
	before=$job
	date=$(date -d +4sec +%FT%T)
	settle_on "[partition work from $date]" 'node_rate = 1280' '[partition work from 2099-01-01]' 'node_rate = 2560'
	has "$(as_user alice sbatch --test-only -c 64 -t 60 --wrap true 2>&1)" "(640 SU/h for 01:00:00); up to 1280 SU/h if it starts on or after 2099-01-01"
	eventually is_past "$(date -d "$date" +%s)"
	running -c 64
	scancel "$before" "$job"
	was_charged_at "$before" 64
	was_charged_at "$job" 640
	settle_on
}

@test "an account with a bar in its name is reconciled like any other" {
	sacctmgr -i add account 'x|y'
	sacctmgr -i add user u1 account='x|y'
	job=$(eventually submit u1 1 -H && submit u1 1)
	eventually is_in_slurmdbd "$job"
	eventually shows '.findings == []' reconcile
	shows '.duplicates > 0 and .runs == 0' import -n -S today
}

@test "a login node with no slurm.conf asks the controller where everything is" {
	unshare --mount true || skip "it needs a mount namespace"
	sledger grant a 77
	# Slurm fetches its configuration through munge's usual socket, so the node gets a /run of its own.
	# shellcheck disable=SC2016 # for the inner shell
	json=$(unshare --mount sh -ec 'mount -t tmpfs tmpfs /run; mkdir /run/munge; ln -s "$0" /run/munge/munge.socket.2; "$@"' "$CLUSTER_DIR/munge/socket" \
		as_user alice inside env -u SLURM_CONF "SLURM_CONF_SERVER=127.0.0.1:$(cat "$CLUSTER_DIR/etc/port")" \
		PATH="$(dirname "$(realpath "$(command -v slurmctld)")")/../bin" "$CLUSTER_DIR/sledger/sledger" balance --json)
	same "$(jq '.accounts[0].allocation' <<<"$json")" 77
}

node_is() {
	has "$(sinfo -h -n "$1" -O StateComplete:80)" "$2"
}

@test "the time that a node takes to boot is free, also for a job that finds it booting" {
	scontrol update NodeName=nid2 State=POWER_DOWN
	eventually node_is nid2 powered_down
	cluster stop nid2
	first=$(submit alice 1 -w nid2)
	eventually node_is nid2 powering_up
	second=$(submit alice 1 -w nid2)
	eventually is "$second" CONFIGURING
	eventually is_past $(($(date +%s) + 3))
	booted=$(date +%s)
	cluster start nid2 -b
	for job in "$first" "$second"; do
		PATIENCE=120 eventually shows ".entries[0].start >= $booted" statement -j "$job"
	done
}
