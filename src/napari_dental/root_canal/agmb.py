"""The AGMB-Transformer of Li et al., at the paper's size or a compact one."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_dental.learning.backbone import conv_block

HEADS = 4
WINDOWS = (4, 8, 16)
FUSION_BLOCKS = 64
CHANNEL_SCALING = 4

Branches = Literal["local", "global", "added", "fused"]


@dataclass(frozen=True)
class Size:
    """Channels of the stem and of C2-C5, blocks in each, and the strides of C2-C4."""

    stem: int
    widths: tuple[int, int, int, int]
    depths: tuple[int, int, int, int]
    strides: tuple[int, int, int]
    groups: int


PAPER = Size(64, (256, 512, 1024, 2048), (3, 4, 6, 3), (1, 2, 2), groups=32)
COMPACT = Size(16, (32, 48, 64, 128), (1, 1, 1, 2), (2, 2, 1), groups=2)


class Bottleneck(nn.Module):
    """Narrow with a 1x1 convolution, apply ``middle``, widen, and add the input."""

    def __init__(self, inputs: int, inner: int, outputs: int, middle: nn.Module, stride: int):
        super().__init__()
        self.body = nn.Sequential(
            conv_block(inputs, inner, 1), middle, conv_block(inner, outputs, 1)[:2]
        )
        same = inputs == outputs and stride == 1
        self.skip = (
            nn.Identity()
            if same
            else nn.Sequential(nn.AvgPool2d(stride), conv_block(inputs, outputs, 1)[:2])
        )

    def forward(self, features: Tensor) -> Tensor:
        """Apply the block."""
        return F.relu(self.body(features) + self.skip(features))


def resnext_stage(
    inputs: int, outputs: int, depth: int, stride: int, groups: int, scaling: int = 2
) -> nn.Sequential:
    """Return ``depth`` group-convolution blocks, the first of which changes size."""
    inner = outputs // scaling
    return nn.Sequential(
        *(
            Bottleneck(size, inner, outputs, conv_block(inner, inner, 3, step, groups), step)
            for size, step in [(inputs, stride)] + [(outputs, 1)] * (depth - 1)
        )
    )


class GroupAttention(nn.Module):
    """GMHSA: self-attention within square windows, with logits ``q k + q r``.

    ``r`` is the sum of learned codes for the row and the column offset from query to key.
    """

    def __init__(self, channels: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.project = nn.Conv2d(channels, 3 * channels, 1, bias=False)
        self.weigh = nn.Softmax(-1)  # a module, so that a hook can read the attention
        depth = channels // HEADS
        self.row_codes = nn.Parameter(torch.randn(2 * window - 1, depth) * depth**-0.5)
        self.column_codes = nn.Parameter(torch.randn(2 * window - 1, depth) * depth**-0.5)

    def forward(self, features: Tensor) -> Tensor:
        """Attend within each window of a ``(batch, channels, rows, columns)`` map."""
        batch, _, rows, columns = features.shape
        side = self.window
        grid = (rows // side, side, columns // side, side)
        projected = self.project(features).permute(0, 2, 3, 1).reshape(batch, *grid, 3, HEADS, -1)
        # Each becomes (batch, window row, window column, head, row, column, depth).
        query, key, value = projected.permute(5, 0, 1, 3, 6, 2, 4, 7)
        query = query * query.shape[-1] ** -0.5

        index = torch.arange(side, device=features.device)
        offsets = index - index[:, None] + side - 1
        by_row = torch.einsum("...yxd,ykd->...yxk", query, self.row_codes[offsets])
        by_column = torch.einsum("...yxd,xkd->...yxk", query, self.column_codes[offsets])
        position = (by_row[..., None] + by_column[..., None, :]).flatten(-2).flatten(-3, -2)
        logits = query.flatten(-3, -2) @ key.flatten(-3, -2).transpose(-1, -2) + position
        attended = (self.weigh(logits) @ value.flatten(-3, -2)).unflatten(-2, (side, side))
        merged = attended.permute(0, 1, 4, 2, 5, 3, 6).reshape(batch, rows, columns, -1)
        return merged.permute(0, 3, 1, 2)


def progressive_transformer(inputs: int, outputs: int) -> nn.Sequential:
    """Return three attention bottlenecks whose windows grow until one covers the map."""
    inner = outputs // CHANNEL_SCALING
    blocks = []
    for window, size, stride in zip(WINDOWS, (inputs, outputs, outputs), (2, 1, 1), strict=True):
        middle = nn.Sequential(
            GroupAttention(inner, window), nn.AvgPool2d(stride), nn.BatchNorm2d(inner), nn.ReLU()
        )
        blocks.append(Bottleneck(size, inner, outputs, middle, stride))
    return nn.Sequential(*blocks)


class BranchFusion(nn.Module):
    """Score 64 blocks of the joined channels (eq. 6), keep the better half, and mix them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(2 * channels, channels // 4),
            nn.ReLU(),
            nn.Linear(channels // 4, FUSION_BLOCKS),
            nn.Sigmoid(),
        )
        self.mix = conv_block(channels, channels, 1)

    def forward(self, local: Tensor, overall: Tensor) -> Tensor:
        """Fuse the two branches' maps."""
        joined = torch.cat([local, overall], 1)
        scores = self.score(joined.mean((2, 3)))
        kept = scores.topk(FUSION_BLOCKS // 2).indices.sort().values
        # Choosing has no gradient; weighting by the scores gives them one.
        blocks = joined.unflatten(1, (FUSION_BLOCKS, -1)) * scores[..., None, None, None]
        images = torch.arange(len(blocks), device=blocks.device)[:, None]
        return self.mix(blocks[images, kept].flatten(1, 2))


class AGMBTransformer(nn.Module):
    """From a ``3x128x128`` crop with its overlay to the logits of the three grades.

    ``branches`` other than ``fused`` are the paper's ablations: one alone, or both added.
    """

    def __init__(self, size: Size = COMPACT, branches: Branches = "fused") -> None:
        super().__init__()
        self.branches = branches
        *widths, last = size.widths
        stages = zip([size.stem, *widths], widths, size.depths, size.strides, strict=False)
        self.shared = nn.Sequential(
            conv_block(3, size.stem), *(resnext_stage(*stage, size.groups) for stage in stages)
        )
        self.local_branch = resnext_stage(
            widths[-1], last, size.depths[-1], 2, size.groups, CHANNEL_SCALING
        )
        self.global_branch = progressive_transformer(widths[-1], last)
        self.fusion = BranchFusion(last)
        self.classify = nn.Linear(last, 3)

    def feature_maps(self, crops: Tensor) -> Tensor:
        """Return the last maps, whose mean is classified."""
        features = self.shared(crops)
        if self.branches == "local":
            return self.local_branch(features)
        if self.branches == "global":
            return self.global_branch(features)
        local, overall = self.local_branch(features), self.global_branch(features)
        return self.fusion(local, overall) if self.branches == "fused" else local + overall

    def forward(self, crops: Tensor) -> Tensor:
        """Return the logits of under, correct and over."""
        return self.classify(self.feature_maps(crops).mean((2, 3)))
