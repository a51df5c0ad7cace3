"""The main flow in Firefox, through WebDriver BiDi: Playwright drives only its own build."""

import json
import shutil
import subprocess
from contextlib import closing

import pytest
import websocket

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs Firefox on PATH (apt-get install firefox-esr)")


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        return json.loads(self.socket.recv())["result"]

    def run(self, expression):
        done = self.send("script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True)
        assert done["type"] == "success", done
        return done["result"]

    def shows(self, selector, *texts):
        """Wait until these are the elements' texts."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})].map((one) => one.textContent).join()"
        self.run(f"new Promise((done) => setInterval(() => {found} === {json.dumps(','.join(texts))} && done(), 10))")

    def click(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).click()")


@pytest.fixture
def tab(tmp_path):
    (profile := tmp_path / "profile").mkdir()
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "ws://" in line)
            with closing(websocket.create_connection(f"{address}/session", 60, suppress_origin=True)) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_upload_filter_compare_and_review(tab, start, own_index, phantoms, inline):
    own_index.add(phantoms.new[1])
    tab.send("browsingContext.navigate", context=tab.context, url=start(own_index, review=True).link, wait="complete")
    tab.shows(".welcome h2", "Drop a mammogram here")
    picker = tab.run("document.getElementById('files')")
    tab.send("input.setFiles", context=tab.context, element=picker, files=[str(phantoms.new[0])])
    tab.shows(".card .title b", *(one.id for one in own_index.query(phantoms.new[0]).neighbours))
    tab.run("location.hash += '&where=laterality%3DL'")
    ids = [one.id for one in own_index.query(phantoms.new[0], where="laterality=L").neighbours]
    tab.shows(".card .title b", *ids)
    tab.click(".compare")
    tab.shows("#neighbour-pane b", ids[0])
    tab.click("#next")
    tab.shows("#neighbour-pane b", ids[1])
    tab.click("#search-from")
    tab.shows(".result h2", ids[1])
    tab.run("location.hash = 'review?doubted=false'")
    tab.shows(".films b", "phantom040R")
    keys = [{"type": kind, "value": "g"} for kind in ("keyDown", "keyUp")]
    tab.send("input.performActions", context=tab.context, actions=[{"type": "key", "id": "keys", "actions": keys}])
    tab.shows("#saved", "Saved: phantom040R is G.")
    assert own_index.cases(search="040R")[0].density == "G"
