"""The server on loopback: one client's latency against the library's, the review queue, and eight clients.

CBIR_DATA=... python -m tests.benchmarks.serving [QUERIES]
"""

import http.client
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import sync_playwright

import cbir
from tests.benchmarks.common import data_folder, heading, row, seconds

CLIENTS, QUERIES = 8, 2000
ROUNDS = 5  # the queries are split into these; in every second one the index is rebuilt again and again
IMAGES = 40
MAX_RATIO = 1.5
MAX_GROWTH = 1.15  # of resident memory, over that of the first two rounds: the allocator's slack
CBIR = [sys.executable, "-m", "cbir"]


@contextmanager
def serving(index):
    command = [*CBIR, "serve", "--index", index, "--port", "0", "--no-token", "--review"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield urlsplit(process.stdout.readline().split()[-1]).netloc, psutil.Process(process.pid)
        finally:
            process.terminate()


def ask(connection, image, *, form=False):
    """Whether the server gave ten neighbours."""
    headers = {"Content-Type": "multipart/form-data; boundary=cbir-benchmark"} if form else {}
    if form:
        part = b'Content-Disposition: form-data; name="file"; filename="image"'
        image = b"--cbir-benchmark\r\n%b\r\n\r\n%b\r\n--cbir-benchmark--\r\n" % (part, image)
    connection.request("POST", "/api/query", image, headers)
    response = connection.getresponse()
    body = response.read()
    return response.status == 200 and len(json.loads(body)["neighbours"]) == 10


def latency(name, index, address, images, count):
    """The three calls take turns, so that a change in the machine's speed touches them alike."""
    with closing(http.client.HTTPConnection(address)) as connection:
        calls = (index.query, partial(ask, connection), partial(ask, connection, form=True))
        times = [[seconds(partial(call, images[n % len(images)])) for call in calls] for n in range(count)]
    library, *served = map(statistics.median, zip(*times, strict=True))
    row(name, f"{library * 1000:.1f}", *(f"{one * 1000:.1f} ({one / library:.2f}×)" for one in served))
    return max(served) <= MAX_RATIO * library


def client(address, images, count):
    """The number of errors."""
    with closing(http.client.HTTPConnection(address)) as connection:
        return sum(not ask(connection, images[n % len(images)], form=n % 2) for n in range(count))


def load(index, address, server, images, queries):
    heading("round", "queries", "rebuilds", "errors", "queries a second", "server memory (MB)")
    each, errors, memory = max(queries // ROUNDS // CLIENTS, 1), [], []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for turn in range(ROUNDS):
            start, rebuilds = time.perf_counter(), 0
            clients = [pool.submit(client, address, images[n:], each) for n in range(CLIENTS)]
            finished = []
            for one in clients:
                one.add_done_callback(lambda _, finished=finished: finished.append(time.perf_counter()))
            while turn % 2 and wait(clients, 0).not_done:
                subprocess.run([*CBIR, "rebuild", "--index", index.path], check=True, capture_output=True)
                rebuilds += 1
            errors.append(sum(one.result() for one in clients))
            memory.append(sum(one.memory_full_info().pss for one in (server, *server.children())) / 1e6)
            rate = each * CLIENTS / (max(finished) - start)
            row(turn + 1, each * CLIENTS, rebuilds, errors[-1], f"{rate:.0f}", f"{memory[-1]:.0f}")
    return not any(errors) and memory[-1] <= MAX_GROWTH * max(memory[:2])


def review(name, address, decisions=50):
    """In Chromium: from a key press to the frame that shows the next woman."""
    press = """() => new Promise((done) => {
      const [start, old] = [performance.now(), document.querySelector(".films")];
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
      const shown = () => requestAnimationFrame(() => done(performance.now() - start));
      const check = () => (document.querySelector(".films") === old ? setTimeout(check, 1) : shown());
      check();
    })"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        first = seconds(lambda: (page.goto(f"http://{address}/#review"), page.wait_for_selector(".films")))
        times = [page.evaluate(press) for _ in range(decisions)]
    heading("review queue", "first woman (s)", "next: median (ms)", "slowest (ms)")
    row(name, f"{first:.1f}", f"{statistics.median(times):.0f}", f"{max(times):.0f}")
    return max(times) <= 200


def main(queries=QUERIES):
    mias, met = data_folder() / "mias", []
    heading("query", "library (ms)", "raw body (ms)", "multipart (ms)")
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in (("MIAS ROI", "roi"), ("MIAS film", "raw")):
            images = [path.read_bytes() for path in sorted((mias / folder).iterdir())[:IMAGES]]
            index = cbir.Index.build(mias / folder, mias / "Info.txt", path=Path(scratch, folder))
            with index, serving(index.path) as (address, server):
                met.append(latency(name, index, address, images, max(queries // 10, 10)))
                if folder == "raw":
                    met.append(load(index, address, server, images, queries))
                    index.add(mias.parent / "ddsm/images")
                    met.append(review("MIAS, and 1,534 unlabelled DDSM previews", address))
    sys.exit(None if all(met) else "A target was missed.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
