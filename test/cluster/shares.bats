#!/usr/bin/env bats
# What accounts get by their shares, over hours on a fast clock.

load helpers

teardown() {
	cluster_down
}

teardown_file() {
	:
}

# Use counts from the very start, up to a time whose jobs have all been charged.
use_is_three_to_one() {
	shows "[.entries | group_by(.account)[] | map(.su_per_hour * ([([.end, $(($(now) - 600))] | min) - .start, 0] | max)) | add]
		| .[0] / .[1] | debug | near(3; 0.3)" statement
}

# shares_are_kept ALICE BOB SECONDS: each of the two functions fills the queue for its user.
#
# With eight nodes, a lead of up to six short jobs can stay, and SECONDS must make that small. An
# array also takes every node that falls free before the next refresh, which on a fast clock and a
# busy machine is many. That lead is then won back, and alice must get there while she has jobs left.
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
	PATIENCE=90 eventually use_is_three_to_one
	so "$(squeue -h -t PD -u alice | wc -l) > 0"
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
	for _ in {1..220}; do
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
