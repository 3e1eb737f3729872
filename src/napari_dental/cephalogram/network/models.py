"""The three networks, and the views of the image that each one reads."""

import numpy as np
import torch
from torch import Tensor, nn

from napari_dental.cephalogram.anatomy import CLINICIAN_LANDMARKS, CLINICIAN_ROWS, POINT_COUNT
from napari_dental.geometry import Array, affine, centred
from napari_dental.learning.backbone import ResNetPyramid
from napari_dental.learning.heatmaps import read_out
from napari_dental.learning.views import standardise
from napari_dental.learning.weights import Model


def _filters(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.01 * torch.randn(*shape))


class Locator(Model):
    """Finds the landmarks roughly in a whole picture, facing either way, in either polarity."""

    name = "cephalogram-locator"
    SHAPE = (160, 160)

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNetPyramid(48, deep_blocks=1)
        self.filters = _filters(len(CLINICIAN_LANDMARKS), 48)
        self.polarity = nn.Linear(128, 1)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the heatmaps' logits, and the logit that bone is dark."""
        features, context = self.backbone(standardise(views))
        return read_out(features, self.filters), self.polarity(context.mean((2, 3)))[:, 0]


class HeadNetwork(Model):
    """Places every point of the shape on a view aligned with the mean head, ``template``."""

    name = "cephalogram-head"
    SHAPE = (384, 320)
    TO_HEAD = centred(SHAPE, 0.48)
    template: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNetPyramid(96)
        self.filters = _filters(POINT_COUNT, 96)
        self.register_buffer("template", torch.zeros(POINT_COUNT, 2))

    def forward(self, views: Tensor) -> Tensor:
        """Return the heatmaps' logits."""
        return read_out(self.backbone(standardise(views))[0], self.filters)


class PatchNetwork(Model):
    """Places one clinician landmark, and the vertices nearest to it, on a detailed patch."""

    name = "cephalogram-patches"
    SHAPE = (96, 96)
    POINTS = 10
    # These have no sharp feature of their own, so they gain more from context than from detail.
    WIDE = frozenset({"Or", "Po", "A", "B", "Go", "Ar", "Pog_soft", "PNS"})
    rows: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNetPyramid(64)
        self.filters = _filters(len(CLINICIAN_LANDMARKS), self.POINTS, 64)
        self.register_buffer("rows", torch.zeros(self.filters.shape[:2], dtype=torch.long))

    def choose_rows(self, template: Array) -> None:
        """Set each patch's rows of the shape: its landmark, then its nearest neighbours."""
        distances = np.linalg.norm(template[CLINICIAN_ROWS, None] - template, axis=-1)
        self.rows.copy_(torch.from_numpy(distances.argsort(kind="stable")[:, : self.POINTS]))

    @classmethod
    def to_head(cls, landmark: int, centre: Array) -> Array:
        """Map the pixels of a landmark's patch to the head's frame."""
        wide = list(CLINICIAN_LANDMARKS)[landmark] in cls.WIDE
        return affine(shift=centre) @ centred(cls.SHAPE, 0.34 if wide else 0.23)

    def forward(self, views: Tensor, landmarks: Tensor) -> Tensor:
        """Return the logits for patches on the given landmarks."""
        return read_out(self.backbone(standardise(views))[0], self.filters[landmarks])
