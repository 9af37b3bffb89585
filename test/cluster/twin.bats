#!/usr/bin/env bats
# A short slice of test/cluster/twin.

load ../helpers

@test "stock Slurm with GrpTRESMins, and sledger with equal grants, look the same" {
	"$BATS_TEST_DIRNAME/twin" --seed 1 --users 4 --rounds 8 --keep-reservation --no-job-submit
}
