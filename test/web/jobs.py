"""The everyday jobs of a user, a project's leader and an administrator, at the site of tools/demo/history."""
import datetime
import re

from browser import sledger


def balance_of(account):
    return sledger("balance", account)["accounts"][0]


def cap_of(user):
    return next(member.get("cap") for member in balance_of("astro")["users"] if member["user"] == user)


def in_days(days):
    return str(datetime.date.today() + datetime.timedelta(days=days))


def confirm(browser, *phrases):
    browser.says("Nothing has been changed yet", *phrases)
    browser.press("Confirm")
    browser.says("The change has been made")


def as_a_user(browser):
    browser.open("alice")
    browser.says("its owner has held it", "it needs 512 gpu, but astro has no grant in gpu", "not yet met")
    browser.look_at("mine")
    browser.press(browser.texts(".job a")[0])
    browser.says("waits because", "It is charged only for the time that it runs")
    browser.look_at("job")
    browser.open("alice", "project?account=astro")
    browser.says("<script>alert(1)</script>")
    assert not browser.texts(".act")
    browser.press("What will it cost?")
    browser.field("script").send_keys("#!/bin/sh\n#SBATCH -N 2 --exclusive\n# </textarea>\n")
    browser.fill(time="soon")
    assert "soon" in browser.texts(".error")[0] and "# </textarea>" in browser.field("script").get_attribute("value")
    browser.fill(time="4:00:00", array="1-3")
    browser.says("At most 3,072.00 SU", "for each of 3 tasks")
    browser.field("script").send_keys("\n#SBATCH hetjob\n#SBATCH -p gpu --exclusive -t 1:00:00\n")
    browser.fill(array="", time="")
    browser.says("The part in work", "The part in gpu", "512.00 gpu an hour")
    browser.look_at("quote")


def cap_members(browser):
    browser.press("Set a cap for alice in astro")
    browser.fill(cap="50%")
    confirm(browser, "alice may use at most 50% of the SU allocation of astro")
    browser.press("Go to astro")
    browser.look_at("project")
    half = cap_of("alice")
    assert half == balance_of("astro")["allocation"] / 2
    browser.press("Set a cap for alice in astro")
    browser.fill(cap="1,000")
    browser.says("alice may use at most 1,000.00 SU")
    browser.says("no SU to spend for alice in astro, so their new jobs will not start")
    browser.look_at("effect")
    # Undo goes back to what this change replaced, and not to what the preview saw.
    sledger("cap", "astro", "alice", "60%")
    confirm(browser)
    browser.look_at("done")
    assert cap_of("alice") == 1000
    browser.press("Undo")
    confirm(browser)
    assert cap_of("alice") == half * 1.2
    browser.press("Go to astro")
    browser.press("Lift the cap of alice in astro")
    confirm(browser, "alice has no cap")
    browser.press("Go to astro")
    browser.press("Cap all members")
    browser.fill(all="90%")
    confirm(browser, "Each member with no cap of their own")
    assert cap_of("carol") == half * 1.8
    browser.press("Undo")
    confirm(browser)
    assert cap_of("alice") is None and cap_of("carol") is None
    browser.press("Go to astro")


def change_a_sub_account(browser):
    browser.press("Grant to astro-students")
    browser.fill(su="500", until=in_days(20))
    confirm(browser, f"astro-students gets 500.00 SU from {in_days(0)} to {in_days(20)}")
    grant = next(each["id"] for each in balance_of("astro-students")["grants"] if each["amount"] == 500)
    browser.press("Go to astro")
    browser.press("Change the grants of astro-students")
    browser.press(f"Change grant {grant}")
    browser.fill(amount="800", until=in_days(30))
    confirm(browser, f"becomes 800.00 SU from {in_days(0)} to {in_days(30)}")
    assert balance_of("astro-students")["allocation"] == 180800
    browser.press("Go to astro-students")
    browser.press(f"Take back grant {grant}")
    browser.press("Show the effect")
    confirm(browser, "astro-students loses")
    assert balance_of("astro-students")["allocation"] == 180000


def as_a_leader(browser):
    browser.open("carol")
    browser.press("astro")
    cap_members(browser)
    change_a_sub_account(browser)
    browser.open("carol", "project?account=astro")
    browser.press("Earlier")
    used = [float(row[2].replace(",", "")) for row in browser.rows("#by-user")[:-1]]
    assert len(used) == 3 and used == sorted(used, reverse=True)
    browser.fill(user="dave")
    assert [row[0] for row in browser.rows("#by-user")] == ["dave", "Total"]
    browser.fill(user="", period=in_days(66)[:7])
    browser.says("extension")
    browser.fill(period="last week")
    assert browser.texts(".error") and browser.field("period").get_attribute("value") == "last week"
    browser.open("carol", "project?account=astro")
    browser.press("gpu")
    browser.says("It has no grant of its own in gpu", "Nothing was used")
    browser.look_at("project-with-no-data")


def refund_an_outage(browser):
    used = balance_of("genomes")["used"]
    browser.press("Refund an outage")
    browser.fill(start=in_days(-9) + " 06:00", end=in_days(-5) + " 18:00", percent="50")
    browser.look_at("outage")
    confirm(browser, "gets back", "in all")
    assert balance_of("genomes")["used"] < used
    browser.press("Undo")
    confirm(browser)
    assert balance_of("genomes")["used"] == used


def as_an_administrator(browser):
    month = in_days(-70)[:7]
    browser.open("erin", "site")
    browser.fill(search="GEN")
    assert browser.texts("#accounts tbody a") == ["genomes"]
    browser.press("Refund a job")
    browser.fill(job="104000")
    confirm(browser, "for job 104000 of")
    browser.press("The site")
    refund_an_outage(browser)
    for link, fields, sentence in [
        ("Charge for an item", {"account": "genomes", "item": "storage", "quantity": "2", "from_": in_days(-9), "until": in_days(0)},
         "genomes is charged 20.00 SU for storage (2 TB)"),
        ("Transfer", {"from_": "materials", "to": "genomes", "su": "7"}, "genomes gets 7.00 SU"),
        ("Adjust use", {"account": "genomes", "su": "-3"}, "The use of genomes rises by 3.00 SU"),
        ("Set terms", {"account": "materials", "stop_at": "110%"}, "110%"),
        ("Set a price", {"account": "genomes", "price": "0.05 EUR"}, "one SU costs 0.05 EUR"),
        ("Close a month", {"month": month}, f"{month} and all months before it are closed"),
    ]:
        browser.press("The site")
        browser.press(link)
        browser.fill(**fields)
        confirm(browser, sentence)
    assert re.fullmatch("[0-9a-f]{64}", browser.texts("code")[0])
    # A note of the command's, which says that the grant is not quite what was typed.
    browser.press("The site")
    browser.press("Grant")
    browser.fill(account="genomes", su="5", from_=month + "-01", until=in_days(9))
    notes = sledger("grant", "genomes", "5", "--from", month + "-01", "--until", in_days(9), "--dry-run")["notes"]
    assert notes and browser.texts(".notice") == notes


def run(browser):
    as_a_user(browser)
    as_a_leader(browser)
    as_an_administrator(browser)
