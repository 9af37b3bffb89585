#!/usr/bin/env bats
# Small refreshes against a full one. The cluster must be new: a lag that an earlier run has left
# would move priorities by the second.

load helpers
load three_accounts

priorities() {
	squeue -h -t PD -S i -o '%i %Q'
}

# A minute's wait is worth 350 points, and a job that is misplaced by one, thousands.
priorities_are_near() {
	same "$(paste -d ' ' <(priorities) <(echo "$1") | awk '$1 != $3 || ($2 - $4) ^ 2 > 700 ^ 2')" ""
}

@test "priorities after many small refreshes equal those of a full one" {
	occupy
	for round in {1..60}; do
		jobs+=("$(submit "$(cut -d ' ' -f $((round % 4 + 1)) <<<'alice bob carol dave')" 1 -N $((round % 5 + 1)) -t $((round * 37 % 900 + 1)))")
		((round % 7)) || scancel "${jobs[round / 2]}"
		((round % 11)) || scontrol update "JobId=${jobs[-2]}" TimeLimit=500
	done
	# Full wallets stand still, so only age tells the two apart.
	setup
	await_refresh
	piecemeal=$(priorities)
	so "$(cut -d ' ' -f 2 <<<"$piecemeal" | sort -u | wc -l) > 30"
	restart_controller
	eventually priorities_are_near "$piecemeal"
}
