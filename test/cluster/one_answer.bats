#!/usr/bin/env bats
# What users are shown is where sbatch draws the line, and what they are advised works.

load helpers

setup_file() {
	NODES=2 SLURM_LINES='SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=1,sched_interval=1' SLEDGER_LINES='unit = gpu
[unit gpu]
worth = 1
[partition work]
core_rate = 60
[allocation]
exhausted = refuse' ACCOUNTS="$TWO_ACCOUNTS" cluster_up
	sed -i 's/^node_rate = 512/core_rate = 60/' "$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	ADDRESS=$("$BATS_TEST_DIRNAME/../../tools/demo/web" "$CLUSTER_DIR" u{1..50})
	export ADDRESS
}

@test "over generated trees, caps, units and ladders, every answer is where sbatch draws the line" {
	"$BATS_TEST_DIRNAME/../web/line" make "${SEEDS:-5}"
	"$BATS_TEST_DIRNAME/../web/line" refuse "${SEEDS:-5}" >&3
}

@test "there, a job that waits is told the same by squeue and explain, and the advised time limit lets it in" {
	sed -i 's/^exhausted = refuse/exhausted = hold/' "$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	"$BATS_TEST_DIRNAME/../web/line" hold "${SEEDS:-5}" >&3
}

# follows JOB WORDS: alice runs the command that she is advised, once the reason has those words.
follows() {
	AS=alice eventually shows "(.reason | contains(\"$2\")) and .command" explain "$1"
	as_user alice sh -c "$(as_user alice sledger explain "$1" --json | jq -r .command)"
}

runs() {
	same "$(squeue -h -r -t RUNNING -j "$1" | wc -l)" "$2"
}

@test "the commands that are advised for a hold, a begin time, a dependency and a throttle start the job" {
	job=$(submit alice 600 -H -a 3-5%2)
	AS=alice eventually shows ".jobs[0].command == \"scontrol release $job\"" explain
	follows "$job" 'its owner has held it'
	eventually runs "$job" 2
	follows "${job}_5" 'as many tasks as its own limit'
	eventually runs "$job" 3

	job=$(submit alice 600 -b now+1day -a 1-2)
	follows "$job" 'begin time'
	eventually runs "$job" 2

	doomed=$(submit alice 600 -d "afterok:$job")
	scancel "$job"
	follows "$doomed" 'can never be met'
	eventually runs "$doomed" 1
}

@test "the commands that only show something run too" {
	commands=$(grep -oP '\.command = "\K[^{"]+(?=")' "$BATS_TEST_DIRNAME/../../tools/commands/report/wait_reason.c" | sort -u)
	has "$commands" 'sinfo -R'
	while read -r command; do
		as_user alice sh -c "$command"
	done <<<"$commands"
}

@test "an array that its allocation admits in part is not told to lift a throttle" {
	sledger grant b 25
	job=$(submit bob 600 -t 10 -a 1-5)
	eventually runs "$job" 2
	AS=bob eventually shows '.reason_kind == "allocation" and .command == null and .paid == 0' explain "$job"
	sledger set b --allocation none
}

# shellcheck disable=SC2016 # the variable is jq's
@test "the causes of a low priority add up to the job's turn, largest first, and show no date" {
	first=$(submit alice 600 -N 2 --exclusive)
	eventually is "$first" RUNNING
	submit bob 1 -N 2 --exclusive
	submit carol 1 -N 2 --exclusive
	job=$(submit alice 1 -N 2 --exclusive)
	AS=alice eventually shows '.place == 3 and .colleagues_jobs_ahead == 1 and (.causes | length) >= 3' explain "$job"
	AS=alice shows '[.causes[].hours] as $hours | $hours == ($hours | sort | reverse) and ((.turn - now) / 3600 - ($hours | add) + .hours_gained | near(0; 0.5))' explain "$job"
	said=$(as_user alice sledger explain "$job")
	has "$said" "a's running jobs cost 15,360 SU an hour"
	has "$said" 'it stands behind 1 other job under a'
	has "$said" 'Other jobs under a go first because alice is put back'
	same "$(tail -n +2 <<<"$said" | grep -c '20[0-9][0-9]-')" 0
}
