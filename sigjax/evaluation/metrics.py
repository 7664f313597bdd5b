"""The figures that describe one model on one set of trials."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigjax.errors import InputError
from sigjax.evaluation.rates import Curves, equal_error
from sigjax.evaluation.trials import Attempt

FORGERIES = (Attempt.SKILLED, Attempt.SIMPLE, Attempt.RANDOM)  # the hardest first


def error_rates(scores: ArrayLike, kinds: np.ndarray, claims: np.ndarray) -> dict[str, Any]:
    """Equal error rates, AUC and the errors at the global threshold, in percent.

    The EERs and AUCs set genuine signatures against the hardest kind of forgery among the trials,
    which `forgeries` names. Every figure is of the writers who have both, whom `test_writers`
    counts. A kind that is absent gets NaN.

    Args:
        scores: (n,) higher is more genuine.
        kinds: (n,) values of `Attempt`.
        claims: (n,) the writer whom each signature claims to be.
    """
    values = np.asarray(scores, np.float64)
    genuine = kinds == Attempt.GENUINE
    present = [kind for kind in FORGERIES if (kinds == kind).any()]
    if not present:
        raise InputError("an error rate needs both genuine and forged scores")
    forged = kinds == present[0]
    used = (genuine | forged) & np.isin(claims, np.intersect1d(claims[genuine], claims[forged]))
    users = Curves(values[used], genuine[used], claims[used])
    pooled = Curves(values[used], genuine[used], np.zeros(used.sum(), int))
    (eer_global,), (threshold,) = pooled.equal_error()
    accepted, tested = values >= threshold, np.isin(claims, claims[used])
    random = values[tested & (kinds == Attempt.RANDOM)]
    return {
        "eer_user": float(users.equal_error()[0].mean()),
        "eer_user_sigver": users.sigver_equal_error(),
        "eer_global": float(eer_global),
        "eer_global_sigver": pooled.sigver_equal_error(),
        "eer_random": equal_error(values[genuine & tested], random).rate if len(random) else np.nan,
        "auc_user": float(users.auc().mean()),
        "auc_global": float(pooled.auc()[0]),
        "threshold": float(threshold),
        "frr": _percent(~accepted[genuine & tested]),
        **{
            f"far_{kind.name.lower()}": _percent(accepted[tested & (kinds == kind)])
            for kind in FORGERIES
        },
        "forgeries": present[0].name.lower(),
        "test_writers": len(np.unique(claims[used])),
    }


def _percent(events: np.ndarray) -> float:
    return float(100 * events.mean()) if len(events) else np.nan
