#!/usr/bin/env bats
# Slurm's own features, under stock multifactor and under sledger; and the way there and back.

load helpers

setup_file() {
	SLURM_LINES='PriorityType=priority/multifactor
PriorityDecayHalfLife=0
PriorityUsageResetPeriod=NONE
PriorityMaxAge=1
PriorityWeightAge=1000
PriorityWeightQOS=2000
PriorityWeightJobSize=3000
PriorityWeightPartition=4000
PriorityWeightAssoc=500
PriorityWeightTRES=CPU=700
PriorityCalcPeriod=1
PrivateData=jobs
AccountingStorageEnforce=associations,limits,qos,safe
JobCompLoc=@DIR@/log/ends
PartitionName=fast Nodes=nid[1-4] DefMemPerCPU=1840 PriorityJobFactor=5' SLEDGER_LINES='[jobcomp]
forward = jobcomp/filetxt' ACCOUNTS="add qos high priority=10
modify account root set qos=normal,high DefaultQOS=normal
$TWO_ACCOUNTS
modify user bob set priority=7
add account multifactor,sledger GrpTRESRunMins=cpu=8000 GrpTRESMins=cpu=20000
add user dave account=multifactor,sledger" SPEED=10 cluster_up
}

use() {
	sed -i "s|^PriorityType=.*|PriorityType=priority/$1|" "$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
}

# All but fair share, for each partition of each job, in the order of submission.
terms() {
	sprio -h -S i,r -o '%u %r %A %B %J %P %Q %N %S %T' | tr -s ' '
}

has_aged() {
	same "$(sprio -h -o %A | sort -u | tr -d ' ')" 1000
}

# A priority moves with time, so it is read before and after the sum.
sums_add_up() {
	local jobs before sum after

	jobs=$(squeue -h -t PD -p work -o '%A %P' | sed -n 's/ work$//p' | grep .) || return 1
	for job in $jobs; do
		before=$(priority_of "$job")
		sum=$(sprio -h -j "$job" -o %Y)
		after=$(priority_of "$job")
		so "($before <= $sum + 1 && $sum <= $after + 1) || ($after <= $sum + 1 && $sum <= $before + 1)" || return 1
	done
}

queue_a_mix() {
	occupy
	submit alice 1 -N 2 -n 40
	submit alice 1 -q high
	submit bob 1 -p work,fast --nice=50
	scontrol update "JobId=$(submit carol 1 -N 4 --exclusive)" SiteFactor=321
	eventually has_aged
}

# sprio prints seven decimals and sshare six, and Slurm may count new use between the two.
has_fair_tree_factor() {
	so "($(sprio -h -j "$1" -o %f) - $(sshare -nPU -u "$2" -o FairShare)) ^ 2 < 0.000001 ^ 2"
}

@test "beside stock multifactor, jobs are charged and no priority changes" {
	running
	sledger set a --value -99999
	waiting=$(submit alice 1 -N 4 --exclusive)
	eventually shows '.factor < 0.5' explain "$waiting"
	eventually has_fair_tree_factor "$waiting" alice
	scancel "$job"
	eventually is_charged "$job"
}

@test "the site's own jobcomp plugin still gets every record" {
	job=$(submit bob 5)
	eventually is_charged "$job"
	eventually grep "^JobId=$job UserId=bob" "$CLUSTER_DIR/log/ends"
	has "$(sacct -a -c -n -j "$job" -o JobID,State)" COMPLETED
}

@test "every other term, a fixed priority and PrivateData are as under stock" {
	for plugin in multifactor sledger; do
		use $plugin
		queue_a_mix
		terms >"$BATS_TEST_TMPDIR/$plugin"
		eventually sums_add_up
		same "$(as_user bob sprio -h -o %u | sort -u | tr -d ' ')" bob
		fixed=$(submit alice 1)
		scontrol update "JobId=$fixed" Priority=4242
		submit alice 1 -N 4 --exclusive -t 1-0
		sleep 7
		same "$(priority_of "$fixed")" 4242
		clear_queue
	done
	same "$(wc -l <"$BATS_TEST_TMPDIR/sledger")" 5
	diff "$BATS_TEST_TMPDIR"/{multifactor,sledger}
}

waits_for() {
	same "$(job_field "$1" Reason)" "$2"
}

usage_is_that_of() {
	local usage run_minutes

	IFS='|' read -r usage run_minutes < <(sshare -nP -A "$1" -o RawUsage,TRESRunMins)
	same "${run_minutes%%,*}" cpu=0 && same "$usage" "$(sacct -anXP -A "$1" -o CPUTimeRAW | paste -sd+ | xargs -I{} awk 'BEGIN { print {} }')"
}

@test "GrpTRESRunMins, GrpTRESMins and RawUsage work as under stock" {
	for plugin in multifactor sledger; do
		use $plugin
		first=$(submit dave 70 -A $plugin --exclusive)
		second=$(submit dave 10 -A $plugin --exclusive)
		too_long=$(submit dave 10 -A $plugin --exclusive -t 157)
		eventually waits_for "$second" AssocGrpCPURunMinutesLimit
		eventually waits_for "$too_long" AssocGrpCPUMinutesLimit
		eventually is "$first" COMPLETED
		eventually is "$second" COMPLETED
		scancel "$too_long"
		eventually usage_is_that_of $plugin
	done
}

has_raw_usage() {
	so "$(sshare -nP -A "$1" -o RawUsage | head -n 1) >= $2"
}

@test "a job's RawUsage grows while it runs, behind a long queue" {
	use sledger
	for _ in {1..100}; do
		submit alice 1 -H
	done
	job=$(submit bob 3000 --exclusive)
	eventually has_raw_usage b $((128 * 60))
	is "$job" RUNNING
}

@test "a site can switch on and back with jobs in the queue, and no job stays held" {
	use multifactor
	blocker=$(occupy)
	sledger grant a 1
	settle_on '[allocation]' 'exhausted = hold'
	hers=$(submit alice 1 --exclusive)
	his=$(submit bob 1 --exclusive)
	use sledger
	eventually waits "$hers" "needs 128 SU"
	use multifactor
	scancel "$blocker"
	eventually is "$his" COMPLETED
	eventually is "$hers" COMPLETED
}
