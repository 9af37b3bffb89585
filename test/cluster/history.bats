#!/usr/bin/env bats
# import and reconcile, against a real slurmdbd and beside a live controller.

load helpers

FIELDS=JobID,JobIDRaw,JobName,Constraints,State,Account,User,Partition,Start,End,Elapsed,AllocTRES

setup_file() {
	SLURM_LINES=SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2 cluster_up
	submit alice 1 -a 1-3 --mem 3500M -J 'bar|in name'
	submit bob 2 -n 2 : -p gpu --gpus 3 -t 60
	as_user carol sbatch -o /dev/null -N 2 --exclusive -J $'two\nlines' --wrap 'srun sleep 1'
	scancel "$(submit bob 1 -H -n 12)"
	running_and_recorded --mem 115G
	scontrol requeue "$job"
	run_again "$job"
	eventually is_in_slurmdbd "$job" RUNNING
	scancel "$job"
	eventually queue_is_empty
	eventually shows '.entries | length == 8' statement
	agrees_with_sacct
	TOTALS=$(sledger statement --json | jq -r '.entries | ".runs == \(length) and (.su | near(\(map(.su) | add)))"')
	export TOTALS
}

imports_whole() {
	rm -f "$BATS_TEST_TMPDIR"/fresh.{db,changes}
	shows "$TOTALS" import --ledger "$BATS_TEST_TMPDIR/fresh.db" "$@"
}

in_database() {
	database slurm_acct_db -e "$1"
}

@test "every form of sacct's output imports to the plugin's own totals" {
	sacct -aD -P -o $FIELDS | imports_whole -
	sacct -aD -p -o $FIELDS,SubmitLine | imports_whole -
	sacct -aD -P -o ALL | gzip | imports_whole -
	sacct -aD -P --delimiter '<|>' -o $FIELDS | imports_whole -
	sacct -aD -nP -o $FIELDS | imports_whole - --columns $FIELDS
	sacct -aD -o JobID%20,State,Account,User,Partition,Start,End,Elapsed,AllocTRES%70 | imports_whole -
	SLURM_TIME_FORMAT=%s sacct -aDX -P --noconvert -o $FIELDS | imports_whole -
	imports_whole -S today
}

@test "so does its JSON" {
	sacct -aD --json >"$BATS_TEST_TMPDIR/jobs.json" || skip "this sacct cannot print JSON"
	imports_whole "$BATS_TEST_TMPDIR/jobs.json"
}

@test "a run that the plugin has charged is not charged again" {
	shows '.runs == 0 and .duplicates == 8' import -S today
	sacct -aD -P -o JobID,Start,End,AllocCPUS | shows '.runs == 0' import -
	# The ledger's zone changes with the hour of the day, so at some hour it agrees with any fixed one.
	one_hour_west=WEST$((1 - $(date +%-:::z)))
	TZ=$one_hour_west sacct -aD -P -o $FIELDS | TZ=$one_hour_west refuses "another time zone" sledger import -
}

@test "an import beside a live controller sets wallets, and names an account that is gone" {
	for job in {9001..9100}; do
		echo "$job|$( ((job > 9001)) && echo b || echo gone)|bob|work|$(($(date +%s) - 4000))|01:00:00|128"
	done >"$BATS_TEST_TMPDIR/jobs"
	live=$(submit alice 1)
	shows '.runs == 100 and .unknown_accounts == ["gone"]' import "$BATS_TEST_TMPDIR/jobs" --columns JobID,Account,User,Partition,Start,Elapsed,NCPUS
	eventually shows '.wallets[0] | .cap - .value | near(99 * 128; 400)' share -A b
	eventually is_charged "$live"
	sledger check
}

@test "reconcile mends what differs from slurmdbd, and never under a later tariff" {
	running --exclusive
	scancel "$job"
	eventually is_charged "$job"
	eventually is_in_slurmdbd "$job" "CANCELLED by 0"
	shows '.extra == 100 and .missing == 0' reconcile --fix --credit-extra -S "$(date -d -2hours +%FT%T)"
	settle_on '[partition work]' 'node_rate = 1'
	in_database "UPDATE demo_job_table SET time_start = time_end - 3600, time_submit = time_end - 3600 WHERE id_job = $job"
	in_database "UPDATE demo_job_table SET id_job = 7777, id_array_job = 0, id_array_task = 4294967294 WHERE id_array_task = 1"
	shows '.different == 1 and .missing == 1' reconcile --fix
	shows '.entries | .[0].su - .[1].su | near(128)' statement -j "$job"
	shows '.entries[0].su_per_hour | near(1.9022; 0.00005)' statement -j 7777
	# The task whose row was renamed is listed as extra once it is a minute old.
	run sledger reconcile --json
	same "$(jq -c '.findings | map(select(.problem != "extra" or (.job | endswith("_1") | not)))' <<<"$output")" '[]'
	sledger check
}
