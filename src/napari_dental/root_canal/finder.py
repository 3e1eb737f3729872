"""The network that finds every filling's tip and direction in a whole radiograph."""

from dataclasses import dataclass

import numpy as np
import torch
from skimage.feature import peak_local_max
from torch import Tensor, nn

from napari_dental.errors import WrongImageError
from napari_dental.geometry import Array, affine, centred, transform, unit
from napari_dental.learning.backbone import ResNetPyramid
from napari_dental.learning.heatmaps import STRIDE
from napari_dental.learning.views import Pyramid, standardise
from napari_dental.learning.weights import Model

SIDE = 256
USUAL_PX_MM = 0.1
# The best balance of misses and false finds on the training folds.
THRESHOLD = 0.45
# Training views mostly show a border, so one that fills the frame looks enlarged: by this much
# on the training folds.
FULL_FRAME_ZOOM = 1.11
SEPARATION_CELLS = 3
MAX_ELONGATION = 4.0
CELLS_TO_VIEW = affine(scale=STRIDE, shift=(STRIDE - 1) / 2)


class Finder(Model):
    """Maps of tips, fillings and their direction, with the picture's kind and rough scale."""

    name = "root-finder"

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNetPyramid(64)
        self.maps = nn.Conv2d(64, 4, 3, padding=1)
        self.whole = nn.Linear(128, 2)
        self.maps.bias = nn.Parameter(torch.tensor([-5.0, -3.0, 0.0, 0.0]))

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return maps ``[tip, filling, dx, dy]`` and ``[is periapical, log relative scale]``."""
        features, context = self.backbone(standardise(views))
        return self.maps(features).float(), self.whole(context.mean((2, 3))).float()


@dataclass(frozen=True, eq=False)
class Survey:
    """What the finder saw in one image.

    Attributes
    ----------
    scores, directions
        Maps of the tips' confidence, and of ``[dx, dy]`` toward the apex.
    to_image
        Maps their cells to the image's pixels.
    px_mm
        An estimate of a pixel's width, from the look of the teeth.
    """

    scores: Array
    directions: Array
    to_image: Array
    px_mm: float

    def tips(self) -> list[Array]:
        """Return the rough tip of each filling, the most confident first."""
        peaks = peak_local_max(
            self.scores,
            min_distance=SEPARATION_CELLS,
            threshold_abs=THRESHOLD,
            exclude_border=False,
        )
        return list(transform(self.to_image, peaks[:, ::-1]))

    def direction_at(self, tip: Array) -> Array:
        """Return the direction toward the apex at a tip, in the image's pixels."""
        cell = np.rint(transform(np.linalg.inv(self.to_image), tip))[::-1].astype(int)
        row, column = cell.clip(0, np.array(self.scores.shape) - 1)
        return unit(self.to_image[:2, :2] @ self.directions[:, row, column])


def survey(finder: Finder, pyramid: Pyramid, aspect: float) -> Survey:
    """Run the finder on a whole image."""
    extent = np.array(pyramid.shape) * [aspect, 1]
    if extent.max() > MAX_ELONGATION * extent.min():
        raise WrongImageError("it is a narrow strip")
    step = np.sqrt(extent.prod()) / SIDE
    rows, columns = (int(side) for side in np.ceil(extent / step / 16 - 0.01) * 16)
    to_image = np.linalg.inv(centred(pyramid.shape, [1, aspect])) @ centred((rows, columns), step)
    view = pyramid.view(to_image, (rows, columns))
    # The picture upside down votes too, which steadies weak finds.
    (upright, flipped), whole = finder(torch.stack([view, view.flip(1)]))
    maps = (upright + torch.cat([flipped[:3], -flipped[3:]]).flip(1)) / 2
    periapical, log_scale = whole.mean(0).tolist()
    if periapical < 0:
        raise WrongImageError
    scores = maps[0].sigmoid() * view[1, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    px_mm = float(FULL_FRAME_ZOOM * USUAL_PX_MM * np.exp(log_scale) / step)
    return Survey(scores.cpu().numpy(), maps[2:].cpu().numpy(), to_image @ CELLS_TO_VIEW, px_mm)
