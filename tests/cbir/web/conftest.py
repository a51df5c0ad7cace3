import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import cbir
from cbir.web.server import address, listen, make_server
from tests.cbir.web.phantoms import Phantoms


@contextmanager
def running(index, token=None, max_upload_mb=5):
    """A real server on loopback, and a client for it."""
    server = make_server(index, token, max_upload_mb)
    with listen("127.0.0.1", 0) as listener:
        url, thread = address(listener, None), threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.get("/api/info")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="package")
def phantoms(tmp_path_factory):
    return Phantoms.write(tmp_path_factory.mktemp("phantoms"))


@pytest.fixture(scope="package")
def index(phantoms, tmp_path_factory):
    with phantoms.index(tmp_path_factory.mktemp("index") / "films.cbir") as built:
        yield built


@pytest.fixture(scope="package")
def client(index):
    with running(index) as connected:
        yield connected


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda index, **options: stack.enter_context(running(index, **options))


@pytest.fixture
def own_index(index, tmp_path):
    """A copy that a test may change."""
    with cbir.Index.open(shutil.copytree(index.path, tmp_path / "own.cbir")) as opened:
        yield opened
