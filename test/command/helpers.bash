# For tests of the command alone: no Slurm, and a ledger in the test's own folder.

# shellcheck source=test/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

export TZ=UTC
export SAMPLE=$BATS_TEST_DIRNAME/../data/sacct.txt SETONIX=$BATS_TEST_DIRNAME/../../doc/examples/samples/pawsey-setonix.conf

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export SLURM_CONF=$PWD/slurm.conf
	echo "StateSaveLocation=$PWD" >slurm.conf
}

# A ledger is in the zone of whoever starts it, which is UTC here. From then on the caller is in
# $CALLER_ZONE, which must make no difference. A test that sets TZ itself keeps that.
sledger() {
	if [ "$TZ" = UTC ] && [ -s sledger.db ]; then
		TZ=${CALLER_ZONE:-UTC} command sledger "$@"
	else
		command sledger "$@"
	fi
}
