# For a cluster with a fast clock, in tests that span days or months.

# leap_to TIME: stops what keeps the books, and starts it again at that time. Jobs go on running.
leap_to() {
	local variables=$CLUSTER_DIR/etc/variables daemon offset time

	# On a fast clock, a stopping slurmctld soon gives up on what it has yet to send.
	eventually has_told_slurmdbd_all
	for daemon in sledgerd slurmctld slurmdbd; do
		cluster stop "$daemon"
	done
	time=$(date -d "$1" +%s)
	# slurmdbd would add up each hour that it missed. That can deadlock with a reservation's end, which is then lost.
	database slurm_acct_db <<-END
		DELETE FROM demo_last_ran_table;
		INSERT INTO demo_last_ran_table (hourly_rollup, daily_rollup, monthly_rollup) VALUES ($time, $time, $time);
	END
	offset=$(sed -n "s/.*FAKETIME='\([-+0-9]*\) .*/\1/p" "$variables")
	sed -i "s/FAKETIME='[-+0-9]*/FAKETIME='$(printf %+d $((offset + time - $(now))))/" "$variables"
	touch "$CLUSTER_DIR/stopped"
	for daemon in slurmdbd slurmctld sledgerd; do
		cluster start "$daemon"
	done
	eventually is_refreshed
}

# slurmdbd's records of reservations: name, start, end and CPUs.
reservation_records() {
	SLURM_TIME_FORMAT=%s sacctmgr -nP show reservation start=2020-01-01 end=2040-01-01 format=Name,TimeStart,TimeEnd,TRES | sed 's/cpu=//'
}

has_ended_in_slurmdbd() {
	reservation_records | awk -F '|' -v name="$1" -v now="$(now)" '$1 == name { found = 1; open += $3 > now } END { exit !found || open }'
}
