import numpy as np
import pytest
from scipy.special import softmax

from sigjax.kernels.matching import MAX_POINTS, SHIFT_COSTS, Points, matcher
from sigjax.kernels.patterns import pool_patterns, stack_pooler


def random_points(rng, *shape):
    looks = rng.integers(-127, 128, (*shape, 12)).astype(np.int8)
    return Points(looks, rng.normal(size=(*shape, 2)).astype(np.float32))


@pytest.mark.parametrize("jitted", [False, True])
@pytest.mark.parametrize("count", [5, MAX_POINTS])
def test_partners_are_those_of_a_plain_search(count, jitted):
    rng = np.random.default_rng(count)
    questioned, references = (
        random_points(rng, count),
        [random_points(rng, count) for _ in range(3)],
    )
    found = matcher(references, jitted)(questioned)
    assert found.partners.shape == (3, 2, count)
    asked = questioned.looks / np.linalg.norm(questioned.looks, axis=1, keepdims=True)
    for row, (looks, places) in enumerate(references):
        unlike = 1 - asked @ (looks / np.linalg.norm(looks, axis=1, keepdims=True)).T
        costs = unlike + (questioned.places[:, None] - places) ** 2 @ SHIFT_COSTS
        for side, (cost, gap) in enumerate([(costs, unlike), (costs.T, unlike.T)]):
            chosen = np.arange(count), np.asarray(found.partners[row, side])
            np.testing.assert_allclose(cost[chosen], cost.min(axis=1), atol=2e-4)
            np.testing.assert_allclose(found.distances[row, side] ** 2, gap[chosen], atol=1e-5)


def test_shuffled_points_find_themselves():
    rng = np.random.default_rng(0)
    points, order = random_points(rng, MAX_POINTS), rng.permutation(MAX_POINTS)
    found = matcher([Points(points.looks[order], points.places[order])])(points)
    np.testing.assert_array_equal(found.partners[0], [np.argsort(order), order])
    np.testing.assert_allclose(found.distances, 0, atol=1e-6)


def test_too_many_points_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="at most"):
        matcher([random_points(rng, MAX_POINTS + 1)])


def test_pooling_agrees_with_its_formula():
    rng = np.random.default_rng(0)
    points, values, sought, regions = (
        rng.normal(size=shape).astype(np.float32) for shape in ((30, 6), 30, (6, 20), (6, 4))
    )
    best = (points @ sought).max(axis=0)
    expected = np.r_[(best - best.mean()) / best.std(), values @ softmax(points @ regions, axis=0)]
    np.testing.assert_allclose(pool_patterns(points, values, sought, regions), expected, atol=1e-5)
    (jitted,) = stack_pooler()(points[None], values[None], sought, regions)
    np.testing.assert_allclose(jitted, expected, atol=1e-5)
