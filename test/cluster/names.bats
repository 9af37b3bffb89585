#!/usr/bin/env bats
# Names that come to mean something else in Slurm.

load helpers

setup_file() {
	NODES=1 ACCOUNTS="$TWO_ACCOUNTS
add account x parent=a
add user u1 account=a,x" cluster_up
}

has_parent() {
	shows ".accounts[] | select(.account == \"$1\") | .parent == \"$2\"" balance -A "$2"
}

is_retired() {
	same "$(in_ledger "SELECT retired FROM associations WHERE account = '$1' AND user = ''")" 1
}

has_cap() {
	shows "[.accounts[0].users[] | select(.user == \"$1\") | .cap] == [$2]" balance a
}

@test "a user who is renamed keeps their cap, and it stops their jobs" {
	sledger grant a 1000
	sledger cap a carol 5
	sacctmgr -i modify user carol set newname=dave
	eventually has_cap dave 5
	job=$(submit dave 1 -n 128)
	eventually shows '.accounts[0].waiting > 5' balance a
	is "$job" PENDING
}

@test "a deleted account's use stays with its parent when its name is used again under another" {
	last_month=$(date -d "$(date +%Y-%m-01) -1 month" +%Y-%m)
	printf 'JobID|Account|User|Start|End|NCPUS|Partition\n9001|x|u1|%s-10T00:00:00|%s-10T01:00:00|40|work\n' "$last_month" "$last_month" | sledger import - --unpriced guess
	sledger adjust x -100
	sacctmgr -i delete user u1 account=x
	sacctmgr -i delete account x
	eventually is_retired x
	sacctmgr -i add account x parent=b
	eventually has_parent x b
	sledger adjust x -7
	for expected in "a:$last_month:40" "b:$last_month:0" "a:$(date +%Y-%m):100" "b:$(date +%Y-%m):7"; do
		IFS=: read -r account month used <<<"$expected"
		shows "([.rows[].su] | add // 0) == $used" usage -A "$account" --period "$month"
	done
	shows '.accounts[0].used | IN(100, 140)' balance a
	shows '.accounts[0].used == 7' balance b
}
