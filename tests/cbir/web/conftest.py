import shutil
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from cbir.web.server import Server
from tests.cbir.web.phantoms import TOKEN


@contextmanager
def running(index, token=TOKEN, review=False):
    """A real server on loopback, and a client that sends its token."""
    server = Server(index, review, "127.0.0.1", 0, token, 5)
    server.start()
    try:
        headers = {"authorization": f"Bearer {token}"} if token else {}
        with httpx.Client(base_url=server.url.split("?")[0], headers=headers, trust_env=False, timeout=60) as client:
            client.link = server.url
            yield client
    finally:
        server.stop()


@pytest.fixture(scope="module")
def client(index):
    with running(index) as connected:
        yield connected


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda index, **options: stack.enter_context(running(index, **options))


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH (apt-get install chromium)")
    expect.set_options(timeout=30_000)
    return playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def blank(browser):
    """A page. A script's error, a dialog or a breach of the security policy fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
