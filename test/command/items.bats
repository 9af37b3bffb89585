#!/usr/bin/env bats
# Items, and the reservations that are charged through them.

load helpers

items() {
	cat >sledger.conf <<-END
		[unit gpu]
		worth = 64
		[item storage]
		rate = 1
		measure = TB
		per = day
		[item scratch]
		rate = 1
		per = hour
		[item tape]
		rate = 30
		per = month
		[item Licence]
		unit = gpu
		rate = 2.5
	END
}

used() {
	shows ".total | near($1)" usage -S 2025-01-01 "${@:2}"
}

@test "an item costs its quantity, times its rate, times its span" {
	items
	shows '.entries[0] | .su == 60 and .change == -60 and .quantity == 2 and .measure == "TB"' charge astro 2 --item storage --from 2025-11-01 --until 2025-11-30
	shows '.entries[0].su == 115.2' charge astro 1.2 --item scratch --from 2025-11-29 --until 2025-12-02
	shows '[.entries[].su] == [30, 15]' charge astro 1 --item tape --from 2025-01-01 --until 2025-02-14
	shows '.entries[0] | .su == 10 and .unit == "gpu" and .user == "ann"' charge astro 4 --item LICENCE -u ann --from 2025-11-05
	shows '[.rows[] | [.item, .su, .runs]] == [["scratch", 57.6, 0], ["storage", 60, 0], ["licence", 10, 0]]' usage --period 2025-11 --by item
	shows '.entries[0] | .su == 3 and .from == .until' charge astro 3 --item storage
	shows '.entries[0].su == -28' charge astro -1 --item storage --period 2025-02
	sledger check
}

@test "items draw on grants and leave wallets alone" {
	items
	sledger grant astro 100
	before=$(sledger share --json | jq -c '[.. | .value? // empty]')
	sledger charge astro 30 --item storage
	shows '.accounts[0] | .used == 30 and .available == 70' balance
	shows '.summaries[0] | .items == -30 and .closing == 70' statement astro --summary
	same "$(sledger share --json | jq -c '[.. | .value? // empty]')" "$before"
}

@test "a feed that is sent twice, or sent again with more rows, charges each row once" {
	items
	printf '%s\n' account,quantity,date,key astro,2,2025-11-01,a-1 bio,3,2025-11-01,b-1 >keyed.csv
	printf '%s\n' 'Storage in November' '' 'Project;Item;Quantity;Date' 'astro;storage;0,5;1 Nov 2025' 'astro;storage;0,5;1 Nov 2025' >plain.csv
	for _ in 1 2; do
		sledger charge --file keyed.csv --item storage
		sledger charge --file plain.csv
		sledger charge astro 10 --item storage --from 2025-11-02 --key one
		used 16
	done
	echo 'astro;storage;0,5;2 Nov 2025' >>plain.csv
	shows '.repeated == 2 and (.entries | length) == 3' charge --file plain.csv
	used 16.5
	sledger charge --file plain.csv --again
	used 18
	sed -i 's/astro,2,/astro,9,/' keyed.csv
	refuses 'keyed.csv:2: the key "a-1" was used for a different change' sledger charge --file keyed.csv --item storage
}

@test "a batch of charges is revoked whole, and a repeat of its feed does not bring it back" {
	items
	printf '%s\n' account,quantity,date,key astro,2,2025-11-01,a-1 bio,3,2025-11-01,b-1 >feed.csv
	sledger revoke "$(sledger charge --file feed.csv --item storage --json | jq -r .batch)"
	used 0
	sledger charge --file feed.csv --item storage
	used 0
	sed -i 's/astro,2,/astro,9,/' feed.csv
	sledger charge --file feed.csv --item storage
	used 9
	sledger check
}

@test "a bad charge says what is wrong and changes nothing" {
	items
	sledger grant astro 1
	refuses 'did you mean "storage"' sledger charge astro 1 --item storge
	refuses 'give it an [item] section' sledger charge astro 1 --item reservation
	refuses '--item NAME' sledger charge astro 1
	refuses 'is before the first' sledger charge astro 1 --item storage --from 2025-11-02 --until 2025-11-01
	refuses 'at most 3660 days' sledger charge astro 1 --item storage --from 2025-11-02 --until 2099-01-01
	refuses 'is charged for one day' sledger charge astro 1 --item licence --period 2025-11
	refuses 'not both' sledger charge astro 1 --item storage --period 2025-11 --from 2025-11-02
	refuses 'over the limit' sledger charge astro 999999999999 --item scratch
	printf '%s\n' account,quantity,item astro,1,storage astro,1,cloud >feed.csv
	refuses 'feed.csv:3: there is no item "cloud"' sledger charge --file feed.csv
	printf '%s\n' account,quantity astro,1 >feed.csv
	refuses 'names no item' sledger charge --file feed.csv
	printf '%s\n' account,quantity,rate astro,1,5 >feed.csv
	refuses '--ignore-columns' sledger charge --file feed.csv --item storage
	sledger charge astro 1 --item storage --dry-run
	shows '.entries == []' statement --kind item
}

@test "a bad item, price or reservation rule names its line" {
	while IFS='|' read -r text words; do
		printf '%b' "$text" >bad.conf
		refuses "bad.conf:$words" sledger check --config bad.conf
	done <<-'END'
		[item disk]\nper = day|2: [item disk] needs a rate
		[item disk]\nrate = 1\nper = week|3: per cannot be "week"
		[item disk]\nrate = 1\nunit = gpu|2: the unit "gpu" has no section
		[item reservation]\nrate = 1|2: the item "reservation" is built in
		[item disk from 2027-01-01]\nrate = 1|2: [item disk] cannot have a date
		[reservation]\ncharge = idle|2: write [reservation NAME]
		[reservation r]\ncharge = yes|2: charge cannot be "yes"
		[reservation r]\npayer = a, b|2: payer cannot be
		[unit su from 2027-01-01]\nprice = 1|2: price cannot be "1"
	END
}

# Four nodes of 1 SU an hour and a GPU node, and a sacctmgr that lists the file "reservations".
a_cluster() {
	cat >>slurm.conf <<-END
		ClusterName=c
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core
		NodeName=n[1-4] Sockets=1 CoresPerSocket=8
		NodeName=g1 Sockets=1 CoresPerSocket=8
		PartitionName=work Nodes=n[1-4] Default=YES
		PartitionName=dear Nodes=n[1-4]
		PartitionName=gpu Nodes=g1
	END
	printf '%s\n' '[partition work]' 'node_rate = 1' '[partition dear]' 'node_rate = 5' '[partition gpu]' 'node_rate = 8' 'unit = gpu' \
		'[unit gpu]' 'worth = 2' '[qos high]' 'factor = 2' '[reservation DEFAULT]' 'payer = astro' "$@" >sledger.conf
	mkdir bin
	printf '#!/bin/sh\ncat %s\n' "$PWD/reservations" >bin/sacctmgr
	chmod +x bin/sacctmgr
	PATH=$PWD/bin:$PATH
	sledger grant astro 1000 --period 2025Q4
}

# reserved ID NAME START END [NODES [CPUS [FLAGS]]]
reserved() {
	echo "$1|$(date -d "$3" +%s)|$(date -d "$4" +%s)|${5:-n[1-4]}|cpu=${6:-32}|${7:-}||$2" >>reservations
}

# The booker's job has one node for 6 hours, and a guest's has two for 2.
jobs_in_course() {
	sledger import - <<-END
		JobID|Account|User|Partition|QOS|State|Start|End|NodeList|AllocTRES|Reservation
		1|astro|ann|work|normal|COMPLETED|2025-10-10T08:00:00|2025-10-10T14:00:00|n1|cpu=8,node=1|course
		2|bio|bob|work|${1:-normal}|COMPLETED|2025-10-10T09:00:00|2025-10-10T11:00:00|n[2-3]|cpu=16,node=2|course
	END
}

closes_with() {
	sledger close "${2:-2025-10}"
	shows "[.rows[].su] == $1" usage --period "${2:-2025-10}"
	shows 'all(.checks[]; .check == "slurm.conf" or .status == "ok")' check
}

@test "by the idle rule the booker pays for what no job used" {
	a_cluster 'charge = idle'
	reserved 1 course '2025-10-10 08:00' '2025-10-10 14:00'
	jobs_in_course
	closes_with '[20, 4]'
	shows '[.rows[] | [.reservation, .item, .su]] == [["course", null, 10], ["course", "reservation", 14]]' usage --period 2025-10 --by reservation,item
	shows '.entries[0] | .quantity == 14 and .rate == 1 and .reservation == "course"' statement --kind item
}

@test "a guest's dear QOS does not make the reservation less idle" {
	a_cluster 'charge = idle'
	reserved 1 course '2025-10-10 08:00' '2025-10-10 14:00'
	jobs_in_course high
	closes_with '[20, 8]'
}

@test "by the whole rule the booker pays for all, and the jobs nothing" {
	a_cluster 'charge = none' '[reservation cour*]' 'charge = whole'
	reserved 1 course '2025-10-10 08:00' '2025-10-10 14:00'
	reserved 2 other '2025-10-11 08:00' '2025-10-11 14:00'
	jobs_in_course
	closes_with '[24, 0]'
}

@test "a reservation costs its factor, its cores and its nodes' units, and maintenance nothing" {
	a_cluster 'charge = whole' '[reservation dear]' 'factor = 1.5'
	reserved 1 dear '2025-10-10 08:00' '2025-10-10 14:00'
	reserved 2 cores '2025-10-11 08:00' '2025-10-11 14:00' n1 2
	reserved 3 mixed '2025-10-12 08:00' '2025-10-12 09:00' n1,g1 16
	reserved 4 repair '2025-10-13 08:00' '2025-10-13 14:00' '' '' MAINT,SPEC_NODES
	sledger close 2025-10
	shows '[.rows[] | [.reservation, .su, .unit]] == [["cores", 1.5, "su"], ["dear", 36, "su"], ["mixed", 1, "su"], ["mixed", 8, "gpu"]]' usage --period 2025-10 --by reservation
}

@test "a reservation that changes, recurs and crosses a month's end is charged once" {
	a_cluster 'charge = whole'
	reserved 1 long '2025-10-30 12:00' '2025-10-31 12:00'
	reserved 1 long '2025-10-31 12:00' '2025-11-01 06:00' n1 8
	reserved 2 daily '2025-10-01 08:00' '2025-10-01 09:00' n2 8
	reserved 3 daily '2025-10-02 08:00' '2025-10-02 09:00' n2 8
	closes_with '[110]'
	closes_with '[6]' 2025-11
	closes_with '[]' 2025-12
	used 116
}

@test "a deletion that slurmdbd learns of late is put right, but a purge and a revocation stand" {
	a_cluster 'charge = whole'
	reserved 1 cut '2025-11-10 08:00' '2025-11-10 14:00'
	reserved 2 purged '2025-11-11 08:00' '2025-11-11 09:00'
	reserved 3 forgiven '2025-11-12 08:00' '2025-11-12 10:00'
	sledger close 2025-09
	used 36
	sledger revoke "$(sledger statement --kind item --json | jq '.entries[] | select(.reservation == "forgiven").id')"
	rm reservations
	reserved 1 cut '2025-11-10 08:00' '2025-11-10 11:00'
	reserved 3 forgiven '2025-11-12 08:00' '2025-11-12 10:00'
	sledger close 2025-10
	closes_with '[16]' 2025-11
}

@test "a month is not closed while its reservations cannot be read" {
	a_cluster 'charge = whole'
	refuses 'slurmdbd' sledger close 2025-10
	reserved 1 course '2025-10-10 08:00' '2025-10-10 14:00'
	closes_with '[24]'
}
