#!/usr/bin/env bats
# The web pages, through nginx; and what OnDemand and Prometheus are given.

load helpers

setup_file() {
	NODES=2 SLEDGER_LINES=$'[allocation]\nwarn_at = 80%' ACCOUNTS='add account astro,climate
add user alice,carol account=astro
add user bob account=climate' cluster_up
	"$BATS_TEST_DIRNAME/../../tools/demo/history"
	ADDRESS=$("$BATS_TEST_DIRNAME/../../tools/demo/web" "$CLUSTER_DIR" alice carol erin u9)
	PASSWORD=$(cat "$CLUSTER_DIR/web/password")
	export ADDRESS PASSWORD ETC=$BATS_TEST_DIRNAME/../../doc/examples
}

# fetch USER PAGE [OPTION]...: prints the status, the headers and the page.
fetch() {
	curl -si --noproxy '*' -u "$1:$PASSWORD" "${@:3}" "$ADDRESS$2"
}

@test "the pages work in Chromium, forms included, at a desktop's and a phone's width" {
	occupy
	submit alice 1 -A astro -N 2 --exclusive
	submit alice 1 -A astro -H
	sledger adjust astro 1 --reason '<script>alert(1)</script>'
	"$BATS_TEST_DIRNAME/../web/browse" "$ADDRESS" "$PASSWORD" "${SCREENSHOTS:-$BATS_TEST_TMPDIR}"
}

@test "a page shows nobody more than the command does" {
	has "$(fetch alice 'project?account=climate')" 'you have no account'
	has "$(fetch alice site)" '403 Forbidden'
	has "$(fetch alice site -H 'X-Remote-User: erin')" '403 Forbidden'
	has "$(fetch u9 '')" 'you have no account on this cluster'
	has "$(fetch nobody '')" '401 Unauthorized'
	for user in alice carol; do
		same "$(curl -s --noproxy '*' -u "$user:$PASSWORD" "${ADDRESS}statement.csv?account=astro" | wc -l)" "$(as_user $user sledger statement astro --csv | wc -l)"
	done
	refuses 'connect' as_user alice curl -sS --unix-socket "$CLUSTER_DIR/web/web.sock" http://localhost/
}

secret_of() {
	fetch "$1" quote | grep -oP 'name="secret" value="\K\w+'
}

@test "a form needs its own user's secret, and a link changes nothing" {
	form='command=grant&account=climate&su=77&confirm=k'
	has "$(fetch erin change -d "$form")" 'came from another site'
	has "$(fetch erin change -d "$form&secret=$(secret_of alice)")" 'came from another site'
	has "$(fetch erin "change?$form&secret=$(secret_of erin)")" 'Show the effect'
	has "$(fetch alice change -d "$form&secret=$(secret_of alice)")" '403 Forbidden'
	shows '.accounts[0].allocation == null' balance climate
	has "$(fetch erin change -d "$form&secret=$(secret_of erin)")" 'The change has been made'
	has "$(fetch erin change -d "$form&secret=$(secret_of erin)")" 'made already'
	shows '.accounts[0].allocation == 77' balance climate
	has "$(fetch alice '')" "Content-Security-Policy: default-src 'none'"
}

@test "a pasted script reads no file of the controller's" {
	has "$(fetch alice quote -d "secret=$(secret_of alice)" --data-urlencode "script=#SBATCH -F $CLUSTER_DIR/etc/nodes")" 'a file of nodes cannot be read from here'
}

@test "OnDemand gets each member's least balance, and a widget" {
	sledger cap genomes bob 0
	available=$(sledger balance genomes --json | jq '.accounts[0].available | floor')
	sledger balance --ondemand | satisfies ".version == 1 and .config.unit == \"SU\" and ([.balances[] | select(.project == \"genomes\") | {(.user): .value}] | add | .alice == $available and .bob < 0)"
	cp "$ETC/ondemand/_sledger.html.erb" "$CLUSTER_DIR/work"
	has "$(as_user alice erb _sledger.html.erb)" "<b>genomes</b> has $available of 280000 SU available."
}

@test "the alert rules pass their tests, and they and the dashboard use only series that there are" {
	promtool test rules "$BATS_TEST_DIRNAME/../data/alerts-test.yml"
	jq '{groups: [{name: "panels", rules: [.panels[] | {record: "panel\(.id)", expr: .targets[0].expr}]}]}' "$ETC/monitoring/grafana.json" >"$BATS_TEST_TMPDIR/panels.yml"
	promtool check rules "$BATS_TEST_TMPDIR/panels.yml"
	metrics=$(sledger metrics)
	# One series needs a shared budget, and shared.bats has it.
	while read -r series; do
		grep -E "^$series\b" <<<"$metrics"
	done < <(grep -ohE 'sledger_[a-z_]+' "$ETC"/monitoring/* | grep -v shared_age | sort -u)
}
