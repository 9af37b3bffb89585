#!/usr/bin/env bats
# Each run is charged once, whatever happens to the controller.

load helpers

setup_file() {
	cluster_up
}

# Leaves slurmctld stopped, and the end of $job known only to its saved state.
lose_charge_with_slurmdbd_down() {
	cluster stop slurmdbd
	block_store
	run_job
	cluster stop slurmctld
	rm "$(segment)"*
	unblock_store
}

is_stored() {
	same "$(in_ledger "SELECT count(*) FROM journal WHERE job_id = $1")" "${2:-1}"
}

@test "a job is charged once through a reconfigure and a kill at each step" {
	job=$(submit alice 600 -H --exclusive)
	for step in true "scontrol release $job" "scancel $job"; do
		$step
		[[ $step != *release* ]] || eventually is "$job" RUNNING
		reconfigure
		# Slurm itself saves its jobs only every few seconds.
		restart_controller
		restart_controller KILL
	done
	eventually is_charged "$job"
	eventually holds a 0
	agrees_with_sacct
}

@test "a charge that is only in the segment survives kill -9, with slurmdbd down" {
	cluster stop slurmdbd
	block_store
	run_job
	is_charged "$job"
	crash_controller
	unblock_store
	is_stored "$job" 0
	cluster start slurmctld -c
	eventually is_stored "$job"
	eventually refuses "slurmdbd does not answer" sledger check
	cluster start slurmdbd
	passes_check
}

@test "a charge lost with the power is found again in slurmdbd" {
	block_store
	run_job
	eventually is_in_slurmdbd "$job"
	crash_controller
	rm "$(segment)"*
	unblock_store
	is_charged "$job" 0
	cluster start slurmctld -c
	eventually shows '.entries | length == 1 and .[0].author == "slurmdbd" and .[0].su_per_hour == 128' statement -j "$job"
}

@test "or, with slurmdbd down, in slurmctld's own jobs" {
	lose_charge_with_slurmdbd_down
	is_charged "$job" 0
	cluster start slurmctld
	eventually is_charged "$job"
	cluster start slurmdbd
	passes_check
}

@test "it is found there too if the ledger cannot be read at two starts in a row" {
	lose_charge_with_slurmdbd_down
	view=$(segment).view
	chmod 000 "$LEDGER"
	cluster start slurmctld
	eventually test -s "$view"
	cluster stop slurmctld
	touch "$BATS_TEST_TMPDIR/stopped"
	cluster start slurmctld
	eventually test "$view" -nt "$BATS_TEST_TMPDIR/stopped"
	chmod 600 "$LEDGER"*
	eventually is_stored "$job"
	cluster start slurmdbd
	passes_check
	is_charged "$job"
}

@test "or, with both of no use, once Slurm has sent slurmdbd what it had queued" {
	lose_charge_with_slurmdbd_down
	cluster start slurmctld -c
	eventually refuses "slurmdbd does not answer" sledger check
	cluster start slurmdbd
	passes_check
	# Slurm 22.05 has sent only the end of this run, so slurmdbd has no partition or eligible time for it.
	shows '.entries | length == 1 and .[0].partition == "work" and .[0].su_per_hour == 128' statement -j "$job"
	shows '.runs >= 1 and .findings == []' reconcile -S "$(sacct -nXP -j "$job" -o End)"
}

is_waiting_for_a_table() {
	has "$(database -e 'SHOW PROCESSLIST')" 'Waiting for table'
}

# slurmdbd can get such a row if a requeued job is cancelled while it waits, and is requeued again.
@test "that search passes over a row that has a span and resources, but had no nodes" {
	block_store
	waiter=$(submit alice 1 --begin now+1hour --exclusive)
	eventually is_past "$(now)"
	scancel "$waiter"
	run_job
	eventually is_in_slurmdbd "$waiter" "CANCELLED by 0"
	eventually is_in_slurmdbd "$job"
	database slurm_acct_db -e "UPDATE demo_job_table SET time_start = time_submit, tres_alloc = tres_req WHERE id_job = $waiter"
	crash_controller
	rm "$(segment)"*
	unblock_store
	cluster start slurmctld -c
	eventually is_charged "$job"
	passes_check
	is_charged "$waiter" 0
}

@test "in a charge-only trial, a stop in the middle of that search is quick and loses none of Slurm's records" {
	cluster stop slurmctld
	cp "$CLUSTER_DIR/etc/slurm.conf" "$BATS_TEST_TMPDIR"
	sed -i 's|priority/sledger|priority/multifactor|' "$CLUSTER_DIR/etc/slurm.conf"
	mkfifo "$BATS_TEST_TMPDIR/sql"
	database -n slurm_acct_db <"$BATS_TEST_TMPDIR/sql" >"$BATS_TEST_TMPDIR/locked" 3>&- &
	exec 4>"$BATS_TEST_TMPDIR/sql"
	echo 'LOCK TABLES demo_resv_table WRITE; SELECT 1;' >&4
	eventually test -s "$BATS_TEST_TMPDIR/locked"
	cluster start slurmctld
	eventually is_waiting_for_a_table
	run_job
	eventually is_stored "$job"
	cluster stop slurmctld
	has "$(tail "$CLUSTER_DIR/log/slurmctld.log")" "Saving all slurm state"
	exec 4>&-
	cp "$BATS_TEST_TMPDIR/slurm.conf" "$CLUSTER_DIR/etc"
	cluster start slurmctld
	eventually is_in_slurmdbd "$job"
}

@test "a job goes on being charged when a crash makes Slurm forget its resize" {
	running -N 2 --exclusive
	await_row "$job" RUNNING
	restart_controller
	cp "$CLUSTER_DIR/state/job_state" "$BATS_TEST_TMPDIR"
	env -C "$CLUSTER_DIR/work" scontrol update "JobId=$job" NumNodes=1
	eventually is_stored "$job"
	cluster stop slurmctld KILL
	cp "$BATS_TEST_TMPDIR/job_state" "$CLUSTER_DIR/state"
	restart_controller
	eventually holds a 256 3
	sleep 1
	scancel "$job"
	eventually shows '.entries | length == 2 and .[0].end == .[1].start and .[1].charged_s == .[1].end - .[1].start' statement -j "$job"
}

@test "a job whose start a crash made Slurm forget is not charged for the wait that sacct shows" {
	job=$(submit alice 8 --begin now+1hour)
	# If the saved job had no row in slurmdbd yet, Slurm would send all of it again at its end.
	await_row "$job" PENDING
	restart_controller
	cp "$CLUSTER_DIR/state/job_state" "$BATS_TEST_TMPDIR"
	scontrol update "JobId=$job" StartTime=now
	eventually is_in_slurmdbd "$job" RUNNING
	cluster stop slurmctld KILL
	cp "$BATS_TEST_TMPDIR/job_state" "$CLUSTER_DIR/state"
	restart_controller
	sleep 3
	is "$job" PENDING
	scancel "$job"
	eventually is_in_slurmdbd "$job" "CANCELLED by 0"
	eventually holds a 0
	so "$(sacct -nXP -j "$job" -o ElapsedRaw) >= 3"
	# Nor does the next start take it for a run that was lost.
	eventually is_past "$(SLURM_TIME_FORMAT=%s sacct -nXP -j "$job" -o End)"
	restart_controller
	passes_check
	is_charged "$job" 0
}

@test "jobs that change and end while associations are deleted leave nothing held" {
	for round in 1 2 3; do
		sacctmgr -i add account "a$round"
		sacctmgr -i add user u1,u2,u3,u4,u5,u6,u7,u8,u9 "account=a$round"
		mapfile -t jobs < <(for _ in {1..30}; do submit bob 1 -H; done)
		sacctmgr -i delete user u1,u2,u3,u4,u5,u6,u7,u8,u9 3>&- &
		for job in "${jobs[@]}"; do
			scontrol update "JobId=$job" Priority=0 TimeLimit=9 && scancel "$job"
		done
		wait $!
		eventually holds b 0
	done
}

# The first change sets off a scan, so that the next scan comes in the following second.
@test "a job that is changed and cancelled just before a second ends leaves nothing held" {
	for _ in 1 2 3; do
		job=$(submit alice 1 --begin=now+1hour --exclusive)
		eventually holds a 128
		sleep 1
		until [[ $EPOCHREALTIME == *.8[0-2]* ]]; do :; done
		scontrol update "JobId=$job" Nice=1
		sleep 0.07
		scontrol update "JobId=$job" Nice=2
		scancel "$job"
		PATIENCE=5 eventually holds a 0
	done
}

@test "slurmctld -c leaves nothing held" {
	submit alice 1 -H --exclusive
	eventually holds a 128
	restart_controller TERM -c
	eventually holds a 0
}

@test "a damaged segment is not trusted, and stops nothing" {
	for file in "$(segment)" "$(segment).view"; do
		head -c 4096 /dev/urandom | dd of="$file" conv=notrunc status=none
	done
	run_job
	eventually is_stored "$job"
	crash_controller
	head -c 4096 /dev/urandom | dd of="$(segment)" conv=notrunc status=none
	restart_controller
	passes_check
	is_charged "$job"
}

@test "with a read-only ledger, jobs run and their charges wait" {
	cluster stop slurmctld
	chmod 400 "$LEDGER"
	cluster start slurmctld
	run_job
	eventually grep "charges are being kept in memory" "$CLUSTER_DIR/log/slurmctld.log"
	is_stored "$job" 0
	chmod 600 "$LEDGER"*
	eventually is_stored "$job"
	passes_check
}

@test "with a full disk, jobs run and their charges wait" {
	state=$CLUSTER_DIR/state
	cluster stop slurmctld
	cp -a "$state" "$BATS_TEST_TMPDIR"
	mount -t tmpfs -o size=8m tmpfs "$state" || skip "cannot mount a small disk here"
	cp -a "$BATS_TEST_TMPDIR/state/." "$state"
	restart_controller
	running --exclusive
	passes_check
	cat /dev/zero >"$state/filler" || true
	scancel "$job"
	eventually refuses "disk is full" sledger check
	is_charged "$job"
	rm "$state/filler"
	eventually is_stored "$job"
	passes_check
	cluster stop slurmctld
	cp -a "$state/." "$BATS_TEST_TMPDIR/state"
	umount "$state"
	cp -a "$BATS_TEST_TMPDIR/state/." "$state"
}

@test "a ledger that cannot be read at the start gives back its prices and settings once it can" {
	settle_on '[partition work]' 'node_rate = 100'
	running --exclusive
	settle_on '[partition work]' 'node_rate = 200'
	eventually has_recorded 'node_rate = 200'
	cluster stop slurmctld
	chmod 000 "$LEDGER"
	mv "$CLUSTER_DIR/etc/sledger.conf" "$BATS_TEST_TMPDIR"
	: >"$CLUSTER_DIR/log/slurmctld.log"
	cluster start slurmctld
	eventually grep -a "charges are being kept in memory" "$CLUSTER_DIR/log/slurmctld.log"
	chmod 600 "$LEDGER"*
	eventually grep -a "the last good settings stay in force" "$CLUSTER_DIR/log/slurmctld.log"
	scancel "$job"
	eventually shows '.entries[0].su_per_hour == 100' statement -j "$job"
	run_job
	eventually shows '.entries[0].su_per_hour == 200' statement -j "$job"
	mv "$BATS_TEST_TMPDIR/sledger.conf" "$CLUSTER_DIR/etc"
	settle_on
}

has_recorded() {
	has "$(in_ledger 'SELECT text FROM settings')" "$1"
}

@test "a damaged ledger is left as it is, and a restored backup gets back every run since" {
	sledger grant a 5000
	sledger backup "$BATS_TEST_TMPDIR/copy.db"
	run_job
	before=$job
	eventually is_in_slurmdbd "$before"
	cluster stop slurmctld
	head -c 100 /dev/urandom | dd of="$LEDGER" conv=notrunc status=none
	sum=$(cksum <"$LEDGER")
	cluster start slurmctld
	run_job
	refuses "is damaged" sledger check
	cluster stop slurmctld
	same "$(cksum <"$LEDGER")" "$sum"

	replace_ledger "$BATS_TEST_TMPDIR/copy.db"
	cluster start sledgerd
	eventually is_charged "$before"
	eventually is_charged "$job"
	shows '.accounts[0].allocation == 5000' balance -A a
	passes_check
}

@test "two clusters on one host stay apart" {
	run_job
	entries=$(sledger statement)
	(
		CLUSTER=other CLUSTER_PORT=$((${CLUSTER_PORT:-17100} + 50)) NODES=1 cluster_up
		trap cluster_down EXIT
		submit bob 600 -H --exclusive
		run_job
		eventually shows '.entries | length == 1 and .[0].cluster == "other"' statement
		eventually holds b 128
		same "$("$(dirname "$LEDGER")/../bin/sledger" statement | wc -l)" 2
	)
	same "$(sledger statement)" "$entries"
	holds b 0
}
