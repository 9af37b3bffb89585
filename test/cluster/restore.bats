#!/usr/bin/env bats
# After a restore by the manual's steps, runs come back from slurmdbd and changes from the spare.

load helpers

setup_file() {
	cluster_up
}

books() {
	sledger balance -u --json | jq -c '.accounts | map({account, allocation, used, caps: (.users | map(.cap))})'
}

# restore SEGMENT [BACKUP]: as after a power loss.
restore() {
	cluster stop slurmctld
	rm -f "$1"*
	replace_ledger "${2:-}"
	cluster start sledgerd
}

@test "a restored ledger and an empty one have the day's grants, caps, refunds, tariffs and runs" {
	sledger grant a 1000
	sledger backup "$BATS_TEST_TMPDIR/night.db"
	run_job
	# shellcheck disable=SC2154 # run_job sets it
	refunded=$job
	printf '[partition work]\nnode_rate = 7200\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	run_job
	eventually is_charged "$refunded"
	eventually is_charged "$job"
	sledger grant a 500
	sledger cap a alice 700
	sledger refund "$refunded"
	eventually is_settled
	before=$(books)
	segment=$(segment)
	for backup in "$BATS_TEST_TMPDIR/night.db" ""; do
		restore "$segment" "$backup"
		eventually is_charged "$job"
		eventually is_settled
		same "$(books)" "$before"
	done
}
