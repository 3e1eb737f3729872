"""Histograms of oriented gradients, for every window of a view at once.

scikit-image's HOG steps a whole cell at a time; the search needs every pixel, on any device.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

BINS = 9
CELL = 8
CELLS = 10
WINDOW = CELL * CELLS
BLOCKS = CELLS - 1
DESCRIPTOR_SHAPE = (4 * BINS, BLOCKS, BLOCKS)
LENGTH = math.prod(DESCRIPTOR_SHAPE)
# Flat regions stay near zero instead of being normalised up to noise.
NOISE_FLOOR = 0.3


def block_map(views: Tensor, stride: int = 1) -> Tensor:
    """Return the 36 values of the 2x2-cell block that starts at every ``stride``-th pixel."""
    grey = F.pad(views[:, :1], (1, 1, 1, 1), mode="replicate")
    dx, dy = grey[..., 1:-1, 2:] - grey[..., 1:-1, :-2], grey[..., 2:, 1:-1] - grey[..., :-2, 1:-1]
    strength = torch.hypot(dx, dy) * views[:, 1:]
    position = torch.atan2(dy, dx) * (BINS / math.pi) + BINS
    lower = position.floor()
    share, lower = position - lower, lower.long()
    cells = views.new_zeros(len(views), BINS, *views.shape[2:])
    cells.scatter_(1, lower % BINS, strength * (1 - share))
    cells.scatter_(1, (lower + 1) % BINS, strength * share)

    # Sums over 8x8 pixels by doubling, dropping the positions that the stride skips.
    kept = 1
    for span in (1, 2, 4):
        gap, skip = span // kept, 2 if span < stride else 1
        cells = cells[..., :-gap:skip, :] + cells[..., gap::skip, :]
        cells = cells[..., :-gap:skip] + cells[..., gap::skip]
        kept *= skip
    step = CELL // stride
    sides = (slice(None, -step), slice(step, None))
    blocks = torch.cat([cells[..., rows, columns] for rows in sides for columns in sides], 1)
    energy = blocks.square().sum(1, keepdim=True)
    return blocks.mul_((energy + NOISE_FLOOR**2).rsqrt()).clamp_(max=0.3)


def descriptors(views: Tensor) -> Tensor:
    """Return the flat descriptor of each view, which must be one window in size."""
    return block_map(views, CELL).flatten(1)


def window_scores(blocks: Tensor, weights: Tensor, stride: int = 1) -> Tensor:
    """Return the dot product of ``weights`` with the descriptor of every window."""
    return F.conv2d(blocks, weights.view(1, *DESCRIPTOR_SHAPE), dilation=CELL // stride)[:, 0]
