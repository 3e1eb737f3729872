"""Two tracings of one patient laid over each other, and what changed between them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.analyses.measuring import Measurement
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, affine, transform
from napari_dental.radiograph.image import Radiograph

# From the sella's front wall along the cribriform plate, in millimetres from S toward N.
# It stops short of the frontal sinus and nasion, which grow.
STABLE_REGION_MM = ((2.0, 48.0), (-15.0, 9.0))
REGISTRATION_STEP_MM = 0.25
MIN_CORRELATION = 0.3
AT_PATIENT = {"ruler", "dicom-calibrated", "dicom-magnification"}


@dataclass(frozen=True, eq=False)
class Superimposition:
    """A later tracing laid on an earlier one, by rotation and shift alone.

    Attributes
    ----------
    matrix
        Maps the later image's ``[x, y]`` pixels to the earlier one's.
    movements
        Each landmark's movement in millimetres: forward along the earlier S-N line, and down.
    changes
        Each measurement, later minus earlier.
    """

    method: str
    matrix: Array
    movements: dict[str, tuple[float, float]]
    changes: dict[str, Measurement]


def _to_sn_frame(tracing: Tracing) -> Array:
    """Map pixels to millimetres with S at the origin and N toward +x."""
    name = tracing.image.name
    if tracing.spacing_mm is None:
        raise DentalError(f"{name} has no scale; superimposition needs one for both images")
    if not {"S", "N"} <= tracing.landmarks.keys():
        raise DentalError(f"{name} lacks S or N, which superimposition needs")
    to_mm = affine(scale=tracing.spacing_mm[1]) @ tracing.to_standard
    sella, nasion = transform(to_mm, [tracing.landmarks[name].point for name in ("S", "N")])
    tilt = float(np.angle((nasion - sella) @ [1, 1j], deg=True))
    return affine(degrees=-tilt) @ affine(shift=-sella) @ to_mm


def _detail(image: Radiograph, to_frame: Array, margin_mm: float) -> tuple[Array, Array]:
    """Return the stable region's fine structure, and the matrix from its pixels to millimetres."""
    (left, right), (top, bottom) = np.add(STABLE_REGION_MM, [-margin_mm, margin_mm])
    to_mm = affine(scale=REGISTRATION_STEP_MM, shift=[left, top])
    # Sampled twice as finely and then averaged, against aliasing.
    grid = np.mgrid[
        top : bottom : REGISTRATION_STEP_MM / 2, left : right : REGISTRATION_STEP_MM / 2
    ]
    x, y = np.moveaxis(transform(np.linalg.inv(to_frame), np.moveaxis(grid[::-1], 0, -1)), -1, 0)
    fine = ndimage.map_coordinates(image.pixels, [y, x], np.float64, order=1, mode="nearest")
    detail = ndimage.gaussian_filter(fine, 2.5) - ndimage.gaussian_filter(fine, 14)
    return detail[::2, ::2], to_mm


def _register(images: tuple[Radiograph, Radiograph], frames: tuple[Array, Array]) -> Array:
    """Return the rigid motion, later to earlier, that best correlates the cranial bases."""
    fixed, fixed_to_mm = _detail(images[0], frames[0], margin_mm=0)
    moving, moving_to_mm = _detail(images[1], frames[1], margin_mm=8)
    grid = np.indices(fixed.shape).reshape(2, -1).T[:, ::-1]

    def mismatch(pose: Array) -> float:
        to_moving = np.linalg.inv(moving_to_mm) @ affine(degrees=pose[0], shift=pose[1:])
        seen = ndimage.map_coordinates(
            moving, transform(to_moving @ fixed_to_mm, grid).T[::-1], order=1
        )
        return -abs(np.corrcoef(seen, fixed.ravel())[0, 1])  # either polarity

    rough = optimize.brute(mismatch, [(-4, 4), (-3, 3), (-3, 3)], Ns=7, finish=None)
    simplex = rough + np.vstack([np.zeros(3), 0.5 * np.eye(3)])
    best = optimize.minimize(
        mismatch, rough, method="Nelder-Mead", options={"initial_simplex": simplex, "xatol": 0.01}
    )
    if not -best.fun > MIN_CORRELATION:
        raise DentalError("the cranial bases do not match; are both images of the same patient?")
    return np.linalg.inv(affine(degrees=best.x[0], shift=best.x[1:]))


def superimpose(
    earlier: Tracing,
    later: Tracing,
    images: tuple[Radiograph, Radiograph] | None = None,
    analyses: Analyses | None = None,
) -> Superimposition:
    """Lay ``later`` on ``earlier``: on S-N at S, or, given both images, on the cranial base."""
    frames = _to_sn_frame(earlier), _to_sn_frame(later)
    sources = {earlier.spacing_source, later.spacing_source}
    if "dicom-detector" in sources and sources & AT_PATIENT:
        raise DentalError(
            "one scale is at the detector and the other at the patient, so enlargement would "
            "pass for growth; set both from the ruler"
        )
    onto = frames[1] if images is None else _register(images, frames) @ frames[1]
    movements = {}
    for name, landmark in earlier.landmarks.items():
        if name in later.landmarks:
            moved = transform(onto, later.landmarks[name].point) - transform(
                frames[0], landmark.point
            )
            movements[name] = (float(moved[0]), float(moved[1]))
    before, after = earlier.measure(analyses), later.measure(analyses)
    return Superimposition(
        "S-N" if images is None else "cranial base",
        np.linalg.inv(frames[0]) @ onto,
        movements,
        {name: _change(before[name], after[name]) for name in before},
    )


def _change(before: Measurement, after: Measurement) -> Measurement:
    return Measurement(
        value=None if before.value is None or after.value is None else after.value - before.value,
        unit=before.unit,
        error=float(np.hypot(before.error or 0, after.error or 0)) or None,
        model_labelled=sorted({*before.model_labelled, *after.model_labelled}),
        missing=sorted({*before.missing, *after.missing}),
    )
