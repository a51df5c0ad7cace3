import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import cbir
from cbir.samples import fetching
from tests.collection import run


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server of `tmp_path / "served"`, and the paths that it was asked for."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("CBIR_DATA", raising=False)
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    (served := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", served, asked
        server.shutdown()


def test_the_manifest_names_the_papers_files():
    assert (len(fetching._manifest(False)), len(fetching._manifest(True))) == (322 + 2 + 6, 322 + 2 + 322)


def test_the_licence_comes_first_and_checksums_are_enforced(mirror, tmp_path, monkeypatch):
    url, served, asked = mirror
    names = {"Licence.txt": "licence", "roi/a.pgm": "a"}
    for remote in names.values():
        (served / remote).write_text(remote)
    manifest = {name: (remote, hashlib.sha256(remote.encode()).hexdigest()) for name, remote in names.items()}
    monkeypatch.setattr(fetching, "_manifest", lambda _: manifest)
    fetch, shown = partial(cbir.fetch_mias, tmp_path / "mias", url=url), []
    with pytest.raises(cbir.FetchError, match="accept its licence"):
        fetch(accept_licence=shown.append)
    assert (shown, asked) == (["licence"], ["/licence"])
    (served / "a").write_text("tampered")
    with pytest.raises(cbir.FetchError, match="checksum"):
        fetch(accept_licence=True)
    assert not list((tmp_path / "mias/roi").iterdir())
    (served / "a").write_text("a")
    assert (fetch(accept_licence=True) / "roi/a.pgm").read_text() == "a"
    assert (asked.count("/licence"), fetching.last_fetch()) == (1, tmp_path / "mias")


def test_a_failed_download_is_one_line(mirror, tmp_path):
    done = run("fetch", "mias", "--to", tmp_path / "mias", "--accept-licence", "--url", mirror[0])
    assert (done.returncode, done.stderr.count("\n"), "run it again" in done.stderr) == (1, 1, True)


def test_fetch_then_demo_on_the_real_files(data, mirror, tmp_path):
    url, served, _ = mirror
    for name, (remote, _) in fetching._manifest(False).items():
        (served / remote).parent.mkdir(exist_ok=True)
        (served / remote).symlink_to(data / "mias" / name)
    fetched = run("fetch", "mias", "--to", tmp_path / "mias", "--accept-licence", "--url", url)
    assert (fetched.returncode, "research purposes" in fetched.stderr) == (0, True)
    shown = run("demo", "--out", tmp_path / "demo")
    assert f"MIAS, from {tmp_path / 'mias'}" in shown.stdout
    with cbir.Index.open(tmp_path / "demo/demo.cbir") as index:
        assert (index.info().cases, index.cases({"patient": "8"})) == (310, [])
