import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

import napari_dental as nd
from napari_dental.cephalogram import editing
from napari_dental.formats.dental_json import schema
from napari_dental.formats.exports import export

HERE = Path(__file__).parent
PUBLISHED = json.loads((HERE.parents[1] / "docs/dental.schema.json").read_bytes())


def test_results_open_exactly_as_saved(tmp_path, tracing, grading):
    edited = editing.insert_vertex(editing.mark_not_locatable(tracing, "Po"), "orbit", 2, (5, 6))
    for result in (edited.replace(age=12.0), grading):
        result.save(tmp_path / "a.dental.json")
        assert nd.load(tmp_path / "a.dental.json") == result


@pytest.mark.parametrize("kind", ["cephalogram", "periapical"])
def test_a_file_of_format_1_opens_whole(kind):
    path = HERE / f"format-1/{kind}.dental.json"
    stored = json.loads(path.read_bytes())
    jsonschema.validate(stored, PUBLISHED)
    assert json.loads(nd.load(path).model_dump_json()) == stored


def test_the_published_schema_is_the_one_in_use(tracing, grading):
    assert {name: part["properties"].keys() for name, part in PUBLISHED["$defs"].items()} == {
        name: part["properties"].keys() for name, part in schema()["$defs"].items()
    }
    for result in (tracing, grading):
        jsonschema.validate(json.loads(result.model_dump_json()), PUBLISHED)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(grading.model_dump_json()) | {"status": "?"}, PUBLISHED)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, grading):
    def disk_full(path, *_, **__):
        path.write_bytes(b"{")
        raise OSError(28, "No space left on device")

    grading.save(path := tmp_path / "a.dental.json")
    monkeypatch.setattr(Path, "write_text", disk_full)
    with pytest.raises(nd.DentalError, match="No space left"):
        grading.with_roots([]).save(path)
    assert (nd.load(path), list(tmp_path.iterdir())) == (grading, [path])


def test_another_programs_file_needs_only_the_main_keys(tmp_path, grading):
    content = json.loads(grading.model_dump_json())
    main = ("tip", "apex", "landmarks", "curve", "grade", "probabilities")
    roots = [{key: content["roots"][0][key] for key in (*main, "distance_px", "distance_mm")}]
    content = {key: content[key] for key in ("format", "kind", "method", "image")}
    (tmp_path / "a.json").write_text(json.dumps(content | {"roots": roots}))
    assert nd.load(tmp_path / "a.json").roots[0].direction == pytest.approx((0, 1), abs=0.2)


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


def test_report_keeps_names_and_notes_text(tmp_path, head, tracing, tooth, grading):
    for image, result, expected in ((head, tracing, "IMPA †"), (tooth, grading, "Correct length")):
        named = result.replace(image=result.image.replace(name="<b>x"), note="<i>y", reader="<u>z")
        export(tmp_path / "r.html", named, image)
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert not any(markup in page for markup in ("<b>", "<i>", "<u>"))
        assert all(text in page for text in ("&lt;b&gt;x", "&lt;i&gt;y", "&lt;u&gt;z", expected))


def test_the_drawing_is_at_true_size_only_with_a_scale(tmp_path, head, tracing):
    placed = editing.move_landmark(tracing, "S", (300, 200)).replace(spacing_mm=(0.2, 0.1))
    export(tmp_path / "a.svg", placed, head)
    drawing = ElementTree.parse(tmp_path / "a.svg").getroot()
    rows, columns = head.shape
    width, height = (float(drawing.get(side).removesuffix("mm")) for side in ("width", "height"))
    assert (width, height) == pytest.approx((0.1 * columns, 0.2 * rows))
    sella, mm = drawing.find(".//{*}circle"), width / float(drawing.get("viewBox").split()[2])
    assert [float(sella.get(axis)) * mm for axis in ("cx", "cy")] == pytest.approx([30, 40])

    export(tmp_path / "a.svg", tracing.replace(spacing_mm=None, spacing_source=None), head)
    assert ElementTree.parse(tmp_path / "a.svg").getroot().get("width") == f"{columns}.0px"
