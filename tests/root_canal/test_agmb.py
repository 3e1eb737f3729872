import pytest
import torch

from napari_dental.root_canal.agmb import HEADS, PAPER, AGMBTransformer, GroupAttention


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def test_windows_are_spatial_neighbourhoods():
    features = torch.randn(1, 8, 12, 16, requires_grad=True)
    GroupAttention(8, 4)(features)[0, :, 5, 10].sum().backward()
    expected = torch.zeros(12, 16, dtype=torch.bool)
    expected[4:8, 8:12] = True
    assert torch.equal(features.grad[0].abs().sum(0) > 0, expected)


@torch.no_grad()
def test_attention_equals_the_formula_with_relative_positions():
    attention, features = GroupAttention(8, 4), torch.randn(1, 8, 4, 4)
    queries, keys, values = attention.project(features)[0].reshape(3, HEADS, 2, 4, 4)
    query, cells = queries[1, :, 3, 1], [(y, x) for y in range(4) for x in range(4)]
    logits = [
        query @ (keys[1, :, y, x] + attention.row_codes[y] + attention.column_codes[x + 2]) / 2**0.5
        for y, x in cells
    ]
    expected = values[1].flatten(1) @ torch.stack(logits).softmax(0)
    torch.testing.assert_close(attention(features)[0, 2:4, 3, 1], expected)


def test_every_parameter_and_so_the_fusion_scores_get_a_gradient():
    network = AGMBTransformer()
    network(torch.randn(3, 3, 128, 128)).square().sum().backward()
    assert [name for name, p in network.named_parameters() if not p.grad.any()] == []


@torch.no_grad()
def test_an_output_does_not_depend_on_the_rest_of_the_batch():
    network = AGMBTransformer()
    crops = torch.randn(4, 3, 128, 128) * torch.arange(1, 5)[:, None, None, None]
    for _ in range(20):  # untrained batch norms would hide the differences between images
        network(crops)
    together = network.eval()(crops)
    torch.testing.assert_close(
        torch.cat([network(crop[None]) for crop in crops]), together, atol=1e-4, rtol=0
    )
    assert together.std(0).min() > 1e-2


def test_the_papers_size():
    with torch.device("meta"):
        network = AGMBTransformer(PAPER)
        crops = torch.empty(2, 3, 128, 128)
        assert network.shared(crops).shape == (2, 1024, 32, 32)
        assert network(crops).shape == (2, 3)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(31e6, rel=0.1)
