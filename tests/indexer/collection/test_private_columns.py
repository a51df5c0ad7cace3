import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.collection.labels import read_labels
from storage.names import Name
from tests.collection import table
from tests.indexer.collection.test_labels import files_named


def word(number):
    return "".join("bdfklmnprs"[int(digit)] + "ae"[place % 2] for place, digit in enumerate(f"{number:02}")).title()


PRIVATE = {
    "Imię": word,
    "姓": lambda n: chr(0x738B + n),
    "Hospital ID": lambda n: f"H{n:04}",
    "Nummer": lambda n: str(40471108 + n),
    "Auftrag": lambda n: f"A-{n}X",
    "Datum": lambda n: f"{n % 28 + 1}.3.{1950 + n % 40}",
    "Ημερομηνία": lambda n: f"{n % 28 + 1}-Mar-{50 + n % 40}",
    "Bemerkung": lambda n: "ok" if n else "call Jane Doe",
    "findings": lambda n: f"Mrs {word(n)} felt a lump last week and came in",
}
HARMLESS = {
    "site": lambda n: ("Mayo Clinic", "North")[n % 2],
    "view": lambda n: ("CC", "MLO")[n % 2],
    "Finding": lambda n: ("mass", "architectural distortion", "none")[n % 3],
    "Alter": lambda n: f"0{40 + n % 50}Y",
    "BMI": lambda n: f"{20 + n / 7:.2f}",
    "StudyInstanceUID": lambda n: f"1.2.840.113619.2.{40471108 + n}",
}


def left_out(folder, columns, patients, *, named=True):
    rows = [
        ";".join([f"{n}-{view}", "b", *[f"p{n}"] * named, *(value(n) for value in columns.values())])
        for n in range(patients)
        for view in range(4)
    ]
    path = table(folder / "t.csv", ";".join(["file", "density", *["patient"] * named, *columns]), *rows)
    return read_labels(path, files_named(["0-0.png"])).private_columns


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("patients", [1, 3, 30, 300])
def test_columns_are_judged_by_their_values(patients, named, tmp_path):
    assert left_out(tmp_path, PRIVATE | HARMLESS, patients, named=named) == tuple(PRIVATE)


def test_a_category_is_kept_under_any_header_and_common_first_names_are_not(tmp_path):
    columns = {"Standort": lambda n: ("Nord", "Süd", "West")[n % 3], "名": lambda n: word(n % 150)}
    assert left_out(tmp_path, columns, 1000) == ("名",)


@pytest.mark.parametrize(
    "code", ["7", "x", "p003", "P_00016", "A_0002", "10006", "patient 12", "6c613a14b80a8591", "1.2.840.5.4711081"]
)
def test_a_study_code_is_no_name(code):
    assert Name(None, code).is_code


@pytest.mark.parametrize(
    "text", ["Doe, Jane", "Li", "王", "Jane Doe 2", "DOE^J1", "404711", "MRN0048213", "123-45-6789", "j1@x.org"]
)
def test_a_name_or_a_record_number_is_no_code(text):
    assert not Name(None, text).is_code


@given(
    st.lists(st.from_regex(r"[a-zé]{2,9}", fullmatch=True), min_size=2, max_size=3), st.sampled_from([", ", "^", " "])
)
def test_a_name_is_the_same_in_any_order_and_case(words, joint):
    assert Name(None, joint.join(words[::-1]).upper()).canonical == Name(None, " ".join(words)).canonical
