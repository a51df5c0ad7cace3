"""The public sets, as they are downloaded."""

import csv
from collections import Counter

import pytest

from indexer.collection.collection import Collection
from indexer.collection.folder import find_images, without_suffix
from indexer.collection.labels import Columns, Label, read_labels
from indexer.collection.published import patient_of
from indexer.density import BINARY
from indexer.errors import TableError
from tests import workbooks
from tests.indexer.collection.test_labels import densities, files_named


@pytest.mark.parametrize(
    ("id", "patient"),
    [
        ("mdb013", "7"),
        ("raw/MDB014", "7"),
        ("mdb0134", None),
        ("x", None),
        ("Normal/A_0002_1.LEFT_CC", "A_0002"),
        ("P12_R_DM_CC", "12"),
        ("Mass-Test_P_00016_LEFT_CC/1-1", "P_00016"),
        ("123_0a1b_MG_L_CC_ANON", "0a1b"),
    ],
)
def test_patient_from_name(id, patient):
    assert patient_of(None, id) == patient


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


@pytest.mark.parametrize("joint", ["/", "_", "@"])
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


def gather(root, names, table=None, **options):
    for name in names:
        (root / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "images" / name).touch()
    if table:
        (root / "table").write_bytes(table.encode() if isinstance(table, str) else table)
    found = Collection.gather(root / "images", table and root / "table", Columns(), **options)
    return dict(zip((file.id for file in found.files), found.densities(), strict=True)), found


@pytest.mark.parametrize("table", [CBIS, None])
def test_cbis_ddsm_is_its_films_alone(table, tmp_path):
    other = "Calc-Training_P_90003_LEFT_MLO"
    lesions = [f"{name}_{n}/1.3.6.{n}/1-{m}.dcm" for name in (FILM, other) for n in (1, 2) for m in (1, 2)]
    found, collection = gather(tmp_path, [f"{FILM}/a/1-1.dcm", f"{other}/a/1-1.dcm", *lesions], table)
    assert (found, len(collection.summary.passed_over)) == ({f"{FILM}/a/1-1": table and "c", f"{other}/a/1-1": None}, 8)


def test_cbis_ddsm_by_series_alone_and_its_crops_on_their_own(tmp_path):
    assert gather(tmp_path / "a", ["jpeg/1.3.6.2/1-1.jpg", "jpeg/1.3.6.4/1-2.jpg", "own/1.jpg"], CBIS)[0] == {
        "jpeg/1.3.6.2/1-1": "c",
        "own/1": None,
    }
    assert list(gather(tmp_path / "b", [f"{FILM}_1.png"])[0]) == [f"{FILM}_1"]


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_cdd_cesm(kind, tmp_path):
    header = ["Image_name", "Patient_ID", "Side", "Type", "Breast density (ACR)", "BIRADS", "View"]
    rows = [["P1_L_DM_CC ", 1, "L", "DM", "C", 4, "CC"], ["P1_L_CM_CC", 1, "L", "CESM", "_", 4, "CC"]]
    rows += [["P2_R_DM_MLO", 2, "R", "DM", "_", 1, "MLO"], ["P3_R_DM_MLO", 3, "R", "DM", "B", 1, "MLO"]]
    table = workbooks.workbook(
        kind,
        [["Image_name", "Patient_ID", "Mass density"], ["P1_L_DM_CC", 1, "High"]],
        [header, rows[0]],
        [header, *rows],
    )
    found, collection = gather(tmp_path, [f"{row[0].strip()}.jpg" for row in rows], table)
    assert found == {"P1_L_DM_CC": "c", "P2_R_DM_MLO": None, "P3_R_DM_MLO": "b"}
    assert collection.summary.passed_over == ("P1_L_CM_CC",)


@pytest.mark.parametrize("joined", [True, False])
def test_embed(joined, tmp_path):
    files = [f"cohort_1/1000000{n}/1.2.{n}/1.3.{n}.dcm" for n in range(3)]
    clinical = [
        "empi_anon,acc_anon,side,tissueden",
        *(f"1000000{n},900000000{n},B,{one}" for n, one in enumerate(("1.0", "4.0", "5.0"))),
    ]
    paths = ["anon_dicom_path,ImageLateralityFinal", *(f"/mnt/data/{name},L" for name in files)]
    both = "\n".join(map(",".join, zip(clinical, paths, strict=True)))
    if not joined:
        with pytest.raises(TableError, match="metadata table"):
            gather(tmp_path, files, "\n".join(clinical))
        (tmp_path / "EMBED_OpenData_metadata.csv").write_text(both.replace("tissueden", "other"))
    found, collection = gather(tmp_path, files, both if joined else "\n".join(clinical))
    assert (list(found.values()), collection.policy) == (["a", "d", None], "keep")
    assert next(iter(collection.labels.values())) == Label("10000000", "a", {"study": "9000000000", "laterality": "L"})


def test_bcdr(tmp_path):
    files = ["patient_20/study_30/img_20_30_1_RCC.tif", "patient_21/study_31/img_21_31_1_LO.tif"]
    table = (
        f"patient_id,study_id,series,image_filename,age,density\n20,30,1, {files[0]},51, 2\n21,31,1, {files[1]},60, N"
    )
    assert list(gather(tmp_path, files, table)[0].values()) == ["b", None]


def test_mini_ddsm(tmp_path):
    rows = [["fullPath", "fileName", "View", "Side", "Status", "Tumour_Contour", "Age", "Density"]]
    rows += [
        [rf"Benign\0029\C_0029_1.LEFT_{view}.jpg", f"C_0029_1.LEFT_{view}.jpg", view, "LEFT", "Benign", "-", 66, one]
        for view, one in (("CC", 3), ("MLO", 0))
    ]
    files = [f"Benign/0029/C_0029_1.LEFT_{end}.png" for end in ("CC", "MLO", "CC_Mask", "CC_MASK2")]
    found, collection = gather(tmp_path, files, workbooks.workbook("xlsx", rows))
    assert (list(found.values()), collection.summary.private_columns) == (["c", None], ())


def test_only_d_is_dense_on_a_binary_index(tmp_path):
    assert gather(tmp_path, ["x.png"], "file,density\nx,D", scale=BINARY)[0] == {"x": "dense"}
