#!/usr/bin/env bats
# Jobs where there is no valid grant, and at the end of one, on a fast clock.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

# The controller has judged the job, and Slurm has had its chance to start it: a later one has run.
waits() {
	local witness

	witness=$(submit root 1 -n 1 -t 1)
	eventually is "$witness" COMPLETED
	is "$1" PENDING
	has "$(job_field "$1" Reason)" "$2"
}

@test "jobs wait where a grant is revoked or in another unit, and at a stop of 0%, even if they are free" {
	ACCOUNTS="$TWO_ACCOUNTS
add account never
add user dave account=never
add qos free UsageFactor=0
modify user alice,bob,dave set qos=normal,free" NODES=1 SLEDGER_LINES='[allocation]
exhausted = hold
[partition gpu]
unit = gpu
[unit gpu]
worth = 1' cluster_up
	sledger grant a 10
	large=$(submit alice 1 --exclusive -t 7-0)
	waits "$large" "needs 21504 SU"
	waits "$(submit alice 1 -p gpu --gres gpu:8 -t 1-0)" "a has no grant in gpu"
	sledger adjust a -10
	run_job -q free
	sledger revoke 1
	waits "$large" "a has no grant in SU"
	free=$(submit alice 1 -q free)
	waits "$free" "a has no grant in SU"

	job=$(submit dave 1 -p gpu --gres gpu:8 -t 1-0)
	eventually is "$job" COMPLETED
	sledger set never --stop-at 0%
	waits "$(submit dave 1)" "stopped"
	waits "$(submit dave 1 -q free)" "stopped"

	sledger set a --allocation none
	eventually is "$large" COMPLETED
	eventually is "$free" COMPLETED
}

@test "a grant's end frees nobody, a cap shrinks with the next grant, and a close hides no running job" {
	export TZ=UTC
	ACCOUNTS="$TWO_ACCOUNTS
add account ended
add user dave account=ended" NODES=2 SPEED=30 START='2027-03-31 23:20:00' SLEDGER_LINES='[allocation]
exhausted = hold' cluster_up
	midnight=$(date -d 2027-04-01 +%s)
	sledger grant ended 10 --from 2027-01-01 --until 2027-03-31
	sledger grant a 1000 --period 2027Q1
	sledger grant a 40 --period 2027Q2
	sledger cap a alice 25%
	sledger grant b 1000 --period 2027Q1
	sledger grant b 30 --period 2027Q2
	ended=$(submit dave 1 --exclusive -t 7-0)
	waits "$(submit dave 1 -t 120)" "needs 2 SU, but ended's grant ends on 2027-03-31, and this job could run until 2027-04-01; a time limit of 00:"
	# Each costs 2 SU a minute. Alice's would use 15 minutes of April, and bob's 6.
	capped=$(submit alice 1 -N 1 -n 120 -t $(((midnight - $(now)) / 60 + 16)))
	across=$(submit bob 9000 -N 1 -n 120 -t $(((midnight - $(now)) / 60 + 7)))
	eventually is "$across" RUNNING
	waits "$capped" "alice's cap in a"

	PATIENCE=120 eventually is_past "$midnight"
	sledger close 2027-03
	# shellcheck disable=SC2016 # for jq
	shows '.accounts[0] | .spendable > 10 and .spendable < 19 and (.spendable as $s | .available | near($s))' balance b
	waits "$(submit bob 1 -N 1 -n 120 -t 10)" "needs 20 SU"
	waits "$ended" "ended has no grant today"
	waits "$capped" "alice's cap in a has 10 SU"
	job=$(submit bob 1 -N 1 -n 120 -t 5)
	eventually is "$job" COMPLETED
}
