#!/usr/bin/env bats
# Reports stay true when the host misbehaves.

load helpers

setup_file() {
	NODES=2 cluster_up
	sledger grant a 1000
}

@test "a user's files under the segment's names freeze no report" {
	name=$(segment)
	cluster stop slurmctld
	rm -f "$name" "$name".*
	as_user bob touch "$name" "$name.view" "$name.view.new"
	cluster start slurmctld
	eventually is_live
	job=$(submit alice 600 -H --exclusive)
	eventually holds a 128
	scancel "$job"
	eventually holds a 0
	rm "$name" "$name.view" "$name.view.new"
}

@test "a controller that has stopped answering is not called live" {
	kill -STOP "$(cluster pid slurmctld)"
	PATIENCE=15 run eventually shows '.live == false and (.notes[0] | contains("no recent values"))' balance
	kill -CONT "$(cluster pid slurmctld)"
	same "$status" 0
	eventually is_live
}

@test "a locked ledger is reported, and its charges follow" {
	block_store
	run_job
	eventually shows '[.checks[] | select(.status != "ok") | .detail] | any(contains("locked"))' check --quick
	grep -a 'sledger:.*locked' "$CLUSTER_DIR/log/slurmctld.log"
	unblock_store
	eventually is_charged "$job"
}

# The daemons and commands take their clock's offset from a file. munged keeps the true time.
use_clock_file() {
	local daemons=(nid1 nid2 gpu1 sledgerd slurmctld slurmdbd) daemon

	for daemon in "${daemons[@]}"; do
		cluster stop "$daemon"
	done
	set_clock +0
	echo "export FAKETIME_TIMESTAMP_FILE=$CLUSTER_DIR/etc/clock FAKETIME_NO_CACHE=1 NO_FAKE_STAT=1 FAKETIME_DONT_FAKE_MONOTONIC=1" >>"$CLUSTER_DIR/etc/variables"
	sed -i "s|libnss_wrapper.so|& $(echo /usr/lib/*/faketime/libfaketimeMT.so.1)|" "$CLUSTER_DIR/bin/inside"
	cluster start slurmdbd
	cluster start slurmctld
	eventually is_live
}

settled() {
	sledger share -A a --json | jq '.wallets[0].settled'
}

set_clock() {
	echo "$1" >"$CLUSTER_DIR/etc/clock.new"
	mv "$CLUSTER_DIR/etc/clock.new" "$CLUSTER_DIR/etc/clock"
}

steps_seen() {
	grep -ac 'the clock has stepped' "$CLUSTER_DIR/log/slurmctld.log" || true
}

has_seen_more_steps_than() {
	(($(steps_seen) > $1))
}

# Returns when a refresh has begun by the new clock.
step_clock() {
	local before

	before=$(steps_seen)
	set_clock "$1"
	eventually has_seen_more_steps_than "$before"
}

# After one more refresh, a's wallet must stand at this.
stands_at() {
	touch "$CLUSTER_DIR/stopped"
	eventually is_refreshed
	shows ".wallets[0].settled | near($1; 50)" share -A a
}

@test "a clock that is two days ahead for a moment neither wipes a debt nor stops recovery" {
	use_clock_file
	sledger set a --value=-5000
	set_clock +2d
	sledger grant b 1
	set_clock +0
	sledger grant b 1
	eventually shows '.wallets[0].settled | near(-5000; 50)' share -A a
	restart_controller
	shows '.wallets[0].settled | near(-5000; 50)' share -A a
	# If the controller stopped before it saw the clock come back, recovery resumes after a minute.
	PATIENCE=100 eventually shows ".wallets[0].settled > $(settled) + 0.1" share -A a
}

# The refresh that sees the first step waits for the locked ledger, and the second comes meanwhile.
@test "nor does a step in the middle of a refresh" {
	sledger set a --value=-6000
	eventually shows '.wallets[0].settled | near(-6000; 50)' share -A a
	block_store
	step_clock +2d
	steps=$(steps_seen)
	set_clock +0
	unblock_store
	eventually has_seen_more_steps_than "$steps"
	stands_at -6000
}

@test "nor one that cannot be saved at once" {
	sledger set a --value=-7000
	eventually shows '.wallets[0].settled | near(-7000; 50)' share -A a
	block_store
	step_clock +2d
	# One of these refreshes notices the new day, and would load the wallets.
	for _ in 1 2 3 4; do
		stands_at -7000
	done
	unblock_store
	sledger grant b 1
	stands_at -7000
	step_clock +0
}
