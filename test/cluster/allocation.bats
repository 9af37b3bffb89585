#!/usr/bin/env bats
# Allocations, and what happens when one runs out.

load helpers

setup_file() {
	ACCOUNTS="$TWO_ACCOUNTS
add account sub parent=a
add user dave account=sub" cluster_up
}

exhausted() {
	settle_on '[allocation]' "exhausted = $1"
}

is_held() {
	has "$(job_field "$1" Reason)" "sledger: needs $2 SU, more than a has left"
}

@test "demote: an exhausted account's jobs run, behind the others, until a grant" {
	blocker=$(occupy)
	hers=$(submit alice 1 -N 4 --exclusive)
	submit bob 1 -N 4 --exclusive -t 1-0
	his=$(submit bob 1 -N 4 --exclusive)
	eventually in_order "$hers" "$his"
	leave a 0
	eventually in_order "$his" "$hers"
	eventually shows '.demoted and .factor < 0.01' explain "$hers"
	sledger grant a 10 --reason "a little more"
	PATIENCE=3 eventually in_order "$hers" "$his"
	leave a 0
	scancel "$blocker"
	eventually is "$hers" COMPLETED
}

@test "ignore: nothing happens" {
	exhausted ignore
	occupy
	shows '.factor > 0.1 and (.demoted | not)' explain "$(submit alice 1)"
}

@test "hold: what fits starts, and a grant releases the rest" {
	exhausted hold
	leave a 128
	long=$(submit alice 600 --exclusive -t 120)
	running --exclusive -t 60
	short=$job
	eventually is_held "$long" 256
	scancel "$short"
	eventually is_charged "$short"
	leave a 128
	sledger grant a 128
	eventually is "$long" RUNNING
}

@test "hold: of ten jobs one starts, and an array is held whole" {
	leave a 1000
	array=$(submit alice 600 -a 1-10 -n 60 -N 1 -t 600)
	eventually is_held "$array" 6000
	for _ in {1..10}; do
		last=$(submit dave 600 -n 60 -N 1 -t 600)
	done
	eventually is_held "$last" 600
	sleep 2
	same "$(squeue -h -t R -o %u)" dave
}

@test "hold: releasing does not get round it, and it outlasts a restart" {
	leave a 10
	job=$(submit alice 600 --exclusive)
	eventually is_held "$job" 128
	as_user alice scontrol release "$job" || true
	as_user alice scontrol hold "$job" || true
	as_user alice scontrol release "$job" || true
	scontrol release "$job"
	sleep 2
	eventually is_held "$job" 128
	cluster stop slurmctld
	sledger grant a 200
	cluster start slurmctld
	eventually is "$job" RUNNING
}

is_released() {
	so "$(job_field "$1" Priority) > 0"
}

is_on_record() {
	same "$(sqlite3 -cmd '.timeout 5000' "$LEDGER" "SELECT count(*) FROM holds WHERE job_id = $1")" 1
}

@test "hold: one that was lifted just before a crash is still known as ours" {
	leave a 10
	job=$(submit alice 600 --exclusive)
	eventually is_held "$job" 128
	eventually is_on_record "$job"
	cluster stop slurmctld
	# Slurm drops our label when it gives a job a reason of its own, such as a begin time.
	LC_ALL=C sed 's/sledger: /dropped: /' "$CLUSTER_DIR/state/job_state" >"$BATS_TEST_TMPDIR/saved"
	cluster start slurmctld
	sledger grant a 200
	eventually is "$job" RUNNING
	scancel "$job"
	eventually holds a 0
	cluster stop slurmctld KILL
	cat "$BATS_TEST_TMPDIR/saved" >"$CLUSTER_DIR/state/job_state"
	cluster start slurmctld
	eventually is_released "$job"
}

@test "hold: a grant releases only our own holds" {
	leave a 0
	owners=$(submit alice 1 -H)
	admins=$(submit alice 1 -H)
	scontrol hold "$admins"
	ours=$(submit alice 1)
	eventually is_held "$ours" 1
	sledger grant a 100
	eventually is "$ours" COMPLETED
	same "$(job_field "$owners" Reason) $(job_field "$admins" Reason)" "JobHeldUser JobHeldAdmin"
}

@test "refuse: sbatch fails with the figures" {
	exhausted refuse
	leave a 200
	refuses "refused: this job costs at most 256 SU (128 SU/h for 02:00:00); a has 200 of" submit dave 1 --exclusive -t 120
	job=$(submit dave 600 --exclusive)
	refuses "refused" submit alice 1 --exclusive
	eventually is "$job" RUNNING
	submit bob 1 --exclusive -t 1-0
}

@test "refuse: a job is quoted for the limit that Slurm will give it, and must be possible" {
	sacctmgr -i modify user carol set MaxWall=60
	leave a 200
	refuses "Memory specification" submit carol 1 --mem 9000G
	sleep 1
	has "$(as_user carol sbatch -H --exclusive --wrap true 2>&1)" "at most 128 SU"
}

@test "a refund credits both views, and a transfer moves what is available" {
	job=$(submit bob 2 -N 4 --exclusive)
	eventually is_charged "$job"
	sledger set b --value 1000
	used=$(sledger balance -A b --json | jq '.accounts[0].used')
	su=$(sledger refund "$job" --reason "bad disk" --json | jq '.entries[0].su')
	shows ".accounts[0].used | near($used - $su)" balance -A b
	eventually shows ".wallets[0].value | . >= 1000 + $su and . < 1010" share -A b
	leave a 200
	refuses "only 200 SU available" sledger transfer a b 201
	sledger transfer a b 150
	shows '.accounts[0].available == 50' balance -A a
	shows '.entries[-1] | .su == 150 and .author == "root" and .reason == "from a"' statement -A b
}

@test "only root and SlurmUser may change the ledger, and only for accounts that Slurm has" {
	refuses "only root and SlurmUser" as_user alice sledger grant a 1000000
	as_user slurm sledger grant a 1
	refuses 'there is no account "typo"' sledger grant typo 1
	sacctmgr -i add account fresh
	sledger grant FRESH 1
}
