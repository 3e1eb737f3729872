import csv
import json
from dataclasses import replace

import jsonschema
import nrrd
import numpy as np
import pytest

import napari_dental as nd
from napari_dental.cephalogram import editing
from napari_dental.formats.exports import export


def test_results_open_exactly_as_saved(tmp_path, tracing, grading):
    edited = editing.insert_vertex(editing.mark_not_locatable(tracing, "Po"), "orbit", 2, (5, 6))
    for result in (edited.replace(age=12.0), grading):
        result.save(tmp_path / "a.dental.json")
        assert nd.load(tmp_path / "a.dental.json") == result


def test_the_documented_keys(tmp_path, tracing, grading):
    tracing.save(tmp_path / "a"), grading.save(tmp_path / "b")
    head, tooth = (json.loads((tmp_path / name).read_text()) for name in "ab")
    assert (head["format"], head["kind"], tooth["kind"]) == (1, "cephalogram", "periapical")
    assert head["image"].keys() >= {"name", "shape", "sha256"}
    assert head["landmarks"]["S"].keys() >= {"x", "y", "sigma_px"}
    assert head["structures"]["nasion"].keys() >= {"box", "paths"}
    assert head["measurements"]["SNA"]["unit"] == "deg"
    assert tooth["roots"][0].keys() >= {
        *(
            "tip",
            "apex",
            "landmarks",
            "curve",
            "grade",
            "probabilities",
            "distance_px",
            "distance_mm",
        )
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2, "kind": "cephalogram"}', "newer"),
        ('{"format": 1, "kind": "cephalogram"}', "damaged"),
        ('{"format": 1', "not valid JSON"),
        ("[]", "not a napari-dental result"),
    ],
)
def test_bad_results_name_the_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(nd.DentalError, match=cause):
        nd.load(tmp_path / "a.json")


def test_table_marks_model_labelled_points_and_keeps_names_text(tmp_path, head, tracing):
    export(tmp_path / "t.csv", tracing.replace(image=tracing.image.replace(name="=1+1")), head)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        rows = {row["quantity"]: row for row in csv.DictReader(file)}
    assert float(rows["SNA"]["value"]) == tracing.measurements["SNA"].value
    assert (rows["SNA"]["image"], rows["IMPA"]["model_labelled"]) == ("'=1+1", "L1_apex")


def test_report_keeps_names_text(tmp_path, head, tracing, tooth, grading):
    for image, result, expected in ((head, tracing, "IMPA †"), (tooth, grading, "Correct length")):
        export(tmp_path / "r.html", result.replace(image=result.image.replace(name="<b>x")), image)
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert "<b>x" not in page
        assert "&lt;b&gt;x" in page
        assert expected in page


def test_slicer_markups_land_on_their_pixel(tmp_path, shared, head, tracing):
    pixels = np.zeros(head.shape, np.uint8)
    pixels[200, 300] = 9
    placed = editing.move_landmark(tracing, "S", (300, 200)).replace(spacing_mm=(0.1, 0.2))
    export(tmp_path / "a.mrk.json", placed, replace(head, pixels=pixels))
    markups = json.loads((tmp_path / "a.mrk.json").read_text())
    schema = next((shared / "reference/slicer").glob("*.json"))
    jsonschema.validate(markups, json.loads(schema.read_text()))
    volume, header = nrrd.read(str(tmp_path / "a.nrrd"))
    position = np.argwhere(volume == 9)[0] @ header["space directions"]
    assert markups["markups"][0]["controlPoints"][0]["position"] == pytest.approx(position)
    assert position == pytest.approx([60, 20, 0])
