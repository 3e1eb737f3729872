"""A truncated ResNet-18 with a feature pyramid."""

import ctypes
import logging
import sys
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F


def conv_block(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    """Return convolution, batch norm and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def timm_model(source: str, **settings: Any) -> Any:
    """Build one of timm's networks, for our two input channels."""
    # Importing timm imports Triton, whose own LLVM crashes the process if Mesa's OpenGL has
    # already loaded another. Nothing here needs Triton, so it is then made to look absent.
    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
        logging.getLogger("torch.utils.flop_counter").setLevel(logging.ERROR)
    import timm

    return timm.create_model(source, in_chans=2, **settings)


def copy_imagenet_weights(trunk: nn.Module, source: str) -> None:
    """Fill a truncated timm network with the matching part of its ImageNet weights."""
    logging.getLogger("timm").setLevel(logging.ERROR)
    state = timm_model(source, pretrained=True).state_dict()
    trunk.load_state_dict({key: state[key] for key in trunk.state_dict()})


class ResNetPyramid(nn.Module):
    """Features of ``width`` channels at stride 4, and of 128 channels at stride 32.

    ResNet's last stage holds three quarters of its weights, so a narrow one replaces it.
    ``deep_blocks`` is how many blocks of the third stage are kept.
    """

    SOURCE = "resnet18.a1_in1k"

    def __init__(self, width: int, deep_blocks: int = 2) -> None:
        super().__init__()
        trunk = timm_model(self.SOURCE, features_only=True, out_indices=(1, 2, 3))
        trunk.layer3 = trunk.layer3[:deep_blocks]
        self.trunk = trunk
        self.context = nn.Sequential(
            conv_block(256, 128, 1), conv_block(128, 128, stride=2), conv_block(128, 128)
        )
        self.lateral = nn.ModuleList(conv_block(size, width, 1) for size in (128, 256, 128, 64))
        self.merge = nn.ModuleList(conv_block(width, width) for _ in range(3))

    def start_from_imagenet(self) -> None:
        """Load the pretrained trunk."""
        copy_imagenet_weights(self.trunk, self.SOURCE)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fine features and the coarse ones."""
        stages = self.trunk(images)
        context = self.context(stages[-1])
        features = self.lateral[0](context)
        for stage, lateral, merge in zip(stages[::-1], self.lateral[1:], self.merge, strict=True):
            above = F.interpolate(features, stage.shape[-2:], mode="bilinear")
            features = merge(above + lateral(stage))
        return features, context
