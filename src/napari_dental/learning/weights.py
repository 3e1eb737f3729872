"""Trained models on disk: safetensors files that record how they were made."""

import json
from dataclasses import asdict
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from napari_dental.errors import DentalError
from napari_dental.learning.weight_files import Record, weights_file
from napari_dental.storage import atomically


class Model(nn.Module):
    """A module that is built without arguments and stored as ``<name>.safetensors``."""

    name: ClassVar[str]


def save_model(model: Model, record: Record, folder: Path) -> None:
    """Write a model, its large tensors as float16."""
    tensors = {
        key: (value.half() if value.is_floating_point() and value.numel() > 1024 else value)
        .cpu()
        .contiguous()
        for key, value in model.state_dict().items()
    }
    write_tensors(tensors, {"record": json.dumps(asdict(record))}, folder / model.name)


def write_tensors(tensors: dict[str, torch.Tensor], metadata: dict[str, str], stem: Path) -> None:
    """Write a safetensors file whole or not at all."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    with atomically(stem.with_suffix(".safetensors")) as partial:
        save_file(tensors, partial, metadata)


def read_model[M: Model](kind: type[M], folder: Path | None = None) -> M:
    """Read a stored model onto the CPU, ready for more training."""
    path = weights_file(kind.name, folder)
    model = kind()
    try:
        model.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise DentalError(f"{path.name} is damaged or for another model") from error
    return model


def load_model[M: Model](kind: type[M], device: torch.device, folder: Path | None = None) -> M:
    """Return a stored model prepared for inference, reading each file once."""
    path = weights_file(kind.name, folder)
    modified = path.stat().st_mtime_ns
    return cast(M, _prepared(kind, device, path.parent, modified))  # type: ignore[arg-type]


@lru_cache(maxsize=24)
def _prepared(kind: type[Model], device: torch.device, folder: Path, modified: int) -> Model:
    with torch.inference_mode(False):
        model = read_model(kind, folder).eval().requires_grad_(False)
        _fold_batch_norms(model)
        return channels_last(model).to(device)


def channels_last[M: Model](model: M) -> M:
    """Lay the convolutions out as the fast CPU and GPU kernels want them."""
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
    return model


def _fold_batch_norms(model: nn.Module) -> None:
    """Merge each batch norm into the convolution declared just before it."""
    for parent in list(model.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
