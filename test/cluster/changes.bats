#!/usr/bin/env bats
# Changes through sledgerd: who may make which, and the API that a portal uses.

load helpers

# Alice is a member of a, carol its coordinator, dave an operator and erin an administrator.
setup_file() {
	NODES=1 SLEDGER_LINES=$'[item storage]\nrate = 1' ACCOUNTS="$TWO_ACCOUNTS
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
				[[ $status == 1 && $output =~ only\ |not\ a\ coordinator|may\ not ]]
			fi
		done
	done <<-END
		carol dave erin|cap a alice 10
		carol dave erin|cap sub u1 10%
		carol dave erin|cap a --all 10%
		dave erin|cap b bob 10
		carol erin|grant sub 5
		carol erin|grant sub -5
		carol erin|set sub --allocation 7
		carol erin|transfer a sub 5
		carol erin|revoke 2
		carol erin|amend 2 --amount 7
		erin|amend 1 --amount 7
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
		erin|set sub --price none
		erin|close 2025-01
		dave erin|refund 1
		dave erin|refund -S now-1hour -E now+1hour --percent 50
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

@test "an operator takes back refunds and adjustments, and a coordinator cannot" {
	batch=$(as_user dave sledger adjust sub 5 --json | jq -r .batch)
	refuses 'may not change that entry' as_user carol sledger revoke "$batch"
	AS=dave shows '.entries | map([.su, .author]) == [[-5, "dave"]]' revoke "$batch"
}

# The account's name and the entry's id are left out, since the caller typed those.
refusal_of() {
	local said

	said=$(as_user carol sledger "$@" 2>&1) && return 1
	sed -E 's/"[a-z]*"/NAME/' <<<"$said"
}

@test "a refusal is the same whatever somebody else's account holds, and whether it exists" {
	cd "$CLUSTER_DIR/work"
	for row in b,1 b,999999999999 b,-5000 nosuch,1; do
		printf 'account,su\nsub,1\n%s\n' $row >"$row.csv"
		refusal_of grant --file "$row.csv" --dry-run >"$row.said" &
	done
	refusal_of transfer b other 999999 >down.said &
	refusal_of transfer other nosuch 1 >across.said &
	refusal_of cap b nobody 5 >cap.said &
	wait
	same "$(sort ./*.said | uniq -c | tr -s ' ')" ' 7 sledger: you are not a coordinator of NAME'
	for change in 'revoke 3' 'revoke b4' 'revoke 5' 'revoke b9999' 'amend 3 --amount 1000' 'amend 9999 --amount 1'; do
		# shellcheck disable=SC2086 # it has several words
		same "$(refusal_of $change)" "$(refusal_of revoke 9999)"
	done
}

@test "a change that is forbidden never asks for the ledger's lock" {
	cd "$CLUSTER_DIR/work"
	{ echo account,su && yes b,1 | head -n 9000; } >rows.csv
	coproc sqlite3 -cmd '.timeout 5000' "$LEDGER"
	echo "BEGIN IMMEDIATE; SELECT 'locked';" >&"${COPROC[1]}"
	read -r locked <&"${COPROC[0]}"
	run as_user carol sledger grant --file rows.csv --dry-run
	echo .quit >&"${COPROC[1]}"
	same "$locked $output" 'locked sledger: you are not a coordinator of "b"'
}

@test "a coordinator may grant to a sub-account straight after adding it, up to a limit" {
	sacctmgr -i add account deep parent=sub
	as_user carol sledger grant deep 5
	{ echo account,su && yes deep,1 | head -n 500; } >"$CLUSTER_DIR/work/rows.csv"
	refuses "rows.csv:501: deep would have over 500 grants" as_user carol sledger grant --file rows.csv
	refuses 'must begin within 50 years' as_user carol sledger grant deep 1 --from 2140-01-01 --until none
}

@test "a coordinator cannot make money on a day, or in a unit, for which the parent has no grant" {
	day() { date -d "$1 days" +%F; }
	printf '[unit gpu]\nworth = 64\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	eventually sledger grant a 1 --unit gpu --dry-run
	refuses 'within the dates' as_user carol sledger grant deep 5 --unit gpu
	refuses 'within the dates' as_user carol sledger set deep --allocation none --unit gpu
	printf '[allocation]\nungranted = exhausted\nlapsed = unlimited\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
	sledger grant a 10 --from "$(day 300)" --until "$(day 330)"
	eventually refuses 'within the dates' as_user carol sledger grant deep 1000000 --until "$(day 300)" --dry-run
	id=$(as_user carol sledger grant deep 5 --from "$(day 300)" --until "$(day 330)" --json | jq '.entries[0].id')
	refuses "none in that unit on $(day 331)" as_user carol sledger amend "$id" --until none
	sed -i '/^\[unit gpu/,$d' "$CLUSTER_DIR/etc/sledger.conf"
	reconfigure
}

@test "a dry run says whose jobs will stop" {
	has "$(as_user carol sledger cap a alice 0 --dry-run)" 'leaves no SU to spend for alice in a,'
}

@test "from a login node, files and times are read and printed as on the controller" {
	cd "$CLUSTER_DIR/work"
	printf 'account,su,PI,reason\nsub,9,Ann,Förderung\n' | iconv -t UTF-16 >wide.csv
	AS=carol shows '.entries[0].reason == "Förderung"' grant --file wide.csv --encoding UTF-16 --ignore-columns PI --dry-run
	range=(statement -j 1 -S "$(date -d '-1 hour' +%FT%T)" -E now+1minute -P)
	same "$(as_user alice env TZ=Pacific/Kiritimati sledger "${range[@]}")" "$(TZ=America/Adak sledger "${range[@]}")"
	has "$(sledger "${range[@]}")" '|charge|'
}

@test "the API's replies are as described, and it refuses replays, altered bodies and floods" {
	eventually shows .live explain "$(submit alice 1 -H)"
	"$BATS_TEST_DIRNAME/../web/api" "$SERVER" "$(squeue -h -o %A)"
}

@test "the example portal grants each award once, amends it, and reads use" {
	cd "$CLUSTER_DIR/work"
	cp "$BATS_TEST_DIRNAME/../../doc/examples/portal-sync" .
	echo '[{"id": "award-17", "project": "other", "su": 12000.5, "from": "2037-02-15", "until": "2037-08-14"}]' >awards.json
	has "$(as_user erin ./portal-sync "$SERVER" awards.json "$(date +%Y)")" $'other: granted\na used '
	has "$(as_user erin ./portal-sync "$SERVER" awards.json "$(date +%Y)")" 'other: known'
	shows '.accounts[0].allocation == 12000.5' balance other --at 2037-03-01
	sed -i 's/2037-08-14/2037-11-30/' awards.json
	has "$(as_user erin ./portal-sync "$SERVER" awards.json "$(date +%Y)")" 'other: amended'
	shows '.accounts[0].grants | map(.amount) == [12000.5]' balance other --at 2037-11-30
}

@test "a role that is taken away is gone within seconds" {
	sacctmgr -i delete coordinator account=a names=carol
	sacctmgr -i modify user dave set AdminLevel=none
	PATIENCE=10 eventually refuses 'only coordinators' as_user carol sledger cap a alice 1 --dry-run
	PATIENCE=10 eventually refuses 'only coordinators' as_user dave sledger adjust a 1 --dry-run
}
