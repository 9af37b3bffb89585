# Two private clusters, east and west, that share slurmdbd, MariaDB and a budget.

# shellcheck source=test/cluster/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# east COMMAND... and west COMMAND... run any command or helper on that cluster.
east() {
	CLUSTER_DIR=$EAST PATH=$EAST/bin:$PATH LEDGER=$EAST/state/sledger.db "$@"
}

west() {
	CLUSTER_DIR=$WEST PATH=$WEST/bin:$PATH LEDGER=$WEST/state/sledger.db "$@"
}

# A cluster reaches the database through a relay of its own, so that its link can be cut.
start_link() {
	setsid socat "TCP-LISTEN:$(($(cat "$CLUSTER_DIR/etc/port") + 28)),bind=127.0.0.1,reuseaddr,fork,nodelay" \
		"TCP:127.0.0.1:$(($(cat "$EAST/etc/port") + 2)),nodelay" </dev/null &>/dev/null 3>&- &
	echo $! >"$CLUSTER_DIR/run/link"
	disown
}

# link STOP loses every packet, link CONT passes them again, and link KILL closes the connections.
link() {
	kill "-$1" -- "-$(cat "$CLUSTER_DIR/run/link")"
}

use_link() {
	cluster stop sledgerd
	sed -i "s/^port=.*/port=$(($(cat "$CLUSTER_DIR/etc/port") + 28))/" "$CLUSTER_DIR/etc/sledger-db.cnf"
	start_link
	cluster start sledgerd
}

# Takes the variables of tools/demo/cluster-config. WEST_ACCOUNTS are added on west alone.
pair_up() {
	local path=$PATH

	CLUSTER=east SHARES_BUDGET=1 cluster_up
	export EAST=$CLUSTER_DIR
	ACCOUNTS=${ACCOUNTS:-$TWO_ACCOUNTS}${WEST_ACCOUNTS:+$'\n'$WEST_ACCOUNTS} CLUSTER=west SHARES_BUDGET=1 BESIDE=$EAST \
		CLUSTER_PORT=$((${CLUSTER_PORT:-17100} + 50)) PATH=$path cluster_up
	export WEST=$CLUSTER_DIR PATH=$path
	east use_link
	west use_link
	eventually are_in_touch
}

pair_down() {
	for side in west east; do
		$side link KILL || true
		$side cluster_down
	done
}

are_in_touch() {
	east shows '.clusters[0].state == "in touch"' clusters && west shows '.clusters[0].state == "in touch"' clusters
}

# Every entry by its name, and each balance to the micro-SU. Both queues must be still.
books() {
	sledger statement --limit 0 --json |
		jq -cS '[.entries[] | [.kind, .cluster, .job_id, .start, .account, .user, .su] + if .kind == "charge" then [] else [.time] end] | sort[]'
	sledger balance --json | jq -cS '.accounts | sort_by(.account)[] | select(.allocation or .used != 0) | {account, allocation, used, held, available, caps: (.users | map(select(.cap) | [.user, .cap]) | sort)}'
}

books_are_equal() {
	diff <(east books) <(west books)
}

# lease ACCOUNT: what this cluster may spend there, in SU.
lease() {
	in_ledger "SELECT total(amount) / 1e6 FROM leases WHERE cluster = '' AND account = '$1'"
}

has_lease() {
	so "$(lease "$1") >= $2"
}
