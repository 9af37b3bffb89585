#!/usr/bin/env bats
# The curves of usage --html.

load helpers

# run_on DAY CORES: ann runs for an hour in astro.
run_on() {
	printf '%s\n' 'JobID|Account|User|State|Start|End|AllocTRES' "${1//-/}|astro|ann|COMPLETED|$1T10:00:00|$1T11:00:00|cpu=$2,mem=1M,node=1" | sledger import -
}

@test "a plot counts from the beginning of the grant, so a project that is ahead is over its line" {
	sledger grant astro 920 --from 2025-10-01 --until 2025-12-31
	run_on 2025-10-05 600
	run_on 2025-11-05 100
	shows '.curves[0] | .used[0] == 600 and .used[-1] == 700 and .even[0] == 310 and .even[-1] == 610 and .granted[0] == 920' usage astro --period 2025-11 --html page.html
	has "$(cat page.html)" 'Made by sledger on 20'
	shows '.curves[0] | .used[0] == 0 and .even == null' usage astro -u ann --period 2025-11 --html page.html
}

@test "what lapses leaves the lines, so it cannot hide that the next grant runs out" {
	sledger grant astro 1000 --from 2025-10-01 --until 2025-10-31
	sledger grant astro 300 --from 2025-11-01 --until 2025-11-30
	run_on 2025-10-05 100
	run_on 2025-11-05 200
	shows '.curves[0] | .granted[31] == 1000 and .granted[41] == 400 and .even[41] == 200 and .used[41] == 300' usage astro -S 2025-10-01 -E 2025-12-01 --html page.html
}

@test "the forecast meets the grant on the day on which balance says that it runs out" {
	sledger grant astro 1000 --from "$(date -d '20 days ago' +%F)" --until "$(date -d '100 days' +%F)"
	run_on "$(date -d '10 days ago' +%F)" 500
	runs_out=$(sledger balance astro --json | jq '.accounts[0].runs_out')
	shows ".curves[0] | (.runs_out | near($runs_out; 600)) and (.forecast[-1] | near(1000; 0.1)) and (.forecast | length) < 46" usage astro -S "$(date -d '20 days ago' +%F)" -E "$(date -d '101 days' +%F)" --html page.html
}
