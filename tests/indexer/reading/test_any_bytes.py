import random
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from tests.indexer.reading.damage import (
    damaged,
    degenerate,
    image_samples,
    is_described,
    is_read,
    table_samples,
    zip_samples,
)

BEGINNINGS = [
    b"",
    b"P5 ",
    b"P2 40 40 ",
    b"\0" * 128 + b"DICM",
    b"\xff\xd8\xff",
    b"II*\0",
    b"\xff\x4f\xff\x51",
]


def test_damaged_files_give_an_answer_or_a_named_error_in_silence(tmp_path, capfd, caplog):
    chance = random.Random(0)
    samples = image_samples(tmp_path) | table_samples() | zip_samples(tmp_path)
    assert all(is_read(name, data, tmp_path) for name, data in samples.items())
    caplog.clear()
    tracemalloc.start()
    try:
        for name, data in samples.items():
            for _ in range(12):
                is_read(name, damaged(data, chance), tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 300e6
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


def test_degenerate_images_are_refused_or_described():
    chance = random.Random(0)
    assert {is_described(degenerate(chance), chance.choice(["film", "roi"])) for _ in range(150)} == {True, False}


@given(st.sampled_from(BEGINNINGS), st.binary(max_size=300))
def test_any_bytes_as_an_image(beginning, rest):
    assert not is_read("image", beginning + rest, None)


@given(st.sampled_from([b"", b"file,density\n", b"mdb001 G NORM\n"]), st.binary() | st.text().map(str.encode))
def test_any_bytes_as_a_table(tmp_path_factory, beginning, rest):
    is_read("table", beginning + rest, tmp_path_factory.getbasetemp())
