#!/usr/bin/env bats
# Limits hold even when the estimate is wrong. This controller takes each job for a sixteenth of
# what it will cost.
# shellcheck disable=SC2154 # the helpers set $job

load helpers

setup_file() {
	local build=${SLEDGER_BUILD:-$BATS_TEST_DIRNAME/../../build}

	make -s -C "$build" misjudging.so
	cp "$build"/{jobcomp,priority,job_submit}_sledger.so "$BATS_FILE_TMPDIR"
	cp "$build/misjudging.so" "$BATS_FILE_TMPDIR/libsledger.so"
	NODES=2 CONTROLLER_BUILD=$BATS_FILE_TMPDIR SLEDGER_LINES=$'[allocation]\nexhausted = refuse' cluster_up
}

setup() {
	eventually holds a 0
}

has_limit() {
	same "$(job_field "$1" TimeLimit)" "$2"
}

is_logged() {
	grep -qa "sledger: job $1 costs more than it paid for$2" "$CLUSTER_DIR/log/slurmctld.log"
}

@test "a run that does not fit at its real rate has its time limit cut to what does" {
	leave a 100
	has "$(as_user alice sbatch --test-only --exclusive -t 240 --wrap true 2>&1)" "at most 32 SU"
	running --exclusive -t 240
	eventually has_limit "$job" 46:00
	eventually is_logged "$job" "; its time limit is cut to 00:46:00"
	eventually shows '.accounts[0].available | . >= 0 and . < 3' balance -A a
	has "$(scontrol -o show job "$job")" "SystemComment=sledger:TimeLimitCutFrom=240"
	so "$(SLURM_TIME_FORMAT=%s job_field "$job" EndTime) - $(SLURM_TIME_FORMAT=%s job_field "$job" StartTime) == 46 * 60"
	eventually is_in_slurmdbd "$job" RUNNING
	same "$(sacct -nXP -j "$job" -o Timelimit)" 00:46:00
	restart_controller
	has "$(sledger explain "$job")" "cut"
	scancel "$job"
	eventually is_charged "$job"
	has "$(sledger receipt "$job")" "cut"
}

@test "a run that still fits is left alone, and takes its money from queued jobs" {
	leave a 130
	later=$(submit alice 600 --exclusive --begin=now+1hour)
	running --exclusive
	eventually is_logged "$job" ", and still fits"
	eventually waits "$later"
	has_limit "$job" 1:00:00
}

@test "srun and an array's tasks are checked too" {
	leave a 200
	array=$(submit alice 600 --exclusive -a 1-2)
	eventually is "$array" RUNNING
	eventually limits_are "$array" "1:00:00 33:00"
	clear_queue
	eventually holds a 0
	leave a 64.5
	as_user alice srun -J direct --exclusive -t 60 sleep 600 3>&- &
	eventually limits_are "$(eventually squeue_has direct && squeue -h -n direct -o %i)" 30:00
}

squeue_has() {
	[ -n "$(squeue -h -n "$1")" ]
}

limits_are() {
	same "$(squeue -h -j "$1" -o %l | sort | xargs)" "$2"
}

@test "a run that does not fit at its rate after a resize has its time limit cut" {
	leave a 100
	running --exclusive -N 2 -t 240
	eventually shows '.state == "running" and .paid == 64' explain "$job"
	has_limit "$job" 4:00:00
	as_user alice scontrol update "JobId=$job" NumNodes=1
	eventually is_logged "$job" "; its time limit is cut to"
	has "$(scontrol -o show job "$job")" "SystemComment=sledger:TimeLimitCutFrom=240"
	eventually is_charged "$job"
	eventually shows '.su_per_hour == 128 and .limit_s <= 46 * 60' explain "$job"
	shows '.accounts[0].available | . >= 0 and . < 3' balance -A a
}

# Sets $job to one that costs 128 SU an hour, and whose start Slurm has saved.
crash_before_the_cut() {
	leave a 100
	NEVER_CUTS=1 restart_controller
	running --exclusive -t 240
	has_limit "$job" 4:00:00
	crash_controller
}

start_again() {
	touch "$CLUSTER_DIR/stopped"
	cluster start slurmctld
	eventually is_refreshed
}

@test "a run that starts just before a crash is cut afterwards, also when the segment is lost" {
	segment=$(segment)
	crash_before_the_cut
	rm "$segment".*
	start_again
	eventually has_limit "$job" 46:00
	eventually is_logged "$job" "; its time limit is cut to 00:46:00"
}

@test "a run that was judged long before a crash is not judged again" {
	crash_before_the_cut
	in_ledger "UPDATE meta SET value = $(now) WHERE key = 'runs_judged_until'"
	start_again
	shows '.state == "running"' explain "$job"
	has_limit "$job" 4:00:00
}

@test "an account that nothing stops keeps its time limits" {
	sledger set a --allocation none
	running --exclusive -t 240
	eventually shows '.paid > 500' explain "$job"
	has_limit "$job" 4:00:00
}
