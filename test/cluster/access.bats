#!/usr/bin/env bats
# What users get from sledgerd and in their jobs' output, and what they do not.

load helpers

setup_file() {
	ACCOUNTS="$TWO_ACCOUNTS
add user dave,erin account=b
add coordinator account=a names=dave
modify user erin set AdminLevel=operator" cluster_up
	sledger grant a 1000
	for user in alice carol bob; do
		eventually is_charged "$(submit $user 1 --exclusive)"
	done
	export PORT=$((${CLUSTER_PORT:-17100} + 3))
}

credential() {
	printf %s "$2" | as_user "$1" munge -S "$CLUSTER_DIR/munge/socket"
}

status_of() {
	curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "${@:2}" "http://127.0.0.1:$PORT$1"
}

@test "a user sees their own account and colleagues' totals, but only their own jobs" {
	AS=alice shows '.accounts | length == 1 and .[0].allocation == 1000 and (.[0].users | map(.user) | sort == ["alice", "carol"])' balance
	AS=alice shows '.entries | map(.user) | unique == [null, "alice"]' statement
	AS=alice shows '.wallets | map(.account) | unique == ["a"]' share
	refuses 'you have no account "b"' as_user alice sledger balance -A b
	refuses 'you have no account "none"' as_user alice sledger balance -A none
	refuses "not yours to see" as_user alice sledger explain "$(submit carol 1 -H)"
	refuses "not yours to see" as_user alice sledger receipt 3
	same "$(as_user alice sledger metrics | grep -o 'account="[^"]*"' | sort -u)" 'account="a"'
}

@test "a coordinator sees the account's members, an operator all, and a stranger nothing" {
	AS=dave shows '.entries | map(.user) | unique == [null, "alice", "carol"]' statement
	AS=erin shows '.entries | map(.user) | unique == [null, "alice", "bob", "carol"]' statement
	AS=u1 shows '.entries == []' statement
	AS=u1 shows '.accounts == []' balance
}

@test "a plain user gets a quote, an explanation and Pawsey's report" {
	AS=alice shows '.su == 576' quote -N 1 --exclusive -t 4:30:00
	occupy
	submit alice 1 --exclusive
	run as_user alice sledger explain "$(submit alice 1 --exclusive)"
	has "$output" "It paid 128 SU"
	AS=alice shows '.wallet == "a" and .own_jobs_ahead == 2' explain "$(submit alice 1 --exclusive)"
	as_user alice pawseyAccountBalance -u | grep -E '^ +--carol +0 +0\.0$'
}

@test "a missing, forged, replayed or redirected credential is refused" {
	good=$(credential alice /v1/balance)
	same "$(status_of /v1/balance)" 401
	same "$(status_of /v1/balance -H "Authorization: Munge ${good:0:60}AAAA${good:64}")" 401
	same "$(status_of /v1/balance -H "Authorization: Munge $good")" 200
	same "$(status_of /v1/balance -H "Authorization: Munge $good")" 401
	same "$(status_of /v1/statement -H "Authorization: Munge $(credential alice /v1/balance)")" 401
}

@test "sledgerd only reads, and only its own ledger" {
	same "$(status_of /v1/balance -X POST)" 405
	for refusal in '404 /v1/grant?account=a&su=1' '404 /v1/backup?file=x' '400 /v1/balance?ledger=other.db' '400 /v1/statement?page=first'; do
		same "$(status_of "${refusal#* }" -H "Authorization: Munge $(credential alice "${refusal#* }")")" "${refusal% *}"
	done
	[[ $(status_of "/v1/balance?account=$(printf 'x%.0s' {1..20000})") =~ ^(414|431|000)$ ]]
}

@test "clients that hold connections open delay nobody, and are dropped" {
	for _ in {1..400}; do
		exec {socket}<>"/dev/tcp/127.0.0.1/$PORT"
		printf 'GET /v1/bal' >&$socket || true
	done
	AS=alice shows '.accounts[0].account == "a"' balance
	timeout 20 cat <&"$socket"
}

@test "metrics are as Prometheus wants them" {
	sledger metrics | grep -x 'sledger_allocation_su{account="a"} 1000'
	sledger metrics | promtool check metrics
}

@test "a batch job's output ends with its receipt" {
	as_user alice sbatch -W -o receipt.out -t 60 --exclusive --wrap 'echo first; srun sleep 1'
	run cat "$CLUSTER_DIR/work/receipt.out"
	same "${#lines[@]} ${lines[0]}" "3 first"
	[[ ${lines[1]} =~ cost\ 0\.[0-9]+\ SU\ \(128\ SU/h.*of\ the\ 128\ paid\ is\ returned ]]
	has "${lines[2]}" "of 1000 SU available"
}

@test "a sledgerd that hangs or is down neither fails a job nor holds it up" {
	kill -STOP "$(cluster pid sledgerd)"
	run timeout 25 as_user alice sbatch -W -o hung.out --wrap 'echo only'
	kill -CONT "$(cluster pid sledgerd)"
	same "$status $(cat "$CLUSTER_DIR/work/hung.out")" "0 only"
	cluster stop sledgerd
	refuses "asking sledgerd at 127.0.0.1" as_user alice sledger balance
	AS=alice shows '.su == 512' quote -p gpu --exclusive -t 60
	cluster start sledgerd
}

@test "PrivateData hides colleagues' use" {
	echo PrivateData=usage >>"$CLUSTER_DIR/etc/slurm.conf"
	restart_controller
	AS=alice eventually shows '.accounts[0].users | map(.user) == ["alice"]' balance
	AS=dave shows '.accounts[0].users | length == 2' balance -A a
}
