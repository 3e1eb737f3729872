"""A linear SVM with Platt scaling for the head and for each structure."""

from functools import cached_property
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import BOX_MARGIN, bounds_centre
from napari_dental.cephalogram.sketcher import hog
from napari_dental.cephalogram.sketcher.pictorial import EDGES, PARTS, Places, Relation
from napari_dental.geometry import Array, affine, centred, transform
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import Model

PART_ROWS = [np.arange(anatomy.VERTEX_COUNT), *anatomy.STRUCTURE_ROWS.values()]
# A small structure is recognised by its surroundings, so its window is wider than its box.
# The sketcher gains from seeing still more.
MIN_WINDOW_MM, MIN_PATCH_MM = 28.0, 44.0
REACH_MM = 13.0
HEAD_STRIDE = 4
HEAD_SHARES = np.geomspace(0.36, 1.3, 14)
HEAD_TILTS = (-14.0, 0.0, 14.0)


def part_centres(shape: Array) -> Array:
    """Return the centre of each part's box."""
    return np.array([bounds_centre(shape[rows]) for rows in PART_ROWS])


class Detector(Model):
    """The SVMs, Platt's ``A`` and ``B``, the pairwise Gaussians and the mean shape."""

    name = "cephalogram-detector"
    template: Tensor
    svms: Tensor
    platt: Tensor
    relation_means: Tensor
    relation_precisions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("template", torch.zeros(anatomy.POINT_COUNT, 2))
        self.register_buffer("svms", torch.zeros(len(PARTS), hog.LENGTH))
        self.register_buffer("platt", torch.zeros(len(PARTS), 2))
        self.register_buffer("relation_means", torch.zeros(len(EDGES), 2))
        self.register_buffer("relation_precisions", torch.zeros(len(EDGES), 2, 2))

    @cached_property
    def mean(self) -> Array:
        """The mean shape, in millimetres."""
        return self.template.cpu().numpy().astype(float)

    @cached_property
    def relations(self) -> list[Relation]:
        """The pictorial model's edges."""
        means, precisions = (
            self.relation_means.cpu().numpy(),
            self.relation_precisions.cpu().numpy(),
        )
        return [Relation(*e, m, p) for e, m, p in zip(EDGES, means, precisions, strict=True)]

    def steps(self, part: int, least_mm: float = MIN_WINDOW_MM) -> Array:
        """Return the millimetres per pixel, across and down, of a part's window."""
        box = BOX_MARGIN * np.ptp(self.mean[PART_ROWS[part]], axis=0)
        return np.maximum(box, least_mm) / hog.WINDOW

    def windows(
        self, pyramid: Pyramid, frame: Array, part: int, centres: Array, least_mm: float
    ) -> Tensor:
        """Return views of a part's window, centred on points of the head's frame."""
        shape = (hog.WINDOW, hog.WINDOW)
        to_head = centred(shape, self.steps(part, least_mm))
        return torch.stack(
            [pyramid.view(frame @ affine(shift=c) @ to_head, shape) for c in centres]
        )

    def patches(self, pyramid: Pyramid, frame: Array, part: int, centres: Array) -> Tensor:
        """Return the descriptors that a part's sketcher reads at those points."""
        return hog.descriptors(self.windows(pyramid, frame, part, centres, MIN_PATCH_MM))

    def _log_potentials(self, blocks: Tensor, part: int, stride: int) -> Tensor:
        slope, offset = self.platt[part]
        return F.logsigmoid(-(slope * hog.window_scores(blocks, self.svms[part], stride) + offset))

    def scan(self, pyramid: Pyramid, frame: Array, part: int, centre: Array) -> Places:
        """Score every window of a part within reach of ``centre``."""
        steps = self.steps(part)
        columns, rows = (2 * np.ceil(REACH_MM / steps) + 1).astype(int).tolist()
        shape = (rows + hog.WINDOW - 1, columns + hog.WINDOW - 1)
        view = pyramid.view(frame @ affine(shift=centre) @ centred(shape, steps), shape)
        blocks = hog.block_map(view[None])
        scores = self._log_potentials(blocks, part, 1).cpu().numpy().astype(float).ravel()
        grid = np.indices((rows, columns)).reshape(2, -1).T[:, ::-1]
        centres = transform(affine(shift=centre) @ centred((rows, columns), steps), grid)
        return Places(centres, scores)

    def find_heads(self, pyramid: Pyramid, aspect: float, count: int) -> list[Array]:
        """Search sizes, tilts and both facings; return the frames of the likeliest heads."""
        extent = np.array(pyramid.shape[::-1]) * [1, aspect]
        middle = np.linalg.inv(centred(pyramid.shape, [1, aspect]))
        steps = self.steps(0)
        found = []
        for share in HEAD_SHARES:
            px_per_mm = share * extent.max() / (steps[1] * hog.WINDOW)
            size = np.maximum(extent / px_per_mm / steps, hog.WINDOW) + 24
            columns, rows = (np.ceil(size / hog.CELL) * hog.CELL).astype(int).tolist()
            frames = [
                middle @ affine(scale=px_per_mm, degrees=tilt, mirror=mirror)
                for tilt, mirror in product(HEAD_TILTS, (False, True))
            ]
            to_head = centred((rows, columns), steps)
            views = torch.stack([pyramid.view(f @ to_head, (rows, columns)) for f in frames])
            scores = hog.window_scores(hog.block_map(views, HEAD_STRIDE), self.svms[0], HEAD_STRIDE)
            for frame, score in zip(frames, scores.cpu().numpy(), strict=True):
                corner = np.array(np.unravel_index(score.argmax(), score.shape))[::-1]
                centre = transform(to_head, corner * HEAD_STRIDE + (hog.WINDOW - 1) / 2)
                found.append((score.max(), frame @ affine(shift=centre)))
        return [frame for _, frame in sorted(found, key=lambda pair: -pair[0])[:count]]
