import os
import sys

import pytest

from indexer.collection.folder import ImageFile, find_images
from indexer.errors import CollectionError

DICOM = bytes(128) + b"DICM"


def ids(root, *names, content=b"damaged"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return [file.id for file in find_images(root)]


def test_ids_are_sorted_paths_less_an_image_suffix(tmp_path):
    names = ["b/x.DCM", "A_0002_1.LEFT_CC.jpg", "a/é 乳.dicom"]
    assert ids(tmp_path, *names) == ["A_0002_1.LEFT_CC", "a/é 乳", "b/x"]


def test_files_without_a_suffix_count_by_content(tmp_path):
    assert ids(tmp_path, "1.2.840.113.5", "IM0001", content=DICOM) == ["1.2.840.113.5", "IM0001"]


def test_among_dicom_a_damaged_file_without_a_suffix_is_listed(tmp_path):
    assert ids(tmp_path, "a/IM0002", "b/1.2.840.5", "LICENSE", "notes.txt") == []
    assert ids(tmp_path, "a/IM0001", content=DICOM) == ["a/IM0001", "a/IM0002", "b/1.2.840.5"]


def test_strays_are_passed_over(tmp_path):
    ids(tmp_path, ".DS_Store", "._x.png", "Thumbs.db", "Info.txt", "README", "x.cbir/a.png", ".git/a.png")
    ids(tmp_path, "notes.txt", content=b"P2 is the second patient")
    assert ids(tmp_path, "DICOMDIR", "__MACOSX/a.dcm", "x.dcm", content=DICOM) == ["x"]


def test_files_that_would_share_an_id_keep_their_suffixes(tmp_path):
    names = ["a", "a.dcm", "a.png", "a.png.png", "b.png"]
    assert ids(tmp_path, *names, content=DICOM) == [*names[:-1], "b"]


def test_the_root_may_be_one_file(tmp_path):
    ids(tmp_path, "a.png")
    assert find_images(tmp_path / "a.png") == [ImageFile("a", tmp_path / "a.png")]


def test_a_missing_root_is_named(tmp_path):
    with pytest.raises(CollectionError, match="nowhere"):
        find_images(tmp_path / "nowhere")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_an_undecodable_name_gets_a_valid_id(tmp_path):
    assert ids(tmp_path, os.fsdecode(b"caf\xe9.png")) == [r"caf\xe9"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_links_are_followed_without_loops(tmp_path):
    ids(tmp_path, "root/own/a.png", "elsewhere/b.png", "beside.png")
    targets = {
        "linked": "../elsewhere",
        "c.png": "../elsewhere/b.png",
        "broken.png": "nothing",
        "again": "own",
        "own/up": "..",
        "above": "..",
        "itself": "itself",
    }
    for link, target in targets.items():
        (tmp_path / "root" / link).symlink_to(target)
    assert ids(tmp_path / "root") == ["broken", "c", "linked/b", "own/a"]
