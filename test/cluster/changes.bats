#!/usr/bin/env bats
# Changes through sledgerd: who may make which, and the API that a portal uses.

load helpers

# Alice is a member of a, carol its coordinator, dave an operator and erin an administrator.
setup_file() {
	NODES=1 ACCOUNTS="$TWO_ACCOUNTS
add account sub parent=a
add account other parent=b
add user u1 account=sub
add user dave,erin account=b
add coordinator account=a names=carol
modify user dave set AdminLevel=operator
modify user erin set AdminLevel=administrator" cluster_up
	export SERVER=127.0.0.1:$((${CLUSTER_PORT:-17100} + 3)) MUNGE_SOCKET=$CLUSTER_DIR/munge/socket
	refuses 'has not set changes = yes' as_user erin sledger grant a 1
	printf '[server]\nchanges = yes\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	cluster stop sledgerd
	cluster start sledgerd
	for account in a sub b other; do
		sledger grant $account 1000
	done
	eventually is_charged "$(submit alice 1)"
}

entries() {
	sledger statement --json | jq '.entries | length'
}

@test "each role may make its own changes, and no others" {
	before=$(entries)
	while IFS='|' read -r allowed change; do
		for user in u2 alice carol dave erin; do
			# shellcheck disable=SC2086 # it has several words
			run as_user $user sledger $change --dry-run
			echo "$user: $change: $output"
			if [[ $allowed == *$user* ]]; then
				same "$status" 0
			else
				[[ $status == 1 && $output =~ only\ |not\ a\ coordinator ]]
			fi
		done
	done <<-END
		carol dave erin|cap a alice 10
		carol dave erin|cap sub u1 10%
		dave erin|cap b bob 10
		carol erin|grant sub 5
		carol erin|grant sub -5
		carol erin|set sub --allocation 7
		carol erin|transfer a sub 5
		carol erin|revoke 2
		erin|revoke 1
		erin|revoke 4
		erin|grant a 5
		erin|grant other 5
		erin|grant new 5 --force
		erin|set a --allocation none
		erin|transfer b sub 5
		erin|transfer sub b 5
		erin|set sub --stop-at none
		erin|set sub --value 5
		erin|close 2025-01
		dave erin|refund 1
		dave erin|adjust a 5
		dave erin|adjust sub 5
	END
	same "$(entries)" "$before"
}

@test "a change records who made it, and a file is all or nothing" {
	AS=carol shows '.entries[0].author == "carol"' cap a alice 250
	printf 'account;su\nsub;1\na;2\n' >"$CLUSTER_DIR/work/grants.csv"
	refuses 'only the grants of accounts under' as_user carol sledger grant --file grants.csv
	shows '.accounts[0].allocation == 1000' balance sub
	AS=erin shows '[.entries[] | [.su, .author]] == [[1, "erin"], [2, "erin"]]' grant --file grants.csv
	refuses 'only root and SlurmUser' as_user erin sledger import grants.csv
}

@test "a key repeats only its own caller's change" {
	AS=carol shows '.repeated == 0' grant sub 3 --key one
	AS=carol shows '.repeated == 1' grant sub 3 --key one
	AS=erin shows '.repeated == 0' grant b 4 --key one
}

@test "a coordinator cannot make money where nothing runs without a grant" {
	sacctmgr -i add account deep parent=sub
	printf '[allocation]\nungranted = exhausted\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	eventually refuses 'within the dates' as_user carol sledger grant deep 5 --until 2040-01-01 --dry-run
	as_user carol sledger grant deep 5
	sed -i '$d' "$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
}

@test "the API's replies are as described, and it refuses replays, altered bodies and floods" {
	eventually shows .live explain "$(submit alice 1 -H)"
	"$BATS_TEST_DIRNAME/../web/api" "$SERVER" "$(squeue -h -o %A)"
}

@test "the example portal grants each award once, and reads use" {
	cd "$CLUSTER_DIR/work"
	cp "$BATS_TEST_DIRNAME/../../doc/examples/portal-sync" .
	echo '[{"id": "award-17", "project": "other", "su": 12000.5, "from": "2037-02-15", "until": "2037-08-14"}]' >awards.json
	has "$(as_user erin ./portal-sync "$SERVER" awards.json "$(date +%Y)")" $'other: granted\na used '
	has "$(as_user erin ./portal-sync "$SERVER" awards.json "$(date +%Y)")" 'other: known'
	shows '.accounts[0].allocation == 12000.5' balance other --at 2037-03-01
}

@test "a role that is taken away is gone within seconds" {
	sacctmgr -i delete coordinator account=a names=carol
	sacctmgr -i modify user dave set AdminLevel=none
	PATIENCE=10 eventually refuses 'only coordinators' as_user carol sledger cap a alice 1 --dry-run
	PATIENCE=10 eventually refuses 'only coordinators' as_user dave sledger adjust a 1 --dry-run
}
