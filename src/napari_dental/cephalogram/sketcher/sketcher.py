"""One DBM per structure, with the coding of its patch and its contour."""

import torch
from torch import Tensor, nn

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.sketcher import hog
from napari_dental.cephalogram.sketcher.dbm import CONTOUR, BimodalDBM, bernoulli
from napari_dental.geometry import Array
from napari_dental.learning.weights import Model

HIDDEN_SIZES = (96, 96, 96, 96, 128)
SWEEPS = 4
CHAINS = 32
PULL = 15.0


class StructureSketcher(nn.Module):
    """Turns a window's HOG descriptor into a contour, in millimetres from the window's centre.

    As in the paper, a contour is coded as its anchor (the mean vertex), then the vertices
    relative to the anchor, and every visible unit is standardised.
    """

    patch_mean: Tensor
    patch_scale: Tensor
    contour_mean: Tensor
    contour_scale: Tensor

    def __init__(self, vertices: int) -> None:
        super().__init__()
        self.dbm = BimodalDBM((hog.LENGTH, *HIDDEN_SIZES, 2 * vertices + 2))
        self.register_buffer("patch_mean", torch.zeros(hog.LENGTH))
        self.register_buffer("patch_scale", torch.ones(()))
        self.register_buffer("contour_mean", torch.zeros(2 * vertices + 2))
        self.register_buffer("contour_scale", torch.ones(2 * vertices + 2))

    def code_patches(self, descriptors: Tensor) -> Tensor:
        """Return the patch layer's values."""
        return (descriptors - self.patch_mean) / self.patch_scale

    def code_contours(self, contours: Tensor) -> Tensor:
        """Return the contour layer's values for ``(batch, vertices, 2)`` contours."""
        anchors = contours.mean(1, keepdim=True)
        flat = torch.cat([anchors, contours - anchors], 1).flatten(1)
        return (flat - self.contour_mean) / self.contour_scale

    def decode_contours(self, values: Tensor) -> Array:
        """Return the vertices that each state of the contour layer stands for."""
        points = (values * self.contour_scale + self.contour_mean).unflatten(1, (-1, 2))
        return (points[:, 1:] + points[:, :1]).cpu().numpy().astype(float)

    def score(self, descriptors: Tensor) -> Tensor:
        """Return the log sketching score of each descriptor."""
        return self.dbm.sketch_score(self.dbm.infer(self.code_patches(descriptors), sweeps=SWEEPS))

    def covariance(self, descriptor: Tensor) -> Array:
        """Return the covariance of the flattened contour given a patch, by linear response.

        Clamping a visible unit alone barely sways the hidden ones, since the machine puts the
        difference down to noise. So each coordinate is pulled, and the completion's answer read.
        """
        vertices = len(self.contour_mean) // 2 - 1
        eye = torch.eye(2 * vertices, device=descriptor.device)
        readout = torch.cat([eye[:2, :2].repeat(vertices, 1), eye], 1) * self.contour_scale
        pulls = PULL * torch.cat([readout, -readout])
        patches = self.code_patches(descriptor).expand(len(pulls), -1)
        completed = self.dbm.infer(patches, sweeps=SWEEPS, gaussian=lambda _: pulls)[CONTOUR]
        forth, back = (completed @ readout.T).chunk(2)
        response = (forth - back).cpu().double() / (2 * PULL)
        variances, axes = torch.linalg.eigh((response + response.T) / 2)
        return (axes * variances.clamp(min=0) @ axes.T).numpy()

    def sketch(self, descriptors: Tensor) -> Array:
        """Complete each descriptor's missing contour by seeded Gibbs sampling."""
        sample = bernoulli(torch.Generator().manual_seed(0))
        patches = self.code_patches(descriptors)
        layers = self.dbm.infer(patches, sweeps=SWEEPS, sample=sample, chains=CHAINS)
        return self.decode_contours(layers[CONTOUR])


class Sketcher(Model):
    """The sketchers of all structures."""

    name = "cephalogram-dbm"

    def __init__(self) -> None:
        super().__init__()
        self.structures = nn.ModuleList(
            StructureSketcher(len(rows)) for rows in anatomy.STRUCTURE_ROWS.values()
        )

    def __getitem__(self, structure: int) -> StructureSketcher:
        return self.structures[structure]  # type: ignore[return-value]
