"""Chromium for the tests that use a page as a person would: `from tests.browser import browser, page`."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

# A module that imports a fixture gets its own copy of it, and a thread can run only one Playwright.
_running = []


@pytest.fixture(scope="session")
def browser(request):
    """The Chromium on the PATH, which resolves no name. Without one the test is skipped, except in CI."""
    if not _running:
        path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
        from playwright.sync_api import sync_playwright

        playwright = sync_playwright().start()
        request.addfinalizer(playwright.stop)
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"]
        _running.append(playwright.chromium.launch(executable_path=path, args=[*offline, "--disable-gpu"]))
        request.addfinalizer(lambda: _running.pop().close())
    return _running[0]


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
