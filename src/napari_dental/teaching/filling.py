"""A real root with a virtual filling of any length, graded afresh by the networks."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from napari_dental.geometry import Array, affine, centred, transform, unit
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.apical_curve import upright_frame
from napari_dental.root_canal.density import follow_filling
from napari_dental.root_canal.grader import Grader
from napari_dental.root_canal.grading import GradedRoot, Grading
from napari_dental.root_canal.virtual_fillings import refill

SHAPE, VIEW_PX_MM = (320, 256), 0.08
DOWN = np.array([0.0, 1.0])


@dataclass(frozen=True, eq=False)
class VirtualFilling:
    """An upright view of a root, with its filling's course and its apex."""

    view: torch.Tensor
    path: Array
    apex: Array
    grading: Grading

    @classmethod
    def of(
        cls, image: Radiograph, px_mm: float, tip: Array, apex: Array, direction: Array
    ) -> VirtualFilling:
        """Cut a root out of an image whose pixels are about ``px_mm`` wide."""
        square = np.array([1, image.aspect])
        upright = upright_frame(apex * square, unit(direction * square)) @ affine(scale=1 / px_mm)
        matrix = (
            affine(scale=1 / square) @ upright @ affine(shift=[0, -4]) @ centred(SHAPE, VIEW_PX_MM)
        )
        view = Pyramid(image.pixels).view(matrix, SHAPE)
        tip, apex = transform(np.linalg.inv(matrix), [tip, apex])
        cut = Radiograph.from_array(view[0].numpy())
        cut = cut.with_spacing(VIEW_PX_MM) if image.scale else cut
        grading = Grading.of(cut, VIEW_PX_MM, method="agmb", classifier="agmb", roots=[])
        return cls(view, follow_filling(view[0].numpy(), tip, VIEW_PX_MM), apex, grading)

    @torch.inference_mode()
    def at(self, shortfall_mm: float) -> tuple[Array, GradedRoot]:
        """Return the picture with the filling ending that far short of the apex, and its root."""
        view = self.view.clone()
        # One seed for every length, so that only the length changes.
        tip = refill(view, self.path, self.apex, shortfall_mm, VIEW_PX_MM, np.random.default_rng(1))
        pixels = view[0].numpy()
        grader = Grader(Pyramid(pixels), self.grading)
        return pixels, grader.grade(replace(grader.outline(tip, DOWN), apex_seen=True))
