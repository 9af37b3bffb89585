# What the benchmarks share. They print lines of "side round measure value" into medians.

# shellcheck source=test/cluster/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/helpers.bash"

export SLEDGER_BUILD=${SLEDGER_BUILD:-$(realpath "$here/../..")/build}
export ROUNDS=${ROUNDS:-5} PATIENCE=300 CLUSTER_PATIENCE=600

# medians PEER OURS: each side's median with its least and most, and the same of the rounds' ratios.
# A measure that a round has many times, such as a reaction, gets its 99th percentile too.
medians() {
	jq -Rnr --arg peer "$1" --arg ours "$2" '
		def at($part): .[(length - 1) * $part | round];
		def spread: sort | if length == 0 then "-" elif length == 1 then "\(.[0])" else "\(at(0.499)) (\(.[0]) to \(.[-1]))" end;
		[inputs | split(" ") | {side: .[0], round: .[1], measure: .[2], value: (.[3] | tonumber)}]
		| ["measure", $peer, $ours, "ratio"], (group_by(.measure)[] | (map(select(.side == $ours).value) | sort) as $values | [
			.[0].measure, (map(select(.side == $peer).value) | spread), ($values | spread),
			if ($values | length) > (map(.round) | unique | length) then "99%: \($values | at(0.99)) of \($values | length)"
			else [group_by(.round)[] | map({(.side): .value}) | add | select(.[$peer] > 0 and .[$ours]) | 1000 * .[$ours] / .[$peer] | round / 1000] | spread end])
		| @tsv' | awk -F '\t' '{ printf "%-28s %26s %26s %26s\n", $1, $2, $3, $4 }'
}

seconds_of() {
	local start=$EPOCHREALTIME

	"$@" >/dev/null
	awk "BEGIN { printf \"%.3f\", $EPOCHREALTIME - $start }"
}

# add_associations ACCOUNTS [USERS]: accounts p1... with users u1 to u49, or fewer.
# sacctmgr would take minutes; the SQL is for Slurm 22.05.
add_associations() {
	cluster stop slurmctld
	cluster stop slurmdbd
	awk -v accounts="$1" -v users="${2:-49}" 'BEGIN {
		print "BEGIN; UPDATE demo_assoc_table SET rgt = 100000000 WHERE id_assoc = 1;"
		insert = "INSERT INTO demo_assoc_table (creation_time, acct, user, parent_acct, lft, rgt, is_def) VALUES"
		for (u = 1; u < 50; u++)
			printf "INSERT IGNORE INTO user_table (creation_time, name) VALUES (1, \"u%d\");\n", u
		for (a = 1; a <= accounts; a++) {
			printf "INSERT INTO acct_table (creation_time, name, description, organization) VALUES (1, \"p%d\", \"\", \"\");\n", a
			printf "%s (1, \"p%d\", \"\", \"root\", %d, %d, 0);\n", insert, a, 100 * a, 100 * a + 99
			for (u = 1; u <= users; u++)
				printf "%s (1, \"p%d\", \"u%d\", \"\", %d, %d, 0);\n", insert, a, u, 100 * a + 2 * u - 1, 100 * a + 2 * u
		}
		print "COMMIT;"
	}' | database slurm_acct_db
	cluster start slurmdbd
	cluster start slurmctld
}

# One node is kept full, so that the jobs of partition "full" wait. Those of "free" run, unless
# they need all of it.
bench_cluster_up() {
	SLURM_LINES="SchedulerParameters=defer,bf_continue,default_queue_depth=1000,${SCHEDULING:-sched_interval=2,bf_interval=3,bf_max_time=30}"'
PriorityWeightAge=1000
MaxJobCount=2000000
MinJobAge=30
MessageTimeout=100
PlugStackConfig=@DIR@/etc/no-plugstack.conf
SlurmctldDebug=error
PartitionName=full Nodes=nid1 DefMemPerCPU=100
PartitionName=free Nodes=nid[2-4] DefMemPerCPU=100 PriorityTier=2' ACCOUNTS='add account probe
add user u1 account=probe' cluster_up
	trap cluster_down EXIT
	# Nodes do not take a real controller's CPU.
	for node in nid{1..4}; do
		chrt --idle --all-tasks --pid 0 "$(cluster pid "$node")"
	done
	add_associations $(($1 / 50))
	eventually is "$(submit root 99999 -p full --exclusive -t 1-0)" RUNNING
	eventually is "$(submit root 99999 -p free -t 1-0)" RUNNING
}

load() {
	inside "$SLEDGER_BUILD/bench_load" "$@"
}
