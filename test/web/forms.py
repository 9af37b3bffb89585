"""A form changes things once, and nothing that was typed is lost."""
import os
import subprocess

from browser import sledger

ACCOUNT = "f6-s5"


def granted():
    return sledger("balance", ACCOUNT)["accounts"][0]["allocation"] or 0


def sledgerd(action):
    cluster = os.path.join(os.path.dirname(__file__), "../../tools/demo/cluster")
    subprocess.run([cluster, action, os.environ["CLUSTER_DIR"], "sledgerd"], check=True)


def begin(browser, amount):
    browser.open("erin", "site")
    browser.press("Grant")
    browser.fill(account=ACCOUNT, su=amount, reason="a course & more")


def sent_again(browser):
    driver = browser.driver
    begin(browser, "1,000")
    driver.refresh()
    assert granted() == 0
    browser.press("Confirm")
    assert granted() == 1000
    browser.press(f"Go to {ACCOUNT}")
    driver.back()
    browser.says("The change has been made")
    driver.refresh()
    browser.says("made its change already")
    driver.back()
    # A browser may show the preview as it was, or ask for it again.
    if browser.controls("Confirm"):
        browser.press("Confirm")
        driver.back()
    driver.back()
    browser.fill(account=ACCOUNT, su="1,000", reason="a course & more")
    browser.says("made its change already")
    driver.back()
    browser.fill(account=ACCOUNT, su="600")
    browser.says("a form works only once")
    assert granted() == 1000
    browser.press("open a new form with these values")
    browser.press("Show the effect")
    browser.press("Confirm")
    assert granted() == 1600


def sent_at_once(browser):
    """From several tabs, none of which has seen the others' answers."""
    begin(browser, "30")
    tabs = [browser.driver.current_window_handle]
    address = browser.driver.current_url.removeprefix(browser.address)
    for _ in range(2):
        browser.driver.switch_to.new_window()
        browser.open("erin", address)
        tabs.append(browser.driver.current_window_handle)
    for tab in tabs:
        browser.driver.switch_to.window(tab)
        browser.press("Confirm")
    assert granted() == 1630


def kept_through_errors(browser):
    begin(browser, "lots")
    browser.says('Amount cannot be "lots"')
    assert browser.field("su").get_attribute("aria-invalid") and browser.field("reason").get_attribute("value") == "a course & more"
    browser.look_at("form")
    browser.fill(su="4", account="nosuch")
    assert "--" not in browser.texts(".error")[0] and browser.field("force").is_displayed()
    browser.fill(account=ACCOUNT)
    browser.press("Edit")
    assert browser.field("reason").get_attribute("value") == "a course & more"


def kept_through_a_restart(browser):
    begin(browser, "5")
    sledgerd("stop")
    try:
        browser.press("Confirm")
        browser.says("502")
    finally:
        sledgerd("start")
    browser.driver.refresh()
    browser.says("confirm it again", "gets 5.00 SU")
    assert granted() == 1630
    browser.press("Confirm")
    assert granted() == 1635
    assert sledger("statement", ACCOUNT, "--limit", "1")["entries"][0]["reason"] == "a course & more"


def run(browser):
    sent_again(browser)
    sent_at_once(browser)
    kept_through_errors(browser)
    kept_through_a_restart(browser)
