import json
from dataclasses import replace

import jsonschema
import nrrd
import numpy as np
import pytest

import napari_dental as nd
from napari_dental.cephalogram import editing
from napari_dental.radiograph.scale import Scale


@pytest.fixture
def in_slicer(tmp_path):
    """Export a result, let ``change`` work on its markups by name, and return the file."""

    def edit(result, image, change=lambda markups: None):
        nd.export(path := tmp_path / "a.mrk.json", result, image)
        content = json.loads(path.read_text())
        change({markup["name"]: markup["controlPoints"] for markup in content["markups"]})
        path.write_text(json.dumps(content))
        return path

    return edit


def shift(point, x_mm):
    point["position"][0] += x_mm


def test_markups_land_on_their_pixel(in_slicer, shared, head, tracing):
    pixels = np.zeros(head.shape, np.uint8)
    pixels[200, 300] = 9
    placed = editing.move_landmark(tracing, "S", (300, 200)).replace(spacing_mm=(0.1, 0.2))
    path = in_slicer(editing.mark_not_locatable(placed, "Po"), replace(head, pixels=pixels))
    markups = json.loads(path.read_text())
    schema = (shared / "reference/slicer/markups-schema.json").read_bytes()
    jsonschema.validate(markups, json.loads(schema))
    volume, header = nrrd.read(str(path.with_name("a.nrrd")))
    position = np.argwhere(volume == 9)[0] @ header["space directions"]
    assert markups["markups"][0]["controlPoints"][0]["position"] == pytest.approx(position)
    assert position == pytest.approx([60, 20, 0])


def test_untouched_markups_change_nothing_even_after_a_new_scale(
    in_slicer, head, tracing, tooth, grading
):
    for image, result in ((head, tracing), (tooth, grading)):
        rescaled = result.with_scale(Scale(tuple(1.1 * np.array(result.spacing_mm)), "user"))
        assert nd.apply_markups(in_slicer(result, image), rescaled, image) is rescaled


def test_edits_of_a_tracing_come_back(in_slicer, head, tracing):
    def change(markups):
        shift(markups["landmarks"][1], 1.6)
        markups["landmarks"][3]["positionStatus"] = "undefined"
        markups["landmarks"].append({"label": "Xi", "position": [50, 50, 0]})
        shift(markups["symphysis"][10], 0.8)
        del markups["orbit"][2]

    edited = nd.apply_markups(in_slicer(tracing, head, change), tracing, head)
    assert edited.landmarks["N"].x == pytest.approx(tracing.landmarks["N"].x + 10)
    assert edited.paths["nasion"][5] == edited.landmarks["N"].point
    assert edited.paths["mandible"][-1][0] == pytest.approx(tracing.landmarks["Me"].x + 5)
    assert [name for name, mark in edited.landmarks.items() if mark.placed] == ["N", "Me"]
    assert edited.paths["orbit"] == tracing.paths["orbit"][:2] + tracing.paths["orbit"][3:]
    assert (list(edited.missing), edited.status) == (["Po"], "edited")
    assert "Xi" in edited.warnings[-1]


def test_a_moved_tip_is_graded_again(in_slicer, tooth, grading):
    def shorten(markups):
        markups["root 1"][0]["position"][1] -= 3.5

    (root,) = nd.apply_markups(in_slicer(grading, tooth, shorten), grading, tooth).roots
    assert root.distance_mm == pytest.approx(grading.roots[0].distance_mm + 3.5, abs=0.1)
    assert (root.grade, root.placed) == ("under", ["tip"])


def test_right_anterior_superior_coordinates_are_turned(tmp_path, head, tracing):
    points = [{"label": "S", "position": [-48, -32, 0]}]
    markup = {"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": points}
    (path := tmp_path / "a.mrk.json").write_text(json.dumps({"markups": [markup]}))
    assert nd.apply_markups(path, tracing, head).landmarks["S"].point == (300, 200)


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ({"label": "S", "position": [-900, 5, 0]}, "far outside"),
        ({"label": "F-1", "position": [5, 5, 0]}, "no point or curve is named"),
        ({"label": "S", "position": [5]}, "not Slicer markups"),
    ],
)
def test_markups_of_something_else_are_refused(tmp_path, head, tracing, point, cause):
    content = {"markups": [{"type": "Fiducial", "controlPoints": [point]}]}
    (path := tmp_path / "a.mrk.json").write_text(json.dumps(content))
    with pytest.raises(nd.DentalError, match=cause):
        nd.apply_markups(path, tracing, head)
