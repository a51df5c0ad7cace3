import gc
import socket
import tempfile
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import cbir
from cbir.query.exams import MAX_VIEWS
from cbir.web import service, uploads
from cbir.web.schemas import Answer
from indexer.drawing.phantom import phantom
from tests.cbir.web.phantoms import CASES, ODD_ID, TOKEN
from tests.dicom_files import write_dicom

FORM = {"content-type": "multipart/form-data; boundary=b"}


def files(*paths):
    return [("file", (path.name, path.read_bytes())) for path in paths]


def status_of_partial_upload(client, length):
    """Announce a body, send almost none of it, and read the answer."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
        headers = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}"
        connection.sendall(f"POST /api/query HTTP/1.1\r\n{headers}\r\n\r\nx".encode())
        return int(connection.recv(4096).split()[1])


def test_a_form_and_a_raw_body_get_the_answer_of_the_library(client, index, phantoms):
    path = phantoms.new[0]
    wanted = index.query(path, 4, where={"laterality": "R"}, exclude_patients="p001").to_dict()
    options = {"k": 4, "where": "laterality=R", "exclude_patient": "p001"}
    form = client.post("/api/query", params=options, files=files(path))
    raw = client.post("/api/query", params=options | {"name": path.name}, content=path.read_bytes())
    assert form.json() == raw.json() == wanted | {"image": path.name}


def test_several_files_are_an_exam_even_with_one_name(client, phantoms):
    upload = [("file", ("view.png", path.read_bytes())) for path in phantoms.new]
    answer = client.post("/api/query", files=upload).json()
    assert [view["image"] for view in answer["views"]] == ["view.png", "view.png (2)"]
    assert set(answer) | {"case"} == set(Answer.model_fields)


def test_two_studies_are_not_pooled(client, tmp_path):
    pixels = phantom(0.3, 1).pixels
    paths = [write_dicom(tmp_path / f"{n}.dcm", pixels, StudyInstanceUID=f"2.25.{n}") for n in (1, 2)]
    response = client.post("/api/query", files=files(*paths))
    assert (response.status_code, "2 exams" in response.json()["reason"]) == (400, True)


@pytest.mark.parametrize(("body", "reason"), [(b"", "empty"), (b"words", "not an image")])
def test_a_bad_image_is_refused_with_the_reason(client, body, reason):
    response = client.post("/api/query", content=body)
    assert (response.status_code, response.json()["status"]) == (422, "refused")
    assert reason in response.json()["reason"]


def test_a_path_is_never_opened(client, phantoms):
    path = str(phantoms.new[0])
    assert client.post("/api/query", params={"name": path}, content=path).status_code == 422
    assert client.post("/api/query", files={"file": (path, b"")}).status_code == 422
    assert client.get("/api/picture", params={"id": path}).status_code == 404
    assert client.get("/static/..%2Fviewer.py").status_code == 404


@pytest.mark.parametrize(
    "query",
    [
        "k=0",
        "k=many",
        f"k={CASES + 1}",
        "where=view",
        "where=view>=1",
        "where=colour=red",
        "kind=x",
        "pixel_size=nan",
        "kk=1",
    ],
)
def test_a_wrong_option_is_a_400_that_does_not_tell_where_the_index_lies(client, index, query):
    response = client.post(f"/api/query?{query}", content=b"x")
    assert response.status_code == 400
    assert str(index.path.parent) not in response.json()["reason"]


@pytest.mark.parametrize(
    "sent",
    [
        {"content": b"nonsense", "headers": FORM},
        {"content": b"--b--\r\n", "headers": FORM},
        {"content": b"--b\r\n\r\nx\r\n--b--\r\n", "headers": FORM},
        {
            "content": b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\ncut',
            "headers": FORM,
        },
        {"content": b"x", "headers": {"content-type": "multipart/form-data"}},
        {"files": {"file": b"x"}, "data": {"k": "3"}},
    ],
)
def test_a_malformed_form_is_a_400(client, sent):
    assert client.post("/api/query", **sent).status_code == 400


def test_a_large_upload_is_refused_before_it_is_sent(client):
    assert status_of_partial_upload(client, 10**10) == 413


def test_the_limits_hold_without_a_stated_length(client):
    assert client.post("/api/query", content=(bytes(10**6) for _ in range(6))).status_code == 413
    assert client.post("/api/query", files=[("file", b"x")] * (MAX_VIEWS + 1)).status_code == 413


def test_a_stalled_upload_is_dropped(client, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.05)
    assert status_of_partial_upload(client, 1000) == 408


def test_uploads_share_a_budget_and_give_it_back(client, monkeypatch):
    monkeypatch.setattr(uploads, "FULL_UPLOADS", 0.2)
    statuses = [client.post("/api/query", content=bytes(size)).status_code for size in (2 * 10**6, 900_000, 900_000)]
    assert statuses == [503, 422, 422]


def test_an_upload_never_reaches_the_disk(client, monkeypatch, tmp_path):
    pixels = np.kron(phantom(0.3, 1).pixels, np.ones((2, 2), np.uint8))
    upload = files(write_dicom(tmp_path / "large.dcm", pixels))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert len(client.post("/api/query", files=upload).json()["neighbours"]) == 10


def test_an_upload_does_not_wait_for_the_garbage_collector(client):
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(8):
            client.post("/api/query", files={"file": bytes(10**6)})
        mine = [tracemalloc.Filter(True, name) for name in (uploads.__file__, "*python_multipart*")]
        assert sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(mine).traces) < 3 * 10**6
    finally:
        tracemalloc.stop()
        gc.enable()


def test_few_images_are_decoded_at_once(client, index, monkeypatch):
    decoders = set()

    def query_many(*_, **__):
        decoders.add(threading.get_ident())
        time.sleep(0.02)
        return [cbir.Result("upload", "ok")]

    monkeypatch.setattr(index, "query_many", query_many)
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(lambda _: client.post("/api/query", content=b"x").is_success, range(12)))
    assert len(decoders) <= service.DECODERS


def test_cases_can_be_listed_pictured_and_searched_from(client, index):
    listed = client.get("/api/cases", params={"where": "density=D", "offset": 1, "limit": 3}).json()
    assert [case["id"] for case in listed] == [case.id for case in index.cases({"density": "D"})[1:4]]
    assert client.get("/api/similar", params={"id": ODD_ID}).json() == index.query_case(ODD_ID).to_dict()
    assert client.get("/api/similar", params={"id": "nobody"}).status_code == 404
    for rendition, media_type in (("lossless", "png"), ("thumbnail", "jpeg"), ("overlay", "png")):
        response = client.get("/api/picture", params={"id": ODD_ID, "as": rendition})
        assert response.headers["content-type"] == f"image/{media_type}"


def test_it_follows_a_removal_and_a_rebuild(start, own_index, phantoms):
    client = start(own_index)
    before = client.get("/api/info").json()
    gone = client.post("/api/query", files=files(phantoms.new[0])).json()["neighbours"][0]["id"]
    with cbir.Index.open(own_index.path) as other:
        other.remove(gone)
        other.rebuild(factors=7)
    after = client.get("/api/info").json()
    assert (after["path"], after["cases"], after["factors"]) == ("own.cbir", before["cases"] - 1, 7)
    page = client.post("/parts/query", files=files(phantoms.new[0])).text
    assert "7 factors" in page and gone not in page


def test_openapi_describes_a_read_only_api(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {(method, path) for path in paths for method in paths[path] if method != "get"} == {
        ("post", "/api/query"),
        ("post", "/api/measure"),
    }
    assert "multipart/form-data" in paths["/api/query"]["post"]["requestBody"]["content"]
    assert client.delete("/api/cases").status_code == 405
    assert client.post("/api/labels", json={"labels": {ODD_ID: "D"}}).status_code == 404


def test_a_decoder_that_crashes_does_not_stop_the_server(start, index, phantoms):
    before = set(psutil.Process().children())
    client = start(index)
    assert client.post("/api/query", files=files(phantoms.new[0])).is_success
    decoders = [one for one in set(psutil.Process().children()) - before if "popen_loky" in " ".join(one.cmdline())]
    assert decoders
    for decoder in decoders:
        decoder.kill()
    assert client.post("/api/query", files=files(phantoms.new[0])).is_success


def test_without_an_index_it_measures(start, phantoms):
    client = start(None)
    answer = client.post("/api/measure", params={"pixel_size": 0.2}, files=files(phantoms.new[0])).json()
    assert answer == [next(cbir.measure(phantoms.new[0], pixel_size=0.2)).to_dict() | {"image": phantoms.new[0].name}]
    assert "--index" in client.get("/api/cases").json()["reason"]
