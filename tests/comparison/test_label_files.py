import json

import numpy as np
import pytest
from PIL import Image

import napari_dental as nd
from napari_dental.cephalogram.anatomy import CLINICIAN_LANDMARKS
from napari_dental.comparison.label_files import LabelReader
from napari_dental.comparison.marks import Marks
from napari_dental.comparison.names import Names
from napari_dental.comparison.scoring import score

POINTS = {name: (10.5 + i, 200.0 - i) for i, name in enumerate(CLINICIAN_LANDMARKS)}
PAIRS = [f"{x},{y}" for x, y in POINTS.values()]
LONG = "\n".join(["image,name,x,y", *(f"a.png,{n},{x},{y}" for n, (x, y) in POINTS.items())])
WIDE = "image," + ",".join(f"{n}_x,{n}_y" for n in POINTS) + "\na.png," + ",".join(PAIRS)


def continental(text):
    return text.replace(",", ";").replace(".5", ",5").replace(".0", ",0").replace("\n", "\r\n")


FILES = {
    "isbi.txt": "\n".join([*PAIRS, "3", "1", "2"]),
    "isbi from a spreadsheet.txt": "\ufeffx;y\r\n" + continental("\n".join(PAIRS)) + "\r\n3;\r\n",
    "long.csv": LONG,
    "long continental.csv": "Our labels\r\n\r\n" + continental(LONG.replace(",S,", ",Sella,")),
    "wide.csv": WIDE,
    "wide continental.csv": continental(WIDE.upper()),
    "labelme.json": json.dumps(
        {"shapes": [{"label": n, "points": [p], "shape_type": "point"} for n, p in POINTS.items()]}
    ),
}


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, text, names=None):
        (tmp_path / name).write_bytes(text.encode())
        return LabelReader(Names(names)).read(tmp_path / name)

    return save_and_read


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_points(read, name):
    (marks,) = read(name, FILES[name])
    assert marks.points == POINTS


def test_names_are_mapped_and_runs_of_rows_are_lines(read, tmp_path):
    (tmp_path / "names.csv").write_text("From;To\nKinn;Me\njaw line;mandible")
    (tmp_path / "a.csv").write_text(
        "name,x,y\nkinn,1,2\nNasion,3,4\nPog',5,6\nJaw line,0,0\nJaw line,9,9"
    )
    (marks,) = LabelReader(Names.read(tmp_path / "names.csv")).read(tmp_path / "a.csv")
    assert marks.points == {"Me": (1, 2), "N": (3, 4), "Pog_soft": (5, 6)}
    assert marks.lines["mandible"].points.tolist() == [[0, 0], [9, 9]]


def test_each_tip_gets_the_nearest_apex(read):
    text = "name,x,y,grade\ntip,0,0,Overfilled\ntip,90,0,under\napex,90,30,\napex,0,-5,"
    roots = read("a.csv", text)[0].roots
    assert [(r.tip, r.apex, r.grade) for r in roots] == [
        ((0, 0), (0, -5), "over"),
        ((90, 0), (90, 30), "under"),
    ]


def test_exported_markups_read_as_the_result(tmp_path, head, tracing):
    nd.export(tmp_path / "a.mrk.json", tracing, head)
    (marks,) = LabelReader().read(tmp_path / "a.mrk.json")
    scores = [s for s in score(Marks.of(tracing), marks) if s.kind != "measurement"]
    assert len(scores) == 28 + 14
    assert max(s.values.get("radial_error", s.values.get("asd")) for s in scores) < 0.01


def test_a_mask_gives_the_edge_of_each_values_largest_region(tmp_path):
    mask = np.zeros((60, 80), np.uint8)
    mask[10:30, 20:50], mask[15:18, 25:28], mask[50, 70], mask[40:45, 0:5] = 7, 0, 7, 200
    Image.fromarray(mask).convert("RGB").save(tmp_path / "a.png")
    (marks,) = LabelReader(Names({"7": "symphysis", "200": "S"})).read(tmp_path / "a.png")
    edge = marks.lines["symphysis"].points
    assert (edge.min(0).tolist(), edge.max(0).tolist()) == ([19.5, 9.5], [49.5, 29.5])
    assert marks.points == {"S": (2, 42)}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "\n".join(PAIRS[:18]), "19 lines of x,y, not 18"),
        ("a.csv", "name,x,y\nS,1,2\nN,one,2", "line 3: 'one'"),
        ("a.csv", "name,x,y\nS,1,2\nN,1,2\nS,3,4", "'S' is marked twice"),
        ("a.csv", "name,x\nS,1", "no column is headed 'y'"),
        ("a.json", '{"shapes": 3}', "not a LabelMe file"),
        ("a.png", "", "not a readable"),
    ],
)
def test_bad_files_name_the_cause(read, name, text, cause):
    with pytest.raises(nd.DentalError, match=f"^{name}.*{cause}"):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "text"), [("001.txt", "828;1.024\n" * 19), ("001.csv", "name;x;y\nN;1.470;860\n")]
)
def test_thousands_are_not_taken_for_decimals(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(nd.DentalError, match="may be thousands"):
        LabelReader().read(path)


def test_a_name_is_mapped_however_its_accents_are_encoded():
    assert Names({"Ment\u00f3n 2": "Me"}).translate("Mento\u0301n 2") == "Me"
