"""Chromium, with the few verbs that the tests of the pages need."""
import base64
import json
import os
import shutil
import subprocess

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait


def sledger(*arguments, user=None):
    prefix = ["as_user", user] if user else []
    return json.loads(subprocess.check_output([*prefix, "sledger", *arguments, "--json"]))


class Browser:
    def __init__(self, address, password, folder):
        self.address, self.password, self.folder = address, password, folder
        options = webdriver.ChromeOptions()
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server", "disable-dev-shm-usage",
                     "disable-background-networking", "disable-component-update", "disable-sync", "hide-scrollbars"]:
            options.add_argument("--" + flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.driver.set_window_size(1200, 900)

    def open(self, user, page=""):
        token = base64.b64encode(f"{user}:{self.password}".encode()).decode()
        self.driver.execute_cdp_cmd("Network.enable", {})
        self.driver.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {"Authorization": "Basic " + token}})
        self.driver.get(self.address + page)

    def leave_by(self, action):
        self.driver.execute_script("window.isOld = true")
        action()
        has_left = "return !window.isOld && document.readyState == 'complete'"
        WebDriverWait(self.driver, 60, 0.02).until(lambda driver: driver.execute_script(has_left))

    def controls(self, words):
        return self.driver.find_elements(By.XPATH, f"//*[self::a or self::button][.='{words}' or @aria-label='{words}']")

    def press(self, words):
        assert self.controls(words), f"there is no {words!r} in: {self.text()}"
        self.leave_by(self.controls(words)[0].click)

    def field(self, name):
        return self.driver.find_element(By.CSS_SELECTOR, f"[name={name}]:not([type=hidden])")

    def fill(self, **fields):
        """It sends the form from the keyboard. A name may end with _, where Python has taken it."""
        for name, text in fields.items():
            field = self.field(name.rstrip("_").replace("_", "-"))
            field.clear()
            field.send_keys(text)
        self.leave_by(lambda: field.send_keys(Keys.ENTER))

    def text(self):
        return self.driver.find_element(By.TAG_NAME, "body").text

    def says(self, *phrases):
        text = self.text()
        for words in phrases:
            assert words.lower() in text.lower(), f"{words!r} is not in: {text}"

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent.trim())"
        return self.driver.execute_script(script, selector)

    def rows(self, selector):
        script = """return [...document.querySelectorAll(arguments[0] + ' tbody tr')]
            .map(row => [...row.cells].map(cell => cell.textContent.trim()))"""
        return self.driver.execute_script(script, selector)

    def look_at(self, name):
        """Leaves a screenshot for each device. Nothing may be cut off, and no label of a plot may touch the next."""
        faults = """
            const labels = [...document.querySelectorAll('.plot .labels text')]
                .map(each => each.getBoundingClientRect()).filter(box => box.width);
            return [...document.querySelectorAll('html, .scroll, section')].filter(each => each.scrollWidth > each.clientWidth + 1)
                .map(each => each.textContent.slice(0, 80))
                .concat(labels.filter((box, at) => at && box.left < labels[at - 1].right).map(() => 'labels overlap'))"""
        for device, width in [("phone", 390), ("desktop", 1200)]:
            size = {"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            high = self.driver.execute_script("return document.documentElement.scrollHeight")
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {**size, "height": min(high, 2400)})
            self.driver.save_screenshot(f"{self.folder}/{name}-{device}.png")
            found = self.driver.execute_script(faults)
            assert not found, f"{name} on a {device}: {found}"
        self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def blocked(self):
        return [line for line in self.driver.get_log("browser") if "Content Security Policy" in line["message"]]
