"""Other people's names for our landmarks and contours."""

from pathlib import Path
from typing import Self

from napari_dental.cephalogram import anatomy
from napari_dental.formats.csv_reading import letters, read_table

_HEADINGS = {"from": "from", "theirs": "from", "to": "to", "ours": "to"}
_USUAL = {
    "S": ("sella", "sella turcica"),
    "N": ("Na",),
    "Or": ("orbitale",),
    "A": ("point A", "A point", "subspinale"),
    "B": ("point B", "B point", "supramentale"),
    "Pog": ("pogonion", "Pg"),
    "Me": ("menton",),
    "Gn": ("gnathion",),
    "Go": ("gonion",),
    "L1": ("lower incisal incision", "incision inferius"),
    "U1": ("upper incisal incision", "incision superius"),
    "UL": ("upper lip", "labrale superius"),
    "LL": ("lower lip", "labrale inferius"),
    "Sn": ("subnasale",),
    "Pog_soft": ("soft tissue pogonion",),
    "PNS": ("posterior nasal spine",),
    "ANS": ("anterior nasal spine",),
    "Ar": ("articulare",),
    "Ba": ("basion",),
    "Co": ("condylion",),
    "Pn": ("pronasale",),
}
# A contour has these names too, so they mean the landmark only for a single point.
POINT_NAMES = {"nasion": "N", "porion": "Po"}


def _key(name: str) -> str:
    """Ignore case and punctuation, but for the prime that marks a soft-tissue point."""
    return letters(
        name.replace("'", "soft")
        .replace("\N{PRIME}", "soft")
        .replace("\N{RIGHT SINGLE QUOTATION MARK}", "soft")
    )


class Names:
    """Translates by a user's mapping first, then by the usual spellings."""

    def __init__(self, mapping: dict[str, str] | None = None) -> None:
        self._ours = {_key(name): name for name in (*anatomy.LANDMARKS, *anatomy.PATHS)}
        self._ours |= {_key(other): name for name, others in _USUAL.items() for other in others}
        self._mapping = {_key(theirs): ours for theirs, ours in (mapping or {}).items()}

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """Read a table with the columns ``from`` and ``to``."""
        mapping: dict[str, str] = {}
        rows = read_table(path, lambda h: _HEADINGS.get(letters(h)), ("from",)) if path else ()
        for record in rows:
            theirs, ours = record.cells["from"], record.cells.get("to")
            if not (theirs and ours):
                raise record.error("both 'from' and 'to' are needed")
            if mapping.setdefault(_key(theirs), ours) != ours:
                raise record.error(f"'{theirs}' already has another name")
        return cls(mapping)

    def translate(self, name: str, is_point: bool = False) -> str:
        """Return our name, or else the name as it is."""
        name = self._mapping.get(_key(name), name)
        name = self._ours.get(_key(name), name.strip())
        return POINT_NAMES.get(name, name) if is_point else name
