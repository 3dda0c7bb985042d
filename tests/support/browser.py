"""Chromium, offline, for the report's tests and its benchmark."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def browser():
    found = chromium()
    if not found:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def visit(browser, usual_report):
    """Opens a report, and fails the test on any error or request that the page makes."""
    contexts, trouble = [], []

    def opened(path=usual_report, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page, url = contexts[-1].new_page(), path.as_uri()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda each: each.url.startswith(url) or trouble.append(each.url))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not trouble


def close_dialog(page):
    """Closing it takes a step back in the history, which a test must not overtake."""
    page.keyboard.press("Escape")
    page.evaluate(
        "async () => { while (history.state.entry) await new Promise(requestAnimationFrame) }"
    )
