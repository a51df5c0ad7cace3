"""From 322 cases to a million: `python -m tests.benchmarks.scale [SIZE...]`.

The large indexes are synthetic: descriptors drawn from a Gaussian for each class of the MIAS films, without pictures.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import faiss
import numpy as np

import cbir
from indexer.descriptors import portable
from indexer.model.examples import ranks_of
from storage.records import Case, Entry, Filter, Record
from storage.snapshot import join
from storage.store import Store
from tests.benchmarks.common import data_folder, heading, row, seconds
from tests.benchmarks.processes import CBIR, compile_bytecode, timed

MIAS = data_folder() / "mias"
FILM = MIAS / "raw/mdb015.png"
NEW = MIAS.parent / "ddsm/images/A_0002_1.LEFT_CC.jpg"
QUERIES, BATCH, REPEATS = 500, 10_000, 3


def synthetic(real, ranks, count, seed):
    """With each class's real mean and covariance, so they fill the space between the real cases and form no clumps."""
    random = np.random.default_rng(seed)
    classes, drawn = random.choice(ranks, count), np.empty((count, real.shape[1]), np.float32)
    for rank in np.unique(ranks):
        own, chosen = real[ranks == rank], classes == rank
        weights = random.standard_normal((chosen.sum(), len(own)), np.float32) / len(own) ** 0.5
        drawn[chosen] = own.mean(axis=0) + weights @ (own - own.mean(axis=0))
    drawn[:, -portable.LENGTH["film"] + portable.VIEW] = 1  # all are MLO, as in MIAS
    return drawn, classes


def nearest_distance(model, descriptors):
    vectors = model.encode(descriptors).vectors
    return np.median(faiss.knn(vectors, vectors, 2)[0][:, 1]) ** 0.5


def marked(key, case):
    marks = key.mark("content", case.id), key.mark("name", case.id), key.file(case.id, "")
    return Record(case, marks=frozenset(marks))


def fill(path, settings, real, ranks, size):
    path.mkdir()
    with closing(Store(path)) as store:
        store.database.create(settings.to_json())
        for start in range(0, size, BATCH):
            descriptors, classes = synthetic(real, ranks, min(BATCH, size - start), start)
            cases = (
                Case(
                    f"synthetic/{n}",
                    f"synthetic/{n // 2}",
                    settings.scale[rank],
                    {"side": "LR"[n % 2]},
                    "synthetic",
                    digest=str(n),
                )
                for n, rank in enumerate(classes, start)
            )
            with store.writing() as writer:
                writer.add([Entry(marked(writer.key, case), one) for case, one in zip(cases, descriptors, strict=True)])


def rebuild(path):
    """Seconds, and the peak resident megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([*CBIR, "rebuild", "--index", path], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def search(path, descriptors):
    """Median milliseconds of ours, with its transaction and rows, and of a bare flat search; and recall@10."""
    with cbir.Index.open(path) as index:
        with index.store.reading() as reader:
            queries = index.querier.fit(reader).model.encode(descriptors).vectors
            vectors, ids = join(reader.batches("vector"))[1], list(reader.column("id").values())
        (flat := faiss.IndexFlatL2(vectors.shape[1])).add(vectors)

        def ours(query):
            with index.store.reading() as reader:
                return {hit.case.id for hit in index.store.nearest(reader, query, 10, Filter())}

        true = flat.search(queries, 10)[1]
        recall = np.mean(
            [len(ours(query) & {ids[n] for n in near}) / 10 for query, near in zip(queries, true, strict=True)]
        )
        searches = ours, lambda query: flat.search(query[None], 10)
        times = [statistics.median(seconds(lambda s=s, q=q: s(q)) for q in queries) * 1000 for s in searches]
    return *times, recall


def commands(path):
    calls = ["query", FILM, "--json"], ["add", NEW, "--restore"], ["remove", "--patient", "A_0002"]
    return [timed([*CBIR, *call, "--index", path]) for call in calls]


if __name__ == "__main__":
    compile_bytecode()
    sizes = list(map(int, sys.argv[1:])) or [10_000, 1_000_000]
    heading(
        "cases",
        "search",
        "bare flat search",
        "faster by",
        "recall@10",
        "cold `query`",
        "`add`",
        "`remove`",
        "`rebuild`",
        "its memory",
    )
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "mias")
        with (
            cbir.Index.build(MIAS / "raw", MIAS / "Info.txt", path=small) as index,
            index.store.reading() as reader,
        ):
            settings, real = index.querier.fit(reader).settings, join(reader.batches("descriptor"))[1]
            ranks = ranks_of(list(reader.column("density").values()), settings.scale)
            model = index.querier.fit(reader).model
        spreads = (nearest_distance(model, one) for one in (real[::2], synthetic(real, ranks, len(real) // 2, 2)[0]))
        print(
            "Median distance to the nearest of 161 cases: real {:.2f}, synthetic {:.2f}".format(*spreads),
            file=sys.stderr,
        )
        for size in (len(real), *sizes):
            path = small if size == len(real) else Path(scratch, str(size))
            if path != small:
                fill(path, settings, real, ranks, size)
                rebuild(path)  # the first fit
            took, memory = rebuild(path)
            ours, flat, recall = search(path, synthetic(real, ranks, QUERIES, seed=1)[0])
            base, own = np.median([[commands(small), commands(path)] for _ in range(REPEATS)], axis=0)
            cells = (f"{time_:.2f} s ({time_ / usual:.2f}×)" for time_, usual in zip(own, base, strict=True))
            row(
                f"{size:,}",
                f"{ours:.2f} ms",
                f"{flat:.2f} ms",
                f"{flat / ours:.1f}×",
                f"{recall:.3f}",
                *cells,
                f"{took:.1f} s",
                f"{memory:.0f} MB",
            )
