import csv
import io
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
import tablib
from hypothesis import given
from hypothesis import strategies as st

from indexer.collection.folder import ImageFile, find_images, without_suffix
from indexer.collection.labels import Columns, Label, patient_from_name, read_labels
from indexer.density import BINARY, BIRADS, MIAS
from indexer.errors import TableError

CLEAN = "file,patient,density,site\nx.png,1,b,Zürich\ny.png,2,d,Zürich\n"
EXAMPLE = Path(__file__).parents[3] / "data" / "labels.example.csv"


def files_named(names):
    return [ImageFile(without_suffix(name), Path("/data/images", name)) for name in names]


@pytest.fixture
def read(tmp_path):
    def read(table, *names, files=None, **options):
        path = tmp_path / "labels.csv"
        path.write_bytes(table.encode() if isinstance(table, str) else table)
        return read_labels(path, files or files_named(names or ["x.png", "y.png"]), **options)

    return read


def densities(labelling):
    return {id: label.density for id, label in labelling.labels.items()}


def workbook(kind):
    rows = [("Labels", "", "", ""), ("file", "patient", "density", "site")]
    rows += [("x.png", 1.0, 2.0, "Zürich"), ("y.png", 2, 4, "Zürich")]
    return tablib.Databook([tablib.Dataset(["Notes"], title="a"), tablib.Dataset(*rows, title="b")]).export(kind)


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
}


@pytest.mark.parametrize("name", SAVINGS)
def test_the_same_table_saved_otherwise(name, read):
    assert read(SAVINGS[name]) == read(CLEAN)
    assert read(CLEAN).labels["x"] == Label("1", "b", {"site": "Zürich"})


@pytest.mark.parametrize("cell", ["b", "B", "2", "2.0", '"2,0"', "II", "DENSITY B", "ACR-2", "BI-RADS b"])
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


@pytest.mark.parametrize(
    ("id", "patient"),
    [("mdb013", "7"), ("raw/MDB014", "7"), ("mdb0134", None), ("x", None), ("123_0a1b_MG_L_CC_ANON", "0a1b")],
)
def test_patient_from_name(id, patient):
    assert patient_from_name(id) == patient


def test_mias(read):
    table = (
        "  A DATABASE\n\n1st column: reference, then tissue; then class\n=====\n"
        "mdb901 F MISC B 1 2 3\nmdb901 F MISC M 4 5 6\nmdb902 F NORM \nmdb903 D CALC M *NOTE 3*\n=====\n"
    )
    labels = read(table, "mdb901.pgm", "mdb902.pgm", "mdb903.pgm").labels.values()
    assert [(label.patient, label.density, label.metadata["findings"]) for label in labels] == [
        ("451", "F", "MISC B; MISC M"),
        ("451", "F", "NORM"),
        ("452", "D", "CALC M"),
    ]


FILM = "Mass-Test_P_90001_LEFT_CC"
CBIS = (
    "patient_id,breast density,left or right breast,image view,pathology,image file path,ROI mask file path\n"
    f'P_90001,3,LEFT,CC,BENIGN,{FILM}/1.3.6.1/1.3.6.2/000000.dcm,"{FILM}_1/1.3.6.3/1.3.6.4/000000.dcm\n"\n'
    f'P_90001,3,LEFT,CC,MALIGNANT,"{FILM}/1.3.6.1/1.3.6.2/000000.dcm\n",{FILM}_2/1.3.6.5/1.3.6.6/000000.dcm\n'
    "P_90002,0,RIGHT,MLO,BENIGN,Calc-Test_P_90002_RIGHT_MLO/1.3.6.7/1.3.6.8/000000.dcm,\n"
)


@pytest.mark.parametrize(
    ("film", "lesion"),
    [
        (f"{FILM}/1.3.6.1/1.3.6.2/000000.dcm", f"{FILM}_1/1.3.6.3/1.3.6.4/000000.dcm"),
        (
            f"CBIS-DDSM/{FILM}/10-04-2016-DDSM-1/1.000000-full mammogram images-2/1-1.dcm",
            f"CBIS-DDSM/{FILM}_1/10-04-2016-DDSM-3/1.000000-ROI mask images-4/1-1.dcm",
        ),
        ("jpeg/1.3.6.2/1-211.jpg", "jpeg/1.3.6.4/1-212.jpg"),
        (f"{FILM}.png", f"{FILM}_1.png"),
        (f"{FILM}_FULL.png", f"{FILM}_MASK_1.png"),
    ],
)
def test_cbis_ddsm_in_each_download_layout(film, lesion, read):
    assert read(CBIS, film, lesion, "Calc-Test_P_90002_RIGHT_MLO/1-1.dcm").labels == {
        without_suffix(film): Label(
            "P_90001", "c", {"laterality": "L", "view": "CC", "pathology": "BENIGN; MALIGNANT"}
        ),
        "Calc-Test_P_90002_RIGHT_MLO/1-1": Label(
            "P_90002", None, {"laterality": "R", "view": "MLO", "pathology": "BENIGN"}
        ),
    }


def test_inbreast(read):
    table = "Patient ID;Patient age;Laterality;View;File Name;ACR;Bi-Rads\nremoved;removed;L;CC;12345678;2;4a\n"
    (label,) = read(table, "AllDICOMs/12345678_0a1b_MG_L_CC_ANON.dcm").labels.values()
    assert label == Label(None, "b", {"laterality": "L", "view": "CC", "bi_rads": "4a"})


@pytest.mark.parametrize("joint", ["/", "_"])
def test_rsna(joint, read):
    table = "patient_id,image_id,laterality,view,BIRADS,density\n10,5,L,CC,0,C\n11,5,R,MLO,1,\n12,5,R,CC,1,A\n"
    labelling = read(table, f"10{joint}5.dcm", f"11{joint}5.dcm")
    assert densities(labelling) == {f"10{joint}5": "c", f"11{joint}5": None}


def test_vindr(read):
    table = "study_id,image_id,view_position,breast_birads,breast_density\ns1,f0e,CC,BI-RADS 2,DENSITY C\n"
    assert read(table, "images/s1/f0e.dicom").labels == {
        "images/s1/f0e": Label("s1", "c", {"study": "s1", "view": "CC", "breast_birads": "BI-RADS 2"})
    }


def test_the_published_mias_table(data):
    labels = read_labels(data / "mias" / "Info.txt", find_images(data / "mias" / "roi")).labels
    assert Counter(label.density for label in labels.values()) == {"F": 106, "G": 104, "D": 112}
    assert len({label.patient for label in labels.values()}) == 161
    assert labels["mdb144"].metadata["severity"] == "benign; malignant"


@pytest.mark.parametrize(("kind", "films", "unlabelled"), [("mass", 361, 0), ("calc", 284, 2)])
def test_the_published_cbis_tables(kind, films, unlabelled, data):
    table = data / "tables" / f"{kind}_case_description_test_set.csv"
    with table.open(newline="") as stream:
        names = {row[key].strip() for row in csv.DictReader(stream) for key in row if key.endswith("path")}
    classes = list(densities(read_labels(table, files_named(names))).values())
    assert (len(classes), classes.count(None)) == (films, unlabelled)
    assert read_labels(table, files_named(names)).private_columns == ()
