"""A real Orthanc on loopback, and a relay in front of it that can misbehave."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

ORTHANC = shutil.which("Orthanc", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
INSTALLED = bool(ORTHANC and PLUGIN.exists())


class Orthanc:
    def __init__(self, client):
        self.client = client
        self.address = f"{client.base_url}/dicom-web"

    def upload(self, paths):
        for path in paths:
            self.client.post("/instances", content=path.read_bytes()).raise_for_status()

    def counts(self, modality):
        """How many instances of a modality each study has."""
        studies = self.client.get("/studies?expand").json()
        counts = {study["ID"]: 0 for study in studies}
        for series in self.client.get("/series?expand").json():
            counts[series["ParentStudy"]] += len(series["Instances"]) * (
                series["MainDicomTags"]["Modality"] == modality
            )
        return list(counts.values())


@contextmanager
def orthanc(folder, **settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings |= {"HttpPort": port, "RemoteAccessAllowed": False, "DicomServerEnabled": False, "SyncStorageArea": False}
    settings |= {"StorageDirectory": str(folder), "Plugins": [str(PLUGIN)], "KeepAlive": True, "TcpNoDelay": True}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "orthanc.json").write_text(json.dumps(settings))
    command = [ORTHANC, folder / "orthanc.json"]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    client.get("/system")
                    break
                time.sleep(0.05)
            yield Orthanc(client)
        finally:
            process.kill()


class Relay(BaseHTTPRequestHandler):
    """`server.fault(request)` may give a status, a body, "before" or "midway": where to drop the connection."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        fault = self.server.fault(self)
        self.close_connection = isinstance(fault, str)
        if fault == "before":
            return
        if isinstance(fault, int | bytes):
            answer = httpx.Response(fault) if isinstance(fault, int) else httpx.Response(200, content=fault)
        else:
            headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
            answer = self.server.upstream.request(self.command, self.path, content=body, headers=headers)
        self.send_response(answer.status_code)
        self.send_header("Content-Type", answer.headers.get("Content-Type", "text/html"))
        self.send_header("Content-Length", len(answer.content))
        self.end_headers()
        self.wfile.write(answer.content[: len(answer.content) // 2] if fault == "midway" else answer.content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def relay(pacs, fault=lambda request: None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.upstream, server.fault, server.requests = pacs.client, fault, []
        server.address = f"http://127.0.0.1:{server.server_port}/dicom-web"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
