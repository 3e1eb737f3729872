"""The paper's baseline for the boundary: a U-Net that segments the root's end."""

import numpy as np
import torch
from skimage.measure import find_contours
from torch import Tensor, nn
from torch.nn import functional as F

from napari_dental.geometry import Array, arc_lengths, points_along
from napari_dental.learning.backbone import (
    ResNetPyramid,
    conv_block,
    copy_imagenet_weights,
    timm_model,
)
from napari_dental.learning.views import standardise
from napari_dental.learning.weights import Model
from napari_dental.root_canal.apical_curve import LANDMARK_COUNT
from napari_dental.root_canal.landmarks import LandmarkNetwork

# The labels' mean length of outline on each side of the apex.
SIDE_MM = 3.3


class UNet(Model):
    """A pretrained encoder to stride 16 and a decoder with skips, on the landmarks' crop."""

    name = "root-unet"

    def __init__(self) -> None:
        super().__init__()
        trunk = timm_model(ResNetPyramid.SOURCE, features_only=True, out_indices=(0, 1, 2, 3))
        trunk.layer3 = trunk.layer3[:1]
        self.trunk = trunk
        self.decoder = nn.ModuleList(
            nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))
            for inputs, outputs in ((256 + 128, 64), (64 + 64, 48), (48 + 64, 32), (32 + 2, 16))
        )
        self.classify = nn.Conv2d(16, 1, 1)

    def start_from_imagenet(self) -> None:
        """Load the pretrained encoder."""
        copy_imagenet_weights(self.trunk, ResNetPyramid.SOURCE)

    def forward(self, views: Tensor) -> Tensor:
        """Return, for each pixel, the logit that it lies on the root."""
        images = standardise(views)
        skips = [images, *self.trunk(images)]
        features = skips.pop()
        for skip, block in zip(skips[::-1], self.decoder, strict=True):
            above = F.interpolate(features, skip.shape[-2:], mode="bilinear")
            features = block(torch.cat([above, skip.to(above.dtype)], 1))
        return self.classify(features)[:, 0].float()


def apical_contour(logits: Array) -> Array | None:
    """Return 19 points along the largest region's edge, round its lowest point, right to left."""
    contours = find_contours(np.pad(logits, 1, constant_values=-9), 0, positive_orientation="high")
    if not contours:
        return None
    ring = max(contours, key=len)[:, ::-1] - 1
    # A root's end is flat, so its lowest pixel alone would wander from side to side.
    middle = ring[ring[:, 1] > ring[:, 1].max() - 1].mean(0)
    loop = np.vstack([ring, ring, ring])
    apex = arc_lengths(loop)[len(ring) + np.linalg.norm(ring - middle, axis=1).argmin()]
    reach = SIDE_MM / LandmarkNetwork.PX_MM
    points = points_along(loop, apex + np.linspace(-reach, reach, LANDMARK_COUNT))
    return points if points[0, 0] > points[-1, 0] else points[::-1]
