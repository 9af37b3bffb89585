#!/usr/bin/env bats
# A busy cluster goes from an earlier release to this one and back, by the steps of doc/install.md. The tests run in order.

load helpers

# The last release, which wrote format 2. FROM_FORMAT=1 tries the one before.
FROM_FORMAT=${FROM_FORMAT:-2}
COMMITS=([1]=a02c52d [2]=691f434)
RELEASE=${COMMITS[FROM_FORMAT]}

has_history() {
	git -C "$BATS_TEST_DIRNAME/../.." cat-file -e "$RELEASE"
}

# From the repository's history, for the same Slurm as this build.
build_old_release() {
	local slurm_source

	slurm_source=$(sed -n 's/^SLURM_SOURCE = //p' "$NEW/Makefile")
	mkdir -p "$OLD"
	git -C "$BATS_TEST_DIRNAME/../.." archive "$RELEASE" | tar -x -C "$OLD"
	(cd "$OLD" && autoreconf -i && ./configure --with-slurm-source="$slurm_source" CFLAGS=-O0 && make) >"$OLD.log" 2>&1
}

setup_file() {
	has_history || return 0
	export NEW=${SLEDGER_BUILD:-$(realpath "$BATS_TEST_DIRNAME/../../build")}
	export OLD=$NEW/release-$RELEASE
	[ -e "$OLD/priority_sledger.so" ] || build_old_release
	SLEDGER_BUILD=$OLD SLEDGER_LINES=$'[allocation]\nexhausted = hold' cluster_up
}

teardown_file() {
	[ -z "${CLUSTER_DIR:-}" ] || cluster_down
}

# Bats 1.8 takes a skip in setup_file for a failure.
setup() {
	has_history || skip "this checkout lacks the history"
}

teardown() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || { squeue -o '%i %j %T %r' && grep -a 'sledger:\|fatal' "$CLUSTER_DIR/log/slurmctld.log" | tail; } || true
}

# As a package manager does, so that running programs keep their old files.
install_from() {
	cp --remove-destination "$1"/{sledger,sledgerd,{lib,jobcomp_,priority_,job_submit_,spank_}sledger.so} "$CLUSTER_DIR/sledger"
}

id_of() {
	squeue -h -t all -n "$1" -o %i
}

is_held_by_us() {
	has "$(job_field "$(id_of "$1")" Reason)" "sledger: needs"
}

# What both releases say of the entries that were there before the upgrade, and of an account with no running job.
old_books() {
	sledger statement --json | jq -c "[.entries[] | select(.id <= $(cat "$BATS_FILE_TMPDIR/last")) | [.id, .time, .kind, .job_id, .account, .user, .su]] | sort"
	sledger balance -A b --json | jq -c '.accounts[0] | [.allocation, .used]'
}

@test "the old release has history, and running, pending and held jobs" {
	sledger grant a 2000
	sledger grant b 100
	run_job
	eventually is_charged "$job"
	sledger refund "$job"
	job=$(submit bob 1 -n 4 -t 10)
	eventually is_charged "$job"
	sledger adjust b -5
	running -J long --exclusive
	running -J ends-unseen --exclusive
	submit alice 1 -J pending --exclusive -d "afterany:$(id_of long)"
	submit carol 1 -J held-by-owner --exclusive --hold
	submit bob 1 -J held-by-us --exclusive
	eventually is_held_by_us held-by-us
	sledger statement --json | jq '[.entries[].id] | max' >"$BATS_FILE_TMPDIR/last"
	old_books >"$BATS_FILE_TMPDIR/books"
	same "$(in_ledger 'PRAGMA user_version')" "$FROM_FORMAT"
}

@test "the upgrade keeps each entry, balance and hold, and a charge that was on its way" {
	install_from "$NEW"
	refuses "earlier format" sledger balance
	block_store
	scancel "$(id_of ends-unseen)"
	eventually is "$(id_of ends-unseen)" CANCELLED
	cluster stop slurmctld
	unblock_store
	cluster start slurmctld
	eventually grep -a "upgraded the ledger" "$CLUSTER_DIR/log/slurmctld.log"
	cluster stop sledgerd
	cluster start sledgerd
	eventually is_live
	eventually is_charged "$(id_of ends-unseen)"
	same "$(old_books)" "$(cat "$BATS_FILE_TMPDIR/books")"
	eventually shows '.accounts[0] | .used + .held | near(3 * 128; 2)' balance a
	eventually is_held_by_us held-by-us
	same "$(job_field "$(id_of held-by-owner)" Reason)" JobHeldUser
}

@test "the old command works from a login node, and refuses the new ledger itself" {
	cp "$OLD/sledger" "$CLUSTER_DIR/sledger/old"
	old() {
		as_user alice inside "$CLUSTER_DIR/sledger/old" "$@"
	}
	old balance -A a --json | satisfies '.accounts[0].allocation == 2000'
	has "$(old balance -u)" alice
	has "$(old statement)" refund
	has "$(old share)" a
	has "$(old explain "$(id_of pending)")" "$(id_of pending)"
	has "$(old receipt "$(id_of ends-unseen)")" "is returned"
	has "$(old quote -t 60 --exclusive)" 128
	refuses "upgrade sledger" inside "$CLUSTER_DIR/sledger/old" grant a 1
}

@test "the jobs from before all run, and each is charged once" {
	sledger grant b 100
	scontrol release "$(id_of held-by-owner)"
	scancel "$(id_of long)"
	for name in long pending held-by-owner held-by-us; do
		eventually is_charged "$(id_of $name)"
	done
	agrees_with_sacct
	passes_check
}

@test "going back finds the runs since the upgrade again" {
	cluster stop sledgerd
	cluster stop slurmctld
	install_from "$OLD"
	rm -f "$LEDGER"-{wal,shm}
	mv "$LEDGER.format-$FROM_FORMAT" "$LEDGER"
	cluster start slurmctld
	cluster start sledgerd
	for name in ends-unseen long pending held-by-owner held-by-us; do
		eventually is_charged "$(id_of $name)"
	done
	agrees_with_sacct
	shows '.accounts[0].allocation == 100' balance -A b
}
