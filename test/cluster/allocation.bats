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
	eventually waits "$long" "needs 256 SU"
	scancel "$short"
	eventually is_charged "$short"
	leave a 128
	sledger grant a 128
	eventually is "$long" RUNNING
}

@test "hold: of ten jobs one starts" {
	leave a 1000
	for _ in {1..10}; do
		last=$(submit dave 600 -n 60 -N 1 -t 600)
	done
	eventually waits "$last" "needs 600 SU"
	eventually is $((last - 9)) RUNNING
	same "$(squeue -h -t R -o %u)" dave
}

@test "hold: sbatch says that a job will wait, why, and what would fit" {
	leave a 64
	said=$(as_user alice sbatch --test-only --exclusive -t 60 --wrap true 2>&1)
	has "$said" "it will wait: it needs 128 SU, but a has 64 SU available"
	has "$said" "a time limit of 00:30:00 would fit"
	has "$(as_user alice sbatch --test-only -a 1-9 -N 1 -n 20 -t 60 --wrap true 2>&1)" "which pays for 3 of the tasks"
}

says() {
	as_user alice sbatch --parsable -H -o /dev/null -t 60 "$@" --wrap true 2>&1 | grep -c sledger || true
}

@test "a site chooses what sbatch says" {
	leave a 64
	same "$(says) $(says --exclusive)" "1 1"
	settle_on '[allocation]' 'exhausted = hold' '[submit]' 'say = warnings'
	same "$(says) $(says --exclusive)" "0 1"
	settle_on '[allocation]' 'exhausted = hold' '[submit]' 'say = never'
	same "$(says) $(says --exclusive)" "0 0"
	settle_on '[allocation]' 'exhausted = refuse' '[submit]' 'say = never'
	same "$(says) $(says --exclusive)" "0 1"
}

@test "refuse: sbatch fails with the figures" {
	exhausted refuse
	leave a 200
	refuses "refused: this job costs at most 256 SU (128 SU/h for 02:00:00); it needs 256 SU, but a has 200 SU available" submit dave 1 --exclusive -t 120
	job=$(submit dave 600 --exclusive)
	refuses "refused" submit alice 1 --exclusive
	eventually is "$job" RUNNING
	submit bob 1 --exclusive -t 1-0
}

slurmctld_has_limit() {
	has "$(scontrol show assoc_mgr flags=assoc "users=$1")" "$2"
}

@test "refuse: a job is quoted for the limit that Slurm will give it, and must be possible" {
	sacctmgr -i modify user carol set MaxWall=60
	eventually slurmctld_has_limit carol MaxWallPJ=60
	leave a 200
	refuses "Memory specification" submit carol 1 --mem 9000G
	await_refresh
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
