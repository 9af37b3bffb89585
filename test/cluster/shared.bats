#!/usr/bin/env bats
# One budget over two real clusters. A node costs 128 SU an hour, and a job's limit is an hour.

load pair

setup_file() {
	NODES=4 SLEDGER_LINES=$'[allocation]\nexhausted = refuse' SLURM_LINES='PlugStackConfig=/dev/null' ACCOUNTS="$TWO_ACCOUNTS
add account c,d,e,f,g,h,i,j,k,m,p
add user alice account=c,d,e,f,g,h,i,j,k,m,p" WEST_ACCOUNTS='add account kid parent=p cluster=west
add user alice account=kid cluster=west' pair_up
}

teardown_file() {
	pair_down
}

teardown() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || for side in east west; do
		$side squeue -o '%i %a %T %r'
		$side sledger check --quick
		tail -n 5 "$($side printenv CLUSTER_DIR)/log/sledgerd.out"
	done || true
	for side in east west; do
		$side link CONT || true
		$side cluster pid sledgerd >/dev/null || $side cluster start sledgerd
		$side clear_queue
	done
	eventually are_in_touch
}

# grant ACCOUNT SU: on east, until both have their standing leases.
grant() {
	east sledger grant "$1" "$2"
	eventually east has_lease "$1" "$2 / 8"
	eventually west has_lease "$1" "$2 / 8"
}

has_reason() {
	has "$(job_field "$job" Reason)" "$1"
}

# starts [OPTION]...: sets $job to one of alice's, with a whole node, that runs.
starts() {
	running --exclusive "$@"
}

@test "grants, caps, use and refunds reach the other cluster, whose wallets are its own" {
	grant a 1000
	west sledger cap a carol 10%
	eventually east shows '.accounts[0].users | any(.user == "carol" and .cap == 100)' balance a
	west starts -A a
	eventually east holds a 128 1
	west scancel "$job"
	eventually east shows '.entries | any(.kind == "charge" and .cluster == "west")' statement a
	east shows '.wallets[0].settled == .wallets[0].cap' share a
	east refuses "name another with --cluster" sledger refund "$job"
	east sledger refund "$job" --cluster west
	eventually west shows '.accounts[0].used == 0' balance a
	eventually books_are_equal
	same "$(east sledger statement a --json | jq -c '[.entries[].global_id] | sort')" "$(west sledger statement a --json | jq -c '[.entries[].global_id] | sort')"
}

@test "amendments, caps for all, refunds in part and their revocation reach the other cluster" {
	east sledger grant k 1000 --until none --key k1
	eventually west has_lease k 125
	west sledger grant k 2000 --key k1 --amend
	west sledger cap k --all 50%
	eventually east shows '.accounts[0] | .allocation == 2000 and .users[0].cap == 1000' balance k
	west starts -A k
	west scancel "$job"
	eventually east shows '.entries | any(.kind == "charge")' statement k
	cost=$(east sledger balance k --json | jq '.accounts[0].used')
	east sledger refund -S now-1hour -E now+1hour --cluster west --state CA --percent 50
	eventually west shows ".accounts[0].used | near($cost / 2)" balance k
	west sledger revoke "$(west sledger statement k --json | jq -r '.entries[] | select(.kind == "refund") | .batch')"
	eventually east shows ".accounts[0].used == $cost" balance k
	east sledger refund "$job" --cluster west
	eventually west shows '.accounts[0].used == 0' balance k
	eventually books_are_equal
}

@test "reports show the whole or one cluster, and how old their knowledge is" {
	for side in east west; do
		$side submit bob 2 --exclusive
		eventually $side shows ".entries | any(.cluster == \"$side\")" statement b
	done
	eventually books_are_equal
	AS=bob east shows '(.rows | map(.cluster)) == ["east", "west"] and .clusters[0].age_s < 20' usage b --by cluster
	east shows '.rows | length == 1 and .[0].runs == 1' usage b -M West
	east shows '.entries | length == 1 and .[0].cluster == "west"' statement b -M west
	so "$(for side in east west; do east sledger balance b -M $side --json | jq '.accounts[0].used'; done | paste -sd +) - $(east sledger balance b --json | jq '.accounts[0].used') < 0.000001"
	east shows '.accounts[0].used > 0' balance b -M west
	has "$(east sledger balance b)" "shared with other clusters: west as of"
	has "$(east sledger metrics)" "sledger_shared_age_seconds "
}

@test "a job that needs the whole budget starts once the leases have moved, and then nothing else does" {
	grant c 512
	has "$(west as_user alice sbatch --test-only -A c -N 4 --exclusive -t 60 --wrap true 2>&1)" "still getting a lease"
	west starts -A c -N 4
	eventually east shows '.accounts[0].available < 1' balance c
	eventually east refuses "refused" submit alice 1 -A c --test-only
	west scancel "$job"
	eventually east shows '.accounts[0].available > 500' balance c
	eventually east submit alice 1 -A c -N 3 --exclusive --test-only
	east starts -A c -N 3
}

@test "of two clusters that want the same money at once, one gets it" {
	grant d 400
	east submit alice 600 -A d -N 3 --exclusive >/dev/null &
	west submit alice 600 -A d -N 3 --exclusive >/dev/null || true
	wait $! || true
	eventually east shows '.accounts[0].used + .accounts[0].held | near(384; 0.5)' balance d
	eventually west shows '.accounts[0].used + .accounts[0].held | near(384; 0.5)' balance d
	eventually is_one_running
}

is_one_running() {
	same "$(for side in east west; do $side squeue -h -t R; done | wc -l)" 1
}

@test "use in an account that only one cluster has counts against its parent on both" {
	east sledger grant p 300
	eventually west has_lease kid 1
	west starts -A kid -N 2
	eventually east shows '.accounts[0].available | near(44; 0.5)' balance p
	eventually east refuses "refused" submit alice 1 -A p --exclusive --test-only
}

@test "cut off, a cluster goes on within its lease, the other keeps clear of it, and all catches up" {
	grant e 1024
	west link STOP
	west starts -A e
	waiting=$(west submit alice 600 -A e -N 3 --exclusive)
	job=$waiting eventually west has_reason "still getting a lease"
	west sledger grant e 1 --key both
	east sledger grant e 1 --key both
	eventually east refuses "is leased to other clusters" submit alice 1 -A e -N 4 --exclusive -t 2:00:00 --test-only
	east refuses "sledger release west" sledger check --quick
	west refuses "shared database" sledger check --quick
	west scancel "$job"
	west link CONT
	eventually west is "$waiting" RUNNING
	west scancel "$waiting"
	eventually books_are_equal
	east shows '.accounts[0].allocation == 1025' balance e
}

@test "a job that is refunded on both clusters at once is refunded once" {
	west run_job -A f
	eventually east shows '.accounts[0].used > 0' balance f
	west cluster stop sledgerd
	west sledger refund "$job"
	east sledger refund "$job" -M west
	refunded=$EPOCHSECONDS
	west cluster start sledgerd
	eventually west shows ".clusters[0].heard_at > $refunded" clusters
	east sledger grant f 7
	eventually west shows '.accounts[0].available == 7' balance f
	east shows '.accounts[0].available == 7' balance f
}

@test "a database that is restored from an old backup is filled again" {
	east mariadb-dump --no-defaults -S "$EAST/run/database.sock" sledger >"$BATS_TEST_TMPDIR/old.sql"
	grant g 1000
	west run_job -A g
	eventually east shows '.accounts[0].used > 0' balance g
	entries=$(east database -N sledger -e 'SELECT count(*) FROM sledger_journal')
	east link STOP
	west link STOP
	east database sledger <"$BATS_TEST_TMPDIR/old.sql"
	# East goes on although the database now knows less of west than east does.
	east link CONT
	east sledger grant g 1
	eventually has_entries $((entries + 1))
	west link CONT
	east starts -A g -N 4
	eventually west holds g 512 2
}

has_entries() {
	same "$(east database -N sledger -e 'SELECT count(*) FROM sledger_journal')" "$1"
}

# Puts state/old.db in the ledger's place, or starts with none, and loses the spare. sledgerd is left stopped.
restore_ledger() {
	cluster stop sledgerd
	cluster stop slurmctld
	rm -f "$LEDGER"* "${LEDGER%.db}.changes"*
	[ ! -e "$CLUSTER_DIR/state/old.db" ] || install -m 600 -o 20000 "$CLUSTER_DIR/state/old.db" "$LEDGER"
	rm -f "$CLUSTER_DIR/state/old.db"
	cluster start slurmctld
	eventually is_live
}

@test "a ledger that is restored from an old backup gets back all that it had, and nothing twice" {
	west sledger backup "$WEST/state/old.db"
	west sledger grant h 500
	west run_job -A h
	eventually east shows '.accounts[0].used > 0' balance h
	west restore_ledger
	eventually west shows '.accounts[0].used > 0' balance h
	west sledger grant h 3
	west cluster start sledgerd
	eventually east shows '.accounts[0].allocation == 503' balance h
	eventually west shows '.accounts[0].allocation == 503' balance h
	for side in east west; do
		$side shows '[.entries[] | select(.kind == "charge")] | length == 1' statement h
	done
	west run_job -A h
	eventually east shows '[.entries[] | select(.kind == "charge")] | length == 2' statement h
	same "$(east sledger balance h --json | jq '.accounts[0].used')" "$(west sledger balance h --json | jq '.accounts[0].used')"
}

@test "a ledger and the database that go back together lose nothing that another cluster has" {
	# West then only reads, and has no lease to write.
	west cluster stop slurmctld
	west cluster stop sledgerd
	west cluster start sledgerd
	east sledger grant i 1
	eventually west shows '.accounts[0].allocation == 1' balance i
	east cluster stop sledgerd
	east sledger backup "$EAST/state/old.db"
	east mariadb-dump --no-defaults -S "$EAST/run/database.sock" sledger >"$BATS_TEST_TMPDIR/old.sql"
	east cluster start sledgerd
	east sledger grant i 39
	eventually west shows '.accounts[0].allocation == 40' balance i
	west cluster stop sledgerd
	read -r head own < <(versions)
	east restore_ledger
	east database sledger <"$BATS_TEST_TMPDIR/old.sql"
	east sledger grant i 2
	east cluster start sledgerd
	eventually is_in_database 2
	eventually east_writes_past "$head" "$own"
	west cluster start sledgerd
	west cluster start slurmctld
	eventually east shows '.accounts[0].allocation == 42' balance i
	eventually west shows '.accounts[0].allocation == 42' balance i
}

versions() {
	east database -N sledger -e "SELECT head.version, east.version FROM sledger_head head, sledger_clusters east WHERE name = 'east'"
}

# east_writes_past HEAD EAST: until no counter of east's shows that the database has gone back.
east_writes_past() {
	local head own

	east cluster stop sledgerd
	east cluster start sledgerd
	read -r head own < <(versions)
	so "$head >= $1 && $own >= $2"
}

is_in_database() {
	same "$(east database -N sledger -e "SELECT count(*) FROM sledger_journal WHERE account = 'i' AND su = $1 * 1000000")" 1
}

@test "a job that its owner holds keeps no money from the other cluster" {
	grant j 512
	held=$(east submit alice 600 -A j -N 3 --exclusive --hold)
	west starts -A j -N 3
	east as_user alice scontrol release "$held"
	job=$held eventually east has_reason "sledger: needs"
	west scancel "$job"
	eventually east is "$held" RUNNING
}

@test "a cluster that is released loses its leases, and takes its place again if it comes back" {
	west cluster stop sledgerd
	east refuses "was heard from" sledger release west
	has "$(east sledger release west --force)" "is released"
	east starts -A a -N 4 -t 1:55:00
	east scancel "$job"
	west cluster start sledgerd
	eventually are_in_touch
	eventually west has_lease a 100
}

@test "with notices on both clusters, each is sent once" {
	sent=$EAST/tmp/notices
	install -m 666 /dev/null "$sent"
	# shellcheck disable=SC2016
	printf '#!/bin/sh\necho "$1 $2" >>%s\n' "$sent" | install -m 755 /dev/stdin "$EAST/etc/notice"
	for side in east west; do
		printf '[notices]\nprogram = %s\n' "$EAST/etc/notice" >>"$($side printenv CLUSTER_DIR)/etc/sledger.conf"
		$side cluster stop sledgerd
		$side cluster start sledgerd
	done
	east sledger set m --warn-at 50%
	west sledger grant m 100 --until none
	west sledger adjust m -60
	for side in east west; do
		eventually $side has_dealt_with_notices m 2
	done
	same "$(grep ' m$' "$sent" | sort | xargs)" "grant m warn m"
}

has_dealt_with_notices() {
	same "$(in_ledger "SELECT count(*) FROM notices WHERE cause LIKE '%/$1' OR cause LIKE '%/$1/'")" "$2"
}

@test "check names a missing right, a newer format and a setting that differs" {
	east passes_check
	east database -e "REVOKE UPDATE ON sledger.* FROM sledger@'127.0.0.1'"
	east refuses "UPDATE command denied" sledger check --quick
	east database -e "GRANT UPDATE ON sledger.* TO sledger@'127.0.0.1'; UPDATE sledger.sledger_head SET format = 4"
	east refuses "has format 4, and this sledger knows 3" sledger check --quick
	east database -e "UPDATE sledger.sledger_head SET format = 3"
	SLURM_CONF=$WEST/etc/slurm.conf refuses "clock is" faketime -f +100 "$WEST/sledger/sledger" check --quick
	sed -i 's/^exhausted.*/&\ncarry_over = once/' "$WEST/etc/sledger.conf"
	west reconfigure
	eventually east refuses "carry_over is 0% here and once on west" sledger check --quick
	sed -i '/^carry_over/d' "$WEST/etc/sledger.conf"
	west reconfigure
	eventually east sledger check --quick
	east passes_check
}

@test "a cluster leaves with its books whole, and joins again by one command" {
	before=$(west books)
	west sledger leave
	same "$(west books)" "$before"
	eventually east shows '.clusters[0].state == "gone"' clusters
	west starts -A a -N 4
	west scancel "$job"
	for side in east west; do
		$side sledger grant b 100
	done
	# Neither a key that means something else there, nor a grant from before it left, is the same grant.
	east sledger grant b 20 --key mine
	west sledger grant b 5 --key mine
	west sledger grant d 400
	west shows '(.grants | map([.su, .outcome])) == [[100, "counted once"], [5, "added"], [400, "added"]]' join --dry-run
	west shows '.shared == false' clusters
	west sledger join
	eventually east shows '.accounts[0].allocation == 125' balance b
	west shows '.accounts[0].allocation == 125' balance b
	west refuses "shares the budget already" sledger join
}

@test "a new ledger starts no job until it has read the shared grants, and a copy of another's is refused" {
	east sledger backup "$WEST/state/old.db"
	west restore_ledger
	west cluster start sledgerd
	eventually west refuses "that of the cluster east, or a copy" sledger check --quick
	west restore_ledger
	job=$(west submit alice 600 -A j --exclusive)
	eventually west has_reason "the shared budget has not been read yet"
	east sledger release west --force
	west cluster start sledgerd
	eventually west is "$job" RUNNING
	west shows '.accounts[0].allocation == 512' balance j
}

@test "in a federation a job pays once, and is charged once" {
	east sacctmgr -i add federation both clusters=east,west
	eventually east has_sibling
	east partitions DOWN
	west partitions DOWN
	used=$(east sledger balance g --json | jq '.accounts[0].used')
	job=$(east submit alice 2 -A g --exclusive)
	eventually west has_queued "$job"
	eventually east holds g 128
	eventually west holds g 128
	west partitions UP
	eventually east shows '[.entries[] | select(.kind == "charge") | .cluster] == ["west"]' statement -j "$job"
	eventually east shows ".accounts[0] | .held == 0 and .used > $used and .used < $used + 1" balance g
}

has_sibling() {
	scontrol show federation | grep 'Sibling.*west.*PersistConnSend/Recv:Yes/Yes'
}

has_queued() {
	[ -n "$(squeue --local -h -j "$1")" ] && shows '.reason' explain "$1"
}
