#!/usr/bin/env bats
# The commands and settings that the manual tells its readers to use.

load helpers

# blocks LANGUAGE PAGE: writes each block of that language to a file of its own, in order.
blocks() {
	awk -v fence="\`\`\`$1" -v kind="$1" '/^```/ { inside = $0 == fence; count += inside; next }
		inside { print >sprintf("block-%02d.%s", count, kind) }' "$BATS_TEST_DIRNAME/../../doc/$2"
}

a_site() {
	printf '%s\n' SelectType=select/cons_tres 'NodeName=n[1-4] CPUs=128 RealMemory=256000' 'PartitionName=work Nodes=ALL Default=YES' >>slurm.conf
	printf '[unit su]\nprice = 0.012 EUR\n' >sledger.conf
	printf '#!/bin/sh\n#SBATCH -N 1 -t 60\n' >job.sh
	sledger import - <<-END
		JobID|Account|User|Partition|State|Start|End|AllocTRES
		1234|astro|ann|work|COMPLETED|2026-11-02T00:00:00|2026-11-02T10:00:00|cpu=10,mem=1G,node=1
		1235|climate|bob|work|COMPLETED|2026-11-03T00:00:00|2026-11-03T10:00:00|cpu=100,mem=1G,node=1
	END
}

run_commands_of() {
	blocks sh "$1"
	for block in block-*.sh; do
		bash -eo pipefail "$block"
	done
}

@test "the users' commands work" {
	a_site
	has "$(run_commands_of users.md)" 2026-11
}

@test "the project leaders' commands work" {
	a_site
	run_commands_of pis.md
	has "$(cat astro.csv)" ann,2026-11-02,100,1,su,1.2,EUR
}

@test "the administrators' recipes work" {
	a_site
	blocks csv recipes.md
	mv block-01.csv awards.csv
	run_commands_of recipes.md
	same "$(sed 1d invoices-2026-11.csv | xargs)" "astro,,0,1,su,0,EUR climate,,1000,1,su,12,EUR"
	has "$(cat climate-2026-11.txt)" -1,000
	shows '.accounts[0].grants | map(.amount) | index(1200000)' balance astro --at 2027-02-01
}

@test "the finance office's settings and commands work" {
	a_site
	blocks ini finance.md
	cat block-*.ini - <<<$'[unit gpu]\nworth = 64' >sledger.conf
	blocks csv finance.md
	sledger charge --file block-01.csv
	run_commands_of finance.md
	shows '[.rows[] | select(.item == "storage").su] == [72.5, 3]' usage --period 2026-11 --by account,item
}

@test "the recipes' settings are sound" {
	blocks ini recipes.md
	so "$(find . -name 'block-*.ini' | wc -l) >= 6"
	for block in block-*.ini; do
		shows '.checks | length > 0 and any(.check == "settings" and .status == "ok")' check --config "$block"
	done
}
