import csv
import shutil

import pytest

from napari_dental.samples import SAMPLES


@pytest.fixture
def clinic(tmp_path):
    """Three periapicals: two of one name in subfolders, and one without a suffix."""
    for grade, name in (("over", "a/x.dcm"), ("under", "b/x.dcm"), ("correct", "y")):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLES[grade], tmp_path / "in" / name)
    return tmp_path / "in"


@pytest.fixture
def grade_rows():
    def read(folder):
        with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            return {
                row["result"]: row for row in csv.DictReader(file) if row["quantity"] == "grade"
            }

    return read
