"""Any history of a folder, its table and its index agrees with a plain dictionary."""

import shutil
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import cv2
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import cbir
from tests.collection import everything_in, film, table

IMAGES = range(9)  # the first five are in the index from the start
NAMES = st.sampled_from(["scan", "w/LMLO", "may/1", "june/1"])
LABELS = st.sampled_from(["F", "G", "D"])


def woman(image):
    return f"4047110{image // 2}"


@cache
def encoded(image, form):
    """The same exposure, in other bytes or other pixels."""
    pixels = film(image)[::2, ::2]
    forms = (".png", pixels), (".tif", pixels), (".jpg", pixels), (".png", pixels.astype("u2") * 257)
    return cv2.imencode(*forms[form])[1].tobytes()


class History(RuleBasedStateMachine):
    def __init__(self, start):
        super().__init__()
        self.root, self.serial = Path(tempfile.mkdtemp()), count()
        self.index = cbir.Index.open(shutil.copytree(start, self.root / "index"))
        self.files, self.forms = {}, {}  # name → image; image → its form
        self.rows = {}  # image → the label in the table, which may be blank
        self.held = {image: (woman(image), None) for image in IMAGES[:5]}  # image → patient and label
        self.ids = {image: f"first/{image}" for image in self.held}
        self.erased = set()  # images and patients

    def teardown(self):
        self.index.close()
        shutil.rmtree(self.root)

    def write(self, name, image):
        (path := self.root / "in" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(encoded(image, self.forms.get(image, 0)))
        self.files[name] = image

    def add(self, *, restore=False):
        rows = [f"{name},{woman(image)},{self.rows.get(image, '')}" for name, image in self.files.items()]
        labels = table(self.root / "t.csv", "file,MRN,density", *rows, "no file,,F", "none either,,G")
        summary = self.index.add(self.root / "in", labels, restore=restore)
        present = set(self.files.values())
        if restore:
            self.erased -= present | set(map(woman, present))
        kept_out = {image for image in present if self.erased & {image, woman(image)}}
        self.erased |= kept_out
        new = present - kept_out - set(self.held)
        for image in present - kept_out:
            self.held[image] = woman(image), self.rows.get(image) or self.held.get(image, (None, None))[1]
        assert (summary.added, summary.erased, summary.refused, summary.conflicts) == (len(new), len(kept_out), (), ())
        for image in new:
            near = self.index.query(encoded(image, self.forms.get(image, 0)), 1).neighbours[0]
            self.ids[image] = near.id
            assert near.same_image

    @initialize()
    def start(self):
        self.write("first/0", 0)

    @rule(name=NAMES, image=st.sampled_from(IMAGES[5:]))
    def arrive(self, name, image):
        """An image comes, perhaps in the place of another."""
        if image not in self.ids and image not in self.files.values():
            self.write(name, image)
            self.add()

    @rule(data=st.data())
    def rename(self, data):
        old, new = data.draw(st.sampled_from(sorted(self.files))), f"renamed/{next(self.serial)}"
        (self.root / "in" / f"{old}.png").unlink()
        self.write(new, self.files.pop(old))
        self.add()

    @rule(data=st.data(), form=st.integers(0, 3))
    def re_export(self, data, form):
        name = data.draw(st.sampled_from(sorted(self.files)))
        self.forms[self.files[name]] = form
        self.write(name, self.files[name])
        self.add()

    @rule(data=st.data(), label=LABELS | st.just(""))
    def correct_or_blank(self, data, label):
        image = data.draw(st.sampled_from(sorted(self.files.values())))
        self.rows[image] = label
        self.add()

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def remove(self, data):
        patient = woman(data.draw(st.sampled_from(sorted(self.held))))
        hers = [image for image in self.held if woman(image) == patient]
        assert self.index.remove(patients=patient) == len(hers)
        self.erased |= {patient, *hers}
        for image in hers:
            del self.held[image], self.ids[image]

    @rule(restore=st.booleans())
    def nightly_add(self, restore):
        self.add(restore=restore)

    @rule()
    def rebuild(self):
        assert self.index.rebuild().cases == len(self.held)
        assert self.index.verify().sound
        assert b"404711" not in everything_in(self.index.path)

    @rule()
    def reopen(self):
        self.index.close()
        self.index = cbir.Index.open(self.index.path)

    @invariant()
    def agrees(self):
        assert {case.id: case.density for case in self.index.cases()} == {
            self.ids[image]: label for image, (_, label) in self.held.items()
        }
        for patient in set(map(woman, IMAGES)):
            hers = {self.ids[image] for image, (one, _) in self.held.items() if one == patient}
            assert {case.id for case in self.index.cases({"patient": patient})} == hers


def test_any_history_agrees_with_a_dictionary(tmp_path, inline):
    (tmp_path / "in/first").mkdir(parents=True)
    for image in IMAGES[:5]:
        (tmp_path / f"in/first/{image}.png").write_bytes(encoded(image, 0))
    labels = table(tmp_path / "t.csv", "file,MRN,density", *(f"{image},{woman(image)}," for image in IMAGES[:5]))
    cbir.Index.build(tmp_path / "in", labels, path=tmp_path / "start").close()
    run_state_machine_as_test(
        lambda: History(tmp_path / "start"), settings=settings(max_examples=8, stateful_step_count=20)
    )
