#!/usr/bin/env bats
# A backup controller takes the ledger over, and hands it back.

load helpers

setup_file() {
	# After a takeover, Slurm 22.05 may start jobs by backfill alone.
	BACKUP=1 SLURM_LINES='SlurmctldTimeout=4
SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2' SLEDGER_LINES='[allocation]
exhausted = hold' cluster_up
}

@test "a ledger that two hosts share has no write-ahead log" {
	eventually host_is 0x7f000001
	same "$(in_ledger 'PRAGMA journal_mode')" delete
}

@test "jobs, payments and holds carry through a takeover and a hand-back" {
	sledger grant a 300
	first=$(submit alice 600 --exclusive)
	second=$(submit alice 600 --exclusive)
	held=$(submit alice 1 --exclusive)
	eventually is "$second" RUNNING
	restart_controller
	cluster stop slurmctld KILL
	eventually host_is 0x7f000002
	eventually holds a 256 4
	shows '.accounts[0].waiting == 128' balance -A a
	has "$(job_field "$held" Reason)" "sledger: needs 128 SU"
	scancel "$first"
	eventually is_charged "$first"
	eventually is_charged "$held"

	cluster start slurmctld
	# Slurm 26.05 takes half a minute to hand back.
	PATIENCE=90 eventually host_is 0x7f000001
	scancel "$second"
	eventually is_charged "$second"
	eventually holds a 0
	shows '[.entries[] | select(.kind == "charge")] | length == 3' statement
	passes_check
}

@test "a primary that stalls and comes back gets the ledger again" {
	sledger grant b 1000
	kill -STOP "$(cluster pid slurmctld)"
	PATIENCE=90 eventually host_is 0x7f000002 || status=$?
	kill -CONT "$(cluster pid slurmctld)"
	same "${status:-0}" 0
	job=$(eventually submit bob 0 -H && submit bob 1)
	PATIENCE=120 eventually is_charged "$job"
	PATIENCE=120 eventually host_is 0x7f000001
}

@test "a host that had the cluster before takes the ledger's lags, and not those of its last turn" {
	cluster stop backup
	cluster stop slurmctld
	give_lag a
	stopped=$(now)
	eventually is_past "$stopped"
	cluster start slurmctld
	cluster start backup
	eventually has_checkpoint_after "$stopped"
	so "$(lag_of a) > 900e6"
}

@test "nor does it admit a job on the balances of its last turn" {
	sledger grant b 1000
	await_refresh
	cluster stop backup
	cluster stop slurmctld
	chmod 000 "$LEDGER"
	cluster start slurmctld
	job=$(submit bob 1)
	eventually waits "$job" "the ledger cannot be read"
	chmod 600 "$LEDGER"
	eventually is_charged "$job"
}

@test "the command tries the next controller when the first does not answer" {
	sed -i 's/^listen = .*/&\nhosts = 127.0.0.2, 127.0.0.1/' "$CLUSTER_DIR/etc/sledger.conf"
	AS=alice shows '.accounts[0].allocation == 300' balance
}
