#!/usr/bin/env bats
# Ledgers that exchange through a real MariaDB exactly when the test says so. They need no Slurm.

load ../helpers

# start_server NAME PORT [OPTION]...
start_server() {
	local options=(--no-defaults --datadir="$FOLDER/$1" --user=root --skip-name-resolve --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=2)

	mariadb-install-db "${options[@]}" --skip-test-db >"$FOLDER/$1.log" 2>&1
	mariadbd "${options[@]}" --socket="$FOLDER/$1.sock" --bind-address=127.0.0.1 --port="$2" "${@:3}" </dev/null &>>"$FOLDER/$1.log" 3>&- &
	echo $! >"$FOLDER/$1.pid"
	eventually mariadb --no-defaults --skip-ssl -S "$FOLDER/$1.sock" -e "CREATE DATABASE sledger; GRANT SELECT, INSERT, UPDATE, CREATE ON sledger.* TO sledger@'127.0.0.1' IDENTIFIED BY 'secret'"
}

certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=127.0.0.1 \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$FOLDER/$1.key" -out "$FOLDER/$1.pem" 2>/dev/null
}

setup_file() {
	export BUILD=${SLEDGER_BUILD:-$(realpath "$BATS_TEST_DIRNAME/../../build")}
	export PATH=$BUILD:$PATH PORT=${CLUSTER_PORT:-17100} DATA=$BATS_TEST_DIRNAME/../data
	FOLDER=$(mktemp -d /dev/shm/sledger-exchange.XXXXXX)
	export FOLDER
	make -s -C "$BUILD" shared_exchange shared_test >/dev/null
	certificate server
	certificate stranger
	start_server plain "$PORT" --skip-ssl
	start_server secure $((PORT + 1)) --ssl-cert="$FOLDER/server.pem" --ssl-key="$FOLDER/server.key"
}

teardown_file() {
	for server in "$FOLDER"/*.pid; do
		kill -KILL "$(cat "$server")"
	done
	rm -rf "$FOLDER"
}

database() {
	mariadb --no-defaults --skip-ssl -S "$FOLDER/plain.sock" -N "$@"
}

# options PORT [LINE]...
options() {
	printf '%s\n' '[client]' host=127.0.0.1 "port=$1" user=sledger password=secret database=sledger "${@:2}" >"$BATS_TEST_TMPDIR/db.cnf"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	database -e 'DROP DATABASE sledger; CREATE DATABASE sledger'
	options "$PORT"
	for side in east west north; do
		mkdir $side
		printf 'ClusterName=%s\nStateSaveLocation=%s\n' $side "$PWD/$side" >$side/slurm.conf
		printf '[shared]\noptions_file = %s\n[item disk]\nrate = 1\n' "$PWD/db.cnf" >$side/sledger.conf
	done
}

east() {
	SLURM_CONF=$PWD/east/slurm.conf "$@"
}

west() {
	SLURM_CONF=$PWD/west/slurm.conf "$@"
}

north() {
	SLURM_CONF=$PWD/north/slurm.conf "$@"
}

exchange() {
	for side; do
		shared_exchange "$side/sledger.db" "$side" "$side/sledger.conf" || return
	done
}

# ran CLUSTER JOB [START]: an hour of 100 cores for ann in a, which is today unless it is given.
ran() {
	local start=${3:-$(date +%FT00:00:00)}

	printf 'JobID|Cluster|Account|User|Partition|State|Start|End|Elapsed|AllocTRES\n%s|%s|a|ann|work|COMPLETED|%s|%s|01:00:00|cpu=100,node=1\n' \
		"$2" "$1" "$start" "$(date -ud "$start UTC + 1 hour" +%FT%T)" | $1 sledger import - >/dev/null
}

# Both have heard of 1,000 for a, and of east's job 1.
start_together() {
	east sledger grant a 1000
	west sledger grant other 1
	ran east 1
	exchange east west east
}

both_show() {
	east shows "$@"
	west shows "$@"
}

# The cluster that is named first reaches the database first.
meet() {
	exchange "$1" "$2" "$1"
	for side in east west; do
		$side shows '[.checks[] | select(.check == "journal").status] == ["ok"]' check
	done
}

@test "of two caps the later counts, however many changes each cluster has made" {
	start_together
	for cap in 1 2 900; do
		west sledger cap a ann $cap
	done
	east sledger cap a ann 10
	meet east west
	both_show '.accounts[0].users[0].cap == 10' balance a -u
}

@test "a cap that was set in knowledge of another wins, although its cluster's clock is behind" {
	start_together
	east faketime -f +1h sledger cap a ann 10
	meet east west
	west sledger cap a ann 20
	meet west east
	both_show '.accounts[0].users[0].cap == 20' balance a -u
}

@test "a run that is repriced on one cluster and refunded on the other costs nothing, in either order" {
	start_together
	ran east 2
	meet east west
	echo $'[partition work]\ncore_rate = 0.5' >>east/sledger.conf
	east sledger reprice -S 2020-01-01 -E 2100-01-01
	west sledger refund 1 -M east
	west sledger refund 2 -M east --percent 50
	meet east west
	both_show '.accounts[0].used == 25' balance a
	sed -i 's/core_rate = 0.5/core_rate = 3/' east/sledger.conf
	east sledger reprice -S 2020-01-01 -E 2100-01-01
	west sledger refund 2 -M east
	meet west east
	both_show '.accounts[0].used == 0' balance a
}

@test "two refunds of one run give back no more than it cost, and the same refund counts once" {
	start_together
	ran east 2
	meet east west
	east sledger refund 1 --percent 60
	west sledger refund 1 -M east --percent 70
	east sledger refund 2 --percent 25
	west sledger refund 2 -M east --percent 25
	meet east west
	both_show '.accounts[0].used == 75' balance a
}

@test "of two transfers of the same money the one that is sent later is revoked, with what was passed on" {
	start_together
	east sledger transfer a b 800
	west sledger transfer a c 700
	west sledger transfer c d 600
	meet east west
	both_show '[.accounts[] | select(.allocation > 1) | [.account, .allocation]] | sort == [["a", 200], ["b", 800]]' balance
	both_show '[.accounts[] | select(.allocation and .allocation < 0)] == []' balance
	has "$(west sledger statement a)" "another cluster took the same money"
}

@test "two transfers that the giver can afford both stand" {
	start_together
	east sledger transfer a b 400
	west sledger transfer a c 500
	meet east west
	both_show '.accounts[0].allocation == 100' balance a
}

@test "a transfer of a grant that another cluster revokes is revoked too" {
	start_together
	east sledger transfer a b 800
	west sledger revoke "$(west sledger statement a --json | jq '.entries[] | select(.kind == "grant").id')"
	meet east west
	both_show '.accounts[0].allocation == 0' balance b
}

@test "of two that set an allocation or amend a grant the later counts" {
	start_together
	east sledger grant b 100 --until none
	meet east west
	west sledger set a --allocation 2000
	east sledger set a --allocation 3000
	for side in east:200 west:300; do
		${side%:*} sledger amend "$(${side%:*} sledger statement b --json | jq '.entries[0].id')" --amount "${side#*:}"
	done
	meet east west
	both_show '.accounts[0].allocation == 3000' balance a
	both_show '.accounts[0].allocation == 300' balance b
	same "$(sqlite3 east/sledger.db "SELECT sum(su) / 1000000 FROM entries WHERE account = 'b'")" 300
}

@test "items, prices, caps for all and revocations reach the other cluster, and a key counts once" {
	start_together
	east sledger charge a 7 --item disk --key night
	west sledger charge a 7 --item disk --key night
	west sledger cap a --all 500
	east sledger set a --price "2 EUR"
	refund=$(east sledger refund 1 --json | jq '.entries[0].id')
	meet east west
	both_show '.accounts[0] | .used == 7 and (.users | any(.cap == 500))' balance a -u
	east sledger revoke "$refund"
	west sledger revoke "$(west sledger statement -j 1 --json | jq '.entries[] | select(.kind == "refund").id')"
	meet west east
	both_show '.accounts[0].used == 107' balance a
	same "$(east sledger usage a --csv)" "$(west sledger usage a --csv)"
}

@test "a charge that is on its way does not change a month that another cluster has closed" {
	start_together
	ran west 5 2025-03-10T00:00:00
	meet west east
	ran west 6 2025-03-11T00:00:00
	east sledger close 2025-03
	closed=$(east sledger usage a --period 2025-03 --csv)
	meet west east
	exchange east west
	same "$(east sledger usage a --period 2025-03 --csv)" "$closed"
	both_show '[.rows[].su] == [100]' usage a --period 2025-03
	both_show '[.rows[].su] == [100]' usage a --period 2025-04
}

@test "a restored ledger sends the changes that it had not sent, and none twice" {
	start_together
	west sledger backup west.db
	west sledger grant a 20
	ran west 7
	exchange west east
	west sledger grant a 3
	rm west/sledger.db*
	mv west.db west/sledger.db
	west sledger grant a 100
	meet west east
	both_show '.accounts[0] | .allocation == 1123 and .used == 200' balance a
}

@test "a shared budget of the last release is upgraded whole, with what a cluster had not yet sent" {
	gzip -dc "$DATA/format-2-shared.sql.gz" | database sledger
	for side in east west; do
		gzip -dc "$DATA/format-2-$side.db.gz" >$side/sledger.db
		chmod 600 $side/sledger.db
		$side sledger statement >/dev/null
	done
	has "$(east sledger check)" "the shared database has an earlier format"
	north sledger grant other 1
	exchange west east west north
	for side in east west north; do
		$side sledger grant a 300 --period 2025Q1 --key "portal 7"
		$side shows '.accounts[0] | .allocation == 1320 and .used == 205' balance a --period 2025Q1
		same "$(sqlite3 $side/sledger.db "SELECT term, term_value FROM entries WHERE kind = 'set_ladder'" "SELECT su FROM entries WHERE kind = 'set_cap' ORDER BY sequence DESC LIMIT 1" | xargs)" "warn_at|50% 40000000"
	done
	same "$(database sledger -e 'SELECT format FROM sledger_head')" 3
	same "$(sqlite3 north/sledger.db "SELECT DISTINCT value FROM peer_facts WHERE name = 'period'")" "3 months"
}

@test "each way to ask for TLS is refused by a server that has none" {
	east sledger grant a 1
	printf '[sledger]\nssl\n' >more.cnf
	for line in ssl ssl=true ssl-enforce=1 ssl-verify-server-cert 'ssl_verify_server_cert = ON' loose-ssl-mode=REQUIRED \
		"ssl-ca = $FOLDER/server.pem" tls-version=TLSv1.3 "!include $PWD/more.cnf" "!include $PWD"; do
		options "$PORT" "$line"
		refuses "the shared database" exchange east
	done
	same "$(database sledger -e 'SHOW TABLES')" ""
	options "$PORT" "ssl-ca = $FOLDER/server.pem" skip-ssl '[mysqld]' ssl
	exchange east
}

@test "a server's certificate is checked against the authority that the option file names" {
	east sledger grant a 1
	for verify in '' ssl-verify-server-cert 'ssl-verify-server-cert = true' ssl-mode=VERIFY_IDENTITY; do
		options $((PORT + 1)) "ssl-ca = $FOLDER/stranger.pem" "$verify"
		refuses "certificate" exchange east
		options $((PORT + 1)) "ssl-ca = $FOLDER/server.pem" "$verify"
		exchange east
	done
	mariadb --no-defaults -S "$FOLDER/secure.sock" -e "ALTER USER sledger@'127.0.0.1' REQUIRE SSL"
	options $((PORT + 1)) ssl
	exchange east
	options $((PORT + 1)) "ssl-verify-sever-cert"
	refuses 'db.cnf:7: ' exchange east
}

@test "with lost and late messages, leases never overdraw and changes make no money" {
	printf '[client]\nsocket=%s\nuser=root\ndatabase=sledger\n' "$FOLDER/plain.sock" >root.cnf
	said=$(shared_test "$FOLDER" "$PWD/root.cnf" "${FIRST_SEED:-1}" "${SEEDS:-6}")
	echo "# $said" >&3
	[[ $said != *" 0 "* ]]
}
