import csv
import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.collection.folder import ImageFile, without_suffix
from indexer.collection.labels import Columns, Label, read_labels
from indexer.density import BINARY, BIRADS, MIAS
from indexer.errors import TableError
from tests import workbooks

CLEAN = "file,patient,density,site\nx.png,1,b,Zürich\ny.png,2,d,Zürich\n"
EXAMPLE = Path(__file__).parents[3] / "data" / "labels.example.csv"


def files_named(names):
    return [ImageFile(without_suffix(name), Path("/data/images", name)) for name in names]


def densities(labelling):
    return {id: label.density for id, label in labelling.labels.items()}


def workbook(kind):
    rows = [("Labels", "", "", ""), ("file", "patient", "density", "site")]
    rows += [("x.png", 1.0, 2.0, "Zürich"), ("y.png", 2, 4, "Zürich")]
    return workbooks.workbook(kind, [["Notes"]], rows)


def with_dimension(element):
    with zipfile.ZipFile(io.BytesIO(workbook("xlsx"))) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<dimension [^>]*/>", element, old.read(name)))
    return buffer.getvalue()


SAVINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Our films, 2024; all sites\n\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and NULs": CLEAN.replace(",", " \0, "),
    "trailing commas": CLEAN.replace("h\n", "h,,\n"),
    "repeated header": CLEAN + CLEAN,
    "header spelling": CLEAN.replace("file,patient,density,site", "File Name,PatientID,BREAST_DENSITY,Site"),
    "data frame": ",file,patient,density,site\n0,x.png,1.0,2.0,Zürich\n1,y.png,2.0,4.0,Zürich\n",
    "xlsx": workbook("xlsx"),
    "xls": workbook("xls"),
    "no dimension": with_dimension(b""),
    "a wrong dimension": with_dimension(b'<dimension ref="A1"/>'),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_the_same_table_saved_otherwise(name, read):
    assert read(SAVINGS[name]) == read(CLEAN)
    assert read(CLEAN).labels["x"] == Label("1", "b", {"site": "Zürich"})


@pytest.mark.parametrize(
    "cell", ["b", "B", "2", "2.0", '"2,0"', "II", "DENSITY B", "ACR-2", "BI-RADS b", "26%-50%", "25 – 50 %"]
)
def test_spellings_of_a_class(cell, read):
    assert densities(read(f"file,density\nx,{cell}\n")) == {"x": "b"}


@pytest.mark.parametrize(
    ("cells", "known", "scale", "classes"),
    [
        ("D G", None, MIAS, ["D", "G"]),
        ("D A", None, BIRADS, ["d", "a"]),
        ("D D", MIAS, MIAS, ["D", "D"]),
        ("D D", BIRADS, BIRADS, ["d", "d"]),
        ("D D F", None, MIAS, ["D", "D"]),
        ("Dense non_dense", None, BINARY, ["dense", "non-dense"]),
        ("dense fatty", None, MIAS, ["D", "F"]),
        ("0%-25% 76%-100%", None, BIRADS, ["a", "d"]),
        ("<25% 51-75", None, BIRADS, ["a", "c"]),
        ("0 4", None, BIRADS, [None, "d"]),
        ("NA -", None, None, [None, None]),
    ],
)
def test_the_scale_is_decided_for_the_whole_column(cells, known, scale, classes, read):
    rows = "".join(f"{name},{cell}\n" for name, cell in zip("xyz", cells.split(), strict=False))
    labelling = read("file,density\n" + rows, scale=known)
    assert (labelling.scale, list(densities(labelling).values())) == (scale, classes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,density\nx,a\n\nx.png,b\n", "rows 2 and 4 give x two densities"),
        ("file,patient,density\nx,1,a\nx,2,a\n", "rows 2 and 3 give x two patients"),
        ("Title\nfile,density\nx,a\ny,mild\n", 'row 4: the density "mild" is unknown'),
        ("file,patient,density\nx,4.04711E+11,a\n", "row 2: .* rounded the patient's number"),
        ("file,density\nx,-1\n", "row 2: .* is unknown"),
        ("file,density\nx,N\n", "row 2: .* is unknown"),
        ("file,density\nx,5\n", "row 2: .* is unknown"),
        ("file,density\nx,0.4\n", "row 2: .* is unknown"),
        ("file,density\nx,F\ny,c\n", "row 3: .* not on the scale"),
        ("file,density\nx,D\ny,D\n", "row 2: .* MIAS or BI-RADS"),
        ("file,density\nx,1\ny,0\n", "row 3: density 0"),
        ("file,density\nz.png,a\n", "row 2: .* matches both a/z and b/z"),
        ('file,density\nx,a\n"y,b\n', "row 3 has a stray or unclosed quote"),
        ("file,Bi-Rads\nx,2\n", 'no "density" column among: file, Bi-Rads; .*--density-column'),
        ("scan,density\nx,2\n", 'no "file" column'),
        ("file,density,Density\nx,a,b\n", "two columns"),
        ("file,density\n", "no rows"),
        ("", "empty"),
        (b"PK\x03\x04broken", "not a readable Excel workbook"),
        (bytes(range(256)), "known encoding"),
    ],
)
def test_errors_name_the_table_and_the_row(table, message, read):
    with pytest.raises(TableError, match=rf"labels\.csv: .*{message}"):
        read(table, "x.png", "y.png", "a/z.png", "b/z.png")


def test_a_missing_table(tmp_path):
    with pytest.raises(TableError, match=r"nowhere\.csv"):
        read_labels(tmp_path / "nowhere.csv", [])


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_loaded(read):
    book = openpyxl.Workbook()
    book.active["XFD1000000"] = "stray"
    book.save(buffer := io.BytesIO())
    with pytest.raises(TableError, match="past the limit"):
        read(buffer.getvalue())


def test_an_odd_but_readable_xls_prints_nothing(read, capfd):
    assert read(workbook("xls") + b"trailing bytes") == read(CLEAN)
    assert capfd.readouterr() == ("", "")


def test_flags_name_the_columns(read):
    labelling = read("Scan;Who;Reader 2;density\nx;p;c;a\n", columns=Columns("scan", "WHO", "reader_2"))
    assert labelling.labels == {"x": Label("p", "c", {"table_density": "a"})}


def test_columns_that_identify_a_person_are_dropped(read):
    private = (
        "Name",
        "Surname",
        "DOB",
        "birthDate",
        "Home address",
        "Phone",
        "Record number",
        "MRN",
        "E-mail",
    )
    labelling = read(f"file,patient,density,ethnicity,Site name,{','.join(private)}\nx,p,a,e,s{',secret' * 9}\n")
    assert labelling.labels == {"x": Label("p", "a", {"ethnicity": "e", "site_name": "s"})}
    assert labelling.private_columns == private


@pytest.mark.parametrize("header", ["PatID", "pt_no", "Subject Number", "PID", "Patient-Nr."])
def test_spellings_of_the_patient_column(header, read):
    assert read(f"file,{header},density\nx,7,a\n").labels["x"].patient == "7"


@pytest.mark.parametrize(("cell", "patient"), [("4.0471108E+07", "40471108"), ("12e34", "12e34"), ("#REF!", None)])
def test_a_patient_as_a_spreadsheet_saves_her(cell, patient, read):
    assert read(f"file,patient,density\nx,{cell},a\n").labels["x"].patient == patient


def test_an_error_never_quotes_a_patient(read):
    with pytest.raises(TableError) as error:
        read("file,patient,density\nx,Jane Doe,a\nx,DOE^JANE,a\nx,Ann Roe,a\n")
    assert str(error.value).endswith("rows 2 and 4 give x two patients; keep one")


def test_removed_is_a_value_like_any_other(read):
    assert read("file,density,implant\nx,a,removed\n", keep=["implant"]).labels["x"].metadata == {"implant": "removed"}


def test_rows_and_files_left_over_are_listed(read):
    labelling = read("file,density\nx,a\ngone,b\ngone,b\n,c\nTotal,322\n")
    assert labelling.labels["x"].patient is None
    assert (labelling.rows_without_file, labelling.files_without_row) == (("gone", "row 5", "Total"), ("y",))


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        (r"sub\X.PNG", "sub/x.png"),
        ("x.dcm", "sub/x.png"),
        ("x.dcm", "x.dcm.png"),
        ("./sub/x", "sub/x.png"),
        ("/data/images/sub/x.png", "sub/x.png"),
        (r"C:\old place\sub\x.png", "sub/x.png"),
        ("cafe\u0301.png", "caf\xe9.png"),
        ("7", "007.png"),
        ("22.678.622", "22678622.png"),
        ("A_0002_1.LEFT_CC", "A_0002_1.LEFT_CC.jpg"),
        ("mdb001", "mdb001lm.pgm"),
    ],
)
def test_a_row_finds_its_file(cell, name, read):
    assert densities(read(f"file,density\n{cell},a\n", name, "other.png")) == {without_suffix(name): "a"}


def test_a_row_for_another_folder_labels_nothing(read):
    assert not read("file,density\nnorth/x.png,a\n", "south/x.png").labels
    assert densities(read("file,density\nimages/x.png,a\nother/x.png,b\nother/y.png,c\n")) == {"x": "a"}


def test_twins_are_told_apart_by_their_exact_names(read):
    files = [ImageFile(name, Path(name)) for name in ("x.dcm", "x.png", "01", "1")]
    labelling = read("file,density\nx.dcm,a\nX.PNG,b\n01,c\n1,d\n", files=files)
    assert densities(labelling) == {"x.dcm": "a", "x.png": "b", "01": "c", "1": "d"}


NAMES = st.lists(st.text('abé ,;"乳', min_size=1).map(lambda text: "_".join(text.split(" "))), min_size=1, max_size=3)


@given(st.dictionaries(NAMES.map("/".join), st.sampled_from("abc"), min_size=1), st.sampled_from(",;\t"))
def test_any_table_that_names_its_files_exactly_is_read_back(tmp_path_factory, truth, delimiter):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    with path.open("w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("file", "density"), *truth.items()])
    assert densities(read_labels(path, files_named(f"{id}.png" for id in truth))) == truth


def test_the_example_table():
    with EXAMPLE.open() as stream:
        labelling = read_labels(EXAMPLE, files_named(row["file"] for row in csv.DictReader(stream)))
    assert set(densities(labelling).values()) == {*BIRADS, None}
