import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import experiments.hardness
import experiments.prototype_selection
import experiments.transfer
from sigjax.cli.experiment.flags import parse_flags
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_features import synthetic_features, synthetic_features_like
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.splits import shared_writers
from sigjax.features.extractor import Extractor
from sigjax.reports.published import caveat, published_figures
from sigjax.studies import transfer as transfer_module
from sigjax.studies.configs.dichotomy import VerificationConfig
from sigjax.studies.configs.hardness import HardnessConfig
from sigjax.studies.configs.prototype_selection import MODELS, PrototypeSelectionConfig
from sigjax.studies.configs.transfer import TransferConfig
from sigjax.studies.dichotomizers import train_dichotomizers
from sigjax.studies.hardness import hardness
from sigjax.studies.inputs import Features, open_dataset, open_features
from sigjax.studies.prototype_selection import prototype_selection
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.testbed import Testbed
from sigjax.studies.transfer import transfer

WIDTH = 32  # one width, so that the kernels compile once


def small(seed=0, **counts):
    counts = {"writers": 12, "genuine": 8, "skilled": 4, "dimensions": WIDTH} | counts
    return synthetic_features(seed=seed, **counts)


def saved(dataset, path):
    save_dataset(dataset, path)
    return str(path)


@pytest.fixture
def trainings(monkeypatch):
    """The digests of the rows that each training in a transfer study may draw from."""
    calls = []

    def spy(dataset, writers, *rest):
        calls.append(set(dataset.select(writers).digests))
        return train_dichotomizers(dataset, writers, *rest)

    monkeypatch.setattr(transfer_module, "train_dichotomizers", spy)
    return calls


def test_transferred_scores_are_libsvms_with_the_sources_scaler():
    source, target, config = small(0), small(1), VerificationConfig()
    target = dataclasses.replace(target, features=1.5 * target.features)
    model = train_dichotomizers(source, source.writer_ids, 8, ["svm"], config, 0)["svm"]
    pairs = model.learned.pairs
    vectors = np.abs(source.features[pairs.left] - source.features[pairs.right])
    scaler = StandardScaler().fit(vectors)
    oracle = SVC(gamma=1 / WIDTH).fit(scaler.transform(vectors), model.learned.labels)

    trials = Testbed(Features(target), config).trials(0)
    questioned = target.features[trials.questioned, None]
    compared = np.abs(questioned - target.features[trials.references[trials.claims]])
    decisions = oracle.decision_function(scaler.transform(compared.reshape(-1, WIDTH)))
    for fusion in ("max", "median"):
        expected = getattr(np, fusion)(decisions.reshape(len(compared), -1), axis=1)
        np.testing.assert_allclose(model.score(target, trials, fusion), expected, atol=5e-3)


def test_prototype_selection_from_the_shell_equals_the_notebooks(tmp_path, capsys):
    path, out = saved(small(), tmp_path / "=set é.npz"), tmp_path / "out"
    flags = [f"--dataset={path}", "--replications=6", f"--output_dir={out}"]
    assert experiments.prototype_selection.main(flags) == 0
    assert "SYNTHETIC" in capsys.readouterr().out
    results = pd.read_csv(out / "results.csv")
    assert results["model"].tolist() == [*MODELS] * 6
    pairs = (results["train_positive"] + results["train_negative"]).tolist()
    assert pairs[:4] == [336, 4, 17, 34]
    assert results["eer_random"][results["model"] == "svm"].mean() < 20
    assert len(pd.read_csv(out / "scores.csv")) == 30 * 6 * (4 + 4 + 5)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "p-value" in page
    assert "Paper" not in page

    # Neither the other models nor the number of replications moves a model's result.
    config = PrototypeSelectionConfig(dataset=path, replications=2, models=("cnn",))
    alone = prototype_selection(config).results
    np.testing.assert_allclose(alone["threshold"], results.query("model == 'cnn'")["threshold"][:2])


@pytest.mark.parametrize(
    ("family", "scale", "references", "positives"),
    [
        ("gpds", 0.014, 12, 9 * 91),
        ("brazilian", 0.03, 30, 3 * 435),
        ("mcyt", 0.16, 10, 6 * 45),
        ("cedar", 0.29, 12, 8 * 91),
    ],
)
def test_the_papers_flagfiles(tmp_path, family, scale, references, positives):
    path = saved(synthetic_features_like(family, WIDTH, scale), tmp_path / family)
    flags = [f"--flagfile=prototype_selection_{family}", f"--dataset={path}", "--replications=1"]
    results = prototype_selection(parse_flags(PrototypeSelectionConfig, flags)[0]).results
    assert results["model"].tolist() == [*MODELS]
    assert (results["references"][0], results["train_positive"][0]) == (references, positives)


def test_transfer_trains_the_source_once_for_all_targets(tmp_path, trainings):
    source, *targets = (saved(small(seed), tmp_path / f"{seed}/set") for seed in range(3))
    flags = [f"--source={source}", f"--targets={','.join(targets)}", "--replications=2"]
    assert experiments.transfer.main([*flags, f"--output_dir={tmp_path / 'out'}"]) == 0
    assert len(trainings) == 2 * 3
    results = pd.read_csv(tmp_path / "out/results.csv")
    assert not results.duplicated(["dataset", "model", "replication"]).any()
    assert results["model"].tolist() == ["svm", "cnn", "transfer_svm", "transfer_cnn"] * 4
    moved = results["model"].str.startswith("transfer")
    assert ((results["source"] != results["dataset"]) == moved).all()
    assert (tmp_path / "out/figures/dendrogram_2.png").exists()


@pytest.mark.parametrize("overlap", ["same", "renamed part"])
def test_no_writer_is_on_both_sides(tmp_path, trainings, overlap):
    source = target = small()
    source_path = target_path = saved(source, tmp_path / "source.npz")
    if overlap != "same":
        target = source.select(range(5, 13))
        target = dataclasses.replace(target, writers=np.char.add("x", target.writers))
        target_path = saved(target, tmp_path / "target.npz")
    tables = transfer(TransferConfig(source=source_path, targets=(target_path,), replications=1))
    tested = set(target.select(set(tables.extra["scores"]["writer"])).digests)
    assert tested
    assert not tested & set.union(*trainings)
    assert len(trainings[0]) == len(source) - len(tested)


def test_the_stand_in_says_so_and_never_trains_on_exploitation(tmp_path, trainings):
    gpds = synthetic_features_like("gpds", WIDTH, 0.014)
    source, target = (gpds.select(parts=part) for part in ("development", "exploitation"))
    paths = saved(source, tmp_path / "development"), saved(target, tmp_path / "exploitation")
    flags = [f"--source={paths[0]}", f"--targets={paths[1]}", "--replications=1"]
    tables = transfer(parse_flags(TransferConfig, ["--flagfile=transfer_gpds_stand_in", *flags])[0])
    assert "Stand-in, not Table XVIII" in tables.notes[0]
    assert trainings == [set(source.digests)]
    assert set(tables.results["test_writers"]) == {len(target.writer_ids)}
    with pytest.raises(InputError, match="only exploitation writers"):
        prototype_selection(PrototypeSelectionConfig(dataset=paths[1]))


def test_copies_and_the_extractors_writers_are_not_tested():
    dataset = small()
    images = tuple(np.clip(40 * row, 0, 255).astype(np.uint8)[None] for row in dataset.features)
    dataset = dataclasses.replace(dataset, features=None, images=images)

    class Trained(Extractor):
        trained_on = frozenset(dataset.select(range(1, 7)).digests[::5])

        def prepare(self, image):
            return image.ravel()

    features = open_features(dataset.take(np.r_[: len(dataset), :20]), Trained())
    assert len(features.dataset) == len(dataset)
    testbed = Testbed(features, VerificationConfig())
    tested = {writer for replication in range(4) for writer in testbed.trials(replication).writers}
    assert tested == set(dataset.writer_ids[6:])
    assert "extractor was trained on them: writers 1, 2, 3, 4, 5, 6" in testbed.notes()[0]


@pytest.mark.parametrize(
    ("change", "settings", "shown"),
    [
        ({}, {}, True),
        ({"synthetic": True}, {}, False),
        ({"family": "bhsig260"}, {}, False),
        ({}, {"references": 5}, False),
        ({}, {"fusion": "mean"}, False),
        ({}, {"C": 2.0}, False),
        ({"writers": np.repeat(np.arange(55).clip(1).astype(str), 48)}, {}, False),
    ],
)
def test_published_figures_need_the_papers_set_and_protocol(change, settings, shown):
    cedar = dataclasses.replace(
        synthetic_features_like("cedar", 4), **{"synthetic": False} | change
    )
    facts = Testbed(Features(cedar), VerificationConfig(**settings)).facts()
    results = pd.DataFrame({"dataset": "set", "model": ["cnn", "transfer_cnn"]})
    for source, expected in (("", [5.86]), ("gpds", [5.86, 3.32])):
        tables = Tables(results, facts={"datasets": {"set": facts}, "source": {"paper": source}})
        published = published_figures(tables)
        assert published["eer"].tolist() == expected * shown
        assert ("not a reproduction" in caveat(tables, published)) == shown


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (small(1, dimensions=16), "cannot be mixed"),
        (dataclasses.replace(small(1), feature_space="other/1"), "cannot be mixed"),
        (small(1, writers=3), "too few usable writers"),
        (small(1, genuine=1), "too few usable writers"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(tmp_path, capsys, target, cause):
    paths = saved(small(), tmp_path / "source.npz"), saved(target, tmp_path / "target.npz")
    flags = [f"--source={paths[0]}", f"--targets={paths[1]}", f"--output_dir={tmp_path / 'out'}"]
    assert experiments.transfer.main(flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_recropped_copy_is_removed_from_real_images():
    drawn = synthetic_signatures(writers=2, genuine=3, skilled=0)
    images = (*drawn.images[:-1], np.pad(drawn.images[-2], 9, mode="edge"))
    run = Run()
    assert len(open_dataset(dataclasses.replace(drawn, images=images, synthetic=False), run)) == 5
    assert "removed before any split: 1" in run.finish(Tables()).notes[0]


def test_transfer_with_no_data_runs_on_labelled_synthetic_images():
    tables = transfer(TransferConfig(replications=1))
    assert [record.synthetic for record in tables.data] == [True, True]
    assert tables.results["eer_random"].max() < 25


def test_hardness(tmp_path):
    path, out = saved(small(writers=24, genuine=12, skilled=10), tmp_path / "set"), tmp_path / "out"
    assert experiments.hardness.main([f"--dataset={path}", f"--output_dir={out}"]) == 0
    results = pd.read_csv(out / "results.csv").set_index("model")
    assert results["pairs_positive"].tolist() == [120] * 3
    assert results["pairs_negative"].tolist() == [240, 120, 120]
    assert results["kdn_positive"]["without_skilled"] < results["kdn_positive"]["without_random"]
    assert results["ks_p_value"].between(0, 1).all()
    assert len(pd.read_csv(out / "tables/tsne.csv")) == 12 * 22


def test_hardness_without_forgeries_has_two_scenarios(tmp_path):
    tables = hardness(HardnessConfig(dataset=saved(small(skilled=0), tmp_path / "set")))
    assert tables.results["model"].tolist() == ["all", "without_skilled"]


def test_a_targets_rows_do_not_depend_on_the_other_targets(tmp_path):
    sets = small(), small(1), small().select(range(5, 13))
    source, other, overlapping = (saved(each, tmp_path / f"{n}.npz") for n, each in enumerate(sets))
    alone, together = (
        transfer(TransferConfig(source=source, targets=targets, replications=1)).results
        for targets in ((other,), (other, overlapping))
    )
    pd.testing.assert_frame_equal(alone, together[: len(alone)])


def test_a_few_equal_measurements_do_not_make_two_people_one():
    sizes = np.random.default_rng(0).integers(5, size=(len(small()), 2)).astype(np.float32)
    first, second = (dataclasses.replace(small(seed), features=sizes) for seed in (0, 1))
    assert not shared_writers(first, second)


def test_writers_without_forgeries_are_in_none_of_the_rates():
    kinds, claims = np.array([0, 0, 1, 1, 0, 0]), np.array([0, 0, 0, 0, 1, 1])
    rates = error_rates([5, 6, 1, 2, -9, -9], kinds, claims)
    assert (rates["eer_global"], rates["frr"], rates["test_writers"]) == (0, 0, 1)
