"""Chromium for the tests that use a page as a person would: `from tests.browser import browser, page`."""

import os
import shutil
from urllib.parse import urlsplit

import pytest


# Playwright holds the thread's event loop while it runs, so it must end with the module that uses it.
@pytest.fixture(scope="module")
def browser():
    """The Chromium on the PATH, which resolves no name. Without one the test is skipped, except in CI."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*offline, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A fresh tab. `page.errors` lists its uncaught exceptions, and `page.refused` its requests beyond loopback."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, locale="en-GB")
    tab = context.new_page()
    tab.errors, tab.refused = [], []

    def refuse(route):
        tab.refused.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1", "localhost"), refuse)
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))
    yield tab
    context.close()
