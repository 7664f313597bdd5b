"""The exact SVM dual for any number of rows, in bounded memory.

Each round solves a working set with SMO on its dense kernel matrix. Three things keep the work on
the other rows small:

- A pilot model ranks the rows, and they are admitted hardest first. The model has then all but
  settled before the bulk of them is scored, once.
- A row that a cheap bound puts well clear of the margin is not scored exactly.
- A row's decision value moves by at most the distance that the weight vector has moved, since the
  RBF kernel puts every row on the unit sphere. A row is scored again only when that distance could
  have brought it to the margin, and then only against the coefficients that changed.

It stops on libsvm's criterion, over all rows.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from sigjax.kernels.expansion import Kernel, KernelSum
from sigjax.kernels.hardware import fuses_loops, on_cpu, padded_size
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm import smo
from sigjax.kernels.svm.gram import Grams
from sigjax.kernels.svm.screening import Floor, guess

WORKING_SET = 4096  # its kernel matrix takes 64 MB
_WIDENING = 4  # to 1 GB, when the free rows alone would fill it
# After this many steps Ctrl-C is heard, and a hard problem shrinks to its free rows.
_STEPS_A_ROW, _LEAST_STEPS = 8, 30_000
_NEAR_MARGIN = 0.1  # rows this close are kept up to date, as candidates for the working set
_SMALL_GROUP = 256
_RANKED_ADMISSIONS = 0, 2  # by the pilot, and once more by a model that is nearly right
_USUAL_DRIFT = 0.1  # of the bound: what a decision value moves by as a rule


class Solution(NamedTuple):
    """Signed dual coefficients (alpha * sign) of every row, and the bias."""

    coefficients: np.ndarray
    bias: float
    iterations: int
    converged: bool


def solve(
    kernel: Kernel,
    rows: Rows,
    signs: np.ndarray,
    costs: np.ndarray,
    tol: float,
    max_iter: int,
    working_set: int = WORKING_SET,
) -> Solution:
    """Train a two-class SVM. `signs` are +1 and -1, and `costs` is each row's positive C."""
    order = np.random.default_rng(0).permutation(len(rows))
    dual = _Dual(kernel, rows[order], signs[order], costs[order])
    batch = len(rows) if len(rows) <= working_set else working_set // 4
    dual.admitted[:batch], waiting = True, np.arange(batch, len(rows))
    iterations = admissions = 0
    goal = dual.passing_goal(tol, tol) if len(waiting) else tol
    while (len(waiting) or dual.gap() >= tol) and iterations < max_iter:
        if len(waiting) and dual.nearly_solved(goal):
            if admissions in _RANKED_ADMISSIONS:
                waiting = dual.hardest_first(waiting)
            batch = max(int(dual.admitted.sum()), working_set * 3 // 4)
            dual.admitted[waiting[:batch]], waiting = True, waiting[batch:]
            admissions += 1
            dual.refresh(thorough=not len(waiting))
            goal = dual.passing_goal(tol, goal) if len(waiting) else tol
        if dual.gap() >= goal:
            iterations += dual.improve(working_set, goal, max_iter - iterations)
            dual.refresh(thorough=not len(waiting))
    coefficients = np.empty(len(rows))
    coefficients[order] = dual.coefficients
    return Solution(
        coefficients, dual.bias, iterations, bool(dual.gap() < tol) and not len(waiting)
    )


class _Dual:
    """The coefficients, and what is known of each row's residual (see `smo`), in float64."""

    def __init__(self, kernel: Kernel, rows: Rows, signs: np.ndarray, costs: np.ndarray) -> None:
        self.kernel, self.rows, self.signs = kernel, rows, signs
        self.lower, self.upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
        self.coefficients, self.bias = np.zeros(len(rows)), 0.0
        self.residuals = signs.astype(np.float64)
        self.admitted = np.zeros(len(rows), bool)
        self.round = 0
        # The round whose coefficients gave each residual, and how far off it may be by now.
        # Round 0 also marks a screened residual, which cannot be built on.
        self.scored_in = np.zeros(len(rows), np.int64)
        self.doubt = np.zeros(len(rows))
        self.grams = Grams(kernel, rows)
        self.slow = False  # whether a round has run out of steps
        self.history: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @property
    def current(self) -> np.ndarray:
        return np.flatnonzero(self.admitted & (self.scored_in == self.round))

    def slack(self, rows: np.ndarray) -> np.ndarray:
        """How far each row is from breaking its optimality condition; negative if it does."""
        coefficients, excess = self.coefficients[rows], self.residuals[rows] - self.bias
        rising = np.where(coefficients < self.upper[rows], -excess, np.inf)
        return np.minimum(rising, np.where(coefficients > self.lower[rows], excess, np.inf))

    def gap(self) -> float:
        """libsvm's measure of optimality. Rows that are not current are known not to widen it."""
        highest, lowest = self._extremes(self.current)
        return max(highest, self.bias) - min(lowest, self.bias)

    def passing_goal(self, tol: float, last_goal: float) -> float:
        """The gap worth reaching before more rows come: a rough one while they change much."""
        unsettled = self._violators(last_goal) > self.admitted.sum() // 10
        return max(tol, self.gap() / 50) if unsettled else tol

    def nearly_solved(self, tol: float) -> bool:
        """Whether so few rows are left to fix that the next round has room for new ones."""
        support = int(np.count_nonzero(self.coefficients))
        return self.gap() < tol or self._violators(tol) < support // 8

    def refresh(self, thorough: bool) -> None:
        """Update the admitted rows that are likely, or if `thorough` able, to be at the margin."""
        stale = np.flatnonzero(self.admitted & (self.scored_in != self.round))
        reach = self.doubt[stale] * (1 if thorough else _USUAL_DRIFT) + _NEAR_MARGIN
        due = stale[self.slack(stale) <= reach]
        for earlier, (then_support, then_coefficients) in self.history.items():
            group = due[self.scored_in[due] == earlier]
            if len(group) > _SMALL_GROUP or earlier == self.round - 1:
                change = self.coefficients.copy()
                change[then_support] -= then_coefficients
                self._record(
                    group, self.residuals[group] - self._sum(change).over(self.rows[group])
                )
        due = due[self.scored_in[due] != self.round]
        # Such a row sits on a bound, and only a residual that is too high, or too low, matters.
        rising, total = self.coefficients[due] < self.upper[due], self._sum(self.coefficients)
        far = np.isinf(self.doubt[due]) | (self.slack(due) > 2 * _NEAR_MARGIN)
        far &= rising != (self.coefficients[due] > self.lower[due])
        for side, group in ((1, due[far & rising]), (-1, due[far & ~rising])):
            floor = Floor(total if side > 0 else -total, self.rows[group])
            self._record(group, self.signs[group] - side * floor.values)
            if not floor.is_exact:
                self.scored_in[group] = 0
                close = np.flatnonzero(self.slack(group) <= _NEAR_MARGIN)
                self._record(group[close], self.signs[group[close]] - side * floor.exact(close))
        self._record(due[~far], self.signs[due[~far]] - total.over(self.rows[due[~far]]))

    def hardest_first(self, waiting: np.ndarray) -> np.ndarray:
        decisions = guess(self._sum(self.coefficients), self.rows[waiting]) + self.bias
        return waiting[np.argsort(self.signs[waiting] * decisions)]

    def improve(self, working_set: int, tol: float, max_steps: int) -> int:
        """Solve one working set, and return the number of steps that took."""
        chosen, complete = self._choose(working_set, tol)
        chosen, size = self.grams.known_first(chosen), self._padded(len(chosen), working_set)
        max_steps = min(max_steps, max(_STEPS_A_ROW * size, _LEAST_STEPS))
        before, residuals = self.coefficients[chosen], self.residuals[chosen] - self.bias
        # SMO finds the change, not the value, so float32 resolves it ever more finely.
        dtype = np.float64 if self.kernel.on_host else np.float32
        lower, upper = np.array([self.lower[chosen] - before, self.upper[chosen] - before], dtype)
        padded = np.zeros((3, size), dtype)
        padded[:, : len(chosen)] = residuals, lower, upper
        # Half of tol leaves room for the rows outside. With violators outside, polish is wasted.
        # A linear kernel's matrix has low rank, so the same gap leaves its decisions looser.
        target = tol / 10 if self.kernel.linear else tol / 2
        target = target if complete else max(target, self.gap() / 10)
        gram = self.grams.of(chosen, size)
        result = jax.device_get(_descend(gram, *padded, float(target), int(max_steps)))
        self.slow |= not result.converged
        change, solved = result.coefficients[: len(chosen)], result.residuals[: len(chosen)]

        if self.round:
            support = np.flatnonzero(self.coefficients)
            self.history[self.round] = support, self.coefficients[support]
        self.round += 1
        self.coefficients[chosen] = np.select(
            [change == 0, change <= lower, change >= upper],
            [before, self.lower[chosen], self.upper[chosen]],
            before + change,
        )
        moved = np.sqrt(abs(change @ (residuals - solved)))
        self.doubt += np.inf if self.kernel.linear else moved
        self.doubt[~self.admitted] = np.inf
        self._record(chosen, solved.astype(np.float64) + self.bias)
        in_use = np.bincount(self.scored_in, minlength=self.round)
        self.history = {past: then for past, then in self.history.items() if in_use[past]}
        self.bias = self._bias_of(chosen)
        return max(int(result.iterations), 1)

    def _sum(self, coefficients: np.ndarray) -> KernelSum:
        support = np.flatnonzero(coefficients != 0)
        return KernelSum(self.kernel, self.rows[support], coefficients[support])

    def _record(self, rows: np.ndarray, residuals: np.ndarray) -> None:
        self.residuals[rows], self.scored_in[rows], self.doubt[rows] = residuals, self.round, 0

    def _violators(self, tol: float) -> int:
        return int(np.sum(self.slack(self.current) < -tol))

    def _padded(self, count: int, working_set: int) -> int:
        """One size for all rounds, which saves compiles, until a smaller one would save more."""
        if count > WORKING_SET:
            return 1 << (count - 1).bit_length()
        usual = max(count, min(len(self.rows), working_set))
        return padded_size(count if self.slow and on_cpu() else usual)

    def _choose(self, working_set: int, tol: float) -> tuple[np.ndarray, bool]:
        """The rows most worth solving, and whether every violator is among them."""
        current = self.current
        slack = self.slack(current)
        pressing = int(np.sum(slack < tol))
        inside = (self.coefficients > self.lower) & (self.coefficients < self.upper)
        if inside.sum() > working_set * 3 // 4:  # solved in parts, they undo each other's work
            working_set *= _WIDENING
        count = min(working_set, max(pressing * 3 // 2, _SMALL_GROUP))
        # Take from both ends in turn: a step needs a row that can rise and one that can fall.
        rank = np.full(len(current), np.inf)
        coefficients, residuals = self.coefficients[current], self.residuals[current]
        can_rise, can_fall = coefficients < self.upper[current], coefficients > self.lower[current]
        for able, urgency in ((can_rise, residuals), (can_fall, -residuals)):
            queue = np.flatnonzero(able)[np.argsort(-urgency[able], kind="stable")]
            rank[queue] = np.minimum(rank[queue], np.arange(len(queue)))
        free = np.flatnonzero(inside[current])
        complete = pressing <= working_set
        if complete:
            rank = np.where(rank == 0, -np.inf, slack)
        else:  # free rows absorb the others' moves, and without them the rounds zigzag
            rank[free[np.argsort(rank[free])[: count // 2]]] = 0
        return np.sort(current[np.argsort(rank, kind="stable")[:count]]), complete

    def _extremes(self, rows: np.ndarray) -> tuple[float, float]:
        coefficients, residuals = self.coefficients[rows], self.residuals[rows]
        return (
            residuals.max(where=coefficients < self.upper[rows], initial=-np.inf),
            residuals.min(where=coefficients > self.lower[rows], initial=np.inf),
        )

    def _bias_of(self, rows: np.ndarray) -> float:
        coefficients = self.coefficients[rows]
        free = (coefficients > self.lower[rows]) & (coefficients < self.upper[rows])
        if free.any():
            return float(self.residuals[rows][free].mean())
        ends = np.array(self._extremes(rows))
        return float(ends[np.isfinite(ends)].mean())


def _descend(*problem: Any) -> smo.Descent:
    if problem[0].dtype == np.float64:
        with jax.enable_x64(), jax.default_device(jax.local_devices(backend="cpu")[0]):
            return jax.device_get(smo.descend(*problem))
    if not fuses_loops():
        return smo.descend(*problem)
    from sigjax.kernels.svm import fused_smo  # Pallas is slow to import

    return fused_smo.descend_or_fall_back(*problem)
