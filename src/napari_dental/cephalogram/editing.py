"""A person's corrections. Each function returns a new tracing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import bounds_centre
from napari_dental.cephalogram.tracing import NOT_LOCATABLE, Landmark, Structure, Tracing
from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.result import SAME_PX, Point, as_point

# Given a path's name and the offsets of its clamped rows, returns the offsets of all its rows.
Follower = Callable[[Tracing, str, dict[int, Array]], Array]

_LANDMARK_AT = {row: name for name, rows in anatomy.LANDMARK_ROWS.items() for row in rows}


def move_landmark(
    tracing: Tracing, name: str, point: Sequence[float], follower: Follower | None = None
) -> Tracing:
    """Place a landmark, which may have been missing; with a follower, its paths follow."""
    x, y = as_point(point)
    landmarks = tracing.landmarks | {name: Landmark(x=x, y=y, placed=True)}
    rows, shape = anatomy.LANDMARK_ROWS[name], tracing.shape()
    pulls = {row: [x, y] - shape[row] for row in rows if np.isfinite(shape[row]).all()}
    if name == "S" and follower and pulls:
        free = set(anatomy.SELLA_ROWS.tolist()) - _placed_rows(tracing)
        pulls |= dict.fromkeys(free, pulls[rows[0]])
    moved = _pull(tracing, pulls, follower)
    return moved.replace(
        landmarks={
            other: landmarks[name] if other == name else moved.landmarks[other]
            for other in anatomy.LANDMARKS
            if other in landmarks
        },
        missing={other: why for other, why in tracing.missing.items() if other != name},
    )


def confirm_landmark(tracing: Tracing, name: str) -> Tracing:
    """Record that a person agrees with a landmark where it stands."""
    return move_landmark(tracing, name, tracing.landmarks[name].point)


def mark_not_locatable(tracing: Tracing, name: str) -> Tracing:
    """Withdraw a landmark, and with it the measurements that need it."""
    return tracing.replace(
        landmarks={other: mark for other, mark in tracing.landmarks.items() if other != name},
        missing=tracing.missing | {name: NOT_LOCATABLE},
        status="edited",
    )


def move_vertex(
    tracing: Tracing,
    path: str,
    index: int,
    point: Sequence[float],
    follower: Follower | None = None,
) -> Tracing:
    """Place one vertex of a path; a landmark on that vertex moves with it."""
    if name := _landmark_on(tracing, path, index):
        return move_landmark(tracing, name, point, follower)
    vertex_id = _vertices(tracing, path)[index][1]
    if vertex_id is not None:
        offset = np.subtract(point, tracing.paths[path][index])
        tracing = _pull(tracing, {int(anatomy.PATH_ROWS[path][vertex_id]): offset}, follower)
    vertices = _vertices(tracing, path)
    vertices[index] = (as_point(point), vertex_id, True)
    return _with_path(tracing, path, vertices)


def insert_vertex(tracing: Tracing, path: str, index: int, point: Sequence[float]) -> Tracing:
    """Add a vertex before position ``index``."""
    vertices = _vertices(tracing, path)
    vertices.insert(index, (as_point(point), None, True))
    return _with_path(tracing, path, vertices)


def remove_vertex(tracing: Tracing, path: str, index: int) -> Tracing:
    """Remove a vertex that carries no landmark."""
    if name := _landmark_on(tracing, path, index):
        raise DentalError(f"that vertex is the landmark {name}; mark it as not locatable first")
    vertices = _vertices(tracing, path)
    del vertices[index]
    return _with_path(tracing, path, vertices if len(vertices) > 1 else [])


def redraw_path(tracing: Tracing, path: str, points: Sequence[Point]) -> Tracing:
    """Give a path the vertices that it has in another program; those unmoved stay as they were."""
    old = _vertices(tracing, path) if path in tracing.paths else []
    if len(points) == len(old):
        for index, ((before, _, _), point) in enumerate(zip(old, points, strict=True)):
            if math.dist(before, point) > SAME_PX:
                tracing = move_vertex(tracing, path, index, point)
        return tracing
    whole = not old and len(points) == anatomy.PATHS[path].count
    vertices = [
        next(
            (vertex for vertex in old if math.dist(vertex[0], point) <= SAME_PX),
            (as_point(point), index if whole else None, True),
        )
        for index, point in enumerate(points)
    ]
    return _with_path(tracing, path, vertices if len(vertices) > 1 else [])


def remove_path(tracing: Tracing, path: str) -> Tracing:
    """Remove a contour; its landmarks stay."""
    return _with_path(tracing, path, [])


Vertex = tuple[Point, int | None, bool]


def _vertices(tracing: Tracing, path: str) -> list[Vertex]:
    """Return each vertex's position, its id, and whether a person placed it."""
    structure = tracing.structures[anatomy.PATHS[path].structure]
    pairs = zip(structure.paths[path], structure.ids(path), strict=True)
    return [(*pair, i in structure.placed.get(path, [])) for i, pair in enumerate(pairs)]


def _landmark_on(tracing: Tracing, path: str, index: int) -> str | None:
    vertex_id = _vertices(tracing, path)[index][1]
    name = None if vertex_id is None else _LANDMARK_AT.get(int(anatomy.PATH_ROWS[path][vertex_id]))
    return name if name in tracing.landmarks else None


def _placed_rows(tracing: Tracing) -> set[int]:
    rows = {
        int(anatomy.PATH_ROWS[path][vertex_id])
        for path in tracing.paths
        for _, vertex_id, placed in _vertices(tracing, path)
        if placed and vertex_id is not None
    }
    placed_marks = [name for name, landmark in tracing.landmarks.items() if landmark.placed]
    return rows.union(*(anatomy.LANDMARK_ROWS[name] for name in placed_marks))


def _pull(tracing: Tracing, pulls: dict[int, Array], follower: Follower | None) -> Tracing:
    """Shift the pulled rows, and let the rest of their paths follow."""
    offsets = dict(pulls)
    if follower:
        held = dict.fromkeys(_placed_rows(tracing), np.zeros(2))
        waiting = [path for path in tracing.paths if pulls.keys() & set(anatomy.PATH_ROWS[path])]
        for path in waiting:
            rows = anatomy.PATH_ROWS[path].tolist()
            clamps = {row: offset for row, offset in (held | offsets).items() if row in rows}
            offsets |= dict(zip(rows, follower(tracing, path, clamps), strict=True)) | clamps
            # A landmark that two paths share passes the movement on to the other.
            for name in anatomy.PATHS[path].landmarks:
                own = next(row for row in anatomy.LANDMARK_ROWS[name] if row in rows)
                offsets |= dict.fromkeys(anatomy.LANDMARK_ROWS[name], offsets[own])
                shared = [
                    other for other in tracing.paths if name in anatomy.PATHS[other].landmarks
                ]
                waiting += [other for other in shared if other not in waiting]

    for path in tracing.paths:
        rows = anatomy.PATH_ROWS[path].tolist()
        if offsets.keys() & rows:
            vertices = [
                (p if i is None else as_point(np.add(p, offsets.get(rows[i], 0))), i, placed)
                for p, i, placed in _vertices(tracing, path)
            ]
            tracing = _with_path(tracing, path, vertices)
    landmarks = dict(tracing.landmarks)
    for name, landmark in landmarks.items():
        if (row := anatomy.LANDMARK_ROWS[name][0]) in offsets:
            x, y = as_point(landmark.point + offsets[row])
            landmarks[name] = landmark.replace(x=x, y=y)
    return tracing.replace(landmarks=landmarks, status="edited")


def _with_path(tracing: Tracing, path: str, vertices: list[Vertex]) -> Tracing:
    """Replace a path, or with no vertices remove it, and centre its structure's box again."""
    name = anatomy.PATHS[path].structure
    old = tracing.structures.get(name)
    if old is None:
        bounds = np.array([point for point, _, _ in vertices] or [(0.0, 0.0)])
        old = Structure(box=(*as_point(bounds.min(0)), *as_point(bounds.max(0))), paths={})
    ids = [vertex_id for _, vertex_id, _ in vertices]
    whole = ids == list(range(anatomy.PATHS[path].count))
    changed: dict[str, dict[str, Any]] = {
        "paths": old.paths | {path: [point for point, _, _ in vertices]},
        "vertex_ids": old.vertex_ids | {path: [] if whole else ids},
        "placed": old.placed | {path: [i for i, (_, _, placed) in enumerate(vertices) if placed]},
    }
    fields = {field: {k: v for k, v in value.items() if v} for field, value in changed.items()}
    structures = dict(tracing.structures)
    if fields["paths"]:
        corners = np.reshape(old.box, (2, 2))
        corners += bounds_centre(np.concatenate(list(fields["paths"].values()))) - corners.mean(0)
        structures[name] = Structure(box=(*as_point(corners[0]), *as_point(corners[1])), **fields)
    else:
        structures.pop(name, None)
    return tracing.replace(structures=structures, status="edited")
