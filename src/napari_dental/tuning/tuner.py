"""From a folder of reviewed results to a named method with its model card."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from napari_dental.batch.review import Material, reviewed_results
from napari_dental.batch.summary import Listener
from napari_dental.comparison.marks import Marks
from napari_dental.comparison.scoring import score
from napari_dental.comparison.statistics import series
from napari_dental.errors import DentalError
from napari_dental.learning.device import choose_device
from napari_dental.learning.loop import Run
from napari_dental.learning.weight_files import SHIPPED, fingerprints, weights_file
from napari_dental.methods import (
    TRAINED_FILE,
    TRAINED_FOLDER,
    Method,
    find_method,
    methods_for,
    run,
)
from napari_dental.metrics import Table, bootstrap
from napari_dental.options import Options
from napari_dental.storage import user_folder, write_text
from napari_dental.tuning import USUAL_STEPS, cephalograms, periapicals

HELD_OUT_EVERY = 4
MEASURED = (
    ("landmark", "radial_error"),
    ("contour", "asd"),
    ("root", "radial_error"),
    ("root", "asd"),
    ("root", "same_grade"),
)
CARD = """# {name}

`{base}`, fine-tuned on {day} from {count} reviewed images of {patients} patients.
Trained further: {models}. {steps} steps; the last run took {minutes:.1f} minutes on {device}.

{table}
The reference is the reviewed results. Points that a person accepted unmoved favour the method
that placed them. Images count as one patient only if a study sheet said so. {seen} of the held-out
images had trained the starting weights. The other models, and so the uncertainties and the
refusal of wrong images, are those of the starting weights:
{fingerprints}.
"""


def _patient(material: Material) -> str:
    return material[0].study.get("patient") or material[0].image.sha256


def hold_out(material: list[Material]) -> tuple[list[Material], list[Material]]:
    """Split off every fourth patient, in an order that their codes alone fix."""
    patients = sorted({*map(_patient, material)}, key=lambda p: hashlib.sha256(p.encode()).digest())
    if len(patients) < HELD_OUT_EVERY:
        raise DentalError(f"training needs reviewed results of 4 patients, not {len(patients)}")
    held = set(patients[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY])
    return [m for m in material if _patient(m) not in held], [
        m for m in material if _patient(m) in held
    ]


@dataclass
class Tuning:
    """One fine-tuning. Stopped and run again, it goes on where it was.

    Attributes
    ----------
    options
        The device, the starting weights, and the progress, which may raise to cancel.
    on_loss
        Called with a model's name and its loss, after each step.
    folder
        For the weights; by default among the user's methods.
    """

    name: str
    options: Options = field(default_factory=Options)
    steps: int = USUAL_STEPS
    on_loss: Callable[[str, float], None] = lambda model, loss: None
    listener: Listener = field(default_factory=Listener)
    folder: Path | None = None

    def run(self, results: Path, images: Path | None = None) -> str:
        """Train, measure on patients held out, and return the model card."""
        if not re.fullmatch(r"\w[\w-]{0,39}", self.name):
            raise DentalError(
                "a method's name has up to 40 letters, digits, hyphens or underscores"
            )
        taken = [*methods_for("cephalogram"), *methods_for("periapical")]
        if self.name.casefold() in map(str.casefold, taken):
            raise DentalError(f"there is a method '{self.name}' already; choose another name")
        started, material = time.monotonic(), reviewed_results(results, images, self.listener)
        if len({result.kind for result, _ in material}) > 1:
            raise DentalError(f"{results} mixes cephalograms and periapicals; train on one kind")
        base, (training, held) = find_method(material[0][0].kind, None), hold_out(material)
        folder = self.folder or user_folder(TRAINED_FOLDER) / self.name
        before = self._scores(base, held)  # first, so that a missing image is found at once
        models = self._train(base, training, folder)
        after = self._scores(replace(base, weights=folder), held)
        card = CARD.format(
            name=self.name,
            base=base.name,
            day=date.today(),
            count=len(training),
            patients=len({*map(_patient, training)}),
            models=", ".join(models),
            steps=self.steps,
            minutes=(time.monotonic() - started) / 60,
            device=choose_device(self.options.device),
            table=_table(before, after, len(held)),
            seen=len({row["number"] for row in before if row["seen"]}),
            fingerprints=", ".join(
                f"{m} {mark}" for m, mark in fingerprints(base.models, self.options.weights).items()
            ),
        )
        write_text(folder / "card.md", card)
        write_text(folder / TRAINED_FILE, json.dumps({"format": 1, "base": base.name}))
        return card

    def _scores(self, method: Method, held: list[Material]) -> list[dict[str, Any]]:
        rows = []
        for number, (result, read) in enumerate(held):
            self.options.progress(number / len(held), "Measuring on the patients held out")
            image = read().with_scale(result.scale) if result.scale else read()
            found: Any = run(method, image, Options(self.options.device, self.options.weights))
            common = {
                "number": number,
                "patient": _patient((result, read)),
                "seen": found.trained_on_image,
            }
            rows += [
                common | {"kind": s.kind, "unit": s.unit} | s.values
                for s in score(Marks.of(result), Marks.of(found))
            ]
        return rows

    def _train(self, base: Method, training: list[Material], folder: Path) -> list[str]:
        anatomy: Any = cephalograms if base.kind == "cephalogram" else periapicals
        quiet, prepared = Options(self.options.device, self.options.weights), []
        for number, pair in enumerate(training):
            self.options.progress(number / len(training), "Preparing the images")
            prepared.append(anatomy.prepare(*pair, quiet))
        steps = anatomy.steps(prepared)
        start = self._starting_folder(base, training, folder)
        common = Run(
            folder, "own", [r.image.sha256 for r, _ in training], choose_device(quiet.device), start
        )
        done = 0.0
        for step in steps:

            def report(share: float, loss: float, step: Any = step, done: float = done) -> None:
                self.on_loss(step.model, loss)
                total = sum(each.share for each in steps)
                self.options.progress((done + share * step.share) / total, f"Training {step.model}")

            if not (folder / f"{step.model}.safetensors").exists():
                count = max(1, round(self.steps * step.share))
                step.train(replace(common, steps=count, rate=step.rate, report=report))
            done += step.share
        # With its own copies of the rest, a method outlives an upgrade of the shipped weights.
        for model in set(base.models) - {step.model for step in steps}:
            shutil.copyfile(weights_file(model, start), folder / f"{model}.safetensors")
        return [step.model for step in steps]

    def _starting_folder(self, base: Method, training: list[Material], folder: Path) -> Path:
        """Return the starting weights, dropping what an unfinished run learned from other data."""
        described = repr(
            ([r for r, _ in training], self.steps, fingerprints(base.models, self.options.weights))
        )
        stamp, wanted = folder / "data.sha256", hashlib.sha256(described.encode()).hexdigest()
        folder.mkdir(parents=True, exist_ok=True)
        if not stamp.exists() or stamp.read_text() != wanted:
            for path in folder.rglob("*.safetensors"):
                path.unlink()
            write_text(stamp, wanted)
        return self.options.weights or SHIPPED


def _table(before: list[dict[str, Any]], after: list[dict[str, Any]], images: int) -> Table:
    def cell(rows: list[dict[str, Any]], metric: str) -> str:
        factor = 100 if metric == "same_grade" else 1
        return f"{bootstrap([factor * r[metric] for r in rows], [r['patient'] for r in rows]):.2f}"

    rows = [
        [f"{kind} {title}", cell(own, metric), cell(series(after, kind, metric)[title], metric)]
        for kind, metric in MEASURED
        for title, own in series(before, kind, metric).items()
    ]
    return Table(
        f"On {images} images of patients held out, with 95 % intervals",
        ["", "before", "after"],
        rows,
    )
