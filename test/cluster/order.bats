#!/usr/bin/env bats
# Who goes first.

load helpers
load three_accounts

start_of() {
	SLURM_TIME_FORMAT=%s job_field "$1" StartTime
}

all_nodes_are_busy() {
	same "$(squeue -h -t R | wc -l)" 8
}

# Alice floods the queue; the other user's first job must take the first node that frees up
# 2 s or more after it is submitted.
newcomer_goes_next() {
	local first since

	partitions DOWN
	for _ in {1..200}; do
		submit alice 10 -N 1 --exclusive -t 1
	done
	partitions UP
	eventually all_nodes_are_busy
	since=$(($(date +%s) + 3))
	first=$(submit "$1" 10 -N 1 --exclusive -t 1)
	for _ in {1..4}; do
		submit "$1" 10 -N 1 --exclusive -t 1
	done
	eventually is "$first" RUNNING
	so "$(squeue -h -u alice -t PD | wc -l) > 150"
	# Her jobs that took a node in that time, before his did.
	same "$(SLURM_TIME_FORMAT=%s squeue -h -u alice -t R,CD -o %S |
		awk -v from=$since -v to="$(start_of "$first")" '{ passed += $1 >= from && $1 < to } END { print NR ? passed : "no jobs" }')" 0
}

@test "5 jobs do not wait behind another account's 200" {
	newcomer_goes_next bob
}

@test "nor behind a colleague's, and a third account stays ahead of both" {
	newcomer_goes_next carol
	third=$(submit dave 1 -N 8 --exclusive)
	eventually in_order "$third" "$(squeue -h -A a -t PD -S -p -o %i | head -n 1)"
}

@test "a week-long job costs its whole payment at once, and the other account is next" {
	cap=$(sledger share -A a --json | jq '.wallets[0].cap')
	eventually is "$(submit alice 100 -N 8 --exclusive -t 7-0)" RUNNING
	eventually shows ".wallets[0].value | near($cap - 172032; 5)" share -A a
	hers=$(submit alice 1 --exclusive)
	his=$(submit bob 1 --exclusive)
	eventually in_order "$his" "$hers"
}

@test "the richer account's big job gets the reservation, and a poorer one's short job fills the gap" {
	sledger set b --value 0
	running=$(submit dave 600 -N 6 --exclusive -t 10)
	eventually is "$running" RUNNING
	big=$(submit alice 1 -N 8 --exclusive)
	long=$(submit bob 600 -N 2 --exclusive -t 60)
	short=$(submit bob 3 -N 2 --exclusive -t 2)
	eventually is "$short" COMPLETED
	is "$long" PENDING
	so "($(start_of "$big") - $(start_of "$running") - 600) ^ 2 <= 60 ^ 2"
	scancel "$running"
	eventually is "$big" COMPLETED
	so "$(start_of "$big") < $(eventually is "$long" RUNNING && start_of "$long")"
}

# Nothing that stands ahead, runs or is owed has put its turn back by as much as five hours.
is_first_in_its_account() {
	so "$(sprio -h -j "$1" -o %f) > 0.49"
}

@test "a stuck job has paid, but pushes back nobody" {
	blocker=$(occupy)
	submit alice 1 -N 8 --exclusive -t 1-0 -H
	submit alice 1 -N 8 --exclusive -t 1-0 -d "afterok:$blocker"
	submit alice 1 -N 8 --exclusive -t 1-0 -b now+1day
	colleague=$(submit carol 1)
	eventually holds a $((3 * 24576 + 1))
	eventually is_first_in_its_account "$colleague"
}

@test "a GPU backlog does not bury CPU jobs" {
	occupy
	eventually is "$(submit root 600 -p gpu --exclusive)" RUNNING
	submit alice 1 -p gpu --gpus 8 -t 1-0
	second=$(submit alice 1 -p gpu --gpus 8 -t 1-0)
	cpu=$(submit alice 1)
	eventually is_first_in_its_account "$cpu"
	eventually in_order "$cpu" "$second"
}

@test "an array stands as its next task, and its owner's later job behind all of it" {
	occupy
	array=$(submit alice 1 -a 1-100 --exclusive)
	later=$(submit alice 1 --exclusive)
	colleague=$(submit carol 1 --exclusive)
	eventually shows '.paid_ahead >= 12800' explain "$later"
	eventually in_order "$array" "$later"
	eventually in_order "$colleague" "$later"
}

@test "a change of shares shows in the wallets and the order" {
	occupy
	for user in alice bob; do
		submit $user 1 -N 8 --exclusive -t 1-0
		seconds+=("$(submit $user 1)")
	done
	sacctmgr -i modify account b set fairshare=3
	eventually shows '[.wallets[] | select(.user == null) | {(.account): .recovery_per_hour}] | add | .b / .a | near(3; 0.001)' share
	eventually in_order "${seconds[1]}" "${seconds[0]}"
	sacctmgr -i modify account b set fairshare=1
}

have_one_factor() {
	shows ".factor == $(sledger explain "$1" --json | jq .factor)" explain "$2"
}

@test "with order = wallet, all of a wallet's jobs share its value" {
	settle_on '[fairshare]' 'order = wallet'
	occupy
	first=$(submit alice 1 -N 8 --exclusive -t 1-0)
	second=$(submit alice 1)
	his=$(submit bob 1 -N 8 --exclusive)
	eventually in_order "$his" "$first"
	eventually have_one_factor "$first" "$second"
}
