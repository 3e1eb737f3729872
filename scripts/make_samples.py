"""Make the synthetic samples, each a registered average of many radiographs.

Usage: python scripts/make_samples.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import pydicom
import torch
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter
from skimage.exposure import rescale_intensity
from torch.nn import functional as F
from tqdm import tqdm

from napari_dental.cephalogram import dataset as cephalograms
from napari_dental.geometry import Array, affine, centred, fit_similarity, points_along, transform
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.reading import read
from napari_dental.root_canal import dataset as periapicals
from napari_dental.root_canal.apical_curve import APEX, GRADES, upright_frame
from napari_dental.samples import SAMPLES

HEAD_SHAPE, HEAD_PX_MM = (1280, 1100), 0.16
TOOTH_SHAPE, TOOTH_PX_MM = (500, 400), 0.05
GRID = 96


def average(sources: list[tuple[Path, Array]], target: Array, shape: tuple[int, int]) -> Array:
    """Bend each image by a thin-plate spline until its points lie on ``target``, and average."""
    axes = [np.linspace(0, side - 1, GRID) for side in shape[::-1]]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    spline = RBFInterpolator(target, np.eye(len(target)), smoothing=300)(grid)
    total = torch.zeros(shape)
    for path, points in tqdm(sources):
        matrix = fit_similarity(target, points)
        offsets = spline @ (transform(np.linalg.inv(matrix), points) - target)
        coarse = torch.tensor(offsets.T.reshape(1, 2, GRID, GRID), dtype=torch.float32)
        warp = F.interpolate(coarse, shape, mode="bilinear", align_corners=True)[0]
        total += Pyramid(read(path).pixels).view(matrix, shape, warp)[0]
    return total.numpy() / len(sources)


def write(name: str, grey: Array, px_mm: float, sharpening: float) -> None:
    """Save an average as DICOM, with the edge contrast that averaging took from it."""
    grey = grey + sharpening * (grey - gaussian_filter(grey, 1.2 / px_mm))
    limits = tuple(np.percentile(grey, [0.2, 99.95]))
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = SecondaryCaptureImageStorage
    dataset.SOPInstanceUID = generate_uid(entropy_srcs=[name])
    dataset.ImageComments = "Synthetic: a registered average of many radiographs, of no one person"
    dataset.PixelSpacing = [px_mm, px_mm]
    pixels = rescale_intensity(grey, limits, np.uint8)
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    dataset.save_as(SAMPLES[name], enforce_file_format=True)


def make_cephalogram(data: Path) -> None:
    """Average every cephalogram on the mean of the traced contours."""
    cases = [case for case in cephalograms.load_cases(data, "all") if not case.is_copy]
    to_head = affine(shift=[-7, -14]) @ centred(HEAD_SHAPE, HEAD_PX_MM)
    target = transform(np.linalg.inv(to_head), cephalograms.mean_shape(cases))
    grey = average([(case.path, case.shape) for case in cases], target, HEAD_SHAPE)
    write("cephalogram", grey, HEAD_PX_MM, sharpening=1.5)


def average_root(data: Path, grade: str) -> Array:
    """Average the roots of one grade on their mean outline and filling."""
    sources, upright = [], []
    for case in periapicals.load_cases(data, "all"):
        for root in case.roots:
            if root.grade == grade and root.agreed and root.landmarks is not None:
                to_image = upright_frame(root.landmarks[APEX], root.direction)
                to_mm = affine(scale=case.mm_per_px) @ np.linalg.inv(to_image)
                line = points_along(root.path[::-1], np.arange(0, 9) / case.mm_per_px)
                # These two hold the far field to the root's own size and direction.
                anchors = transform(np.linalg.inv(to_mm), [[-9, -8], [9, -8], [0, 9]])
                points = np.vstack([root.landmarks[::3], line, anchors])
                sources.append((case.path, points))
                upright.append(transform(to_mm, points))
    to_root = affine(shift=[0, -7]) @ centred(TOOTH_SHAPE, TOOTH_PX_MM)
    target = transform(np.linalg.inv(to_root), np.mean(upright, axis=0))
    target[:, 0] -= np.mean(target[:, 0]) - (TOOTH_SHAPE[1] - 1) / 2
    return average(sources, target, TOOTH_SHAPE)


def make_periapicals(data: Path) -> None:
    """Give each grade its own root end, set in the average of the many correctly filled teeth."""
    averages = {grade: average_root(data, grade) for grade in GRADES}
    y, x = np.indices(TOOTH_SHAPE)
    own = gaussian_filter(1.0 * ((abs(x - x.mean()) < 85) & (y > 200) & (y < 455)), 22)
    for grade, grey in averages.items():
        around = averages["correct"]
        blend = around + own * (grey - around - np.average(grey - around, weights=own * (1 - own)))
        write(grade, blend, TOOTH_PX_MM, sharpening=0.3)


if __name__ == "__main__":
    make_cephalogram(Path(sys.argv[1]))
    make_periapicals(Path(sys.argv[1]))
