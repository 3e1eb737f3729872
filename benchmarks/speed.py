"""Time the methods, and a drag, beside the usual networks for each job.

Usage: python benchmarks/speed.py DATA  (needs the [benchmark] extra)
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import timm
import torch

import napari_dental as nd
from napari_dental.cephalogram import dataset as cephalograms
from napari_dental.cephalogram.editing import move_landmark
from napari_dental.cephalogram.following import make_follower
from napari_dental.methods import methods_for
from napari_dental.metrics import Table
from napari_dental.root_canal import dataset as periapicals

ROUNDS = 12

Job = Callable[[], object]


def race(title: str, jobs: dict[str, Job]) -> Table:
    """Time the jobs in turn, so that all meet the same machine; the first is the reference."""
    times = np.zeros((ROUNDS + 2, len(jobs)))
    for row in times:
        for column, job in enumerate(jobs.values()):
            started = time.perf_counter()
            job()
            row[column] = time.perf_counter() - started
    medians = np.median(times[2:], axis=0)
    rows = [
        [n, f"{1000 * t:.0f}", f"{medians[0] / t:.1f}"] for n, t in zip(jobs, medians, strict=True)
    ]
    return Table(title, ["", "median, ms", "times faster"], rows)


def forward(network: torch.nn.Module, *shape: int) -> Job:
    """Return one plain float32 pass of a network."""
    return torch.inference_mode()(partial(network.eval(), torch.randn(shape)))


def in_turn(function: Callable[..., object], images: list[nd.Radiograph], method: str) -> Job:
    """Return a job that takes the next image each time."""
    upcoming = cycle(images)
    return lambda: function(next(upcoming), method, device="cpu")


def tracing_jobs(data: Path) -> dict[str, Job]:
    """Return the U-Net, each method with its measurements, and a drag with each follower."""
    images = [nd.read(c.path, 0.1) for c in cephalograms.load_cases(data, "test1")[:ROUNDS]]
    unet = smp.Unet(
        "resnet34", encoder_weights=None, decoder_channels=(256, 128, 64, 32, 32), classes=19
    )
    jobs = {"ResNet-34 U-Net, 800x640": forward(unet, 1, 3, 800, 640)}
    for method in methods_for("cephalogram"):
        jobs[method] = in_turn(lambda *a, **k: nd.trace(*a, **k).measurements, images, method)

    tracing = nd.trace(images[0])

    def drag(follower: Callable[..., np.ndarray]) -> object:
        moved = move_landmark(tracing, "Me", np.add(tracing.landmarks["Me"].point, 9), follower)
        return [moved.curve(path) for path in moved.paths], moved.measurements

    for name in ("gaussian", "dbm"):
        jobs[f"drag Me, follower {name}"] = partial(drag, make_follower(name, images[0]))
    return jobs


def grading_jobs(data: Path) -> dict[str, Job]:
    """Return HRNet with ResNeXt on two ready crops, and each method on whole radiographs."""
    images = [nd.read(c.path) for c in periapicals.load_cases(data, "0") if len(c.roots) == 2]
    images = [image for image in images if len(nd.grade(image).roots) == 2]
    resnext = timm.create_model("resnext50_32x4d", num_classes=3)
    resnext.conv1, resnext.maxpool = torch.nn.Conv2d(3, 64, 3, padding=1), torch.nn.Identity()
    hrnet = timm.create_model("hrnet_w18", features_only=True, feature_location="")
    passes = forward(hrnet, 2, 3, 256, 256), forward(resnext, 2, 3, 128, 128)
    jobs: dict[str, Job] = {"HRNet-W18 and ResNeXt-50": lambda: [run() for run in passes]}
    return jobs | {method: in_turn(nd.grade, images, method) for method in ("agmb", "threshold")}


if __name__ == "__main__":
    print(f"CPU, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print(race("Tracing a decoded 1935x2400 image", tracing_jobs(Path(sys.argv[1]))))
    print(race("Grading two roots", grading_jobs(Path(sys.argv[1]))))
