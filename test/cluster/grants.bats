#!/usr/bin/env bats
# Grants with dates, caps, units and the ladder, as jobs meet them.

load helpers

UNITS=('[partition gpu from 2020-01-01]' 'unit = gpu' 'rule = nodes' '[unit gpu]' 'worth = 64')

setup_file() {
	ACCOUNTS='add account top,other,capped,graphic,ladder,later,fresh,moved
add account sub parent=top
add user alice,bob account=capped
add user carol account=graphic,ladder,later,fresh,sub,other,moved' cluster_up
}

day() {
	date -d "$1 days" +%F
}

give() {
	sledger grant "$@" --from "$(day -1)" --until "$(day 30)"
}

waits() {
	has "$(job_field "$1" Reason)" "$2"
}

@test "a member at her cap waits, even where accounts are only demoted, and her colleague runs" {
	give capped 10000
	sledger adjust capped -2400 -u alice
	sledger cap capped alice 2500
	hers=$(submit alice 600 -n 100 -t 120)
	eventually is "$(submit bob 600 -n 100 -t 120)" RUNNING
	eventually waits "$hers" "needs 200 SU, but alice's cap in capped has 100 SU available"
	sledger cap capped alice 30%
	eventually is "$hers" RUNNING
}

@test "a member at her cap is refused" {
	settle_on '[allocation]' 'exhausted = refuse'
	sledger cap capped alice 2500
	refuses "alice's cap in capped has" submit alice 600 -N 1 -n 100 -t 120
	submit bob 1 -N 1 -n 100 -t 120
}

@test "with the GPU unit used up, GPU jobs stop and CPU jobs run" {
	settle_on '[allocation]' 'exhausted = hold' "${UNITS[@]}"
	give graphic 1.5 --unit gpu
	give graphic 1000
	has "$(as_user carol sbatch -A graphic -p gpu -G 1 -t 60 -o /dev/null --wrap 'sleep 600' 2>&1)" "at most 1 gpu (1 gpu/h for 01:00:00); graphic has 1.5 of 1.5 gpu available until"
	second=$(submit carol 600 -A graphic -p gpu -G 1)
	both=$(submit carol 600 -A graphic -p gpu,work)
	eventually waits "$second" "needs 1 gpu"
	eventually waits "$both" "needs 1 gpu"
	eventually shows '.wallets[0].paid | near(64; 0.5)' share -A graphic
	eventually is "$(submit carol 1 -A graphic)" COMPLETED
	clear_queue
	eventually shows '.entries | any(.kind == "charge" and .unit == "gpu" and .su_per_hour == 1)' statement -A graphic
	restart_controller KILL
	shows '.accounts[0].used > 0' balance -A graphic --unit gpu
}

@test "the ladder: normal at 99,999, demoted at 100,000, and stopped past 130,000" {
	settle_on '[allocation]' 'demote_at = 100%' 'stop_at = 130%'
	give ladder 100000
	sledger adjust ladder -99999
	job=$(submit carol 1 -A ladder --exclusive --begin=now+1hour)
	shows '(.demoted or .held_for_allocation) | not' explain "$job"
	sledger adjust ladder -1
	eventually shows '.demoted and (.held_for_allocation | not)' explain "$job"
	sledger adjust ladder -29872
	shows '.held_for_allocation | not' explain "$job"
	sledger adjust ladder -1
	eventually waits "$job" "needs 128 SU"
	sledger set ladder --stop-at 140%
	eventually waits "$job" BeginTime
}

@test "a job is judged by the grants of the time when it would run" {
	settle_on '[allocation]' 'exhausted = refuse' 'lapsed = exhausted'
	sledger grant later 10 --from "$(day -1)" --until "$(day 2)"
	sledger grant later 100000 --from "$(day 3)" --until "$(day 9)"
	refuses "later has 10 SU available" submit carol 1 -A later --exclusive
	job=$(submit carol 1 -A later --exclusive --begin="$(day 4)")
	eventually waits "$job" BeginTime
	shows '.accounts[0].available == 10' balance -A later
	submit carol 1 -A later -H
	refuses "refused" submit carol 1 -A later --begin="$(day 9)" -t 2-0
	as_user carol scontrol update "JobId=$job" StartTime=now
	eventually waits "$job" "needs 128 SU"
	is "$job" PENDING
}

@test "with ungranted = exhausted, no grant means no jobs, and a parent's grant is enough" {
	settle_on '[allocation]' 'ungranted = exhausted'
	job=$(submit carol 1 -A sub)
	eventually waits "$job" "but sub has no grant"
	shows '.accounts[0].step == "stopped"' balance -A sub
	eventually is "$(submit root 1)" COMPLETED
	give top 100
	eventually is "$job" COMPLETED
}

@test "recovery = allocation follows the grants' own dates" {
	settle_on '[fairshare]' 'recovery = allocation' "${UNITS[@]}"
	sledger grant fresh 2400 --from "$(day -1)" --until "$(day 8)"
	sledger grant fresh 240 --from "$(day -1)" --until "$(day 8)" --unit gpu
	eventually shows '.wallets[0].recovery_per_hour | near(74; 0.4)' share -A fresh
}

@test "moving an account does not move its use in closed months" {
	printf 'JobID|Account|User|Start|End|NCPUS|Partition\n900|moved|carol|2025-03-02T00:00:00|2025-03-02T10:00:00|1|work\n901|moved|carol|2025-04-02T00:00:00|2025-04-02T10:00:00|2|work\n' | sledger import - --unpriced guess
	sacctmgr -i modify account moved set parent=top
	eventually shows '.accounts[0].used == 30' balance -A top --period 2025
	sledger close 2025-03
	sacctmgr -i modify account moved set parent=other
	eventually shows '.accounts[0].used == 20' balance -A other --period 2025
	shows '.accounts[0].used == 10' balance -A top --period 2025
}

@test "slurmctld upgrades a ledger of format 1 by itself, and charges to it" {
	settle_on
	gzip -dc "$BATS_TEST_DIRNAME/../data/format-1-year.db.gz" >"$BATS_TEST_TMPDIR/old.db"
	replace_ledger "$BATS_TEST_TMPDIR/old.db"
	eventually grep -q "upgraded the ledger" "$CLUSTER_DIR/log/slurmctld.log"
	run_job
	eventually is_charged "$job"
	test -s "$LEDGER.format-1"
}
