import json
import math
import re

import numpy as np
import pytest

COLLECTIVE = r" (?:all-gather|all-reduce|all-to-all|collective-permute)\("


@pytest.fixture(scope="module")
def eight(start, finish, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eight")
    finish(start("workloads.py", folder, devices=8, SIGJAX_CACHE=str(folder)))
    return folder


def programs(folder, kernel):
    return json.loads((folder / "programs.json").read_text())[kernel]


def test_eight_devices_give_the_answers_of_one(alone, eight, workloads):
    with np.load(alone / "answers.npz") as expected, np.load(eight / "answers.npz") as found:
        for name, tolerance in workloads["TOLERANCES"].items():
            assert np.ptp(expected[name]) > 10 * tolerance
            np.testing.assert_allclose(found[name], expected[name], 0, tolerance, err_msg=name)
        assert (found["threads"] == expected["kdn"]).all()


@pytest.mark.parametrize(
    "kernel", ["_moments", "_add_terms", "_visit", "_distances", "_solve_batch", "step"]
)
def test_each_device_does_a_share_of_the_arithmetic(alone, eight, kernel):
    whole, share = (max(p["flops"] for p in programs(folder, kernel)) for folder in (alone, eight))
    assert 0 < share < whole / 5


def test_each_device_computes_a_share_of_a_kernel_matrix(eight):
    (program,) = programs(eight, "_whole")
    assert 0 < program["flops"] < 2 * 32 * 1024**2 / 5


def test_features_tiles_weights_and_training_images_are_not_sent_again(eight):
    with np.load(eight / "answers.npz") as found:
        assert 0 < found["sent"].max() < 16_000  # the smallest of those, the images, has 18,432


def test_extraction_gives_each_device_an_image_and_exchanges_nothing(alone, eight):
    ((one_image,), (eight_images,)) = (programs(folder, "_describe") for folder in (alone, eight))
    assert "num_partitions=8" in eight_images["text"]
    assert eight_images["flops"] == pytest.approx(one_image["flops"], rel=0.01)
    assert not re.search(COLLECTIVE, eight_images["text"])


@pytest.mark.parametrize("kernel", ["_add_terms", "_visit", "_distances", "_by_groups", "step"])
def test_only_a_few_values_a_row_are_gathered(eight, kernel):
    for program in programs(eight, kernel):
        for shape in re.findall(r"= \w+\[([\d,]+)\]\S* all-gather\(", program["text"]):
            assert math.prod(map(int, shape.split(","))) <= 1024 * 10


@pytest.mark.parametrize("kernel", ["_visit", "_solve_batch"])
def test_no_step_of_a_sequential_loop_waits_for_the_other_devices(eight, kernel):
    for program in programs(eight, kernel):
        outside_the_entry = program["text"].partition("\nENTRY")[0]
        assert " while(" in program["text"]
        assert not re.search(COLLECTIVE, outside_the_entry)
