# shellcheck shell=bash
# Eight nodes and three accounts, whose wallets are full when a test begins.

setup_file() {
	NODES=8 SLURM_LINES='SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2' ACCOUNTS="$TWO_ACCOUNTS
add account c
add user dave account=c" cluster_up
}

setup() {
	for account in a b c; do
		sledger set $account --value 999999999
	done
	sledger set a -u alice --value 999999999
}
