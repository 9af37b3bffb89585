#!/usr/bin/env bats
# A file of awards is read whole or refused, and grants nothing twice.

load helpers

# grants LIST FILE [OPTION]...: the file makes these new grants, each as [account, amount, unit].
grants() {
	shows "(.batch // \"b999999\" | .[1:] | tonumber) as \$first | [.entries[] | select(.id >= \$first) | [.account, .su, .unit]] == [$1]" grant --file "${@:2}"
}

with_gpu_unit() {
	printf '[unit gpu]\nworth = 64\n' >sledger.conf
}

@test "a unit may have a column of its own, or be named in each row" {
	with_gpu_unit
	printf 'account,su,GPU,period,key\nastro,12000,400,2037Q1,a1\nbio,,50,2037Q1,a2\nchem,7,,2037Q1,a3\n' >both.csv
	grants '["astro", 12000, "su"], ["astro", 400, "gpu"], ["bio", 50, "gpu"], ["chem", 7, "su"]' both.csv
	grants '' both.csv
	refuses 'other amounts are in SU' sledger grant --file both.csv --unit gpu
	printf 'Account,Amount,Resource,Period\nastro,300,gpu,2037Q2\n' | grants '["astro", 300, "gpu"]' -
	printf 'account,su,gpu\nastro,,\n' | refuses ':2: the row has no amount' sledger grant --file -
}

@test "a row may recur, or have no last day" {
	printf 'account,amount,from,until,every\nastro,100,2037-01-01,2037-12-31,month\n' | shows '.entries | length == 12 and all(.su == 100) and .[1].until == "2037-02-28"' grant --file -
	printf 'account,amount,from,until\nbio,5,2026-01-01,None\n' | shows '.entries | map([.from, .until]) == [["2026-01-01", null]]' grant --file -
	shows '.accounts[0].allocation == 5' balance bio --at 2140-01-01
}

@test "a column that is not understood stops the file until it is named" {
	printf 'PI,account,su,gpu,\nAnn,astro,12000,400,\n' >awards.csv
	refuses "awards.csv:1: the header has columns that we do not understand" sledger grant --file awards.csv
	refuses "--ignore-columns 'gpu'" sledger grant --file awards.csv --ignore-columns pi
	printf ',account,su\n0,astro,5\n' | refuses ':2: column 1 has "0" and no heading' sledger grant --file -
	shows '.entries == []' statement
	grants '["astro", 12000, "su"]' awards.csv --ignore-columns 'pi, GPU'
	printf ',account,su\n0,bio,5\n' | grants '["bio", 5, "su"]' - --ignore-columns 1
}

@test "text that is not UTF-8 is refused until its encoding is named, and is then the same file" {
	printf 'account,amount,period,key,reason\nastro,100,2037Q1,Müller-2037,Förderung – 2. Runde\n' >UTF-8.csv
	for encoding in windows-1252 UTF-16; do
		iconv -f UTF-8 -t $encoding UTF-8.csv >$encoding.csv
		refuses '--encoding' sledger grant --file $encoding.csv
	done
	refuses 'windows-1252.csv:2: ' sledger grant --file windows-1252.csv
	refuses 'no encoding "ansi-x"' sledger grant --file UTF-8.csv --encoding ansi-x
	for encoding in windows-1252 UTF-16 UTF-8; do
		shows '.entries | map([.id, .reason]) == [[1, "Förderung – 2. Runde"]]' grant --file $encoding.csv --encoding $encoding
	done
}

@test "a list that has grown grants only its new rows" {
	printf 'account,amount,from,until\nastro,1000,2036-07-01,2036-12-31\nbio,9,,2036-12-31\n' >list.csv
	faketime '2036-07-01' sledger grant --file list.csv
	echo chem,700,2036-12-01,2037-11-30 >>list.csv
	has "$(faketime '2036-07-02' sledger grant --file list.csv)" '2 of the rows, from line 2 on, had been granted already'
	shows '.accounts | map(.allocation) == [1000, 9, 700]' balance --at 2036-12-15
	echo astro,1000,2036-07-01,2036-12-31 >>list.csv
	grants '["astro", 1000, "su"]' list.csv
	grants '' list.csv
}

@test "a row is not granted again after its grant was amended or revoked, or given a key" {
	printf 'account,amount,period\nastro,10,2037Q1\nbio,20,2037Q1\nchem,30,2037Q1\n' >list.csv
	sledger grant --file list.csv
	sledger amend 1 --amount 15
	sledger revoke 2
	grants '' list.csv
	printf 'account,amount,period,key\nchem,30,2037Q1,c1\n' | grants '' -
	printf 'account,amount,period,key\nchem,30,2037Q1,c2\n' | grants '["chem", 30, "su"]' -
	printf 'account,amount,period,key\n\xc2\xa0chem,30,2037Q1,c2\xc2\xa0\n' | grants '' -
	printf 'account,amount,period\nchem,120,2037\n' | refuses 'chem has a part of this row already' sledger grant --file -
	grants '["astro", 10, "su"], ["bio", 20, "su"], ["chem", 30, "su"]' list.csv --again
}

@test "months' names, timestamps and points between thousands are read" {
	printf 'account,amount,from,until\na,100,1-Jan-37,31-Dec-37\nb,100,2037-01-01T00:00:00Z,2037-12-31T23:59:59Z\n' | shows '.entries | map([.from, .until]) | unique == [["2037-01-01", "2037-12-31"]]' grant --file -
	printf 'Account;Amount;From;Until\nc;12.000;15.02.2037;14.08.2037\nd;1.250.000;15.02.2037;14.08.2037\n' | grants '["c", 12000, "su"], ["d", 1250000, "su"]' -
	printf 'account;amount\ne;12.000\nf;0.5\n' | grants '["e", 12, "su"], ["f", 0.5, "su"]' -
	printf 'account;amount\ng;12.000\nh;0.5\ni;0,5\n' | refuses '"12.000" could be thousands or a fraction' sledger grant --file -
	printf 'account,amount\ng,1 2\n' | refuses '"1 2" is not an amount' sledger grant --file -
}

@test "an option takes an amount as it is printed" {
	shows '.entries[0].su == 1250000.5' grant a 1,250,000.50
	shows '.entries[0].su == -1000' adjust a -1,000
	shows '.entries[0].su == 2500' cap a ann 2,500
	refuses 'cannot be "1,5"' sledger grant a 1,5
}

@test "an account's grants have a limit, and so has how far ahead they begin" {
	{ echo account,amount && yes a,1 | head -n 2001; } >many.csv
	refuses 'many.csv:2002: a would have over 2000 grants' sledger grant --file many.csv
	head -n 2001 many.csv | sledger grant --file - >/dev/null
	refuses 'over 2000 grants' sledger transfer a b 1 --force --dry-run
	sledger amend 1 --amount 2
	sledger revoke 2
	sledger grant a 1
	refuses 'must begin within 50 years' sledger grant b 1 --every month --until 2149-01-01
	sledger grant b 1 --until 2149-01-01
}
