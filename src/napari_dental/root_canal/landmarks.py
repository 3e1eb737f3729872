"""The HRNet that places the boundary landmarks and the tip on an upright crop."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_dental.geometry import affine, centred
from napari_dental.learning.backbone import conv_block, copy_imagenet_weights, timm_model
from napari_dental.learning.heatmaps import read_out
from napari_dental.learning.views import standardise
from napari_dental.learning.weights import Model
from napari_dental.root_canal.apical_curve import LANDMARK_COUNT


class LandmarkNetwork(Model):
    """HRNet-W18 through its third stage; heatmaps of the 19 landmarks, then the tip."""

    name = "root-landmarks"
    SOURCE = "hrnet_w18.ms_aug_in1k"
    SHAPE = (160, 128)
    PX_MM = 0.11
    # Pixels to millimetres from the tip. An apex can be far ahead of a tip, but not far behind.
    TO_ROOT = affine(shift=[0, 1.0]) @ centred(SHAPE, PX_MM)

    def __init__(self) -> None:
        super().__init__()
        whole = timm_model(self.SOURCE, features_only=True, feature_location="")
        kept = ("conv1", "bn1", "conv2", "bn2", "layer1", "transition1", "stage2", "transition2")
        self.trunk: Any = nn.ModuleDict({name: getattr(whole, name) for name in (*kept, "stage3")})
        self.head = conv_block(18 + 36 + 72, 64, 1)
        self.filters = nn.Parameter(0.01 * torch.randn(LANDMARK_COUNT + 1, 64))

    def start_from_imagenet(self) -> None:
        """Load the pretrained trunk."""
        copy_imagenet_weights(self.trunk, self.SOURCE)

    def forward(self, views: Tensor) -> Tensor:
        """Return the heatmaps' logits."""
        trunk = self.trunk
        stem = trunk.bn1(trunk.conv1(standardise(views))).relu()
        stem = trunk.layer1(trunk.bn2(trunk.conv2(stem)).relu())
        branches = trunk.stage2([transition(stem) for transition in trunk.transition1])
        fine, *coarse = trunk.stage3([*branches, trunk.transition2[-1](branches[-1])])
        enlarged = [F.interpolate(branch, fine.shape[-2:], mode="bilinear") for branch in coarse]
        return read_out(self.head(torch.cat([fine, *enlarged], 1)), self.filters)
