#!/usr/bin/env bats
# What accounts get by their shares, over hours on a fast clock.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

# shares_are_kept ALICE BOB SECONDS: each of the two functions fills the queue for its user.
#
# Use counts from the very start. An array can take all of the empty machine, and the other account
# catches up at some later time. With eight nodes, a lag of up to four short jobs can stay.
shares_are_kept() {
	local until

	SPEED=60 NODES=8 SLURM_LINES='PlugStackConfig=/dev/null
SchedulerParameters=bf_continue,batch_sched_delay=0,sched_interval=10' SLEDGER_LINES="[fairshare]
cluster_rate = 1024" ACCOUNTS="$TWO_ACCOUNTS
modify user root set fairshare=0
modify account a set fairshare=3" cluster_up
	partitions DOWN
	$1 alice >/dev/null
	$2 bob >/dev/null
	partitions UP
	until=$(($(now) + $3))
	PATIENCE=300 eventually is_past $((until + 600))
	so "$(squeue -h -t PD -u alice | wc -l) > 0"
	shows "[.entries | group_by(.account)[] | map(.su_per_hour * ([([.end, $until] | min) - .start, 0] | max)) | add]
		| .[0] / .[1] | debug | near(3; 0.3)" statement
}

short_jobs() {
	for _ in {1..300}; do
		submit "$1" 240 --exclusive -t 5
	done
}

deep_queue() {
	for _ in 1 2; do
		short_jobs "$1"
	done
}

long_jobs() {
	for _ in {1..150}; do
		submit "$1" 480 --exclusive -t 9
	done
}

an_array() {
	submit "$1" 240 --exclusive -t 5 -a 1-900
}

@test "shares of 3:1 get SU of 3:1, whatever the lengths of their queues" {
	shares_are_kept short_jobs deep_queue 7500
}

@test "they do with short jobs against long ones" {
	[ -n "${LONG:-}" ] || skip "it takes four minutes; set LONG=1"
	shares_are_kept short_jobs long_jobs 10500
}

@test "they do with long jobs against an array" {
	shares_are_kept long_jobs an_array 10500
}
