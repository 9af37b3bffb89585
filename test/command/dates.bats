#!/usr/bin/env bats
# Dates mean the same in every option, setting and file, wherever the caller is.

load helpers

# ran JOB START END: a run on 10 cores.
ran() {
	printf 'JobID|Account|Start|End|NCPUS|User|Partition\n%s|a|%s|%s|10|ann|work\n' "$@" | sledger import - >/dev/null
}

@test "a tariff's date is in the ledger's zone" {
	printf '[partition work]\n[partition work from 2025-11-01]\ncore_rate = 2\n' >sledger.conf
	ran 1 2025-10-31T20:00:00 2025-11-01T06:00:00
	ran 2 2025-11-01T02:00:00 2025-11-01T12:00:00
	for zone in Asia/Tokyo America/Los_Angeles; do
		TZ=$zone shows '.runs == 2 and .changed == 0' reprice -S 2025-10-01 -E 2025-12-01
	done
	shows '.entries | map(.su) == [100, 200]' statement -S 2025-10-01
}

@test "times are read and printed in the ledger's zone, also in the night when the clocks change" {
	sledger set --timezone Europe/Berlin
	for zone in Asia/Tokyo America/New_York; do
		TZ=$zone ran 1 2025-03-30T01:30:00 2025-03-30T03:30:00
		TZ=$zone shows '.entries | map([.start, .su]) == [[1743294600, 10]]' statement -S '30 Mar 2025 03:30' -E 03/30/25-03:31
		has "$(TZ=$zone sledger statement -j 1)" 2025-03-30T03:30:00
	done
}

@test "a range takes now, and times counted from it" {
	now=$(date +%s)
	ran 1 $((now - 40 * 86400)) $((now - 40 * 86400 + 3600))
	ran 2 $((now - 20 * 86400)) $((now - 20 * 86400 + 7200))
	shows '.rows == []' usage -S now
	shows '[.rows[].su] | add == 20' usage -S now-30days
	shows '[.rows[].su] | add == 10' usage -S now-8weeks -E now-30days
	shows '[.rows[].su] | add == 30' usage -S now-8weeks -E now
	shows '.entries | map(.job_id) == [2]' statement -S now-30days
	shows '.runs == 1' reprice -S "$(date -d '-30 days' '+%-d %b %Y')" -E now
	shows ".entries[0].until == \"$(date -d '+14 days' +%F)\"" grant a 1 --until now+2weeks
	refuses 'whole days' sledger usage -S 2025-10-15T09:30
	refuses 'four digits' sledger grant a 1 --until 03/04/37
}
