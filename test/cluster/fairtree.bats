#!/usr/bin/env bats
# The simulator's Fair Tree against Slurm's own, on the jobs of a cluster that runs stock Slurm.

load helpers

setup_file() {
	SPEED=20 NODES=4 SLURM_LINES='PriorityType=priority/multifactor
PriorityDecayHalfLife=2
PriorityCalcPeriod=1' ACCOUNTS='add account science fairshare=3
add account arts,idle fairshare=1
add account physics parent=science fairshare=2
add account biology parent=science fairshare=1
add user alice account=physics fairshare=1
add user bob account=physics fairshare=8
add user carol,u1,u2 account=biology
add user dave account=arts
add user erin account=arts fairshare=parent
add user u3 account=arts fairshare=0
add user u4,u5 account=idle' cluster_up
}

# user=factor for each user, to four places and on one line.
factors() {
	awk -F'|' '$1 { printf "%s=%.4f\n", $1, $2 }' | sort | xargs
}

slurms_factors() {
	sshare -a -n -P -o User,FairShare | factors
}

# The jobs never wait, so the replay has the cluster's usage.
our_factors() {
	sledger simulate "$BATS_TEST_TMPDIR/jobs" --shares "$BATS_TEST_TMPDIR/shares" --cores 512 \
		--policy fairtree --calc-period 0:01 --half-life "$1" --json |
		jq -r '.policies[0].wallets[] | "\(.user // "")|\(.factor)"' | factors
}

sacct_has_ended() {
	same "$(sacct -a -X -n -S now-1hour -o State | grep -c COMPLETED)" "$1"
}

agrees_with_sshare() {
	same "$(our_factors 2)" "$(slurms_factors)"
}

@test "fairtree gives each user sshare's factor, through levels, ties, parent shares and decay" {
	submit carol 60 -n 64
	eventually queue_is_empty
	# Three half-lives, after which biology's use counts for less than that of physics.
	"$CLUSTER_DIR/bin/inside" sleep 360
	submit alice 60 -n 8
	submit bob 60 -n 24
	submit dave 60 -n 40
	submit erin 60 -n 8
	eventually queue_is_empty
	eventually sacct_has_ended 5
	sacct -a -X -P -S now-1hour -o JobID,Account,User,State,Submit,Start,End,Timelimit,NCPUS >"$BATS_TEST_TMPDIR/jobs"
	sshare -a -P >"$BATS_TEST_TMPDIR/shares"

	eventually agrees_with_sshare
	undecayed=$(our_factors 0)
	[ -n "$undecayed" ]
	[ "$undecayed" != "$(slurms_factors)" ]
}
