"""Opens reports in Debian's Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Studio:
    """`faults` collects what the console says, and every request for more than the page."""

    def __init__(self, browser, path, scheme="light"):
        context = browser.new_context(
            viewport={"width": 1440, "height": 900},
            color_scheme=scheme,
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.page, self.faults = context.new_page(), []
        self.page.set_default_timeout(20_000)
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("request", lambda r: r.url == path.as_uri() or self.faults.append(r.url))
        self.page.goto(path.as_uri())

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def choose(self, group, value):
        self.page.locator(f"#{group} label:has([value='{value}'])").click()

    def find(self, name):
        self.page.fill("#search", name)
        return self.page.locator("#world .selected")

    def pick(self, side, name):
        self.choose("click-mode", side)
        self.find(name).click()

    def picks(self, side):
        return self.texts(f"#{side} .chip button:first-child")

    def copied(self, section="#command"):
        self.page.locator(f"{section} .copyable button").first.click()
        return self.page.evaluate("navigator.clipboard.readText()")
