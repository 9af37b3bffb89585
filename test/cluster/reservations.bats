#!/usr/bin/env bats
# Reservations as a real slurmdbd records them, and items and closings from login nodes.

load helpers
load leap

setup_file() {
	export TZ=UTC
	SPEED=20 START='2027-03-10 09:00' SLEDGER_LINES='[server]
changes = yes
[reservation idle*]
charge = idle
[reservation whole*]
charge = whole
[item storage]
rate = 1' cluster_up
}

reserve() {
	scontrol create ReservationName="$1" StartTime=now "${@:2}"
}

# The CPU-hours that slurmdbd has for the reservation so far. Each costs 1 SU.
reserved_hours() {
	reservation_records | awk -F '|' -v name="$1" -v now="$(now)" '$1 == name && $3 <= now { sum += ($3 - $2) * $4 / 3600 } END { printf "%.6f", sum }'
}

# costs RESERVATION SU [FILTER]: of the rows by account and item that pass the filter.
costs() {
	shows "[.rows[] | select(.reservation == \"$1\" and (${3:-true})).su] | add | near($2; 0.0001)" usage -S 2027-01-01 --by reservation,account,item
}

recurs_on() {
	reservation_records | awk -F "|" -v name="$1" -v day="$(date -d "$2" +%s)" '$1 == name && $2 >= day { found = 1 } END { exit !found }'
}

delete() {
	scontrol delete ReservationName="$1"
	eventually has_ended_in_slurmdbd "$1"
}

@test "an idle reservation and its jobs come to its whole price, through a change, restarts and a deletion" {
	reserve idle1 Accounts=a Nodes='nid[1-3]' Duration=9-0
	job=$(submit alice 99999999 --reservation idle1 -w nid1 -n 32 -t 5-0)
	eventually is "$job" RUNNING
	leap_to '2027-03-12 10:00'
	eventually shows '.entries | length == 2' statement --kind item
	shows '.rows | map(select(.reservation == "idle1" and .item == null)) | .[0] | .partition == "work" and .qos == "normal" and .core_hours == .su' \
		usage --by reservation,item,partition,qos
	scontrol update ReservationName=idle1 Nodes='nid[1-2]'
	cluster stop sledgerd KILL
	cluster start sledgerd
	leap_to '2027-03-13 10:00'
	clear_queue
	eventually is_charged "$job"
	shows '.entries[0].reservation == "idle1"' statement -j "$job"
	delete idle1
	eventually costs idle1 "$(reserved_hours idle1)"
	leap_to '2027-03-14 10:00'
	eventually is_past $(($(now) + 70))
	costs idle1 "$(reserved_hours idle1)"
	# The job alone used less than the wallet recovered.
	eventually shows 'any(.wallets[]; .account == "a" and .user == null and .value < .cap - 1000)' share
}

@test "a recurring reservation is charged for each time, and by the whole rule its jobs are free" {
	reserve whole1 Accounts=b Nodes=nid4 Duration=60 Flags=DAILY
	job=$(submit bob 20 --reservation whole1 -n 8 -t 5)
	eventually is_charged "$job"
	shows '.entries[0].su == 0' statement -j "$job"
	leap_to '2027-03-14 12:00'
	eventually costs whole1 128
	eventually recurs_on whole1 2027-03-15
	leap_to '2027-03-15 12:00'
	eventually costs whole1 256 '.account == "b"'
	scontrol delete ReservationName=whole1
}

warnings() {
	sledger check --json | jq -r '.checks[] | select(.check == "reservations").detail'
}

warns() {
	has "$(warnings)" "$1"
}

@test "check names a reservation that a project holds for nothing" {
	reserve repair Users=root Nodes=nid1 Duration=600 Flags=MAINT
	reserve idle2 Accounts=a Nodes=nid2 Duration=600
	reserve idle3 Accounts=a,b Nodes=nid3 Duration=600
	reserve other Accounts=b Nodes=nid4 Duration=600
	eventually warns 'b holds the reservation other'
	warns 'idle3 is free, because it has several accounts and no payer'
	same "$(warnings | wc -l)" 2
	for name in repair idle2 idle3 other; do
		delete "$name"
	done
}

@test "from a login node an operator may charge, and only an administrator may set a price or close" {
	sacctmgr -i modify user bob set adminlevel=operator
	sacctmgr -i modify user carol set adminlevel=administrator
	sacctmgr -i add coordinator account=a names=alice
	eventually as_user carol sledger set a --price '1 EUR'
	printf '%s\n' account,quantity a,2 b,3 >"$CLUSTER_DIR/work/feed.csv"
	refuses operator as_user alice sledger charge a -5 --item storage
	refuses administrator as_user bob sledger set a --price '0 EUR'
	refuses administrator as_user bob sledger close 2027-02
	AS=bob shows '[.entries[] | [.su, .author]] == [[2, "bob"], [3, "bob"]]' charge --file feed.csv --item storage
	AS=bob shows '.repeated == 2' charge --file feed.csv --item storage
	AS=alice shows '[.rows[] | select(.item == "storage") | [.account, .cost]] == [["a", 2]]' usage --by account,item
	AS=carol shows '.seal | length == 64' close 2027-02
}
