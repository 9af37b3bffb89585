#!/usr/bin/env bats
# A centre's year, by the manual's recipes. The clock leaps from each 1st to the next while jobs run.

load helpers
load leap

setup_file() {
	export TZ=Europe/Berlin
	SPEED=5 START='2027-01-04 09:00' NODES=3 ACCOUNTS='add account merit,startup,commercial
add account astro,climate parent=merit
add account newcomer parent=startup
add account acme parent=commercial
add user alice account=astro
add user bob account=climate
add user carol account=newcomer
add user dave account=acme' SLURM_LINES='SchedulerParameters=bf_continue,batch_sched_delay=0,sched_interval=2' SLEDGER_LINES='unit = gpu
gpu_rate = 1
[unit gpu]
worth = 64
price = 0.9 EUR
[unit su]
price = 0.012 EUR
[item storage]
rate = 2
per = day
[reservation DEFAULT]
charge = idle
[allocation]
exhausted = hold' cluster_up
	sed -i '/^node_rate = 512/d' "$CLUSTER_DIR/etc/sledger.conf"
	sed -i 's/MaxTime=[0-9-]*/MaxTime=40-0/' "$CLUSTER_DIR/etc/slurm.conf"
	reconfigure
}

award() {
	cat >awards.csv <<-END
		account,amount,unit,from,until,key
		astro,900000,su,2027-01-01,2027-12-31,astro-cpu
		astro,50000,gpu,2027-01-01,2027-12-31,astro-gpu
		climate,300000,su,2027-01-01,2027-08-31,climate-cpu
	END
	sledger grant --file awards.csv
	sledger grant newcomer 40000 --period 2027
	sledger grant astro 90000 --period 2028Q1
	sledger grant astro 9000 --period 2028Q1 --unit gpu
	sledger grant newcomer 10000 --period 2028Q1
	sledger set acme --price '0.05 EUR' --from 2027-01-01
}

# Their sizes differ from month to month. The customer has two nodes in every third month.
start_jobs() {
	local number=$1 job

	jobs=("$(submit alice 99999999 -t 35-0 -w nid1 -n $((number * 5)))" "$(submit alice 99999999 -t 35-0 -p gpu --gres gpu:$((number % 4 + 1)))"
		"$(submit bob 99999999 -t 35-0 -w nid1 -n $((30 - number)))" "$(submit carol 99999999 -t 35-0 -w nid1 -n 2)")
	if ((number % 3 == 1)); then
		scontrol create ReservationName="acme$number" Accounts=acme Nodes='nid[2-3]' StartTime=now Duration=36-0
		jobs+=("$(submit dave 99999999 -t 35-0 --reservation "acme$number" -N 1 -n $((100 - number)))")
	fi
	# Slurm sends starts only every few seconds, and a leap comes next.
	for job in "${jobs[@]}"; do
		eventually is_in_slurmdbd "$job" RUNNING
	done
}

end_jobs() {
	local number=$1 job

	clear_queue
	for job in "${jobs[@]}"; do
		eventually is_charged "$job"
	done
	if ((number % 3 == 1)); then
		scontrol delete ReservationName="acme$number"
		eventually has_ended_in_slurmdbd "acme$number"
	fi
}

feed_storage() {
	local month=$1 day

	echo account,quantity,date >"storage-$month.csv"
	for day in $(seq -w "$(date -d "$month-01 +1 month -1 day" +%d)"); do
		printf '%s\n' "astro,1$day.25,$month-$day" "acme,0.3$day,$month-$day" >>"storage-$month.csv"
	done
	sledger charge --file "storage-$month.csv" --item storage >/dev/null
	sledger charge --file "storage-$month.csv" --item storage >/dev/null
}

# Runs the manual's commands for a month's invoices.
invoice() {
	sed -n "/^## A month's invoices/,/^## /p" "$BATS_TEST_DIRNAME/../../doc/recipes.md" | grep '^sledger ' |
		month=$1 bash -eo pipefail
}

papers() {
	sledger usage --period "$1" --by account,item --csv
	sledger usage merit --period "$1" --by account,user,partition,day --hours --csv
	for account in merit climate acme; do
		sledger statement "$account" --period "$1" --csv
		sledger statement "$account" --period "$1" --summary --csv
	done
}

# What happens on the first of some months, once the month before is closed and its jobs have ended.
events_after() {
	case $1 in
	3)
		sledger refund -S 2027-03-20T08:00 -E 2027-03-20T14:00 --nodes gpu1 --reason 'cooling failure'
		echo "${jobs[1]}" >refunded
		;;
	5)
		printf '%s\n' '[unit su from 2027-07-15]' 'price = 0.015 EUR' >>"$CLUSTER_DIR/etc/sledger.conf"
		reconfigure
		;;
	6) sledger amend "$(sledger statement climate --kind grant --json | jq '.entries[0].id')" --until 2028-03-31 ;;
	9)
		sacctmgr -i modify account climate set parent=startup
		sed -i 's/^price = 0.012 EUR/price = 0.013 EUR/; s/^exhausted = hold/&\ncarry_over = 50%/' "$CLUSTER_DIR/etc/sledger.conf"
		reconfigure
		;;
	esac
}

@test "twelve invoices are right, and the same bytes at the year's end as on the day of each close" {
	cd "$BATS_TEST_TMPDIR"
	award
	for number in {1..12}; do
		month=$(printf 2027-%02d "$number")
		start_jobs "$number"
		leap_to "$(date -d "$month-01 +1 month" +%F) 0$((number % 7 + 1)):17"
		feed_storage "$month"
		invoice "$month"
		papers "$month" >"papers-$month"
		end_jobs "$number"
		events_after "$number"
	done
	eventually is_in_slurmdbd "${jobs[-1]}" 'CANCELLED by 0'
	# sacct has no name for the reservation of a job that started in the reservation's first second.
	SLURM_TIME_FORMAT=%s sacct -anXP -S 2027-01-01 -o JobID,Account,Start,End,AllocTRES,ReservationId >runs
	reservation_records >reservations
	same "$("$BATS_TEST_DIRNAME/invoices")" "12 months agree"
	for month in 2027-{01..12}; do
		sledger usage --period "$month" --by account,item --csv | cmp - "invoices-$month.csv"
		papers "$month" | diff - "papers-$month"
		shows 'any(.checks[]; .check == "seal" and .status == "ok")' check --quick --seal "$(cat "seal-$month.txt")"
	done
	shows '[.entries[] | select(.id == 0).reason] == ["[unit su from 2027-07-15] price from unset to 0.015 EUR", "[unit su] price from 0.012 EUR to 0.013 EUR"]' statement --kind price
	shows 'all(.checks[]; .status != "failure")' check
}
