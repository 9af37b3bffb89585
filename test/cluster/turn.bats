#!/usr/bin/env bats
# Many places that come free at once, and what Slurm shows of a job's turn.

load helpers

setup_file() {
	NODES=2 SLURM_LINES='SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2,sched_interval=2
PriorityWeightAge=1000
PriorityWeightJobSize=5000' cluster_up
}

# A job takes an eighth of a node, so the cluster has 16 places.
PLACE=(-n 16 -N 1 --mem=1G)

singles() {
	for _ in {1..20}; do
		submit "$1" 600 "${PLACE[@]}" "${@:2}" >/dev/null
	done
}

array() {
	submit "$1" 600 "${PLACE[@]}" -a 1-40 "${@:2}" >/dev/null
}

runs() {
	same "$(squeue -h -t R -u alice,bob | wc -l)" "$1"
}

# Has the latest refresh seen the whole queue? Then each user's last job is behind their first.
is_ordered() {
	local user

	for user in alice bob; do
		so "$(squeue -h -r -t PD -u $user -o %Q | sort -u | wc -l) >= 16" || return 1
	done
}

is_split_evenly() {
	eventually runs 16
	so "($(squeue -h -t R -u alice | wc -l) - 8) ^ 2 <= 4"
	clear_queue
}

# Each case starts from equal wallets.
afresh() {
	sledger set a --value 999999999
	sledger set b --value 999999999
}

behind_a_full_machine() {
	local blocker

	afresh
	blocker=$(occupy)
	singles alice
	singles bob
	eventually is_ordered
	scancel "$blocker"
	is_split_evenly
}

no_account_sweeps() {
	local begin

	behind_a_full_machine

	afresh
	partitions DOWN
	singles alice
	singles bob
	eventually is_ordered
	partitions UP
	is_split_evenly

	afresh
	scontrol create reservation Reservation=repair StartTime=now Duration=60 Nodes=ALL Flags=MAINT,IGNORE_JOBS Users=root
	singles alice
	singles bob
	eventually is_ordered
	scontrol delete Reservation=repair
	is_split_evenly

	afresh
	begin=$(date -d '15 seconds' +%FT%T)
	singles alice -b "$begin"
	singles bob -b "$begin"
	is_split_evenly
}

@test "equal accounts get at least 6 of 16 places that come free at once" {
	no_account_sweeps
}

go_first() {
	same "$(squeue -h -t PD -S -p -o %u | sed -n 1,3p)" "$1"
}

@test "a newcomer's job is ahead of a flood, and a colleague's is next" {
	array alice
	eventually runs 16
	singles alice
	his=$(submit bob 600 "${PLACE[@]}")
	submit carol 600 "${PLACE[@]}"
	eventually go_first $'bob\ncarol\nalice'
	scancel "$(squeue -h -t R -o %i | head -n 1)"
	eventually is "$his" RUNNING
}

terms_add_up() {
	sprio -h -j "$1" -o '%Y %A %F %J %P %Q' | awk '{ print; exit !($3 > 0 && $4 > 0 && ($1 - $2 - $3 - $4 - $5 - $6) ^ 2 <= 9) }'
}

has_sprios_factor() {
	shows ".factor | near($(sprio -h -j "$1" -o %F) / 10000000; 0.0001)" explain "$1"
}

@test "sprio's terms add up, and its fair-share term is explain's factor" {
	occupy
	job=$(submit alice 1 -N 2)
	eventually terms_add_up "$job"
	eventually has_sprios_factor "$job"
}

@test "a held job earns no age" {
	occupy
	held=$(submit bob 1 -H)
	held_later=$(submit bob 1)
	scontrol uhold "$held_later"
	eventually is_past $(($(date +%s) + 3))
	released=$(date +%s)
	for job in "$held" "$held_later"; do
		scontrol release "$job"
		eventually shows ".waiting_since >= $released" explain "$job"
	done
}

@test "slurmctld starts with settings that no longer exist, and says which lines to delete" {
	printf '[fairshare]\norder = queue\nrunning_weight = 25%%\ncap = 1-0\n' >>"$CLUSTER_DIR/etc/sledger.conf"
	line=$(grep -n 'order = queue' "$CLUSTER_DIR/etc/sledger.conf" | cut -d : -f 1)
	restart_controller
	has "$(grep -a 'sledger:' "$CLUSTER_DIR/log/slurmctld.log")" "sledger.conf:$line: delete this line"
	has "$(sledger check)" "sledger.conf:$((line + 1)): delete this line"
	eventually shows '.wallets[0] | .cap > 0 and (.cap / .recovery_per_hour | near(24; 0.001))' share -A a
}

@test "lags survive a reboot, which takes the controller's shared memory" {
	hers=$(submit alice 600 -N 2 --exclusive)
	eventually is "$hers" RUNNING
	his=$(submit bob 600 -N 2 --exclusive)
	eventually is_past $(($(now) + 3))
	scancel "$his" "$hers"
	eventually is_charged "$hers"
	memory=$(segment)
	cluster stop slurmctld
	rm "$memory".view
	give_lag a
	stopped=$(now)
	eventually is_past "$stopped"
	cluster start slurmctld
	eventually has_checkpoint_after "$stopped"
	so "($(lag_of a) / 1000e6 - 1) ^ 2 < 0.001 ^ 2"
}
