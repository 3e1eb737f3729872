"""The synthetic radiographs that ship with the package."""

from pathlib import Path

FOLDER = Path(__file__).with_name("sample_data")
SAMPLES = {
    name: FOLDER / f"synthetic-{name}.dcm" for name in ("cephalogram", "under", "correct", "over")
}
