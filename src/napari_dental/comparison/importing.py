"""Other people's labels as accepted results, to review, teach with or train on."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from napari_dental.batch.outputs import Outputs
from napari_dental.batch.sources import Source, find_images
from napari_dental.batch.summary import Listener, Summary, work_through
from napari_dental.cephalogram import anatomy, editing
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.comparison.folders import read_side
from napari_dental.comparison.label_files import LabelReader, image_key
from napari_dental.comparison.marks import Line, Marks
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, resample, within
from napari_dental.methods import grade
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.locations import remember
from napari_dental.radiograph.reading import read
from napari_dental.result import SUFFIX, ImageInfo, as_point
from napari_dental.root_canal.apical_curve import APEX, LANDMARK_COUNT, boundary_landmarks
from napari_dental.root_canal.grading import Grading


def to_result(marks: Marks, image: Radiograph, reader: str) -> Tracing | Grading:
    """Return the marks that have our names as a result on their image."""
    places = [*marks.points.values(), *(root.tip for root in marks.roots)]
    if places and within(places, image.shape).mean() < 0.5:
        raise DentalError(f"most points lie outside {image.name}; are they for another size?")
    result = _grading(marks, image, reader) if marks.roots else _tracing(marks, image)
    remember(image.sha256, image.path)
    return result.reviewed("accepted", reader)


def _vertices(line: Line, count: int) -> Array:
    return resample(line.points, count + line.closed)[:count]


def _tracing(marks: Marks, image: Radiograph) -> Tracing:
    tracing = marks.tracing(ImageInfo(name=image.name, shape=image.shape, sha256=image.sha256))
    for name, path in anatomy.PATHS.items():
        if name in marks.lines:
            # One more than our own count, so that no vertex is taken for ours of that number.
            points = [as_point(point) for point in _vertices(marks.lines[name], path.count + 1)]
            tracing = editing.redraw_path(tracing, name, points)
    if not tracing.landmarks and not tracing.paths:
        raise DentalError("no label has one of our names; give a name mapping")
    tracing = tracing.replace(pixel_aspect=image.aspect)
    return tracing.with_scale(image.scale) if image.scale else tracing


def _grading(marks: Marks, image: Radiograph, reader: str) -> Grading:
    """Take each root's tip, and its apex, outline and grade; the model supplies those lacking."""
    from napari_dental.root_canal.editing import RootEditor  # imports torch

    editor, grading = RootEditor.for_image(image), grade(image).replace(roots=[], warnings=[])
    for index, root in enumerate(marks.roots):
        if root.curve and not root.curve.closed:
            outline = boundary_landmarks(_vertices(root.curve, LANDMARK_COUNT))
            grading = editor.add_outlined_root(grading, np.array(root.tip), outline)
        else:
            grading = editor.add_root(grading, root.tip)
        if root.apex:
            grading = editor.move_landmarks(grading, index, {APEX: root.apex})
        if root.grade:
            own = grading.overruled(grading.roots[index], root.grade, reader)
            grading = grading.with_roots([*grading.roots[:index], own])
    return grading


def import_labels(
    labels: Path, images: Path, out: Path, reader: LabelReader, listener: Listener
) -> Summary:
    """Write a result for each labelled image under ``images``; no file is replaced."""
    side, outputs, by_key = read_side(labels, reader, listener), Outputs(out), defaultdict(list)
    for source in find_images([images]):
        by_key[image_key(source.path.name)].append(source.path)
    outputs.open()
    upcoming = iter(side.marks)

    def convert(_: Source) -> str:
        marks = next(upcoming)
        if len(paths := by_key[image_key(marks.image)]) != 1:
            raise DentalError(f"{len(paths)} images under {images} have this name")
        image = read(paths[0])
        if reader.spacing and image.scale is None:
            image = image.with_spacing(reader.spacing)
        if (target := out / f"{paths[0].stem}{SUFFIX}").exists():
            raise DentalError(f"{target.name} exists already")
        to_result(marks, image, side.name).save(target)
        return "new"

    summary = work_through(
        [Source(Path(m.image), m.image) for m in side.marks], convert, out, listener
    )
    summary.failed += side.failed
    return summary
