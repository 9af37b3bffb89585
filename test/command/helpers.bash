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
