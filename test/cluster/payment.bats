#!/usr/bin/env bats
# What a job pays at submit and is charged at its end.

load helpers

setup_file() {
	NODES=8 cluster_up
}

# pays_then_is_charged SU RATE OPTION...
pays_then_is_charged() {
	local su=$1 rate=$2 job

	shift 2
	shows ".su | near($su; 0.00005)" quote "$@"
	job=$(submit alice 2 -H "$@")
	eventually holds a "$su" 0.00005
	scontrol release "$job"
	eventually is_charged "$job"
	shows ".entries[0] | (.paid | near($su; 0.00005)) and (.su_per_hour | near($rate; 0.00005))
		and .charged_s >= 2 and (.su - .su_per_hour * .charged_s / 3600 | near(0)) and (.paid - .su - .returned | near(0))" statement -j "$job"
	eventually holds a 0
}

@test "whole nodes pay Pawsey's price" {
	pays_then_is_charged 24576 1024 -N 8 --exclusive -t 24:00:00
	pays_then_is_charged 576 128 -N 1 --exclusive -t 4:30:00
}

@test "32 cores pay for a quarter of a node, or for all of it with --exclusive" {
	pays_then_is_charged 320 32 -n 32 -N 1 -t 10:00:00
	pays_then_is_charged 1280 128 -n 32 -N 1 --exclusive -t 10:00:00
}

@test "memory sets the price when it is the largest fraction, unrounded" {
	pays_then_is_charged 384 64 -n 4 -N 1 --mem 115G -t 6:00:00
	pays_then_is_charged 1.9022 1.9022 -n 1 --mem 3500M -t 1:00:00
}

@test "six GPUs pay Pawsey's price" {
	pays_then_is_charged 889.6 384 -p gpu --gpus 6 -t 2:19:00
}

@test "sbatch prints the most that a job can cost, with --test-only too, which leaves nothing held" {
	sledger grant a 100000
	await_refresh
	run as_user alice sbatch --test-only -N 2 --exclusive -t 60 -a 1-3 --wrap true
	has "$output" "at most 768 SU (256 SU/h for 01:00:00, 3 tasks); a has 9999"
	refuses "Invalid" as_user alice sbatch -A b --wrap true
	refuses "failed" as_user alice sbatch --mem 9000G --wrap true
	await_refresh
	eventually holds a 0
}

@test "sprio and sshare show our values to a plain user, who cannot open the ledger" {
	occupy
	first=$(submit bob 1 -N 8 --exclusive -t 3-0)
	second=$(submit bob 1 -N 1)
	eventually in_order "$first" "$second"
	factor=$(sledger explain "$second" --json | jq .factor)
	so "$factor < 0.5 && ($(as_user bob sprio -h -j "$second" -o %F) / 1e7 - $factor) ^ 2 < 1e-8"
	IFS='|' read -r shown value < <(as_user bob sshare -nPU -o FairShare,LevelFS)
	shows ".wallets[] | select(.user == \"bob\") | (.factor | near($shown; 0.0001)) and (.value | near($value; 5))" share
	as_user bob sacct -c
	refuses "Permission denied" as_user bob cat "$LEDGER"
	refuses "Permission denied" as_user bob cat "$(sledger check --json | jq -r .segment)"
}

@test "with payment = start, a queued job pays nothing until it starts" {
	settle_on '[fairshare]' 'payment = start'
	job=$(submit alice 100 -H -N 1 --exclusive)
	eventually shows '.paid == 0' explain "$job"
	holds a 0
	scontrol release "$job"
	eventually holds a 128 1
	settle_on
}

@test "a bad setting names its line and mend, and the last good ones stay in force" {
	settle_on '[partition work]' 'node_rate = 256'
	settle_on '[partition work]' 'node_rat = 64'
	grep -F 'sledger.conf:8: unknown key "node_rat" in [partition work]; did you mean "node_rate"?' "$CLUSTER_DIR/log/slurmctld.log"
	refuses 'did you mean "node_rate"' sledger check
	restart_controller
	job=$(submit alice 1 -N 1 --exclusive)
	eventually shows '.entries[0].su_per_hour == 256' statement -j "$job"
	settle_on
	passes_check
}

@test "a partition's TRESBillingWeights price it, unrounded" {
	cp "$CLUSTER_DIR/etc/slurm.conf" "$BATS_TEST_TMPDIR"
	sed -i '/^PartitionName=work/s/$/ TRESBillingWeights="CPU=0.5,Mem=0.25G"/' "$CLUSTER_DIR/etc/slurm.conf"
	reconfigure
	pays_then_is_charged 2.25 2.25 -n 3 -N 1 --mem 3G -t 60
	cp "$BATS_TEST_TMPDIR/slurm.conf" "$CLUSTER_DIR/etc"
	reconfigure
}

@test "after a restart, values and statements are as before, plus recovery" {
	sledger adjust a -50000 -u alice
	job=$(submit alice 100 -H -N 1 --exclusive)
	eventually shows '.wallets[0] | .paid == 128 and .cap - .settled > 49000' share -A a
	statement=$(sledger statement)
	from=$(date +%s)
	before=$(sledger share -A a --json | jq '.wallets[0].value')
	cluster stop slurmctld
	sleep 3
	restart_controller
	same "$(sledger statement)" "$statement"
	shows ".wallets[0] | .paid == 128 and ((.value - $before) * 3600 / .recovery_per_hour | . >= 3 and . <= $(date +%s) - $from + 2)" share -A a
}

@test "slurmctld refuses to start without what we need, and says what to set" {
	cluster stop slurmctld
	cp "$CLUSTER_DIR/etc/slurm.conf" "$BATS_TEST_TMPDIR"
	for wrong in 'JobCompType=jobcomp/none:set JobCompType=jobcomp/sledger' 'PriorityFlags=NO_FAIR_TREE:remove NO_FAIR_TREE' 'PriorityFlags=INCR_ONLY:remove INCR_ONLY'; do
		{ grep -v "^${wrong%%=*}=" "$BATS_TEST_TMPDIR/slurm.conf" && echo "${wrong%%:*}"; } >"$CLUSTER_DIR/etc/slurm.conf"
		refuses "${wrong#*:}" timeout 30 inside slurmctld -D
	done
	cp "$BATS_TEST_TMPDIR/slurm.conf" "$CLUSTER_DIR/etc"
}

@test "a reconfigure to a flag that we cannot work with is named, and changes no priority" {
	! slurm_is_at_least 23.11 || skip "a reconfigure is a new start"
	cluster pid slurmctld || restart_controller
	echo 'PriorityFlags=INCR_ONLY' >>"$CLUSTER_DIR/etc/slurm.conf"
	reconfigure
	partitions DOWN
	grep -a "would not start again: in slurm.conf, remove INCR_ONLY" "$CLUSTER_DIR/log/slurmctld.log"
	job=$(submit alice 1 -p work,gpu)
	before=$(priority_of "$job")
	sledger adjust a -100000
	eventually is_below "$job" "$before"
}

is_below() {
	so "$(priority_of "$1") < $2"
}
