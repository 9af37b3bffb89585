#!/usr/bin/env bats
# The command line, the settings, and quotes.

load helpers

@test "every command has help, and is in the man page with each of its options" {
	manual=$(sed 's/\\-/-/g' "$BATS_TEST_DIRNAME/../../doc/man/sledger.1")
	commands=$(sledger --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
	so "$(wc -w <<<"$commands") > 10"
	for command in $commands; do
		has "$manual" ".SS $command"
		for option in $(sledger "$command" --help | grep -oP '^  (-., |    )\K--[a-z0-9-]+'); do
			has "$manual" "$option"
		done
	done
}

@test "a slip on the command line gets a suggestion" {
	refuses 'did you mean "balance"' sledger balanse
	refuses 'did you mean --account' sledger balance --acount a
	refuses 'SU is missing' sledger adjust a
	refuses 'one argument too many' sledger explain 1 2
	refuses 'time cannot be "soon"' sledger quote -t soon
	refuses 'cannot write the output' bash -c 'sledger quote -t 1 >/dev/full'
}

@test "a quote needs only the settings" {
	unset SLURM_CONF
	shows '.su == 24576 and .su_per_hour == 1024' --config "$SETONIX" quote -p work -N 8 --exclusive -t 1-0
	shows '.su == 384 and .set_by == "memory"' quote --config "$SETONIX" -p work -c 4 --mem 115G -t 6:00:00
	shows '.su == 889.6' quote --config "$SETONIX" -p gpu --gres gpu:6 -t 139
	shows '.su == 192' quote --config "$SETONIX" -p work,gpu --gpus a100:2,v100:1 -t 60
	shows '.gpus == 2' quote --config "$SETONIX" -p gpu --gres gpu:2,tmp:10 -t 60
	shows '.nodes == 2 and (.su | near(222.6087; 0.0001))' quote --config "$SETONIX" -p work -n 4 --mem-per-cpu 100G -t 60
	refuses 'no partition "wrok"' sledger quote --config "$SETONIX" -p wrok
	refuses 'over 10^12 SU' sledger quote --config "$SETONIX" -p work -N 999999999999 -t 9999-0
}

@test "before any controller has run, nodes and partitions come from slurm.conf" {
	printf 'nodename=DEFAULT Sockets=2 CoresPerSocket=8 ThreadsPerCore=2\nNodeName=n[01-04] \\\n RealMemory=64000 # four\n' >nodes.conf
	printf 'SelectType=select/cons_tres\nSelectTypeParameters=CR_Core\nInclude nodes.conf\nPartitionName=p Nodes=n[01-04] Default=YES DefaultTime=120\n' >>slurm.conf
	shows '.partition == "p" and .su == 64' quote -N 2 --exclusive
	shows '.su == 1' quote -c 2 -t 60
}

@test "a bad setting names its file, line and mend" {
	while IFS='|' read -r text words; do
		printf '%b' "$text" >bad.conf
		refuses "bad.conf:$words" sledger check --config bad.conf
	done <<-'END'
		[partition work]\nnode_rat = 1|2: unknown key "node_rat" in [partition work]; did you mean "node_rate"?
		[fairshare]\n\norder = fifo|3: order cannot be "fifo"; write turn or wallet
		[fairshare]\nperiod = month|2: "period" belongs under a [allocation] heading
		[fairshare]\ncap = 1-0\ncap = 2-0|3: "cap" is set on line 2 too
		[partition p]\nnode_rate = -1|2: node_rate cannot be "-1"
		[partition p]\nrule = sum|2: in [partition p], core_rate
		just words|1: expected "key = value"
	END
}

@test "settings saved by another editor mean the same" {
	printf '\xef\xbb\xbf[Partition work]\r\n  Node_Rate = 64 # half\r\n\r\n\tCORES: 128\r\n' >other.conf
	shows '.su == 64' quote --config other.conf --exclusive -t 60
}

# Prints what bash offers for the last of these words.
offered() {
	# shellcheck source=build-aux/completion.bash
	. "$BATS_TEST_DIRNAME/../../build-aux/completion.bash"
	COMP_WORDS=("$@")
	COMP_CWORD=$(($# - 1))
	_sledger
	echo "${COMPREPLY[*]}"
}

@test "bash completes commands, options and accounts" {
	sledger grant astro 1
	sledger grant climate 1
	same "$(offered sledger re)" "receipt revoke refund reconcile reprice release"
	same "$(offered sledger import --d)" "--dry-run --delimiter"
	same "$(offered sledger balance -A as)" astro
}
