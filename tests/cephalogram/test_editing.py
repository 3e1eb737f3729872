import numpy as np
import pytest

import napari_dental as nd
from napari_dental.cephalogram import anatomy, editing
from napari_dental.cephalogram.following import make_follower


@pytest.fixture(scope="module", params=["gaussian", "dbm"])
def follower(request, head):
    return make_follower(request.param, head)


def nudge(tracing, name, offset, follower=None):
    return editing.move_landmark(
        tracing, name, np.add(tracing.landmarks[name].point, offset), follower
    )


def shifts(before, after, path):
    return np.subtract(after.paths[path], before.paths[path])


def test_neighbours_follow_and_other_structures_stay(tracing, follower):
    edited = nudge(tracing, "Go", [-20, 0], follower)
    movement = shifts(tracing, edited, "mandible")
    np.testing.assert_allclose(movement[16], [-20, 0], atol=0.002)
    assert -22 < movement[15, 0] < -6
    assert -22 < movement[17, 0] < -6
    assert edited.paths["maxilla"] == tracing.paths["maxilla"]
    assert edited.status == "edited"


def test_placed_points_never_move_again(tracing, follower):
    first = editing.move_vertex(
        tracing, "symphysis", 4, np.add(tracing.paths["symphysis"][4], 5), follower
    )
    second = nudge(first, "Gn", [4, 4], follower)
    third = nudge(second, "Pog", [15, 0], follower)
    assert third.paths["symphysis"][4] == first.paths["symphysis"][4]
    assert third.landmarks["Gn"] == second.landmarks["Gn"]


@pytest.mark.parametrize("name", ["Me", "Gn", "Go"])
def test_menton_stays_on_both_its_paths(tracing, follower, name):
    edited = nudge(tracing, name, [0, 15], follower)
    assert (
        edited.paths["symphysis"][10]
        == edited.paths["mandible"][27]
        == edited.landmarks["Me"].point
    )


def test_s_carries_the_sella(tracing, follower):
    movement = shifts(tracing, nudge(tracing, "S", [10, -6], follower), "cranial_base")
    np.testing.assert_allclose(movement[4:13], [[10, -6]] * 9, atol=0.002)


def test_without_following_only_the_point_moves(tracing):
    movement = nudge(tracing, "Go", [-20, 0]).shape() - tracing.shape()
    assert np.flatnonzero(movement.any(axis=1)).tolist() == anatomy.LANDMARK_ROWS["Go"]


def test_landmarks_keep_their_vertices_through_insertion_and_removal(tracing, follower):
    edited = editing.remove_vertex(tracing, "maxilla", 0)
    edited = editing.insert_vertex(
        editing.insert_vertex(edited, "maxilla", 0, (1, 2)), "maxilla", 0, (3, 4)
    )
    edited = nudge(edited, "A", [5, 5], follower)
    assert edited.paths["maxilla"][:2] == [(3, 4), (1, 2)]
    assert edited.paths["maxilla"][4] == edited.landmarks["A"].point
    with pytest.raises(nd.DentalError, match="landmark A"):
        editing.remove_vertex(edited, "maxilla", 4)


def test_a_point_that_is_not_locatable_can_be_placed_again(tracing):
    withdrawn = editing.mark_not_locatable(tracing, "A")
    assert withdrawn.measurements["ANB"].missing == ["A"]
    restored = editing.move_landmark(withdrawn, "A", tracing.landmarks["A"].point)
    assert restored.missing == {}
    assert restored.measurements["ANB"].value == tracing.measurements["ANB"].value
