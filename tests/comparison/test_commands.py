import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import napari_dental as nd
from napari_dental.cephalogram import editing
from napari_dental.samples import SAMPLES


def table(path, **wanted):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def test_the_two_clinicians_are_as_far_apart_as_the_lessons_say(command, data, tmp_path):
    from napari_dental.cephalogram.anatomy import CLINICIANS_APART_MM

    files = [data / f"cephalograms/landmarks_{reader}.csv" for reader in ("senior", "junior")]
    outcome = command("compare", *files, "--spacing", "0.1", "--out", out := tmp_path / "c.csv")
    assert outcome.exit_code == 0
    rows = table(out, kind="landmark")
    for name, apart in CLINICIANS_APART_MM.items():
        errors = [float(row["radial_error"]) for row in rows if row["item"] == name]
        assert (len(errors), np.mean(errors)) == (300, pytest.approx(apart, abs=0.051))


def test_folders_are_compared_with_what_is_left_out_counted(command, tmp_path, tracing):
    def save(folder, number, shift_px=0, **changes):
        moved = editing.move_landmark(tracing, "S", np.add(tracing.landmarks["S"].point, shift_px))
        info = moved.image.replace(name=f"={number}.png", sha256=f"{number:064}")
        (tmp_path / folder).mkdir(exist_ok=True)
        result = moved.replace(image=info, study={"patient": f"P{number // 2}"}, **changes)
        result.save(tmp_path / folder / f"{number}.dental.json")

    for number in range(14):
        save("truth", number, status="excluded" if number == 13 else "accepted")
        save("near", number, (5 + number / 100, 0))
        save("<b>far", number + 1, (25, 0))
    (tmp_path / "near/0.dental.json").write_text("{")
    folders = (tmp_path / name for name in ("truth", "near", "<b>far"))
    outcome = command("compare", *folders, "--out", out := tmp_path / "c.csv")

    assert (outcome.exit_code, outcome.stderr.split(":")[0]) == (1, "0.dental.json")
    assert re.search(r"near +\| 12 +\| 1 +\| 0 +\| 1 +\| 1 ", outcome.stdout)
    (row,) = table(out, source="<b>far", image="'=3.png", item="S")
    assert (float(row["radial_error"]), row["unit"], row["patient"]) == (4.0, "mm", "P1")
    page = out.with_suffix(".html").read_text(encoding="utf-8")
    assert "<b>" not in page
    # Seven patients, all one way: the smallest two-sided p is 2 / 2**7.
    assert re.search(
        r"near minus &lt;b&gt;far</td><td>landmark radial.*?<td>7</td><td>0.016<", page
    )
    assert all(word in page for word in ("Box plots", "Success rate", "Bland-Altman", "ICC"))


def test_imported_labels_become_accepted_results(command, tmp_path, tracing, grading):
    (root,), (x, y) = grading.roots, tracing.landmarks["S"].point
    (tmp_path / "labels.csv").write_text(
        f"image,name,x,y,grade\nsynthetic-cephalogram,sella,{x},{y},\n"
        f"synthetic-correct,tip,{root.tip[0]},{root.tip[1]},under\ngone,S,1,1,"
    )
    outcome = command("import", tmp_path / "labels.csv", SAMPLES["over"].parent, "--out", tmp_path)
    assert outcome.stderr.startswith("gone: 0 images")
    head = nd.load(tmp_path / "synthetic-cephalogram.dental.json")
    assert (head.status, head.landmarks["S"].point, len(head.missing)) == ("accepted", (x, y), 27)
    (own,) = nd.load(tmp_path / "synthetic-correct.dental.json").roots
    assert (own.tip, own.grade, own.model_grade) == (root.tip, "under", "correct")


def test_the_manuals_method_installs_and_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text(encoding="utf-8")
    module, project = (
        re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "toml")
    )
    (package := tmp_path / "package").mkdir()
    (package / "centre_method.py").write_text(module)
    (package / "pyproject.toml").write_text(project)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.check_call([*pip, "--no-build-isolation", "--target", tmp_path / "site", package])
    program = "import sys; sys.path.insert(0, 'site'); from napari_dental.cli import main; main()"
    words = ["trace", SAMPLES["cephalogram"], "--method", "centre", "--out", "out"]
    subprocess.check_call([sys.executable, "-c", program, *words], cwd=tmp_path)
    result = nd.load(tmp_path / "out/synthetic-cephalogram.dental.json")
    assert (result.method, result.landmarks["S"].point) == ("centre", (550, 640))
