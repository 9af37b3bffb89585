#!/usr/bin/env bats
# A ledger that is restored, or lost, gets back what people had changed since.

load helpers

# ran JOB DATE: an hour of 100 cores for ann in a.
ran() {
	printf 'JobID|Account|User|Partition|State|Start|End|Elapsed|AllocTRES\n%s|a|ann|work|COMPLETED|%sT00:00:00|%sT01:00:00|01:00:00|cpu=100,node=1\n' "$1" "$2" "$2"
}

# As doc/operations.md says.
restore() {
	mkdir -p damaged && mv sledger.db* damaged
	install -m 600 "$1" sledger.db
}

books() {
	sledger statement --limit 0 --json | jq -c .entries
	sledger balance -u --json | jq -c '.accounts | map({account, allocation, used, users})'
}

change_everything() {
	sledger grant a 500 --key portal
	sledger revoke "$(sledger grant b 7 --json | jq '.entries[0].id')"
	sledger amend "$(sledger grant c 7 --until none --json | jq '.entries[0].id')" --amount 9
	sledger transfer a b 50
	sledger cap a ann 40%
	sledger set a --warn-at 50% --price "2 EUR"
	sledger adjust a -3
	sledger refund 1 --percent 50
}

@test "a restored ledger has every change since its backup, under the same ids and keys" {
	sledger grant a 1000
	ran 1 "$(date +%F)" | sledger import -
	sledger backup night.db
	change_everything
	before=$(books)
	restore night.db
	same "$(books)" "$before"
	sledger grant a 500 --key portal
	same "$(books)" "$before"
	sledger check
	restore night.db
	same "$(books)" "$before"
}

@test "a refund comes back with its run, which is then not charged again" {
	sledger grant a 1000
	sledger backup night.db
	{ ran 1 "$(date +%F)" && ran 2 "$(date +%F)" | tail -n 1; } >runs
	sledger import runs
	sledger refund 2
	restore night.db
	refuses "run that import again" sledger check
	shows '.runs == 1 and .duplicates == 1' import runs
	shows '.accounts[0].used == 100' balance a
	sledger check
}

@test "an empty ledger gets all changes back, with the time zone and the identity" {
	TZ=Asia/Tokyo sledger grant a 1000 --period 2025Q1
	before=$(sledger statement --json | jq -c '.entries[0]'; sledger balance --period 2025Q1 --json | jq .start)
	rm sledger.db*
	sledger grant b 1
	same "$(sledger statement --json | jq -c '.entries[0]'; sledger balance --period 2025Q1 --json | jq .start)" "$before"
	shows '[.checks[] | select(.check == "journal").status] == ["ok"]' check
}

@test "a close comes back, and the runs that it covered count in their month again" {
	sledger grant a 1000 --period 2025Q1
	sledger backup night.db
	ran 1 2025-03-10 >runs
	sledger import runs
	sledger close 2025-03
	restore night.db
	refuses "closed" sledger grant a 1 --period 2025Q1
	sledger import runs
	shows '.accounts[0].used == 100' balance a --period 2025Q1
}

@test "changes come back once, where the restored ledger has given their ids to others" {
	sledger grant a 1000
	sledger backup night.db
	sledger revoke "$(sledger grant a 20 --json | jq '.entries[0].id')"
	sledger grant a 3
	mv sledger.changes kept
	restore night.db
	sledger grant a 400
	sledger grant a 50000
	mv kept sledger.changes
	shows '.accounts[0].allocation == 51403' balance a
	restore night.db
	shows '.accounts[0].allocation == 51403' balance a
	sledger check
}

@test "another ledger gets none of the changes, and the first gets them when it is back" {
	sledger grant a 1000
	sledger backup night.db
	sledger grant a 20
	sledger grant a 7 --ledger other.db
	restore other.db
	sledger grant a 1
	shows '.accounts[0].allocation == 8' balance a
	restore night.db
	shows '.accounts[0].allocation == 1020' balance a
}

@test "a spare that is damaged or has gone is made again, and one that cannot be written is named" {
	sledger grant a 1000
	sledger backup night.db
	sledger grant a 20
	dd if=/dev/zero of=sledger.changes bs=100 count=1 conv=notrunc status=none
	sledger check
	restore night.db
	shows '.accounts[0].allocation == 1020' balance a
	rm sledger.changes
	sledger grant a 3
	same "$(stat -c %a sledger.changes)" 600
	restore night.db
	shows '.accounts[0].allocation == 1023' balance a
	rm sledger.changes && mkdir sledger.changes
	sledger grant a 4
	refuses "changes are not being kept a second time" sledger check
}

@test "the spare can be copied while it is in use, and kept on another disk" {
	sledger grant a 1000
	sledger backup night.db
	mkdir elsewhere && mv sledger.changes elsewhere/kept && ln -s elsewhere/kept sledger.changes
	sledger grant a 20
	sledger backup --ledger sledger.changes copy
	test -L sledger.changes
	restore night.db
	mv copy sledger.changes
	shows '.accounts[0].allocation == 1020' balance a
}

@test "a dry run and a refused change leave nothing to come back" {
	sledger grant a 1000
	sledger backup night.db
	sledger grant a 20 --dry-run
	refuses "only" sledger transfer a b 5000
	restore night.db
	shows '.entries | length == 1' statement
}

@test "a backup of an earlier format gets the changes that were made since the upgrade" {
	gzip -dc "$BATS_TEST_DIRNAME/../data/format-2.db.gz" >night.db
	install -m 600 night.db sledger.db
	sledger grant fresh 20
	before=$(sledger statement --limit 0 --json | jq -c .entries)
	restore night.db
	same "$(sledger statement --limit 0 --json | jq -c .entries)" "$before"
}

@test "check notices an edited grant, a deleted entry and a missing guard" {
	sledger grant a 1000
	sledger cap a ann 5
	sledger backup whole.db
	for edit in "UPDATE journal SET su = su * 100 WHERE id = 1:has been changed" "DELETE FROM journal WHERE id = 2:wrote 2 entries" "SELECT 1:a trigger"; do
		cp whole.db edited.db
		sqlite3 edited.db "DROP TRIGGER journal_never_changes; DROP TRIGGER journal_never_shrinks; ${edit%:*}"
		refuses "${edit#*:}" sledger check --ledger edited.db
	done
}
