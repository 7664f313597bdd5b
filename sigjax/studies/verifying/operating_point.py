"""What a verifier's own decisions get wrong, and how sure a measured rate is."""

import numpy as np
import pandas as pd

from sigjax.evaluation.rates import Curves
from sigjax.evaluation.trials import Attempt

RESAMPLES, _THRESHOLDS = 1000, 1024


def rates_at(accepted: np.ndarray, kinds: np.ndarray) -> dict[str, float]:
    """False rejects and false accepts in percent; NaN for a kind that is absent."""
    errors = {
        "default_frr": ~accepted[kinds == Attempt.GENUINE],
        "default_far_skilled": accepted[kinds == Attempt.SKILLED],
        "default_far_random": accepted[kinds == Attempt.RANDOM],
    }
    return {name: 100 * wrong.mean() if len(wrong) else np.nan for name, wrong in errors.items()}


def intervals(scores: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """95% bootstrap intervals of both EERs, for each column MODEL@REFERENCES of the raw scores.

    Writers are resampled whole, with all their replications, because those share signatures.
    """
    hardest = next(k for k in ("skilled", "simple", "random") if (scores["kind"] == k).any())
    scores = scores[scores["kind"].isin(["genuine", hardest])]
    scores = scores[scores.groupby(["writer", "replication"])["kind"].transform("nunique") == 2]
    genuine = (scores["kind"] == "genuine").to_numpy()
    writers = pd.factorize(scores["writer"])[0]
    draws = scores.groupby(["writer", "replication"]).ngroup().to_numpy()
    writer_of_draw = writers[np.unique(draws, return_index=True)[1]]
    size = writers.max() + 1
    chosen = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES).astype(float)
    rows = []
    for column in (name for name in scores if "@" in name):
        values = scores[column].to_numpy()
        rates = Curves(values, genuine, draws).equal_error()[0]
        user = chosen @ np.bincount(writer_of_draw, rates) / (chosen @ np.bincount(writer_of_draw))
        bounds = np.percentile(
            [user, _global(values, genuine, writers, chosen)], [2.5, 97.5], axis=1
        )
        model, _, count = column.partition("@")
        rows.append((model, int(count), *bounds.T.ravel()))
    ends = [f"eer_{kind}_{end}" for kind in ("user", "global") for end in ("low", "high")]
    return pd.DataFrame(rows, columns=["model", "references", *ends])


def _global(
    values: np.ndarray, genuine: np.ndarray, writers: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """The global EER of each resample, from every writer's counts on a fine grid of thresholds."""
    steps = np.searchsorted(np.quantile(values, np.linspace(0, 1, _THRESHOLDS)), values)
    counts = np.zeros((2, chosen.shape[1], _THRESHOLDS + 1))
    np.add.at(counts, (genuine.astype(int), writers, steps + 1), 1)
    forged, own = (chosen @ counts).cumsum(axis=2)
    far, frr = 1 - forged / forged[:, -1:], own / own[:, -1:]
    return 100 * np.array([np.interp(0, r - a, a) for a, r in zip(far, frr, strict=True)])
