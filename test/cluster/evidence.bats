#!/usr/bin/env bats
# What sacct does not say is no evidence, and a run has one price whoever works it out.

bats_require_minimum_version 1.5.0
load helpers

setup_file() {
	MACHINES='NodeName=gpu1 RealMemory=235520 CoresPerSocket=64 Gres=gpu:8
NodeName=nid1 RealMemory=235520 Sockets=2 CoresPerSocket=64
NodeName=nid2 RealMemory=235520 Sockets=2 CoresPerSocket=64
NodeName=nid3 RealMemory=235520 Sockets=2 CoresPerSocket=64
PartitionName=gpu Nodes=gpu1 MaxTime=1-0 DefMemPerCPU=1024 TRESBillingWeights="CPU=1,GRES/gpu=32"
PartitionName=work Nodes=nid[1-3] Default=YES DefMemPerCPU=1840' SLURM_LINES='PriorityType=priority/multifactor
JobCompType=jobcomp/none
JobSubmitPlugins=' ACCOUNTS='add account a
add qos free UsageFactor=0
add user alice account=a qos=normal,free' cluster_up
}

rate_is() {
	shows ".entries[0].su_per_hour == $2" statement -j "$1"
}

# row ID PARTITION START ELAPSED NODES TRES
row() {
	printf '%s\n' 'JobID|Account|User|Partition|QOS|State|Start|Elapsed|NodeList|AllocTRES' \
		"$1|a|alice|$2|normal|COMPLETED|$3|$4|$5|$6" >"$BATS_TEST_TMPDIR/row"
	echo "$BATS_TEST_TMPDIR/row"
}

# Forgets the charge of $job everywhere but in slurmdbd, and leaves slurmctld stopped.
lose_charge() {
	block_store
	run_job
	eventually is_in_slurmdbd "$job"
	crash_controller
	rm "$(segment)"*
	unblock_store
}

# As after a purge or a query that failed, sacct then prints nothing and succeeds.
hide_runs() {
	database slurm_acct_db -e 'CREATE TABLE hidden AS SELECT * FROM demo_job_table; DELETE FROM demo_job_table'
}

show_runs() {
	database slurm_acct_db -e 'INSERT IGNORE INTO demo_job_table SELECT * FROM hidden; DROP TABLE hidden'
}

@test "jobs that run when sledger is first switched on have Slurm's weights and factors" {
	running -p gpu -n 4 --gres gpu:2
	weighed=$job
	running -p gpu -n 4 --gres gpu:2 -q free
	sed -i '/^JobCompType=/d; /^PriorityType=/d' "$CLUSTER_DIR/etc/slurm.conf"
	printf '%s\n' JobCompType=jobcomp/sledger PriorityType=priority/sledger JobSubmitPlugins=sledger >>"$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	scancel "$weighed" "$job"
	eventually is_charged "$weighed"
	eventually is_charged "$job"
	rate_is "$weighed" 68
	rate_is "$job" 0
}

@test "import and reconcile give a run from before the ledger the same price" {
	file=$(row 900 gpu 2025-06-01T00:00:00 10:00:00 gpu1 cpu=4,gres/gpu=2,mem=4G,node=1)
	shows '.su == 680' import -n "$file"
	shows '.findings[0].su == 680' reconcile "$file"
}

@test "a charge that sacct lacks is credited only on request, and that can be taken back" {
	sledger import "$(row 901 work $(($(date +%s) - 7200)) 01:00:00 nid1 cpu=100,mem=1G,node=1)"
	net() {
		shows "[.entries[] | if .kind == \"charge\" then .su else -.su end] | add == $1" statement -j 901
	}
	shows '.extra == 1 and .exit_status != 0' reconcile --fix -S now-3hours
	net 100
	batch=$(sledger reconcile --fix --credit-extra -S now-3hours --json | jq -r .batch)
	net 0
	sledger revoke "$batch"
	net 100
}

@test "an empty answer does not close the gap, and the lost run is charged once sacct has it" {
	lose_charge
	hide_runs
	same "$(sacct -anX -S now-1hours)" ""
	cluster start slurmctld -c
	eventually grep -aq 'sacct lists no run at all' "$CLUSTER_DIR/log/slurmctld.log"
	eventually is_live
	eventually shows 'tostring | contains("sacct lists no run at all")' check --quick
	is_charged "$job" 0
	before=$(sledger balance -A a --json | jq '.accounts[0].used')
	run sledger reconcile --fix -S now-3hours
	has "$output" 'sacct lists no run from'
	shows ".accounts[0].used == $before" balance -A a
	show_runs
	eventually is_charged "$job"
	rate_is "$job" 128
}

@test "an administrator can give up on runs that slurmdbd has lost" {
	hide_runs
	restart_controller
	eventually shows 'tostring | contains("sacct lists no run at all")' check --quick
	run sledger reconcile --accept-gap
	eventually shows 'tostring | contains("sacct lists no run at all") | not' check --quick
	show_runs
}

@test "a lost run whose price cannot be known is named until it is charged" {
	lose_charge
	database slurm_acct_db -e "UPDATE demo_job_table SET nodelist = 'gone1' WHERE id_job = $job"
	cluster start slurmctld -c
	eventually shows 'tostring | contains("the size of node gone1 is unknown")' check --quick
	is_charged "$job" 0
	# reconcile leaves a run of the last two seconds to the controller.
	eventually is_past "$(($(now) + 1))"
	run sledger reconcile --fix --unpriced guess -S now-1hours
	rate_is "$job" 128
	shows 'tostring | contains("gone1") | not' check --quick
}

# ends_a_second_later STATE: slurmdbd's record of a finished run gets a later end, and this state.
ends_a_second_later() {
	run_job
	eventually is_charged "$job"
	eventually is_in_slurmdbd "$job"
	database slurm_acct_db -e "UPDATE demo_job_table SET time_end = time_end + 1, state = $1 WHERE id_job = $job"
	eventually shows '.runs == 1' reconcile -S "$(sacct -nXP -j "$job" -o End)"
}

@test "a wait that slurmdbd adds to a run that had ended is not charged, whatever its state" {
	for state in 4 state; do
		ends_a_second_later $state
		shows '.different == 0' reconcile -S "$(sacct -nXP -j "$job" -o End)"
	done
}

@test "a run keeps the seconds that the controller counted, where slurmdbd miscounts a suspension" {
	running
	eventually is_past "$(($(now) + 1))"
	scancel "$job"
	eventually is_charged "$job"
	eventually slurmdbd_has_every_end
	database slurm_acct_db -e "UPDATE demo_job_table SET time_suspended = 1 WHERE id_job = $job"
	eventually shows '.runs == 1' reconcile -S "$(sacct -nXP -j "$job" -o End)"
	shows '.different == 0' reconcile -S "$(sacct -nXP -j "$job" -o End)"
}

@test "the wait between a resize and a requeued job's next run is not charged" {
	running_and_recorded
	scontrol requeue "$job"
	run_again "$job"
	scancel "$job"
	eventually is_charged "$job" 2
	eventually slurmdbd_has_every_end
	resized=$(in_ledger "SELECT min(ended) FROM entries WHERE job_id = $job")
	database slurm_acct_db -e "UPDATE demo_job_table SET time_submit = $resized, time_start = $resized
		WHERE id_job = $job ORDER BY job_db_inx DESC LIMIT 1"
	eventually shows '.runs == 1' reconcile -S "uts$((resized + 1))"
	shows '.different == 0' reconcile -S "uts$((resized + 1))"
}

@test "a run keeps the weights and the node of its own time" {
	started=$(($(date +%s) - 3))
	sed -i 's/GRES\/gpu=32/GRES\/gpu=100/; /^NodeName=nid1/s/235520/471040/' "$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	eventually shows '.su == 204' quote -t 60 -p gpu -n 4 --gres gpu:2
	file=$(row 902 gpu "$started" 00:00:02 gpu1 cpu=4,gres/gpu=2,mem=4G,node=1)
	shows '.su | near(68 * 2 / 3600)' import -n "$file"
	file=$(row 903 work "$started" 00:00:02 nid1 cpu=1,mem=117760M,node=1)
	shows '.su | near(64 * 2 / 3600)' import -n "$file"
	shows '.runs >= 4 and .changed == 0' reprice -n -S now-1days -E now
}

@test "shrinking never raises the rate, and the minimum time is charged once, also after a restart" {
	settle_on '[partition work]' 'rule = nodes' 'node_rate = 128' 'minimum_time = 60' 'large_job_nodes = 3' 'large_job_factor = 0.5'
	running -N 3 --exclusive -t 10
	as_user alice scontrol update "JobId=$job" NumNodes=2
	eventually is_charged "$job"
	restart_controller
	eventually shows '.su_per_hour == 192' explain "$job"
	eventually is_past "$(now)"
	as_user alice scontrol update "JobId=$job" NumNodes=1
	sleep 1.1
	scancel "$job"
	eventually is_charged "$job" 3
	shows '(.entries | map(.su)) == [192, 0, 0] and (.entries | map(.su_per_hour)) == [192, 192, 128]' statement -j "$job"
	eventually shows '.runs == 3' reconcile -S "$(sacct -nXDP -j "$job" -o Start | head -n 1)"
	sacct -DXP -j "$job" -o JobID,Partition,QOS,State,Submit,Start,End,Elapsed,NodeList,AllocTRES |
		shows '.runs == 3 and .su == 192' import - --ledger "$BATS_TEST_TMPDIR/fresh.db"
	shows '.changed == 0' reprice -n -S "$(sacct -nXDP -j "$job" -o Start | head -n 1)" -E now+1
}

@test "a job pays for the GPUs that Slurm will give it, whatever its texts say" {
	settle_on '[partition gpu]' 'rule = sum' 'gpu_rate = 64'
	requests=('--gres=gpu:8,gpu:0')
	# From 26.05 sbatch itself refuses this one.
	slurm_is_at_least 26.05 || requests+=('--gpus-per-node=8 --gres=gpu:0')
	for options in "${requests[@]}"; do
		read -ra words <<<"$options"
		has "$(as_user alice sbatch -H -o /dev/null -p gpu -t 60 "${words[@]}" --wrap true 2>&1)" 'at most 512 SU'
	done
	changes=(--gres=gpu:8/gres=gpu:0 '-n8 --gpus-per-task=1/trespertask=gres:gpu:0')
	# Slurm 24.11 never runs this job.
	slurm_is_at_least 23.02 || changes+=('-n8 --ntasks-per-gpu=1/numtasks=1 numcpus=1')
	for change in "${changes[@]}"; do
		read -ra words <<<"${change%/*}"
		job=$(submit alice 600 -H -p gpu "${words[@]}")
		read -ra words <<<"${change#*/}"
		as_user alice scontrol update "JobId=$job" "${words[@]}" || true
		as_user alice scontrol release "$job"
		eventually is "$job" RUNNING
		sleep 1.1
		scancel "$job"
		eventually is_charged "$job"
		rate_is "$job" 512
	done
	run ! grep -a 'costs more than it paid for' "$CLUSTER_DIR/log/slurmctld.log"
}

@test "a price list that cannot be read prices nothing" {
	cluster stop slurmctld
	in_ledger "UPDATE settings SET text = '[partition work]' || char(10) || 'node_rate = soon' WHERE id = (SELECT max(id) FROM settings)"
	file=$(row 904 work $(($(date +%s) + 1)) 00:00:02 nid2 cpu=1,mem=1G,node=1)
	refuses 'the price list of' sledger import "$file"
	refuses 'cannot be read' sledger check
}
