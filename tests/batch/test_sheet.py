from pathlib import Path

import pytest

import napari_dental as nd
from napari_dental.batch.sheet import read_sheet

CLEAN = "file,patient,visit,age,sex,scale,group\na.png,P1,1,12.5,F,0.1,x\nb.png,P2,2,,male,,y\n"
SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": "file;patient;visit;age;sex;scale;group\r\n"
    "a.png;P1;1;12,5;F;0,1;x\r\nb.png;P2;2;;male;;y\r\n",
    "a title, a mark and empty rows": f"\ufeffImage list, 2026,,\n,,\n{CLEAN},,,\n\n",
    "other headings": " File name ,Patient code,VISIT,Age (years),Gender,Scale [mm/px],group\n"
    'a.png, P1 ,1,"12,5",f,0.1 mm,x\nb.png,P2,2,n/a,MALE,-,y',
    "tabs": CLEAN.replace(",", "\t"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.fixture
def sheet(tmp_path):
    def save(text):
        (tmp_path / "s.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_sheet(tmp_path / "s.csv")

    return save


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_sheet_reads_the_same_however_it_was_saved(sheet, form):
    assert [(r.file, r.age, r.sex, r.scale, r.study) for r in sheet(SAVED_AS[form]).rows] == [
        ("a.png", 12.5, "female", 0.1, {"patient": "P1", "visit": "1", "group": "x"}),
        ("b.png", None, "male", None, {"patient": "P2", "visit": "2", "group": "y"}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,age\na.png,3", "no column is headed 'file'"),
        ("file,age\na.png,twelve", "line 2: age 'twelve'"),
        ("file,age\na.png,12,5", "line 2: more cells than columns"),
        ("file,scale\na.png,100 µm", "line 2: scale"),
        ("file,sex\n\na.png,1", "line 3: sex '1'"),
        ("file,age,Age\na.png,1,2", "two columns mean 'age'"),
        ("file,age\n,3", "names no file"),
        ("file\né.png".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_is_unclear_is_refused(sheet, text, cause):
    with pytest.raises(nd.DentalError, match=cause):
        sheet(text)


def test_rows_find_their_images(sheet):
    paths = [Path(p) for p in ("in/007.jpg", "in/a/X.dcm", "in/b/x.dcm", "in/other.png")]
    rows, notes = sheet("file\n7\nA\\x.DCM\nb/x\ngone.png").match(paths)
    assert {path: row.line for path, row in rows.items()} == {paths[0]: 2, paths[1]: 3, paths[2]: 4}
    assert notes == [
        "s.csv, line 5: there is no image 'gone.png'",
        "s.csv has no row for other.png",
    ]
    with pytest.raises(nd.DentalError, match="fits 2 images"):
        sheet("file\nx.dcm").match(paths)
    with pytest.raises(nd.DentalError, match="lines 2 and 3"):
        sheet("file\n007\n007.jpg").match(paths)
