import numpy as np
import pytest

from napari_dental.samples import SAMPLES


def cells(table):
    return [
        [table.item(row, column).text() for column in range(table.columnCount())]
        for row in range(table.rowCount())
    ]


def test_methods_and_layers_are_scored_and_follow_edits(user, tracing):
    tab = user.open("cephalogram", "Compare").image
    sella = np.array(tracing.landmarks["S"].point[::-1]) * 0.16
    mine = user.viewer.add_points(
        [np.add(sella, (3, 4))], features={"name": ["Sella"]}, name="mine", units="mm"
    )
    user.qtbot.wait(300)
    tab.tick("network", "mean-shape", "layer mine")
    tab.run_button.click()
    user.wait()
    assert [row[2] for row in cells(tab.tables.items)[:2]][1] == "5.00 mm"
    assert "run time, s" in [row[0] for row in cells(tab.tables.summary)]

    mine.data = [np.add(sella, (0, 1))]
    user.qtbot.waitUntil(lambda: cells(tab.tables.items)[1][2] == "1.00 mm")
    row = [row[0] for row in cells(tab.tables.items)].index("mandible")
    tab.tables.items.selectRow(row)
    middle = (tracing.curve("mandible").min(0) + tracing.curve("mandible").max(0)) / 2
    assert user.viewer.scene.camera.center[-2:] == pytest.approx(middle[::-1] * 0.16, abs=4)
    assert len(user.viewer.layers["difference"].data) > 100

    tab.beside_button.click()
    first, _, third = (canvas.viewer.scene.camera for canvas in tab.beside.canvases.values())
    first.zoom, first.center = 3, (0, 100, 200)
    assert (third.zoom, third.center) == (3, (0, 100, 200))


def test_another_plugins_segmentation_gets_a_dice(user, head):
    tab = user.open("cephalogram", "Compare").image
    mask = np.zeros(head.shape, np.uint8)
    mask[100:200, 120:220] = 3
    place = {"scale": (0.16, 0.16), "units": "mm"}
    labels = user.viewer.add_labels(mask, name="theirs", **place)
    user.viewer.add_shapes([[[99.5, 99.5], [199.5, 199.5]]], name="mine", **place)
    user.qtbot.wait(300)
    tab.tick("layer theirs", "layer mine")
    tab.compare()
    user.wait()
    assert cells(tab.tables.items)[0][6] == "0.80"
    labels.paint((150, 110), 3)
    user.qtbot.wait(400)
    labels.fill((150, 150), 0)
    user.qtbot.waitUntil(lambda: cells(tab.tables.items)[0][6] != "0.80")


def test_two_blind_readings_are_saved_by_reader_and_compared(user, tmp_path, grading):
    panel, (root,) = user.open(None, "Compare"), grading.roots
    (tmp_path / "images").mkdir()
    (tmp_path / "images/a.dcm").write_bytes(SAMPLES["correct"].read_bytes())
    blind = panel.blind
    blind.kind.value, blind.images.value, blind.out.value = (
        "periapical",
        tmp_path / "images",
        tmp_path,
    )
    for reader, shift, grade in (("Ann", 0, "correct"), ("Bo", 20, "under"), ("Bo", None, None)):
        blind.reader.value = reader
        blind.start_button.click()
        user.wait()
        window = user.window
        assert window.index == (1 if shift is None else 0)
        if shift is not None:
            user.click(np.subtract(root.tip, (0, shift)), on=window.canvas)
            user.click(root.apex, on=window.canvas)
            window.grades[grade].click()
        window.close()

    panel.folders.others.addItem(str(tmp_path / "Bo"))
    panel.folders.run(tmp_path / "Ann", tmp_path / "c.csv")
    user.wait()
    log = panel.folders.log.toPlainText()
    assert float(log.split("root radial error, mm: ")[1].split(";")[0]) == pytest.approx(
        1, abs=0.06
    )
    assert "same grade, %: 0.0" in log
    assert "kappa" in panel.folders.report.read_text(encoding="utf-8")
