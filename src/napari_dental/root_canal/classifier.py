"""The grade classifiers, and the crop with its overlay that they read."""

import numpy as np
import torch
from skimage.draw import disk
from torch import Tensor

from napari_dental.geometry import Array, arc_lengths, centred, resample, within
from napari_dental.learning.views import standardise
from napari_dental.learning.weights import Model
from napari_dental.root_canal.agmb import AGMBTransformer, Branches

SHAPE = (128, 128)
PX_MM = 0.1
TO_ROOT = centred(SHAPE, PX_MM)
# Divides the logits, so that the probabilities hold on unseen roots. Fitted on fold 0.
TEMPERATURE = 1.5


def overlay(curve: Array, tip: Array) -> Array:
    """Draw a one-pixel curve and a dot at the tip, given in the crop's pixels, as two channels."""
    channels = np.zeros((2, *SHAPE))
    dense = resample(curve, int(min(arc_lengths(curve)[-1], 1000)) + 2)
    x, y = np.rint(dense[within(dense, SHAPE)]).astype(int).clip(0, SHAPE[0] - 1).T
    channels[0, y, x] = 1
    channels[1][disk(tuple(tip[::-1]), 2, shape=SHAPE)] = 1
    return channels


class Classifier(Model):
    """The compact AGMB-Transformer, reading the crop and the overlay."""

    name = "root-agmb"
    # The few lit pixels must weigh about as much as the whole grey channel.
    OVERLAY_GAIN = 8.0
    IMAGE_GAIN = 1.0
    BRANCHES: Branches = "fused"

    def __init__(self) -> None:
        super().__init__()
        self.network = AGMBTransformer(branches=self.BRANCHES)

    def crops(self, views: Tensor, overlays: Tensor) -> Tensor:
        """Join views and overlays into the network's input."""
        channels = [standardise(views)[:, :1] * self.IMAGE_GAIN, overlays * self.OVERLAY_GAIN]
        return torch.cat(channels, 1).contiguous(memory_format=torch.channels_last)

    def forward(self, views: Tensor, overlays: Tensor) -> Tensor:
        """Return the logits of the three grades."""
        return self.network(self.crops(views, overlays)).float()


class ImageOnly(Classifier):
    """Image alone."""

    name = "root-image-only"
    OVERLAY_GAIN = 0.0


class AnatomyOnly(Classifier):
    """Curve and tip alone."""

    name = "root-anatomy-only"
    IMAGE_GAIN = 0.0


class LocalBranch(Classifier):
    """Group-convolution branch alone."""

    name = "root-local-branch"
    BRANCHES = "local"


class GlobalBranch(Classifier):
    """Transformer branch alone."""

    name = "root-global-branch"
    BRANCHES = "global"


class NoFusion(Classifier):
    """Both branches, added instead of fused."""

    name = "root-no-fusion"
    BRANCHES = "added"


KINDS = {
    kind.name: kind
    for kind in (ImageOnly, AnatomyOnly, LocalBranch, GlobalBranch, NoFusion, Classifier)
}
