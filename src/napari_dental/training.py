"""The models that ``napari-dental train`` can train."""

import pkgutil
from pathlib import Path

from napari_dental.errors import DentalError

CLASSIFIERS = tuple(
    f"root-{name}"
    for name in ("agmb", "image-only", "anatomy-only", "local-branch", "global-branch", "no-fusion")
)
TRAINERS = {
    "cephalogram-locator": "cephalogram.network.training:train_locator",
    "cephalogram-head": "cephalogram.network.training:train_head",
    "cephalogram-patches": "cephalogram.network.training:train_patches",
    "cephalogram-shapes": "cephalogram.shape_model:train_shape_model",
    "cephalogram-calibration": "cephalogram.network.calibration:train_calibration",
    "cephalogram-detector": "cephalogram.sketcher.training:train_detector",
    "cephalogram-dbm": "cephalogram.sketcher.training:train_sketcher",
    "cephalogram-asm": "cephalogram.active_shape:train_active_shape",
    "root-finder": "root_canal.finder_training:train_finder",
    "root-landmarks": "root_canal.training:train_landmarks",
    "root-unet": "root_canal.training:train_unet",
    **dict.fromkeys(CLASSIFIERS, "root_canal.training:train_classifier"),
}


def train(
    model: str,
    data: Path,
    out: Path,
    *,
    split: str | None = None,
    start: Path | None = None,
    steps: int | None = None,
    rate: float | None = None,
    device: str | None = None,
    workers: int = 0,
) -> None:
    """Train one of ``TRAINERS`` on a split of the data, and write its weights into ``out``."""
    if model not in TRAINERS:
        raise DentalError(f"unknown model '{model}'; use one of {', '.join(TRAINERS)}")

    from napari_dental.learning.device import choose_device
    from napari_dental.learning.loop import Run
    from napari_dental.radiograph.reading import file_sha256

    if model.startswith("root"):
        anatomy, split = "root_canal", split or "1,2"
    else:
        usual = "validation" if model == "cephalogram-calibration" else "train"
        anatomy, split = "cephalogram", split or usual
    cases = pkgutil.resolve_name(f"napari_dental.{anatomy}.dataset:load_cases")(data, split)
    images = [file_sha256(case.path) for case in cases]
    run = Run(out, split, images, choose_device(device), start, steps, rate, workers=workers)
    trainer = pkgutil.resolve_name(f"napari_dental.{TRAINERS[model]}")
    if model in CLASSIFIERS:
        trainer(cases, run, model)
    else:
        trainer(cases, run)
