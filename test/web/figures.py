"""Every figure on the pages, against the command's, at the site of big-site."""
import datetime

from browser import sledger

compared = 0


def number(text):
    return None if text in ["–", "no limit"] else float(text.split()[0].replace(",", ""))


def same(shown, *exact, what):
    """A forecast moves with the clock, so it has a value from before the page and one from after."""
    global compared
    compared += 1
    value = number(shown)
    if value is None or None in exact:
        assert value is None and None in exact, (what, shown, exact)
    else:
        assert min(exact) - 0.0101 < value < max(exact) + 0.0101, (what, shown, exact)


def spendable(shown, row, what):
    same(shown, row["spendable"], what=what)
    assert row["spendable"] is None or number(shown) <= row["spendable"], f"{what} is rounded up"


def day(seconds):
    return str(datetime.date.fromtimestamp(seconds)) if seconds else "–"


def site_rows():
    """By the names that the page gives them. It leaves out other units in which an account has nothing at all."""
    rows = {}
    for account in sledger("balance")["accounts"]:
        rows[account["account"]] = account
        for other in account.get("other_units", []):
            if other["allocation"] or other["used"] or other["held"] or other["waiting"]:
                rows[f"{account['account']} in {other['unit']}"] = other
    return rows


def whole_list(browser):
    rows = browser.rows("#accounts")
    while browser.controls("Next"):
        browser.press("Next")
        rows += browser.rows("#accounts")
    for row in rows:
        for step in [" warned", " demoted", " stopped"]:
            row[0] = row[0].removesuffix(step)
    return rows


def check_site(browser):
    before = site_rows()
    browser.open("erin", "site")
    browser.look_at("site")
    shown = whole_list(browser)
    after = site_rows()
    assert len(shown) > 400 and sorted(row[0] for row in shown) == sorted(after)
    for name, _, allocation, used, available, runs_out, will_lapse, lapses_on in shown:
        for key, text in [("allocation", allocation), ("used", used), ("available", available), ("will_lapse", will_lapse)]:
            same(text, before[name][key], after[name][key], what=(name, key))
        assert runs_out in [day(before[name]["runs_out"]), day(after[name]["runs_out"])], name
        assert lapses_on == (after[name]["lapses_on"] or "–"), name
    last_page = browser.rows("#accounts")
    browser.press("Previous")
    browser.press("Next")
    assert [row[0] for row in browser.rows("#accounts")] == [row[0] for row in last_page]

    for link, key, column in [("All that will run out", "runs_out", 5), ("All that will lapse", "will_lapse", 7),
                              ("All with nothing left", "exhausted", 0)]:
        browser.press(link)
        shown = whole_list(browser)
        assert len(shown) > 5 and {row[0] for row in shown} == {name for name, row in after.items() if row[key]}, link
        values = [row[column].split()[0] for row in shown]
        assert values == sorted(values), link
    browser.open("erin", "site?unit=gpu")
    for is_descending in [True, False]:
        browser.press("Used")
        values = [number(row[3]) for row in browser.rows("#accounts")]
        assert len(values) == 50 and values == sorted(values, reverse=is_descending)


def check_use(browser, table, usage, key):
    rows = browser.rows(table)
    expected = {row[key]: row for row in usage["rows"]} | {"Total": row for row in usage["totals"]}
    assert {row[0] for row in rows} == set(expected), (table, rows)
    for name, runs, used, _ in rows:
        same(runs, expected[name]["runs"], what=(table, name))
        same(used, expected[name]["su"], what=(table, name))


def check_project(browser, user, account, unit, period):
    browser.open(user, f"project?account={account}&unit={unit}&period={period}")
    accounts = sledger("balance", account, "--unit", unit, user=user)["accounts"]
    figures = browser.texts("#today dd")
    spendable(figures[0], accounts[0], account)
    for text, key in zip(figures[1:], ["allocation", "used", "held", "available"]):
        same(text, accounts[0][key], what=(account, key))
    for row, below in zip(browser.rows("#below"), accounts[1:], strict=True):
        assert row[0].split()[0] == below["account"]
        for text, key in zip(row[1:], ["allocation", "used", "available"]):
            same(text, below[key], what=(below["account"], key))
        spendable(row[4], below, below["account"])
    for row, member in zip(browser.rows("#members"), [member for each in accounts for member in each["users"]], strict=True):
        assert row[0].split()[0] == member["user"]
        for text, key in zip(row[1:], ["used", "held", "cap"]):
            same(text, member.get(key), what=(row[0], key))
        spendable(row[4], member, row[0])
    for key, table in [("user", "#by-user"), ("account", "#by-account")][:len(accounts)]:
        check_use(browser, table, sledger("usage", account, "--unit", unit, "--period", period, "--by", key, user=user), key)
    summaries = sledger("statement", account, "--period", period, "--summary", user=user)["summaries"]
    lines = browser.rows("#summary")
    for (label, text), line in zip(lines, next(each["lines"] for each in summaries if each["unit"] == unit), strict=True):
        assert label == line["label"]
        same(text, line["amount"], what=(account, label))
    assert abs(sum(number(text) for _, text in lines[:-1]) - number(lines[-1][1])) < 0.005 * len(lines)


def check_mine(browser, user):
    browser.open(user)
    cards = browser.driver.execute_script(
        "return [...document.querySelectorAll('.card')]"
        ".map(card => [card.dataset.account, card.dataset.unit, card.querySelector('.spendable').textContent])")
    assert len(cards) == 8, cards
    for account, unit, text in cards:
        members = sledger("balance", account, "--unit", unit, user=user)["accounts"][0]["users"]
        spendable(text, next(member for member in members if member["user"] == user), (user, account, unit))


def run(browser):
    last_month = (datetime.date.today().replace(day=1) - datetime.timedelta(days=1)).strftime("%Y-%m")
    check_site(browser)
    for user, account in [("u2", "f1"), ("u2", "f1-s1"), ("u1", "f1-s1-p1"), ("erin", "f4-s2")]:
        for unit, period in [("su", last_month), ("gpu", last_month[:4])]:
            check_project(browser, user, account, unit, period)
    browser.open("u2", "project?account=f1-s1")
    browser.look_at("school")
    for user in ["u1", "u2"]:
        check_mine(browser, user)
    browser.look_at("mine-of-many")
    browser.press("f1")
    print(compared, "figures agree")
