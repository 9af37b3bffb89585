#!/usr/bin/env bats
# sledger simulate on a site's partitions, tariffs and grants.

bats_require_minimum_version 1.5.0
load ../helpers

MARCH_2=1772409600

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export TZ=UTC SLURM_CONF=$PWD/slurm.conf
	cat >slurm.conf <<-END
		ClusterName=demo
		StateSaveLocation=$PWD
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core_Memory
		GresTypes=gpu
		NodeName=nid[1-2] CoresPerSocket=10 RealMemory=102400
		NodeName=gpu1 CoresPerSocket=16 RealMemory=102400 Gres=gpu:4
		PartitionName=work Nodes=nid[1-2] Default=YES
		PartitionName=debug Nodes=nid1
		PartitionName=gpu Nodes=gpu1
	END
	printf '[partition gpu]\nnode_rate = 400\n' >sledger.conf
	echo 'JobID|Account|User|Partition|QOS|State|Submit|Start|End|Timelimit|AllocTRES' >trace
}

# job ACCOUNT PARTITION SUBMIT RUN LIMIT TRES [STATE]: the times are hours, from 2 March 2026.
job() {
	local submit=$((MARCH_2 + $3 * 3600))

	echo "$(wc -l <trace)|$1|$1-user|$2|normal|${7:-COMPLETED}|$submit|$submit|$((submit + $4 * 3600))|$5:00:00|$6" >line
	cat line >>trace
}

# The hour at which each job that runs starts.
starts() {
	sledger simulate trace --policy sledger --schedule out "$@" >said
	awk -F , -v zero=$MARCH_2 'NR > 1 { printf "%s%s", (NR > 2 ? " " : ""), ($5 - zero) / 3600 }' out/sledger.csv
}

limits() {
	printf '[allocation]\nexhausted = %s\n' "$1" >>sledger.conf
	printf '%s\n' account,su,from,until "${@:2}" >grants.csv
}

@test "a job waits for GPUs while cores are free, and holds up no other partition" {
	job a gpu 0 2 2 cpu=1,gres/gpu=4,mem=1G,node=1
	job a gpu 0 1 1 cpu=1,gres/gpu=1,mem=1G,node=1
	job a work 1 5 5 cpu=20,mem=2G,node=2
	same "$(starts)" "0 2 1"
}

@test "a job waits for memory" {
	job a work 0 2 2 cpu=2,mem=160G,node=2
	job b work 1 1 1 cpu=1,mem=30G,node=1
	same "$(starts)" "0 2"
	sed -i s/CR_Core_Memory/CR_Core/ slurm.conf
	same "$(starts)" "0 1"
}

@test "a job waits for a node, though the partition has as many cores free" {
	job a work 0 3 3 cpu=6,mem=1G,node=1
	job a work 0 4 4 cpu=6,mem=1G,node=1
	job b work 1 1 1 cpu=8,mem=1G,node=1
	same "$(starts)" "0 0 3"
	same "$(starts --cores 20)" "0 0 1"
}

@test "a job that waits for a node keeps later ones off it, unless they end in time" {
	job a work 0 3 3 cpu=5,mem=1G,node=1
	job a work 0 9 9 cpu=2,mem=100G,node=1
	job b work 1 1 1 cpu=9,mem=1G,node=1
	job b work 1 5 5 cpu=2,mem=1G,node=1
	job b work 1 1 1 cpu=2,mem=1G,node=1
	same "$(starts)" "0 0 3 4 1"
}

@test "partitions that overlap share their nodes" {
	job a work 0 2 2 cpu=20,mem=2G,node=2
	job b debug 1 1 1 cpu=1,mem=1G,node=1
	job b debug 1 1 1 cpu=20,mem=2G,node=2
	same "$(starts)" "0 2"
	has "$(cat said)" "Left out 1: wider than the cluster"
}

@test "--slurm-conf tries other nodes" {
	job a gpu 0 2 2 cpu=1,gres/gpu=4,mem=1G,node=1
	job b gpu 1 1 1 cpu=1,gres/gpu=4,mem=1G,node=1
	sed 's/gpu1/gpu[1-2]/' slurm.conf >larger.conf
	same "$(starts)" "0 2"
	has "$(cat said)" "Replayed 2 jobs on 16 cores"
	same "$(starts --slurm-conf larger.conf)" "0 1"
	refuses "absent.conf" sledger simulate trace --slurm-conf absent.conf
}

@test "a partition that the site lacks has the most that the trace shows in use, and a note says so" {
	job a old 0 1 1 cpu=4,gres/gpu=2,mem=1G,node=1
	job a old 0 1 1 cpu=4,mem=1G,node=1
	job a work 0 1 1 cpu=4,mem=1G,node=1
	shows '.cores == 28 and any(.notes[]; test("no partition old")) and
		(.partitions[] | select(.partition == "old") | .cpu_utilization == 1 and .gpu_utilization == 1)' simulate trace --policy fifo
}

@test "every account pays what import would charge it" {
	printf '[partition debug]\nrule = nodes\nnode_rate = 7\nminimum_time = 2:00:00\n[partition work from 2026-03-03]\nnode_rate = 30\n' >>sledger.conf
	job a gpu 0 2 3 cpu=1,gres/gpu=2,mem=1G,node=1
	job b work 0 3 4 cpu=1,mem=50G,node=1
	job b work 30 1 4 cpu=10,mem=1G,node=1
	job c debug 4 1 1 cpu=1,mem=1G,node=1
	job c work 6 1 1 cpu=10,mem=1G,node=1 NODE_FAIL
	shows '[.policies[0].wallets[] | select(.user == null) | .su] == [400, 45, 14]' simulate trace
	sledger import trace
	shows '[.accounts[] | select(.account != "root") | .used] == [400, 45, 14]' balance --period 2026Q1
}

@test "a job that waits into a dearer tariff is charged at that" {
	printf '[partition work from 2026-03-03]\nnode_rate = 30\n' >>sledger.conf
	job a work 20 6 6 cpu=20,mem=2G,node=2
	job b work 21 1 1 cpu=10,mem=1G,node=1
	shows '[.policies[0].wallets[] | select(.user == null) | .su] == [120, 30]' simulate trace
}

@test "another tariff shows who pays more and who pays less" {
	printf '[unit gpu]\nworth = 200\n[partition gpu]\nunit = gpu\ngpu_rate = 1\n[partition work]\nnode_rate = 5\n' >trial.conf
	job a gpu 0 2 2 cpu=1,gres/gpu=1,mem=1G,node=1
	job b work 0 2 2 cpu=10,mem=1G,node=1
	job c debug 3 1 1 cpu=1,mem=1G,node=1
	shows '[.changes[] | [.policy, .account, .su_before, .su, .verdict]] ==
		[["sledger-trial", "a", 200, 400, "pays more"], ["sledger-trial", "b", 20, 10, "pays less"]] and
		.policies[1].by_unit == {su: 11, gpu: 2}' simulate trace --policy sledger,sledger:trial.conf
	sledger simulate trace --policy sledger,sledger:trial.conf --report page.html | grep -E '^sledger-trial +a .* pays more$'
	grep -qF 'Who gains and who loses against sledger' page.html
}

@test "a held job starts when another gives back what it did not use" {
	limits hold a,100,2026-03-01,2026-03-31
	job a work 0 3 8 cpu=10,mem=1G,node=1
	job a work 1 1 5 cpu=10,mem=1G,node=1
	same "$(starts --grants grants.csv)" "0 3"
	same "$(starts)" "0 1"
	shows ".run_outs == [{policy: \"fifo\", account: \"a\", user: null, unit: \"su\", allocation: 100, last_day: \"2026-03-31\",
		ran_out: $((MARCH_2 + 3600)), used_up: null, demoted: null, stopped: $((MARCH_2 + 3600)), jobs_stopped: 1}]" \
		simulate trace --policy fifo --grants grants.csv
}

@test "a grant is spent to the last SU over midnight, and the rest wait for the next one or for ever" {
	limits hold a,100,2026-03-01,2026-03-09 a,20,2026-03-12,2026-03-31
	job a work 21 7 7 cpu=10,mem=1G,node=1
	job a work 30 3 3 cpu=10,mem=1G,node=1
	job a work 40 2 2 cpu=10,mem=1G,node=1
	job a work 41 1 1 cpu=1,mem=1G,node=1
	same "$(starts --grants grants.csv)" "21 30 240"
	shows '.policies[0] | .jobs_not_run == 1 and .su == 120 and (.utilization | near(120 / 20 / 22; 0.0001))' simulate trace --grants grants.csv
}

@test "a job is held again if it would now outlast its grant" {
	limits hold a,1000,2026-03-01,2026-03-02
	job b work 0 22 22 cpu=20,mem=2G,node=2
	job a work 1 3 3 cpu=10,mem=1G,node=1
	job a work 1 2 2 cpu=10,mem=1G,node=1
	same "$(starts --grants grants.csv)" "0 22"
	grep -q '^3,' out/sledger.csv
}

@test "under refuse, a job that does not fit never runs" {
	limits refuse a,100,2026-03-01,2026-03-31
	job a work 0 3 8 cpu=10,mem=1G,node=1
	job a work 1 1 5 cpu=10,mem=1G,node=1
	job a work 4 1 5 cpu=10,mem=1G,node=1
	same "$(starts --grants grants.csv)" "0 4"
	has "$(cat said)" "allocations kept 1 of the jobs from ever running"
}

@test "an account is demoted while its job runs past the allocation" {
	limits demote a,30,2026-03-01,2026-03-31
	job a work 0 4 4 cpu=20,mem=2G,node=2
	job a work 1 1 1 cpu=20,mem=2G,node=2
	job b work 2 1 1 cpu=20,mem=2G,node=2
	sledger simulate trace --policy fifo --grants grants.csv --schedule out --json |
		satisfies ".run_outs[0].demoted | near($MARCH_2 + 5400; 60)"
	same "$(cut -d , -f 5 out/fifo.csv | tail -n 2 | xargs)" "$((MARCH_2 + 5 * 3600)) $((MARCH_2 + 4 * 3600))"
}

@test "two files of grants are compared, and a row with no dates is for all of the replay" {
	limits hold a,10,2026-03-01,2026-03-31
	printf 'Project;Amount\nA;30\nnobody;5\n' >more.csv
	job a work 0 1 1 cpu=10,mem=1G,node=1
	job a work 2 1 1 cpu=10,mem=1G,node=1
	shows '[.policies[].jobs_not_run] == [1, 0] and (.changes[0] | .policy == "sledger-more" and (.verdict | test("runs more jobs"))) and
		any(.notes[]; test("such as nobody"))' simulate trace --grants grants.csv --policy sledger,sledger:+more.csv
}

@test "the ledger's grants, caps and earlier use count unless told otherwise, and it is left as it was" {
	limits hold
	job a work -48 9 9 cpu=10,mem=1G,node=1
	sledger import trace
	sledger grant a 100 --from 2026-02-01 --until 2026-03-31 --force
	sed -i 2d trace
	job b work 0 1 1 cpu=10,mem=1G,node=1
	job a work 1 1 1 cpu=10,mem=1G,node=1
	job a work 3 1 1 cpu=10,mem=1G,node=1
	before=$(sqlite3 sledger.db .dump)
	same "$(starts)" "0 1"
	same "$(starts --grants none)" "0 1 3"
	same "$(sqlite3 sledger.db .dump)" "$before"
	sledger cap b b-user 5 --force
	same "$(starts)" "1"
}

@test "a parent's grant limits its sub-accounts" {
	limits hold science,15,2026-03-01,2026-03-31
	printf 'account,parent,shares\na,science,1\nb,science,1\n' >shares.csv
	job a work 0 1 1 cpu=10,mem=1G,node=1
	job b work 2 1 1 cpu=10,mem=1G,node=1
	same "$(starts --grants grants.csv --shares shares.csv)" "0"
}

@test "a replay in which no job runs still has its report" {
	limits hold a,1,2026-03-01,2026-03-31
	job a work 0 1 1 cpu=10,mem=1G,node=1
	shows 'all(.policies[]; .jobs == 0 and .jobs_not_run == 1)' simulate trace --grants grants.csv --report page.html
	run -1 grep -E '\bnan\b|\binf\b' page.html
}

@test "a bad file of grants is refused with its line, and no output replaces it" {
	limits hold a,lots,2026-03-01,2026-03-31
	job a work 0 1 1 cpu=10,mem=1G,node=1
	refuses "grants.csv" sledger simulate trace --grants grants.csv
	refuses "cannot read absent.csv" sledger simulate trace --policy sledger:+absent.csv
	refuses "not --flat" sledger simulate trace --grants grants.csv --flat
	refuses "would be overwritten" sledger simulate trace --policy sledger:+grants.csv --report grants.csv
}

@test "light users are the half who used least, and each counts once" {
	job heavy work 0 4 4 cpu=20,mem=2G,node=2
	job big work 0 2 2 cpu=20,mem=2G,node=2
	job small work 1 1 1 cpu=1,mem=1G,node=1
	job small work 3 1 1 cpu=1,mem=1G,node=1
	job tiny work 5 1 1 cpu=1,mem=1G,node=1
	shows '.policies[0].light_user_wait_s == (4 + 1) / 2 * 3600' simulate trace --policy fifo
}

@test "while many users wait, passes are some seconds apart, and every job still runs" {
	job first work 0 2 2 cpu=20,mem=2G,node=2
	for user in {1..60}; do
		job "u$user" work 1 1 1 cpu=20,mem=2G,node=2
	done
	# It comes five seconds before the first job ends, and brings a pass.
	echo "99|z|z|work|normal|COMPLETED|$((MARCH_2 + 7195))|$((MARCH_2 + 7195))|$((MARCH_2 + 7255))|1:00|cpu=1,mem=1G,node=1" >>trace
	shows '.policies[0].jobs == 62' simulate trace --policy fifo --schedule out
	same "$(sed -n 3p out/fifo.csv | cut -d , -f 5)" $((MARCH_2 + 7195 + 61 / 3))
}

# random_jobs SEED: 300 jobs of three accounts overload all three partitions for some days.
random_jobs() {
	awk -v seed="$1" -v now=$MARCH_2 'BEGIN {
		srand(seed)
		split("work work debug gpu", partitions)
		for (job = 1; job <= 300; job++) {
			now += int(rand() * 1800)
			partition = partitions[1 + int(rand() * 4)]
			nodes = partition == "work" && rand() < 0.3 ? 2 : 1
			tres = "cpu=" nodes * (1 + int(rand() * 10)) (partition == "gpu" ? ",gres/gpu=" 1 + int(rand() * 4) : "")
			run = 60 + int(rand() * 14000)
			printf "%d|a%d|u%d|%s|normal|COMPLETED|%d|%d|%d|%d:00|%s,mem=%dG,node=%d\n", job, rand() * 3, rand() * 2,
				partition, now, now, now + run, run / 60 + 1 + rand() * 200, tres, nodes * (1 + int(rand() * 99)), nodes
		}
	}'
}

# The most cores that the schedule has in use at once on the CPU nodes.
peak_cores() {
	awk -F '[,|]' 'NR == FNR { partition[$1] = $4; next }
		FNR > 1 && partition[$1] != "gpu" { print $5, $3; print $6, -$3 }' trace "$1" |
		sort -n -k 1,1 -k 2,2 | awk '{ busy += $2; if (busy > peak) peak = busy } END { print peak }'
}

@test "in random replays no node is overfilled, and a grant is nearly spent but never overdrawn" {
	limits hold a0,3000,2026-03-01,2026-03-03 a0,2000,2026-03-05,2026-03-31
	for seed in 1 2 3; do
		sed -i '2,$d' trace
		random_jobs $seed >>trace
		shows 'all(.policies[].wallets[] | select(.user == null);
			if .account == "a0" then .su > 4000 and .su <= 5000 else .jobs_not_run == 0 end)' \
			simulate trace --grants grants.csv --reservations $((seed * seed)) --schedule out
		for schedule in out/*.csv; do
			same "$(peak_cores "$schedule")" 20
		done
	done
}
