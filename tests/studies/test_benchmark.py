import signal
import time

import jax
import numpy as np
import pandas as pd

from experiments.benchmark import main
from sigjax.studies.benchmark import neighbours, scaling, svm
from sigjax.studies.benchmark.job import _measure
from sigjax.studies.configs.benchmark import BenchmarkConfig


def test_a_job_runs_beside_its_peer(tmp_path):
    assert main(["--jobs=kdn", "--scale=0.01", f"--output_dir={tmp_path}"]) == 0
    (row,) = pd.read_csv(tmp_path / "results.csv").to_dict("records")
    assert row["agrees"]
    assert row["peer"] in ("intelex", "scikit-learn")


def test_the_scaling_jobs_pass_their_checks_and_a_wrong_model_does_not(tmp_path):
    config = BenchmarkConfig(scale=0.02)
    fitting, condensing = scaling.jobs(300)
    assert fitting.prepare(config, tmp_path).size == "300 pairs, 150 of them positive"
    assert len(np.unique(np.load(tmp_path / "sides.npy"), axis=1).T) == 300
    for job in (fitting, condensing):
        answer = job.ours.setup(tmp_path)()
        assert job.check(tmp_path, answer, None).agrees
        assert job.flops(tmp_path, answer) > 0
    svm.fit(svm.OUR_SVM, tmp_path, lambda _: (np.load(tmp_path / "x.npy"), np.arange(300) % 2))()
    assert not fitting.check(tmp_path, None, None).agrees


def test_an_unknown_job_is_refused(tmp_path, capsys):
    assert main(["--jobs=kdm", f"--output_dir={tmp_path}"]) == 2
    assert "kdm" in capsys.readouterr().err


def test_the_check_of_condensation_notices_a_wrong_answer(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.random((200, 8), np.float32))
    np.save(tmp_path / "y.npy", rng.integers(2, size=200))
    for job in (job for job in neighbours.JOBS if job.name.startswith("hart")):
        kept = job.ours.setup(tmp_path)()
        assert job.check(tmp_path, kept, None).agrees
        assert not job.check(tmp_path, np.delete(kept, 5), None).agrees
        spare = np.setdiff1d(np.arange(200), kept)[0]
        assert not job.check(tmp_path, np.union1d(kept, spare), None).agrees


def test_a_slow_peer_is_stopped(tmp_path):
    def endless():
        while True:
            time.sleep(0.01)

    cache = jax.config.jax_enable_compilation_cache
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a background job
    timing = _measure(lambda _: endless, tmp_path, patience=0.05)
    jax.config.update("jax_enable_compilation_cache", cache)
    signal.signal(signal.SIGINT, handler)
    assert not timing.finished
    assert timing.answer is None
