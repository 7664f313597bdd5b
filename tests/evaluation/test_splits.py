import dataclasses

import numpy as np
import pytest

from sigjax.data.synthetic_features import synthetic_features, synthetic_features_like
from sigjax.errors import InputError
from sigjax.evaluation.learning import learning_pairs
from sigjax.evaluation.protocols import protocol_for
from sigjax.evaluation.splits import generator, second_names, shared_writers, split_writers
from sigjax.evaluation.trials import Attempt, draw_trials


@pytest.mark.parametrize(
    ("family", "train", "test", "pairs", "references", "questioned"),
    [
        ("gpds", 581, 300, 52_871, 12, [10, 10, 0, 10]),
        ("brazilian", 108, 60, 46_980, 30, [10, 10, 10, 10]),
        ("mcyt", 37, 38, 37 * 45, 10, [5, 15, 0, 10]),
        ("cedar", 27, 28, 27 * 91, 12, [10, 10, 0, 10]),
    ],
)
def test_the_papers_counts(family, train, test, pairs, references, questioned):
    dataset = synthetic_features_like(family, dimensions=4)
    protocol = protocol_for(dataset)
    split = split_writers(dataset, protocol, 0, 0)
    assert (len(split.train), len(split.test)) == (train, test)

    left, right, labels = learning_pairs(dataset, split.train, protocol.learning, generator(0))
    assert np.bincount(labels).tolist() == [pairs, pairs]
    assert ((dataset.writers[left] == dataset.writers[right]) == labels).all()
    assert not dataset.kinds[np.r_[left, right]].any()
    assert set(dataset.writers[np.r_[left, right]]) == set(split.train)

    trials = draw_trials(dataset, split.test, protocol, generator(0))
    assert trials.references.shape == (test, references)
    assert (np.bincount(trials.kinds) == test * np.array(questioned)).all()
    random = trials.kinds == Attempt.RANDOM
    assert ((dataset.writers[trials.questioned] != trials.writers[trials.claims]) == random).all()
    assert (dataset.kinds[trials.questioned] == np.where(random, 0, trials.kinds)).all()
    assert set(dataset.writers[trials.questioned]) == set(split.test)
    questioned_rows, reference_rows, _ = trials.pairs()
    assert (questioned_rows != reference_rows).all()
    assert np.ptp(np.sort(trials.references), axis=1).mean() > references  # not the first few


def test_each_reference_meets_other_writers_of_its_own():
    dataset = synthetic_features(writers=40, dimensions=4)
    left, right, labels = learning_pairs(dataset, dataset.writer_ids, 14, generator(0))
    met = [frozenset(dataset.writers[right[(left == row) & (labels == 0)]]) for row in set(left)]
    assert {len(writers) for writers in met} == {7}
    assert len(set(met)) > 0.99 * len(met)


@pytest.mark.parametrize(("genuine", "counts"), [(5, (5, 2)), (9, (9, 4)), (40, (14, 12))])
def test_any_other_set_gets_counts_that_fit_and_equal_classes(genuine, counts):
    dataset = synthetic_features(writers=10, genuine=genuine, dimensions=4)
    protocol = protocol_for(dataset)
    assert (protocol.learning, protocol.references) == counts
    labels = learning_pairs(dataset, dataset.writer_ids, protocol.learning, generator(0)).labels
    assert labels.mean() == 0.5


def test_five_by_two_folds_swap_sides_and_share_out_the_testable_writers():
    dataset = synthetic_features(writers=21, dimensions=4)
    protocol = protocol_for(dataset)
    splits = [split_writers(dataset, protocol, 3, replication) for replication in range(10)]
    assert [split[::-1] for split in splits[::2]] == splits[1::2]
    assert len({tuple(split.test) for split in splits}) == 10

    seen = dataset.writer_ids[4:]
    for replication in range(10):
        train, test = split_writers(dataset, protocol, 3, replication, untestable=seen)
        assert len(test) == 2
        assert not set(test) & {*train, *seen}


def test_writers_with_too_few_signatures_are_listed_until_too_few_remain():
    dataset = synthetic_features(writers=3, skilled=0, dimensions=4)
    protocol = protocol_for(dataset)
    dataset = dataset.take(np.arange(10, len(dataset) - 11))  # 14, 24 and 13 signatures
    trials = draw_trials(dataset, ["1", "2", "3"], protocol, generator(0))
    assert "3" not in trials.writers
    assert np.bincount(trials.claims[trials.kinds == Attempt.GENUINE]).tolist() == [2, 10]
    with pytest.raises(InputError, match="too few usable writers"):
        draw_trials(dataset, ["2", "3"], protocol, generator(0))


def test_people_are_known_by_their_signatures_and_not_by_their_ids():
    dataset = synthetic_features(writers=4, dimensions=32)
    assert not shared_writers(dataset, synthetic_features(writers=4, dimensions=32, seed=1))
    copy = dataset.select(["2"])
    copy = dataclasses.replace(copy, writers=np.full(len(copy), "x"), digests=copy.samples)
    assert shared_writers(dataset, copy) == {("2", "x")}

    twice = dataset.take(np.r_[: len(dataset), 0, 1])
    twice.writers[-2:] = "4"
    assert second_names(dataset) == []
    assert second_names(twice) == ["4"]
