"""The landmarks, paths and structures of a tracing.

Models hold a whole head as one ``(POINT_COUNT, 2)`` *shape*: every path's vertices in the
order of ``PATHS``, then the landmarks that lie on no path.
"""

from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

CLINICIAN_LANDMARKS = {
    "S": "sella: the centre of the pituitary fossa",
    "N": "nasion: the front end of the frontonasal suture",
    "Or": "orbitale: the lowest point of the orbit's rim",
    "Po": "porion: the top of the bony ear canal",
    "A": "point A: the deepest point of the maxilla's front, below the nasal spine",
    "B": "point B: the deepest point of the mandible's front, above the chin",
    "Pog": "pogonion: the bony chin's most forward point",
    "Me": "menton: the bottom of the symphysis",
    "Gn": "gnathion: on the chin, halfway between Pog and Me",
    "Go": "gonion: the corner of the jaw's angle, on the bone",
    "L1": "the edge of the most forward lower incisor",
    "U1": "the edge of the most forward upper incisor",
    "UL": "the upper lip's most forward point",
    "LL": "the lower lip's most forward point",
    "Sn": "subnasale: the corner between nose and upper lip",
    "Pog_soft": "soft-tissue pogonion: the front of the chin's skin",
    "PNS": "posterior nasal spine: the back end of the hard palate",
    "ANS": "anterior nasal spine: the front end of the nasal floor",
    "Ar": "articulare: where the back of the condyle's neck crosses the skull base",
}
MODEL_LABELLED_LANDMARKS = {
    "Ba": "basion: the front rim of the foramen magnum",
    "Pt": "pterygoid point: the top rear of the pterygomaxillary fissure",
    "Co": "condylion: the top rear of the condyle",
    "N_soft": "soft-tissue nasion: the deepest skin point above the nose",
    "Pn": "pronasale: the nose's tip",
    "U1_apex": "the root tip of the upper incisor",
    "L1_apex": "the root tip of the lower incisor",
    "U6": "the mesiobuccal cusp of the upper first molar",
    "L6": "the mesiobuccal cusp of the lower first molar",
}
LANDMARKS = CLINICIAN_LANDMARKS | MODEL_LABELLED_LANDMARKS

REAR_LANDMARKS = ("S", "Po", "Ar", "Go", "Ba", "Co", "Pt", "PNS")
# The mean distance between the two clinicians' points, over the challenge's 300 images.
CLINICIANS_APART_MM = {
    "S": 0.9,
    "N": 1.6,
    "Or": 3.3,
    "Po": 3.6,
    "A": 3.4,
    "B": 3.1,
    "Pog": 1.3,
    "Me": 1.3,
    "Gn": 1.0,
    "Go": 3.1,
    "L1": 0.7,
    "U1": 0.5,
    "UL": 3.1,
    "LL": 2.4,
    "Sn": 1.7,
    "Pog_soft": 7.9,
    "PNS": 1.5,
    "ANS": 2.0,
    "Ar": 2.5,
}

CONVENTIONS = (
    "The model follows the mean of the two ISBI 2015 clinicians. A often lies 3-4 mm in front "
    "of the visible bone edge. Po is anatomical (the ear canal, not the ear rod). Go lies on "
    "the bone, not where the tangents cross."
)


@dataclass(frozen=True)
class PathDefinition:
    """A contour: its structure, its vertex count and the landmarks among its vertices."""

    structure: str
    count: int
    landmarks: dict[str, int] = field(default_factory=dict)
    closed: bool = False


PATHS = {
    "nasion": PathDefinition("nasion", 13, {"N": 5}),
    "orbit": PathDefinition("orbitale", 11, {"Or": 8}),
    "upper_incisor": PathDefinition("upper_incisor", 18, {"U1": 0, "U1_apex": 9}, closed=True),
    "maxilla": PathDefinition("upper_incisor", 25, {"A": 3, "ANS": 6, "PNS": 15}),
    "lower_incisor": PathDefinition("lower_incisor", 18, {"L1": 0, "L1_apex": 9}, closed=True),
    "symphysis": PathDefinition("lower_incisor", 21, {"B": 2, "Pog": 6, "Gn": 8, "Me": 10}),
    "upper_molar": PathDefinition("upper_molar", 18, {"U6": 4}, closed=True),
    "lower_molar": PathDefinition("lower_molar", 18, {"L6": 4}, closed=True),
    "porion": PathDefinition("porion", 8, {"Po": 0}, closed=True),
    "pterygomaxillary_fissure": PathDefinition("pterygoid", 11, {"Pt": 5}, closed=True),
    "cranial_base": PathDefinition("sella_basion", 29, {"Ba": 23}),
    "mandible": PathDefinition("mandible", 28, {"Co": 5, "Ar": 8, "Go": 16, "Me": 27}),
    "upper_profile": PathDefinition("profile", 28, {"N_soft": 6, "Pn": 14, "Sn": 19, "UL": 23}),
    "lower_profile": PathDefinition("profile", 18, {"LL": 5}),
}
FREE_LANDMARKS = {"S": "sella_basion", "Pog_soft": "profile"}
STRUCTURES = tuple(dict.fromkeys(path.structure for path in PATHS.values()))

_STARTS = list(accumulate((path.count for path in PATHS.values()), initial=0))
VERTEX_COUNT = _STARTS[-1]
POINT_COUNT = VERTEX_COUNT + len(FREE_LANDMARKS)

PATH_ROWS = {name: np.arange(_STARTS[i], _STARTS[i + 1]) for i, name in enumerate(PATHS)}
STRUCTURE_ROWS = {
    structure: np.concatenate([PATH_ROWS[n] for n, p in PATHS.items() if p.structure == structure])
    for structure in STRUCTURES
}
# Me lies on two paths, so a landmark can have more than one row.
LANDMARK_ROWS = {
    name: [int(PATH_ROWS[n][p.landmarks[name]]) for n, p in PATHS.items() if name in p.landmarks]
    or [VERTEX_COUNT + list(FREE_LANDMARKS).index(name)]
    for name in LANDMARKS
}
CLINICIAN_ROWS = np.array([LANDMARK_ROWS[name][0] for name in CLINICIAN_LANDMARKS])
SELLA_ROWS = PATH_ROWS["cranial_base"][4:13]
COLUMELLA_VERTEX = ("upper_profile", 17)


def label_side(landmark: str, facing: str) -> str:
    """Return the side of a landmark on which its name covers no other."""
    if landmark in ("S", "Co", "Pt", "U6", "ANS"):
        return "above"
    if landmark in ("Or", "L6", "Me"):
        return "below"
    behind = landmark in ("N", "Po", "Ar", "Ba", "Go", "PNS", "L1", "U1_apex", "L1_apex", "Pog")
    return "left" if behind == (facing == "right") else "right"
