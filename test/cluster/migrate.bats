#!/usr/bin/env bats
# The way from stock budgets to sledger and back, as the install guide has it.

load ../helpers

@test "the guide's commands keep the balances equal to Slurm's at each step" {
	"$BATS_TEST_DIRNAME/../../tools/demo/migrate"
}
