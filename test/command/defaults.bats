#!/usr/bin/env bats
# What an account may spend when nobody has set anything but "exhausted = hold".

load helpers

# Gives the ledger the tree that a controller would have recorded: ACCOUNT/PARENT...
accounts() {
	local pair

	sledger set --timezone UTC >/dev/null
	for pair; do
		sqlite3 sledger.db "INSERT INTO associations (account, user, partition_name, parent_account, id, shares, retired)
			VALUES ('${pair%/*}', '', '', '${pair#*/}', 0, 1, 0), ('${pair%/*}', 'ann', '', '', 0, 1, 0)"
	done
}

# can_spend ACCOUNT AMOUNT KIND [OPTION]...
can_spend() {
	shows ".accounts[0] | [.spendable, .limited_by.kind] == [$2, $3]" balance "$1" "${@:4}"
}

hold() {
	printf '%s\n' '[allocation]' 'exhausted = hold' "$@" >sledger.conf
}

@test "an account whose grants have ended has nothing left, unless the site says otherwise" {
	hold
	sledger grant a 10 --from 2025-01-01 --until 2025-12-31
	shows '.accounts[0] | .allocation == 0 and .exhausted and .step == "stopped"' balance a
	can_spend a 0 '"no_grant"'
	hold 'lapsed = unlimited'
	can_spend a null null
}

@test "a revocation never lifts the last limit, and set --allocation none does until the next grant" {
	hold
	sledger grant a 10
	sledger revoke 1
	can_spend a 0 '"no_grant"'
	sledger set a --allocation none
	can_spend a null null
	shows '.accounts[0].allocation == null' balance a --at "$(date -d '200 days' +%F)"
	sledger revoke "$(sledger grant a 5 --json | jq '.entries[0].id')"
	can_spend a 0 '"no_grant"'
}

@test "a sub-account whose only grant is revoked goes by its parent again" {
	hold
	accounts a/root sub/a
	sledger grant a 1000
	sledger revoke "$(sledger grant sub 10 --json | jq '.entries[0].id')"
	shows '.accounts[0] | .allocation == null and .spendable == 1000 and .limited_by.account == "a"' balance sub
}

@test "an account whose grant is yet to begin has nothing until then" {
	hold
	sledger grant a 10 --from "$(date -d '30 days' +%F)" --until "$(date -d '60 days' +%F)"
	can_spend a 0 '"no_grant"'
}

@test "an account with a grant in one unit has nothing in another, unless one above has a grant there" {
	hold '[unit gpu]' 'worth = 64'
	accounts a/root sub/a never/root
	sledger grant sub 1000
	can_spend sub 0 '"no_grant"' --unit gpu
	can_spend never null null --unit gpu
	sledger grant a 40 --unit gpu
	can_spend sub 40 '"grant"' --unit gpu
	# That a has no SU does not take away those of sub.
	can_spend a 0 '"no_grant"'
	shows '.accounts[0] | .spendable == 1000 and .exhausted == false' balance sub
}

@test "a unit with limited = no stays free for those who have no grant in it" {
	hold '[unit gpu]' 'limited = no'
	sledger grant a 1000
	can_spend a null null --unit gpu
	sledger grant a 5 --unit gpu
	can_spend a 5 '"grant"' --unit gpu
}

@test "a stop at 0% stops an account that has no grant" {
	accounts a/root sub/a
	sledger set a --stop-at 0%
	can_spend a 0 '"ladder"'
	can_spend sub 0 '"ladder"'
}

@test "spendable is the least that any limit above allows, and names that limit" {
	hold
	accounts a/root sub/a
	sledger grant a 1000
	sledger grant sub 50000
	shows '.accounts[0] | .available == 50000 and .spendable == 1000 and .limited_by.account == "a"' balance sub
	sledger set a --stop-at 130%
	can_spend sub 1300 '"ladder"'
	sledger cap sub ann 1%
	shows '.accounts[0].users[0] | .spendable == 500 and .limited_by.kind == "cap" and .limited_by.user == "ann"' balance sub
}

@test "only what is not carried over will lapse" {
	printf '[allocation]\ncarry_over = 50%%\n' >sledger.conf
	sledger grant a 1000
	shows '.accounts[0] | .will_lapse == 500 and .grants[0].will_lapse == 500' balance a
	printf '[allocation]\ncarry_over = once\n' >sledger.conf
	shows '.accounts[0].will_lapse == 0' balance a
}

@test "after an upgrade, check names each account that has become limited, and the past is as it was" {
	gzip -dc "$BATS_TEST_DIRNAME/../data/format-2.db.gz" >sledger.db
	chmod 600 sledger.db
	printf '[allocation]\nexhausted = hold\n[unit gpu]\nworth = 64\n' >sledger.conf
	named='[.checks[] | select(.check == "upgrade" and .status == "warning").detail | capture("(?<a>.*) has no valid grant in (?<u>\\w+)") | .a + " " + (.u | ascii_downcase)] | sort'
	limited=$(sledger balance --json | jq -c '[.accounts[] | .account as $a | ., .other_units[]? | select(.grants == [] and .allocation == 0) | $a + " " + .unit] | sort')
	so "$(jq length <<<"$limited") > 3"
	shows "$named == $limited" check
	shows '.accounts[0].allocation == null' balance b --unit gpu --period 2025Q1
	sledger grant b 5 --unit gpu
	sledger set b --allocation none
	shows "$named == $limited - [\"b gpu\", \"b su\"]" check
	faketime '31 days' sledger check --json | satisfies "$named == []"
}

@test "a negative grant that is amended after a close takes back the difference" {
	faketime 2025-01-05 sledger grant a 1000 --from 2025-01-01 --until 2025-12-31
	faketime 2025-01-05 sledger grant a -400 --from 2025-01-01 --until 2025-12-31
	faketime 2025-02-05 sledger close 2025-01
	faketime 2025-02-05 sledger amend 2 --amount -500
	shows '.accounts[0].allocation == 600' balance a --at 2025-01-31
	shows '.accounts[0].allocation == 500' balance a --at 2025-02-28
	shows '.summaries[0] | .grants == -100 and .closing == 500' statement a --period 2025-02
}

@test "an amended grant that the periods cut into parts keeps each part's use in its period" {
	printf '[allocation]\nperiod = year\n' >sledger.conf
	faketime 2025-01-05 sledger grant a 1200
	printf '[allocation]\nperiod = quarter\n' >sledger.conf
	sledger adjust a -300 --period 2025Q1
	sledger adjust a -150 --period 2025Q2
	faketime 2025-05-05 sledger close 2025-04
	faketime 2025-05-05 sledger amend 1 --amount 1600
	shows '.accounts[0] | .allocation == 400 and .used == 100' balance a --at 2025-05-31
}

@test "a negative grant that is yet to begin cannot be spent first" {
	hold '[item storage]' 'rate = 1'
	sledger grant a 1000 --until none
	sledger grant a -400 --from "$(date -d '30 days' +%F)" --until none
	can_spend a 600 '"grant"'
	sledger charge a 50 --item storage --from "$(date -d '40 days' +%F)"
	can_spend a 550 '"grant"'
}
