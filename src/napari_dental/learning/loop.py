"""The training loop: seeded, resumable, with a cosine schedule."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from napari_dental.learning.device import trains_in_bfloat16
from napari_dental.learning.views import CPU
from napari_dental.learning.weight_files import Record, read_record
from napari_dental.learning.weights import (
    Model,
    channels_last,
    read_model,
    save_model,
    write_tensors,
)

CHECKPOINT_SECONDS = 60

Batch = Sequence[Tensor]


@dataclass(frozen=True)
class Run:
    """What one ``train`` command asks for.

    Attributes
    ----------
    out
        Receives the weights, and the checkpoints from which an interrupted run resumes.
    split, images
        The name of the training set, and the SHA-256 of each image in it.
    start
        A folder of weights to go on from, instead of ImageNet's.
    steps, rate
        Replace the model's own number of steps and peak learning rate.
    report
        Called after each step with the share done and the loss, in place of a progress bar.
        If it raises, a checkpoint is written first.
    workers
        Processes that draw batches, to keep a GPU busy. They do not change the result.
    """

    out: Path
    split: str
    images: list[str] = field(default_factory=list)
    device: torch.device = CPU
    start: Path | None = None
    steps: int | None = None
    rate: float | None = None
    report: Callable[[float, float], None] | None = None
    workers: int = 0

    def save(self, model: Model, seconds: float, **details: Any) -> None:
        """Write a finished model with its history, including that of the weights it began from."""
        record = read_record(model.name, self.start) if self.start else Record()
        record.images = sorted({*record.images, *self.images})
        record.runs.append({"split": self.split, "minutes": round(seconds / 60, 1), **details})
        save_model(model, record, self.out)


def stack(samples: Sequence[Sequence[Any]]) -> Batch:
    """Collate samples, each a tuple of arrays, into float32 tensors."""
    return [
        torch.stack([torch.as_tensor(item, dtype=torch.float32) for item in column])
        for column in zip(*samples, strict=True)
    ]


@dataclass
class _Batches(Dataset):
    """Each step's batch, the same whichever process draws it and whenever."""

    draw: Callable[[Any, Generator], Batch]
    model: Model
    seed: int

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        return self.draw(self.model, rng)


def fit[M: Model](
    kind: type[M],
    run: Run,
    *,
    initialise: Callable[[M], None],
    draw: Callable[[M, Generator], Batch],
    loss: Callable[..., Tensor],
    steps: int,
    rate: float,
) -> None:
    """Train a model with AdamW and save it.

    ``initialise`` prepares a new model, ``draw`` makes a batch on the CPU, and
    ``loss(model, *batch)`` scores it on the device.
    """
    steps, rate = run.steps or steps, run.rate or rate
    identity = repr((run.images, run.start, steps, rate)).encode()
    seed = hashlib.sha256(identity).hexdigest()[:8]
    checkpoint = run.out / "checkpoints" / f"{kind.name}-{seed}.safetensors"
    torch.manual_seed(0)
    model = read_model(kind, run.start) if run.start else kind()
    if not run.start and not checkpoint.exists():
        initialise(model)
    batches = _Batches(draw, deepcopy(model), int(seed, 16))
    channels_last(model).to(run.device).train()
    groups: list[dict[str, Any]] = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.05},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    first, seconds = _restore(checkpoint, model, optimiser) if checkpoint.exists() else (0, 0.0)

    saved_at = time.monotonic()
    recent: list[Tensor] = []
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=range(first, steps),
        num_workers=run.workers,
        # Forked, since the decoded images are in closures, which cannot be pickled.
        multiprocessing_context="fork" if run.workers else None,
    )
    bar = tqdm(
        loader,
        kind.name,
        steps,
        initial=first,
        mininterval=2,
        disable=bool(run.report),
    )
    for step, drawn in enumerate(bar, first):
        warm_up = min(1.0, (step + 1) / (0.03 * steps))
        for group in optimiser.param_groups:
            group["lr"] = rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2
        batch = [tensor.to(run.device) for tensor in drawn]
        with torch.autocast(run.device.type, torch.bfloat16, trains_in_bfloat16(run.device)):
            value = loss(model, *batch)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        recent.append(value.detach())
        if len(recent) == 50:
            bar.set_postfix(loss=f"{torch.stack(recent).mean():.3f}", refresh=False)
            recent.clear()
        if (elapsed := time.monotonic() - saved_at) > CHECKPOINT_SECONDS:
            seconds, saved_at = seconds + elapsed, time.monotonic()
            _store(checkpoint, model, optimiser, step + 1, seconds)
        if run.report:
            try:
                run.report((step + 1) / steps, value.item())
            except BaseException:
                _store(
                    checkpoint, model, optimiser, step + 1, seconds + time.monotonic() - saved_at
                )
                raise
    run.save(model, seconds + time.monotonic() - saved_at, steps=steps, rate=rate)
    checkpoint.unlink(missing_ok=True)


def _store(
    path: Path, model: Model, optimiser: torch.optim.Optimizer, step: int, seconds: float
) -> None:
    tensors = {f"model/{key}": value for key, value in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{key}": value for key, value in state.items()}
    tensors["run/progress"] = torch.tensor([step, seconds])
    write_tensors({key: value.cpu().contiguous() for key, value in tensors.items()}, {}, path)


def _restore(path: Path, model: Model, optimiser: torch.optim.Optimizer) -> tuple[int, float]:
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for name, value in load_file(path).items():
        owner, key = name.split("/")
        parts[owner][key] = value
    model.load_state_dict(parts.pop("model"))
    step, seconds = parts.pop("run")["progress"].tolist()
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    for index, state in parts.items():
        parameter = parameters[int(index)]
        # The fused optimiser needs each moment in its parameter's memory layout.
        optimiser.state[parameter] = {
            key: torch.empty_like(parameter).copy_(value) if value.ndim else value.to(parameter)
            for key, value in state.items()
        }
    return int(step), seconds
