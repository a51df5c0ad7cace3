import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage import snapshot
from storage import store as store_module
from storage.checks import case_problems, snapshot_agrees, table_problems, tags_agree
from storage.records import Case, Entry, Filter, Record
from storage.store import Store
from tests.collection import everything_in


def vector(number):
    return np.random.default_rng(number).normal(size=6).astype(np.float32)


def entry(number, **metadata):
    case = Case(f"case{number}", f"p{number // 2}", "FGD"[number % 3], metadata or {"side": "LR"[number % 2]})
    return Entry(Record(case), vector(number) + 1, np.random.default_rng(number).bytes(3000 + number % 7 * 900))


def add(store, entries, vectors=None):
    vectors = np.array([one.descriptor - 1 for one in entries]) if vectors is None else vectors
    with store.writing() as writer:
        writer.add(entries, (vectors * 2, vectors))


def refit(store):
    with store.writing() as writer:
        writer.replace_model(b"", [(rows, (found - 1) * 2, found - 1) for rows, found in writer.batches("descriptor")])


@contextmanager
def new_store(numbers):
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        store.database.create("{}")
        add(store, [entry(number) for number in numbers])
        refit(store)
        yield store


def nearest(store, query, k, **only):
    with store.reading() as reader:
        return [hit.case.id for hit in store.nearest(reader, query, k, Filter(**only))]


STEPS = st.lists(st.tuples(st.sampled_from(["add", "remove", "refit", "lose"]), st.integers(0, 10**6)), max_size=10)


@given(STEPS, st.integers(1, 30))
def test_any_history_searches_like_brute_force_and_leaves_nothing_removed(steps, k):
    live, gone, made = list(range(20)), [], 20
    with new_store(live) as store:
        for step, seed in steps:
            random = np.random.default_rng(seed)
            if step == "add":
                add(store, [entry(number) for number in range(made, made + 9)])
                live, made = [*live, *range(made, made + 9)], made + 9
            elif step == "remove":
                doomed = random.permutation(live)[:12].tolist()
                with store.writing() as writer:
                    writer.remove(writer.rows_of("id", [f"case{number}" for number in doomed]))
                live, gone = [number for number in live if number not in doomed], gone + doomed
            elif step == "refit":
                refit(store)
            else:
                for path in store.folder.glob("*.faiss"):
                    path.unlink()
            query = vector(seed + 1000)
            order = sorted(live, key=lambda number: np.linalg.norm(vector(number) - query))
            assert nearest(store, query, k) == [f"case{n}" for n in order][:k]
            assert (
                nearest(store, query, k, where={"side": ["l"]}, exclude_patients=["p1"])
                == [f"case{n}" for n in order if n % 2 == 0 and n != 2][:k]
            )
        assert store.settle()
        with store.reading() as reader:
            assert not list(table_problems(reader))
            assert snapshot_agrees(reader, store.searcher(reader).snapshot)
        disk = everything_in(store.folder)
        for number in [*gone, *live]:
            kept = entry(number)
            secrets = (kept.descriptor.tobytes(), (kept.descriptor - 1).tobytes(), kept.picture[100:120])
            assert [secret in disk for secret in secrets] == [number in live] * 3


@given(st.dictionaries(st.text(min_size=1), st.text(), max_size=4), st.text())
def test_any_text_comes_back_as_it_went_in(metadata, patient):
    case = Case('it\'s; a "case" --', patient, None, metadata)
    with new_store([0]) as store:
        add(store, [Entry(Record(case), vector(1))])
        with store.reading() as reader:
            assert list(reader.cases(reader.rows_of("id", [case.id])).values()) == [case]
            assert not list(case_problems(reader))
            assert tags_agree(reader)


def test_a_filter_matches_one_of_several_values_and_follows_a_correction():
    with new_store([0]) as store:
        add(store, [old := entry(1, findings="MISC B; MISC M")])
        assert nearest(store, vector(0), 5, where={"findings": [" misc m"]}) == ["case1"]
        with store.writing() as writer:
            writer.amend(2, old.record, entry(1, findings="NORM").record)
        assert nearest(store, vector(0), 5, where={"findings": ["MISC M"]}) == []
        assert nearest(store, vector(0), 5, where={"findings": ["norm"], "density": ["g"]}) == ["case1"]


def test_a_failed_transaction_changes_nothing_and_a_reader_keeps_its_moment():
    with new_store(range(3)) as store:
        with pytest.raises(KeyboardInterrupt), store.writing() as writer:
            writer.remove([1])
            raise KeyboardInterrupt
        with store.reading() as early:
            add(store, [entry(3)])
            assert len(store.nearest(early, vector(3), 10, Filter())) == 3
        assert nearest(store, vector(3), 10)[0] == "case3"


def test_a_large_collection_moves_to_many_lists_and_keeps_recall_filters_and_erasure(monkeypatch):
    monkeypatch.setattr(snapshot, "EXACT_LIMIT", 1500)
    monkeypatch.setattr(store_module, "SNAPSHOT_LAG", 1000)
    vectors = np.array([vector(number) for number in range(4000)])
    with new_store(range(10)) as store:
        add(store, [Entry(entry(n).record, vectors[n]) for n in range(10, 4000)], vectors[10:])
        with store.writing() as writer:
            writer.remove([501])
        store.settle()
        with store.writing() as writer:
            writer.remove([601])
        store.settle()
        with store.reading() as reader:
            assert store.searcher(reader).snapshot.lists > 100
            assert snapshot_agrees(reader, store.searcher(reader).snapshot)
        assert vectors[600].tobytes() not in everything_in(store.folder)
        vectors[[500, 600]] = 99
        found = 0
        for query in map(vector, range(5000, 5100)):
            true = np.linalg.norm(vectors - query, axis=1).argsort()[:10]
            found += len({f"case{n}" for n in true} & set(nearest(store, query, 10)))
        assert found >= 990
        assert sorted(nearest(store, vector(1), 10, where={"patient": ["p1999"]})) == ["case3998", "case3999"]
        assert len(nearest(store, vector(1), 3998)) == 3998
