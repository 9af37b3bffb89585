#!/usr/bin/env bats
# Prices, items and closed months where two clusters share a budget.

load pair

setup_file() {
	NODES=1 SLEDGER_LINES=$'[unit su]\nprice = 0.5 EUR\n[item storage]\nrate = 1\nper = day' pair_up
}

teardown_file() {
	pair_down
}

teardown() {
	:
}

invoices() {
	sledger usage --period 2025-11 --by account,item --csv | sed 1d | xargs
}

invoices_are() {
	same "$(invoices)" "$1"
}

@test "a feed that both clusters get counts once, and a closing holds for both" {
	printf '%s\n' account,quantity,period a,2,2025-11 b,1,2025-11 >"$BATS_TEST_TMPDIR/feed.csv"
	east sledger charge --file "$BATS_TEST_TMPDIR/feed.csv" --item storage
	west sledger charge --file "$BATS_TEST_TMPDIR/feed.csv" --item storage
	west sledger set b --price '2 EUR' --from 2025-11-16
	right='a,storage,60,0,su,30,EUR b,storage,30,0,su,37.5,EUR'
	eventually east invoices_are "$right"
	eventually west invoices_are "$right"
	east sledger close 2025-11
	eventually west shows '.entries | length == 1' statement --kind close
	west sledger charge a 5 --item storage --period 2025-11
	sed -i 's/price = 0.5/price = 9/' "$WEST/etc/sledger.conf"
	west reconfigure
	eventually east shows '.total == 150' usage
	east invoices_are "$right"
	west invoices_are "$right"
	seal=$(west sledger close 2025-11 --json | jq -r .seal)
	west shows 'any(.checks[]; .check == "seal" and .status == "ok")' check --quick --seal "$seal"
}
