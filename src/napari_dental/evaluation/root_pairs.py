"""Labelled roots beside what a method found, each image by weights that never saw it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from napari_dental import training
from napari_dental.errors import WrongImageError
from napari_dental.evaluation.protocol import unseen
from napari_dental.geometry import Array
from napari_dental.methods import Method, run
from napari_dental.metrics import MATCH_MM, bootstrap, match_points, surface_distances
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read
from napari_dental.root_canal.dataset import Case, LabelledRoot, load_cases
from napari_dental.root_canal.grading import GradedRoot, Grading


@dataclass(frozen=True)
class Pair:
    """A labelled root and its find; either may be absent."""

    case: Case
    label: LabelledRoot | None
    found: GradedRoot | None

    def gaps(self, curve: Array | None = None) -> Array | None:
        """Return the millimetres between an agreed boundary and the found curve, or another."""
        if not (self.found and self.label and self.label.agreed) or self.label.landmarks is None:
            return None
        curve = np.array(self.found.curve) if curve is None else curve
        return surface_distances(self.label.landmarks, curve) * self.case.mm_per_px


def pair_roots(case: Case, roots: list[GradedRoot]) -> list[Pair]:
    """Match finds to labels one to one, by their tips."""
    tips = np.array([label.tip for label in case.roots]), np.array([root.tip for root in roots])
    matches = match_points(*tips, MATCH_MM / case.mm_per_px)
    pairs = [
        Pair(case, label, roots[matches[index]] if index in matches else None)
        for index, label in enumerate(case.roots)
    ]
    return pairs + [Pair(case, None, r) for i, r in enumerate(roots) if i not in matches.values()]


def curve_scores(rows: list[tuple[str, Array]]) -> tuple[str, str]:
    """Return ASD and HD95 with their intervals, from each root's group and gaps."""
    groups = [group for group, _ in rows]
    asd = bootstrap([gaps.mean() for _, gaps in rows], groups)
    hd95 = bootstrap([np.percentile(gaps, 95) for _, gaps in rows], groups)
    return f"{asd:.3f}", f"{hd95:.3f}"


def _folder(folds: Path, fold: str) -> Path:
    return folds / f"without-{fold}"


def train_folds(data: Path, split: str, models: Iterable[str], options: Options) -> None:
    """Train, for each fold of the split, the models that its folder still lacks, on the others."""
    assert options.weights is not None
    every = {case.fold for case in load_cases(data, "all")}
    for fold in sorted({case.fold for case in load_cases(data, split)}):
        folder, others = _folder(options.weights, fold), ",".join(sorted(every - {fold}))
        for model in models:
            if not (folder / f"{model}.safetensors").exists():
                training.train(model, data, folder, split=others, device=options.device)


def held_out(
    data: Path, split: str, models: Iterable[str], options: Options
) -> Iterator[tuple[Case, Radiograph, Options]]:
    """Yield each image with the options for it: its fold's weights, if the folder has folds."""
    cases, chosen = load_cases(data, split), []
    for fold in sorted({case.fold for case in cases}):
        own = options
        if options.weights and _folder(options.weights, fold).is_dir():
            own = replace(options, weights=_folder(options.weights, fold))
        members = [case for case in cases if case.fold == fold]
        chosen += [(case, own) for case in unseen(members, models, own.weights)]
    for case, own in tqdm(chosen, "grading"):
        yield case, read(case.path), own


def graded(method: Method, image: Radiograph, options: Options) -> Grading | None:
    """Run a method; None if it refuses the image."""
    try:
        return Grading.model_validate(run(method, image, options))
    except WrongImageError:
        return None
