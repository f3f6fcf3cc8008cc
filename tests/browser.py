"""Headless Chromium for the tests of pages. Importing `chromium` gives a test module the `browser` fixture."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

DESKTOP, PHONE = 1200, 390
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@pytest.fixture(name="browser", scope="module")
def chromium():
    """A Playwright browser. It lasts for one module, since Playwright's event loop would get in other tests' way."""
    playwright = pytest.importorskip("playwright.sync_api", reason="the page tests need Playwright")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("the page tests need a browser: install chromium")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=_FLAGS)
        yield launched
        launched.close()


@contextmanager
def visit(browser, target, *, width=DESKTOP, touch=False):
    """Open a file, or a test's own server by URL, and give the page.

    A file is given once its plots are drawn. On leaving, the page must have logged no error, and asked
    for nothing beyond its own file or server.
    """
    is_file = isinstance(target, Path)
    url = target.resolve().as_uri() if is_file else target
    own = ("data:", "blob:", "file:" if is_file else "/".join(url.split("/")[:3]) + "/")
    problems = []
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=is_file, has_touch=touch)
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(f"fetched {request.url}"))
    try:
        page.goto(url)
        if is_file:
            page.wait_for_selector("html[data-drawn]", state="attached")
        yield page
        assert not problems
    finally:
        page.close()


def plots_drawn(page):
    """How many plots the page has. Each must show at least one trace."""
    marks = ".trace path, .trace .point, .hm image, .im image, .contour path, .gl-container canvas"
    drawn = page.eval_on_selector_all(".plot", "(plots, marks) => plots.map(p => !!p.querySelector(marks))", marks)
    assert all(drawn), f"not every plot was drawn: {drawn}"
    return len(drawn)


def overflows(page):
    """Whether the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
