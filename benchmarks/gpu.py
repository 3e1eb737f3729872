"""Check that a GPU gives the CPU's answers on the samples, and time it.

Usage: python benchmarks/gpu.py [cuda|mps]
"""

import sys
import timeit
from functools import partial

import numpy as np

import napari_dental as nd
from napari_dental.learning.device import choose_device
from napari_dental.methods import METHODS, Method, run
from napari_dental.metrics import Table
from napari_dental.options import Options
from napari_dental.samples import SAMPLES


def answer(result: nd.Tracing | nd.Grading) -> tuple[np.ndarray, list[str]]:
    """Return a result's points in millimetres, and its grades."""
    if isinstance(result, nd.Tracing):
        return result.shape() * result.spacing_mm, []
    points = [point for root in result.roots for point in (root.tip, *root.landmarks)]
    return np.multiply(points, result.spacing_mm), [root.grade for root in result.roots]


def compare(method: Method, device: str) -> list[object]:
    """Return one method's row."""
    image = nd.read(SAMPLES["cephalogram" if method.kind == "cephalogram" else "under"])
    jobs = [partial(run, method, image, Options(name)) for name in ("cpu", device)]
    (expected, grades), (points, same) = (answer(job()) for job in jobs)
    times = [f"{1000 * np.median(timeit.repeat(job, number=1, repeat=7)):.0f}" for job in jobs]
    gap = np.linalg.norm(points - expected, axis=1).max()
    return [method.name, f"{gap:.3f}", grades == same if grades else "", *times]


if __name__ == "__main__":
    chosen = str(choose_device(*sys.argv[1:]))
    header = ["method", "largest gap, mm", "same grade", "CPU, ms", f"{chosen}, ms"]
    print(Table("Against the CPU", header, [compare(method, chosen) for method in METHODS]))
