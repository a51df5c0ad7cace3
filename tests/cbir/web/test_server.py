"""Who is let in, and how the server starts and stops. Nothing here listens beyond loopback."""

import signal
import subprocess
import sys

import httpx
import pytest

import cbir
from cbir.web import server

TOKEN = "sixteen-or-more-characters"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000"}, 200),
        ({"host": "[::1]:9000", "origin": "http://[::1]:9000"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    response = client.get("/api/info", headers=headers)
    assert response.status_code == status
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(index, host, monkeypatch):
    monkeypatch.setattr(server, "listen", lambda *_: pytest.fail("it listened"))
    for token in (None, "", "short"):
        with pytest.raises(cbir.OptionError, match="token"):
            cbir.serve(index, host=host, token=token)
    server.check_exposure(host, TOKEN)


def test_a_token_guards_every_route(start, index):
    client = start(index, token=TOKEN)
    for path in ("/", "/?token=wrong", "/api/cases", "/view/cases", "/openapi.json", "/static/viewer.js"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"authorization": b"Bearer wr\xf6ng"}).status_code == 401
    bearer = {"authorization": f"Bearer {TOKEN}", "host": "lab.example"}
    assert client.get("/api/cases", headers=bearer).status_code == 200
    assert client.get("/api/cases", headers=bearer | {"origin": "http://other.example"}).status_code == 403


def test_a_browser_trades_the_token_for_a_cookie(start, index):
    client = start(index, token=TOKEN)
    response = client.get("/", params={"token": TOKEN}, follow_redirects=True)
    assert (response.status_code, response.url.query) == (200, b"")
    assert "HttpOnly" in response.history[0].headers["set-cookie"]


def test_a_port_in_use_is_a_named_error(client, index):
    with pytest.raises(cbir.CbirError, match=r"in use.*--port"):
        cbir.serve(index, port=client.base_url.port)


def test_a_missing_extra_is_named(index, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(cbir.MissingExtraError, match="serve"):
        cbir.serve(index)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_quietly(index):
    command = [sys.executable, "-m", "cbir", "serve", "--index", index.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert "Drop a mammogram" in httpx.get(url, trust_env=False, timeout=60).text
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_plain_query_imports_no_page_or_server(index, phantoms):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "cbir",
        "query",
        phantoms.new[0],
        "--index",
        index.path,
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("cbir.report", "cbir.web", "jinja2", "fastapi") if name in imported]
