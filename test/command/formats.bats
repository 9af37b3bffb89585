#!/usr/bin/env bats
# A stored ledger of each format, with what its own release said of it.

load helpers

unpack() {
	gzip -dc "$BATS_TEST_DIRNAME/../data/$1.db.gz" >sledger.db
	chmod 600 sledger.db
}

# says_again FILE: each line has a command's arguments, and JSON of which nothing may have changed.
says_again() {
	local line arguments

	while read -r line; do
		mapfile -t arguments < <(jq -r '.arguments[]' <<<"$line")
		jq -r .settings <<<"$line" >sledger.conf
		shows "def has_all(\$old): if \$old | iterables then (type == \"object\" or length == (\$old | length)) and (. as \$new | \$old | keys | all(. as \$key | \$new[\$key] | has_all(\$old[\$key])))
			else false end // (. == \$old); has_all($(jq -c .said <<<"$line"))" "${arguments[@]}" --config sledger.conf
	done < <(gzip -dc "$BATS_TEST_DIRNAME/../data/$1.jsonl.gz")
}

@test "a ledger of format 1 that a controller has served opens whole, and its old file is kept" {
	unpack format-1
	shows "$(cat "$BATS_TEST_DIRNAME/../data/format-1.json") as \$stored | [.entries, \$stored.entries] | transpose
		| all(.[0] as \$now | .[1] | to_entries | all(\$now[.key] == .value))" statement
	shows '[.checks[] | select(.check == "journal").status] == ["ok"]' check
	shows '.accounts[0] | .allocation == 24000 and (.users | map(.user) | sort == ["alice", "carol"])' balance -A a --period 2026Q4
	shows '.su == 512' quote -p gpu --exclusive -t 60
	shows '.wallets[0].recovery_per_hour == 50' share -A b
	sledger grant a 1
	same "$(sqlite3 sledger.db.format-1 'PRAGMA user_version' 'SELECT count(*) FROM entries' | xargs) $(stat -c %a sledger.db.format-1)" "1 25 600"
}

@test "a ledger of format 1 with every kind of entry has the same balances and statement, in any zone" {
	for zone in Europe/Berlin Asia/Tokyo; do
		rm -f sledger.db* sledger.changes
		unpack format-1-year
		TZ=$zone says_again format-1-year
	done
}

@test "a ledger of format 2 with every kind of entry has the same balances and statement" {
	unpack format-2
	says_again format-2
	shows '[.checks[] | select(.check == "journal").status] == ["ok"]' check
}

@test "a ledger of format 3 with every kind of change has the same reports, and its seals hold" {
	unpack format-3
	says_again format-3
	shows '[.checks[] | select(.check == "journal" or .check == "seals").status] == ["ok", "ok"]' check
}

@test "the spare of format 3 gives an empty ledger its changes" {
	gzip -dc "$BATS_TEST_DIRNAME/../data/format-3.changes.gz" >sledger.changes
	sledger grant fresh 1
	shows '.accounts[0].allocation == 900' balance b --period 2025Q2
}

@test "an upgraded ledger has the tables of a new one, and so has the stored one of this format" {
	sledger grant a 1 --ledger new.db
	for format in 1 2 3; do
		rm -f sledger.db* sledger.changes
		unpack "format-$format"
		sledger grant a 1
		same "$(sqlite3 sledger.db .schema | sort)" "$(sqlite3 new.db .schema | sort)"
	done
}
