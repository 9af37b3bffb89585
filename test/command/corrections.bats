#!/usr/bin/env bats
# Amendments, refunds, and taking changes back, with no controller.

load helpers

HEADER='JobID|Account|User|Start|End|NCPUS|State|NodeList'

# Four runs of 100 SU on 2 March 2025. An outage from 09:00 to 11:00 touches the first three.
four_runs() {
	cat >runs.txt <<-END
		$HEADER
		1|a|ann|2025-03-02T00:00:00|2025-03-02T10:00:00|10|FAILED|nid[01-02]
		2|a|ann|2025-03-02T08:00:00|2025-03-02T18:00:00|10|COMPLETED|nid02
		3|a|bob|2025-03-02T10:30:00|2025-03-02T20:30:00|10|CANCELLED by 0|nid07
		4|a|bob|2025-03-02T11:00:00|2025-03-02T21:00:00|10|FAILED|nid01
	END
	sledger import runs.txt >/dev/null
}

has_used() {
	shows ".accounts[0].used == $1" balance -A "${2:-a}" --period 2025Q1
}

batch_of() {
	sledger "$@" --json | jq -er .batch
}

@test "an amended grant keeps its id and its use, and a closed month stays as it was" {
	sledger grant a 10000 --from 2025-10-01 --until 2025-12-31
	printf '%s\n1|a|ann|2025-10-02T00:00:00|2025-10-02T10:00:00|300|COMPLETED|n1\n' "$HEADER" | sledger import -
	sledger close 2025-10
	october=$(sledger balance --at 2025-10-31 --json)
	shows '.entries | map([.kind, .amends, .su, .amount, .until, .reason]) == [["amend", 1, 0, 10000, "2026-03-31", "grant 1 was 10000 for 2025-10-01 to 2025-12-31"]]' amend 1 --until 2026-03-31
	shows '.accounts[0].grants | map([.id, .amount, .left]) == [[1, 10000, 7000]]' balance --at 2026-03-31
	shows '.entries[0].su == -4000' amend 1 --amount 6,000 --until none
	shows '.accounts[0].available == 3000' balance
	same "$(sledger balance --at 2025-10-31 --json)" "$october"
	refuses 'first day cannot move' sledger amend 1 --from 2025-11-01
	refuses 'would end in a month that is closed' sledger amend 1 --until 2025-10-15
	refuses 'not made by sledger grant' sledger amend 2 --amount 1
	refuses 'no grant 99' sledger amend 99 --amount 1
	refuses 'give --amount' sledger amend 1
	sledger check
}

@test "revoking an amendment brings the old terms back, and revoking a grant takes all that it has become" {
	sledger grant a 100 --until 2037-01-01
	sledger grant a -60 --until 2037-01-01
	refuses 'below zero' sledger amend 1 --amount 50
	refuses 'below zero' sledger amend 1 --until 2038-01-01
	sledger revoke 2
	first=$(batch_of amend 1 --amount 200)
	second=$(batch_of amend 1 --amount 300)
	refuses 'changed again' sledger revoke "$first"
	sledger revoke "$second"
	shows '.accounts[0].allocation == 200' balance
	shows '.entries | map(.su) == [-200]' revoke 1
	refuses 'has been revoked' sledger amend 1 --amount 5
}

@test "a list with keys amends what has changed, and only that" {
	list() { printf 'key,account,amount,from,until,every\nk1,a,%s,2037-01-01,%s,\nk2,b,10,2037-01-01,%s,month\n' "$@"; }
	list 100 2037-06-30 2037-02-28 | sledger grant --file -
	list 150 2037-09-30 2037-02-28 | refuses 'pass --amend' sledger grant --file -
	list 150 2037-09-30 2037-03-31 | shows '.repeated == 2 and (.entries | map(.kind) == ["amend", "grant", "grant", "grant"])' grant --file - --amend
	list 150 2037-09-30 2037-03-31 | shows '.batch == null' grant --file - --amend
	list 150 2037-09-30 2037-03-31 | shows '.batch == null' grant --file -
	shows '.accounts | map(.allocation) == [150, 10]' balance --at 2037-03-15
	list 150 2037-09-30 2037-01-31 | sledger grant --file - --amend
	shows '.accounts | map(.allocation) == [150, 0]' balance --at 2037-03-15
	shows '.entries | map([.amount, .from, .until]) == [[70, "2037-01-01", "2037-09-30"]]' grant a 70 --key k1 --amend
	refuses 'not that of a grant to this account' sledger grant b 70 --key k1 --amend
	refuses 'by its key' sledger grant a 70 --amend
}

@test "a cap for all holds for each member who has none of their own" {
	sledger grant a 1000
	sledger adjust a -1 -u ann
	sledger adjust a -1 -u bob
	shows '.previous == "none"' cap a --all 25%
	sledger cap a bob 600
	shows '.accounts[0].users | map(.cap) == [250, 600]' balance
	shows '.previous == "600"' cap a bob none
	shows '.previous == "25%"' cap a --all 100
	shows '.accounts[0].users | map(.cap) == [100, 100]' balance
	refuses 'ACCOUNT --all CAP' sledger cap a ann --all 5
	refuses 'ACCOUNT USER CAP' sledger cap a ann
}

@test "an outage's refund takes the runs of its time, nodes and states" {
	four_runs
	outage=(refund -S 2025-03-02T09:00 -E 2025-03-02T11:00 --dry-run)
	shows '.entries | map(.job_id) == [1, 2, 3]' "${outage[@]}"
	shows '.entries | map(.job_id) == [1, 2]' "${outage[@]}" --nodes 'nid[02-06]'
	shows '.entries | map(.job_id) == [1, 3]' "${outage[@]}" --state failed,CA
	shows '(.entries | map([.job_id, .su]) == [[1, 25]]) and .balances[0].after.used == 375' "${outage[@]}" --nodes nid02 --state F --percent 25
	refuses 'no such run' sledger "${outage[@]}" --nodes gpu1
	refuses 'no run ends in the state "broken"' sledger "${outage[@]}" --state broken
	refuses 'nodes cannot be' sledger "${outage[@]}" --nodes 'nid[1-'
	refuses 'not both' sledger "${outage[@]}" 1
	refuses '-S TIME -E TIME' sledger refund --nodes nid01
	has_used 400
}

@test "a refund says which runs it could not judge" {
	four_runs
	printf 'JobID|Account|Start|End|NCPUS\n5|a|2025-03-02T09:00:00|2025-03-02T10:00:00|1\n' | sledger import -
	has "$(sledger refund -S 2025-03-02T09:00 -E 2025-03-02T11:00 --nodes nid07)" 'such as job 5, so they are left out'
}

@test "many jobs are refunded all or none, and no run by more than it cost" {
	four_runs
	refuses 'no such charge for job 9' sledger refund 1 2 9
	refuses 'percent cannot be' sledger refund 1 --percent 101
	has_used 400
	shows '.entries | map(.su) == [30, 30]' refund 1 2 2 --percent 30
	shows '.entries | map([.job_id, .su]) == [[3, 30]]' refund 2,3 --percent 30%
	shows '.entries | map(.su) == [70]' refund 1
	refuses 'refunded already' sledger refund 1 2 --percent 10
	has_used 240
}

@test "a part that is refunded stays that part when the run is repriced" {
	four_runs
	sledger refund 1 --percent 25
	printf '[partition DEFAULT]\ncore_rate = 2\n' >sledger.conf
	shows '.changed == 4' reprice -S 2025-03-01 -E 2025-04-01
	shows '.changed == 0' reprice -S 2025-03-01 -E 2025-04-01
	has_used 750
	shows '.entries[0].su == 150' refund 1
}

@test "a batch of refunds or an adjustment is taken back in one step, and can be made again" {
	four_runs
	batch=$(batch_of refund 1 2 3 --percent 50)
	later=$(batch_of refund 3)
	refuses "revoke ${later#b} first" sledger revoke "$batch"
	sledger revoke "$later"
	shows '.entries | map(.su) == [-50, -50, -50]' revoke "$batch"
	has_used 400
	refuses 'revoked already' sledger revoke "$batch"
	refuses 'is no grant, refund' sledger revoke 1
	sledger revoke "$(batch_of adjust a 30 --period 2025Q1)"
	shows '.entries | map(.su) == [100]' refund 1
	has_used 300
	sledger check
}

@test "a wrong reconcile --fix is taken back in one step, and a right one can follow" {
	four_runs
	{
		sed '/^1|/s/|10|/|2|/; /^2|/s/|a|/|b|/' runs.txt
		echo '5|a|ann|2025-03-02T12:00:00|2025-03-02T13:00:00|7|COMPLETED|nid01'
	} >other.txt
	batch=$(batch_of reconcile other.txt --fix)
	has_used 227
	sledger revoke "$batch"
	has_used 400
	has_used 0 b
	sledger reconcile runs.txt
	shows '.changed == 0' reprice -S 2025-03-01 -E 2025-04-01
	sledger reconcile other.txt --fix
	has_used 227
	has_used 100 b
	sledger check
}

@test "what is taken back in a closed month counts today" {
	four_runs
	batch=$(batch_of refund 1)
	sledger close 2025-03
	sledger revoke "$batch"
	has_used 300
	shows '.accounts[0].used == 100' balance -A a
}

@test "the manual's changes work" {
	manual=$BATS_TEST_DIRNAME/../../doc/changes.md
	blocks() { awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' "$manual"; }
	printf '[unit gpu]\nworth = 64\n' >sledger.conf
	blocks csv >awards.csv
	sledger grant --file awards.csv
	printf '%s\n' "$HEADER" '1234|astro|ann|2026-11-02T00:00:00|2026-11-02T10:00:00|10|FAILED|n1' '1235|climate|bob|2026-11-03T00:00:00|2026-11-03T10:00:00|10|COMPLETED|n2' | sledger import -
	blocks sh | TZ=UTC bash -e
	shows '.accounts[0].grants | map([.amount, .until]) == [[12000, "2027-08-14"]]' balance astro --at 2027-03-01
	shows '.accounts[0].used == 50' balance astro --period 2026Q4
}
