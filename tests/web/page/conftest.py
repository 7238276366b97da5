import contextlib
import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.outputs import DEADLINE

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def browser(find_program):
    program = find_program("chromium")
    with sync_playwright() as playwright:
        sandbox = ["--no-sandbox"] if os.getuid() == 0 else []
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE + sandbox)


@pytest.fixture
def visit(browser):
    """Opens the page. It must raise no error, link to nothing missing, and ask nothing of other servers."""
    problems = []

    def open_page(port, view="", **options):
        context = stack.enter_context(
            contextlib.closing(browser.new_context(reduced_motion="reduce", **options))
        )
        page, home = context.new_page(), f"http://127.0.0.1:{port}/"
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
        page.on(
            "response", lambda got: got.status == 404 and "/frame" not in got.url and problems.append(got.url)
        )
        page.goto(home + view)
        return page

    with contextlib.ExitStack() as stack:
        yield open_page
    assert problems == []
