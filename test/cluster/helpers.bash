# A private cluster for one bats file, and the jobs and questions that its tests need.

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=test/helpers.bash
. "$here/../helpers.bash"

TWO_ACCOUNTS='add account a,b
add user alice,carol account=a
add user bob account=b'

# Takes the variables of tools/demo/cluster-config.
cluster_up() {
	CLUSTER_DIR=$(mktemp -d /tmp/sledger-test.XXXXXX)
	export CLUSTER_DIR
	ACCOUNTS=${ACCOUNTS:-$TWO_ACCOUNTS} cluster up "${CLUSTER_PORT:-17100}"
	export PATH=$CLUSTER_DIR/bin:$PATH LEDGER=$CLUSTER_DIR/state/sledger.db
}

cluster_down() {
	cluster down
	! mountpoint -q "$CLUSTER_DIR/state" || umount "$CLUSTER_DIR/state"
	[ -n "${KEEP:-}" ] || rm -rf "$CLUSTER_DIR"
}

cluster() {
	"$here/../../tools/demo/cluster" "$1" "$CLUSTER_DIR" "${@:2}"
}

teardown_file() {
	cluster_down
}

teardown() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || { squeue; grep -a 'sledger:\|fatal' "$CLUSTER_DIR/log/slurmctld.log" | tail; } || true
	cluster pid slurmctld >/dev/null || cluster start slurmctld
	clear_queue
}

# submit USER SECONDS [OPTION]...: prints the id of a job that sleeps.
submit() {
	local said

	said=$(as_user "$1" sbatch --parsable -o /dev/null -t 60 "${@:3}" --wrap "exec sleep $2" 2>&1) || {
		echo "${said:-sbatch ended with status $?}" >&2
		return 1
	}
	tail -n 1 <<<"$said"
}

# Sets $job to one of alice's that has run for long enough to cost something.
running() {
	job=$(submit alice 600 "$@")
	eventually is "$job" RUNNING
	sleep 1.1
}

# slurmdbd 22.05 can lose a run that is requeued before it has heard of the start.
running_and_recorded() {
	running "$@"
	eventually is_in_slurmdbd "$job" RUNNING
}

# Slurm makes a requeued job wait two minutes. A second is enough for slurmd to accept it again.
run_again() {
	eventually is "$1" PENDING
	sleep 1.1
	scontrol update "JobId=$1" StartTime=now
	eventually is "$1" RUNNING
	sleep 1.1
}

job_field() {
	squeue -h -t all -j "$1" -O "$2:200" | sed 's/ *$//'
}

is() {
	same "$(job_field "$1" State | sort -u)" "$2"
}

# waits JOB [WORDS]: does it wait for its allocation, for a reason that starts so?
waits() {
	has "$(job_field "$1" Reason)" "sledger: ${2:-needs}"
}

queue_is_empty() {
	local jobs

	jobs=$(squeue -h) && same "$jobs" ""
}

clear_queue() {
	squeue -h -o %F | sort -u | xargs -r scancel -Q
	eventually queue_is_empty
}

# Jobs stay queued while the partitions are down.
partitions() {
	scontrol update PartitionName=work State="$1"
	scontrol update PartitionName=gpu State="$1"
}

# Fills every CPU node with a job of root's, and prints its id.
occupy() {
	local job

	job=$(submit root 3000 -N "$(grep -c nid "$CLUSTER_DIR/etc/nodes")" --exclusive)
	eventually is "$job" RUNNING && echo "$job"
}

priority_of() {
	job_field "$1" PriorityLong
}

# Is each of these jobs ahead of the next?
in_order() {
	while (($# > 1)); do
		so "$(priority_of "$1") > $(priority_of "$2")" || return 1
		shift
	done
}

holds() {
	shows ".accounts[0].held | near($2; ${3:-0.000002})" balance -A "$1"
}

is_charged() {
	shows "[.entries[] | select(.kind == \"charge\")] | length == ${2:-1}" statement -j "$1"
}

is_live() {
	shows '.live' share
}

# Runs SQL on the ledger, which the daemons may have locked for a moment.
in_ledger() {
	sqlite3 -cmd '.timeout 20000' "file:$LEDGER?mode=rw" "$1"
}

lag_of() {
	in_ledger "SELECT lag FROM wallets WHERE account = '$1' AND user = ''"
}

# Puts a lag of 1000 SU in the checkpoint, which is far more than a test's jobs can add.
give_lag() {
	in_ledger "DELETE FROM wallets WHERE account = '$1' AND user = '';
		INSERT INTO wallets (account, user, partition_name, shortfall, lag) VALUES ('$1', '', '', 0, 1000e6)"
}

has_checkpoint_after() {
	so "$(in_ledger "SELECT value FROM meta WHERE key = 'checkpoint_at'") > $1"
}

# Has the controller on this host claimed the ledger, and published its view?
host_is() {
	same "$(in_ledger "SELECT value FROM meta WHERE key = 'host'")" "$1" && is_live
}

# Replaces all but the lines that the cluster itself needs.
settle_on() {
	sed -i '7,$d' "$CLUSTER_DIR/etc/sledger.conf"
	printf '%s\n' "$@" >>"$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
}

reconfigure() {
	eventually scontrol reconfigure
	await_refresh
}

# The last controller's view counts as live while it is recent, so this waits for a new one.
is_refreshed() {
	is_live && [ "$(segment).view" -nt "$CLUSTER_DIR/stopped" ]
}

# The first new view may come from a refresh that had already begun.
await_refresh() {
	for _ in 1 2; do
		touch "$CLUSTER_DIR/stopped"
		eventually is_refreshed
	done
}

restart_controller() {
	cluster stop slurmctld "${1:-TERM}"
	touch "$CLUSTER_DIR/stopped"
	cluster start slurmctld "${@:2}"
	eventually is_refreshed
}

# Slurm saves its jobs only every few seconds, and would use the ids that it had not saved again.
crash_controller() {
	local name=saved$RANDOM$RANDOM

	scancel "$(submit root 1 -H -J "$name")"
	eventually grep -qa "$name" "$CLUSTER_DIR/state/job_state"
	cluster stop slurmctld KILL
}

# replace_ledger [FILE]: the manual's steps of a restore, up to the start of sledgerd. While that
# runs, it might open the file when it is half written, or upgrade it before slurmctld does.
replace_ledger() {
	cluster stop sledgerd
	cluster stop slurmctld
	rm -f "$LEDGER"*
	[ -z "${1:-}" ] || install -m 600 -o 20000 "$1" "$LEDGER"
	cluster start slurmctld
}

# The controller must be stopped.
take_sledger_out() {
	cp "$CLUSTER_DIR/etc/slurm.conf" "$BATS_TEST_TMPDIR"
	sed -i 's|^PriorityType=.*|PriorityType=priority/multifactor|; /^JobCompType=/d' "$CLUSTER_DIR/etc/slurm.conf"
	cluster start slurmctld
}

put_sledger_back() {
	cp "$BATS_TEST_TMPDIR/slurm.conf" "$CLUSTER_DIR/etc"
	restart_controller TERM
}

# A check that fails names it too.
segment() {
	jq -er .segment < <(sledger check --quick --json)
}

# Sets $job to one of alice's that has run to its end.
run_job() {
	job=$(submit alice 1 --exclusive "$@")
	eventually is "$job" COMPLETED
}

# A short job's end can reach slurmdbd seconds before its start. Until then it has no eligible time,
# and sacct leaves it out of a range of time unless it is given a state.
is_in_slurmdbd() {
	same "$(SLURM_TIME_FORMAT=%s sacct -nXP -j "$1" -o State,Eligible | sed 's/|[1-9][0-9]*$//')" "${2:-COMPLETED}"
}

# await_row JOB STATE: Slurm 22.05 refuses to update a job while it asks slurmdbd for the job's row,
# and goes on refusing if it saves its state and stops in that moment.
await_row() {
	eventually is_in_slurmdbd "$@"
	eventually scontrol update "JobId=$1" Comment=
}

# While another process has the store's write lock, charges get no further than the segment.
block_store() {
	mkfifo "$BATS_TEST_TMPDIR/sql"
	sqlite3 "$LEDGER" <"$BATS_TEST_TMPDIR/sql" >"$BATS_TEST_TMPDIR/blocked" 3>&- &
	blocker=$!
	exec 4>"$BATS_TEST_TMPDIR/sql"
	printf '.bail on\n.timeout 20000\nBEGIN IMMEDIATE;\nSELECT 1;\n' >&4
	eventually test -s "$BATS_TEST_TMPDIR/blocked"
}

unblock_store() {
	exec 4>&-
	wait "$blocker"
}

# leave ACCOUNT SU: sets its allocation so that this much is left.
leave() {
	sledger set "$1" --allocation "$(sledger balance -A "$1" --json | jq ".accounts[0].used + $2 | . * 1e6 | round / 1e6")"
}

# By the cluster's clock, which may be fast.
now() {
	inside date +%s
}

is_past() {
	(($(now) > $1))
}

slurm_is_at_least() {
	so "$(slurmctld -V | sed -E 's/.* ([0-9]+\.[0-9]+).*/\1/') >= $1" >/dev/null
}

# The controller reports no fault, and has stored every charge.
is_settled() {
	same "$(sledger metrics | grep -E '^sledger_(controller_up|unsaved_charges|faults) ' | sort | xargs)" \
		"sledger_controller_up 1 sledger_faults 0 sledger_unsaved_charges 0"
}

# A controller writes no checkpoint until its search for lost runs is over. That search is a fault
# only once it has taken some seconds, so a controller can seem settled, and then not be.
has_searched_for_lost_runs() {
	local started

	started=$(SLURM_TIME_FORMAT=%s scontrol show config | sed -n 's/^BOOT_TIME *= //p')
	[ -n "$started" ] && has_checkpoint_after $((started - 1))
}

# These two wait for an event and then ask once, so that a ledger that is wrong for a while fails.
passes_check() {
	eventually has_searched_for_lost_runs && eventually is_settled && sledger check
}

agrees_with_sacct() {
	eventually slurmdbd_has_every_end && eventually is_settled && "$here/audit" "$@"
}

slurmdbd_has_every_end() {
	local ended known

	ended=$(squeue -h -t CA,CD,F,TO,NF,PR,OOM -o '%A %B' | awk '$2 != "n/a" { print $1 }' | sort -u) &&
		known=$(sacct -a -XnP -S now-300days -E now+300days -o JobIDRaw,End | grep -v Unknown | cut -d '|' -f 1 | sort -u) &&
		same "$(comm -23 <(echo "$ended") <(echo "$known") | xargs)" "" &&
		has_told_slurmdbd_all
}

has_told_slurmdbd_all() {
	same "$(squeue -h -t CG)" "" && has "$(sdiag)" "DBD Agent queue size: 0"
}
