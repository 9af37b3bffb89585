#!/usr/bin/env bats
# The web pages, through nginx; and what OnDemand and Prometheus are given.

load helpers

setup_file() {
	NODES=2 SLEDGER_LINES='unit = gpu
[unit gpu]
worth = 1
[item storage]
rate = 1
measure = TB
per = day
[allocation]
warn_at = 80%
exhausted = hold' ACCOUNTS='add account astro,climate
add user alice,carol account=astro
add user bob account=climate' cluster_up
	"$BATS_TEST_DIRNAME/../../tools/demo/history"
	"$BATS_TEST_DIRNAME/big-site"
	ADDRESS=$("$BATS_TEST_DIRNAME/../../tools/demo/web" "$CLUSTER_DIR" alice carol erin u1 u2 u9)
	PASSWORD=$(cat "$CLUSTER_DIR/web/password")
	export ADDRESS PASSWORD ETC=$BATS_TEST_DIRNAME/../../doc/examples
}

# fetch USER PAGE [OPTION]...: prints the status, the headers and the page.
fetch() {
	curl -si --noproxy '*' -u "$1:$PASSWORD" "${@:3}" "$ADDRESS$2"
}

browse() {
	"$BATS_TEST_DIRNAME/../web/browse" "$1" "$ADDRESS" "$PASSWORD" "${SCREENSHOTS:-$BATS_TEST_TMPDIR}"
}

@test "every figure on the pages is the command's, at a site of 300 accounts in three levels and two units" {
	browse figures
}

@test "a user, a project's leader and an administrator do their everyday jobs in Chromium" {
	occupy
	submit alice 1 -A astro -N 2 --exclusive
	submit alice 1 -A astro -H -a 3-10%2
	submit alice 1 -A astro -p gpu --exclusive
	submit alice 1 -A astro -d "afterany:$(squeue -h -o %A | sort -n | xargs -n 1 | awk '{ for (i = 0; i < 5; i++) print }' | paste -sd :)"
	sledger adjust astro 1 --reason '<script>alert(1)</script>'
	browse jobs
}

@test "a form changes things once, and loses nothing to Back, a reload, an error or a restart" {
	browse forms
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

KEY=0123456789abcdef0123456789abcdef

# The secret of USER's Confirm, from the preview of a change that they may make.
secret_of() {
	fetch "$1" "change?command=cap&account=astro&user=alice&cap=5&step=preview&key=${KEY//0/f}" | grep -oP 'name="secret" value="\K\w+'
}

@test "Confirm needs its own user's secret, and a link changes nothing" {
	form="command=grant&account=climate&su=77&key=$KEY"
	has "$(fetch erin change -d "$form")" 'came from another site'
	has "$(fetch erin change -d "$form&secret=$(secret_of carol)")" 'came from another site'
	has "$(fetch erin "change?$form&step=preview&secret=$(secret_of erin)")" 'Nothing has been changed yet'
	has "$(fetch erin "change?$form&step=preview" -H 'Sec-Fetch-Site: cross-site')" 'Show the effect'
	has "$(fetch carol change -d "$form&secret=$(secret_of carol)")" '403 Forbidden'
	shows '.accounts[0].allocation == null' balance climate
	has "$(fetch erin change -d "$form&secret=$(secret_of erin)")" 'The change has been made'
	has "$(fetch erin change -d "$form&secret=$(secret_of erin)")" 'made its change already'
	shows '.accounts[0].allocation == 77' balance climate
	has "$(fetch alice '')" "Content-Security-Policy: default-src 'none'"
}

@test "a page's status follows its cause, and its links work below a slash" {
	has "$(fetch erin 'project?account=nosuch')" '404 Not Found'
	has "$(fetch erin 'project?account=astro&period=soon')" '400 Bad Request'
	has "$(fetch alice 'job?job=999999')" '404 Not Found'
	has "$(fetch alice quote/)" 'Location: ../quote'
	has "$(fetch alice no/such/page)" 'href="../../style.css"'
}

# An audit that is slow is not made at each visit, so this starts with a sledgerd that has made none.
health() {
	cluster stop sledgerd
	cluster start sledgerd
	eventually has_audit
	fetch erin site | sed -n '/id="health"/,/section>/p'
}

has_audit() {
	fetch erin site | grep -q 'books audited at'
}

@test "the site's health agrees with check, and names its subject" {
	cp "$CLUSTER_DIR/etc/sledger.conf" "$BATS_TEST_TMPDIR"
	echo 'web_sockets = 1' >>"$CLUSTER_DIR/etc/sledger.conf"
	page=$(fetch erin site | sed -n '/id="health"/,/section>/p')
	cp "$BATS_TEST_TMPDIR/sledger.conf" "$CLUSTER_DIR/etc"
	has "$page" 'failure</span> <b>settings:</b>'

	# Only the audit can find a charge that has been edited.
	triggers=$(in_ledger "SELECT sql || ';' FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'journal'")
	drop=$(in_ledger "SELECT 'DROP TRIGGER ' || name || ';' FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'journal'")
	in_ledger "$drop UPDATE journal SET su = su + 1 WHERE id = 9; $triggers"
	found=$(sledger check --json | jq -r '.checks[] | select(.status == "failure") | .check') || true
	page=$(health)
	in_ledger "$drop UPDATE journal SET su = su - 1 WHERE id = 9; $triggers"
	has "$found" journal
	has "$page" 'failure</span> <b>journal:</b>'
}

@test "a pasted script reads no file of the controller's" {
	has "$(fetch alice quote --data-urlencode "script=#SBATCH -F $CLUSTER_DIR/etc/nodes")" 'a file of nodes cannot be read from here'
}

@test "OnDemand gets what each member can spend, and a widget" {
	sledger cap genomes bob 0
	available=$(sledger balance genomes --json | jq '.accounts[0].available | floor')
	sledger balance --ondemand | satisfies ".version == 1 and .config.unit == \"SU\" and ([.balances[] | select(.project == \"genomes\") | {(.user): .value}] | add | .alice == $available and .bob == 0)"
	cp "$ETC/ondemand/_sledger.html.erb" "$CLUSTER_DIR/work"
	has "$(as_user alice erb _sledger.html.erb)" "<b>genomes</b>: $available SU"
	has "$(as_user bob erb _sledger.html.erb)" "<b>genomes</b>: 0 SU"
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

@test "under PrivateData, OnDemand's file has one user's balances" {
	echo PrivateData=usage >>"$CLUSTER_DIR/etc/slurm.conf"
	refuses 'as each user' sledger balance --ondemand
	cluster stop sledgerd
	cluster start sledgerd
	for user in alice carol erin; do
		as_user $user sledger balance --ondemand | satisfies "[.balances[].user] | unique == [\"$user\"]"
	done
}
