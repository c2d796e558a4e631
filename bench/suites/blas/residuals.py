"""Checking a result in double precision, with no BLAS, in time linear in its operands.

A product of matrices is checked through a random vector: C r against A (B r), after Freivalds.
"""

import math
from collections.abc import Iterator

import numpy as np

from bench.suites.blas.routines import ALPHA, BETA
from bench.suites.blas.workload import Array, Workload

# A residual is in units of the rounding error that its sums allow, so a right result is below 1.
LIMIT = 4.0


def residual(workload: Workload) -> float:
    """Of the result that one round of calls has left in the workload."""
    check = _Check(workload)
    with np.errstate(all="ignore"):
        relative_error, terms = getattr(check, workload.problem.operation.name)()
    own_rounding = np.finfo(float).eps * math.sqrt(max(workload.problem.sizes.values()))
    allowed = float(np.finfo(workload.dtype).eps) * math.sqrt(terms) + own_rounding
    scaled = float(relative_error) / float(allowed)
    return scaled if math.isfinite(scaled) else math.inf


class _Check:
    """A method for each operation: its relative error, and the terms in each of its sums.

    Inputs are uniform in [-1, 1), so a sum of t products is about √t. Errors are relative to that
    and not to the result, which may cancel to nothing.
    """

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._xp, self._block = workload.memory.xp, workload.memory.block
        self._before, self._after = workload.inputs, workload.operands(-1)
        self._m, self._n, self._k = (getattr(workload.problem, letter) for letter in "mnk")

    def _blocks(self, array: Array) -> Iterator[tuple[slice, Array]]:
        """Pieces of a vector, or columns of a matrix, in double precision."""
        length = array.shape[-1]
        step = max(self._block * length // array.size, 1)
        for start in range(0, length, step):
            span = slice(start, start + step)
            yield span, array[..., span].astype(float, copy=False)

    def _norm(self, array: Array) -> float:
        return math.sqrt(sum(float((part * part).sum()) for _, part in self._blocks(array)))

    def _probe(self) -> Array:
        rng = self._workload.rng
        return self._xp.asarray(rng.uniform(0.5, 1, self._n) * rng.choice([-1, 1], self._n))

    def _times(self, matrix: Array, vector: Array) -> Array:
        vector = vector.astype(float, copy=False)
        return sum((part * vector[span]).sum(axis=1) for span, part in self._blocks(matrix))

    def _transposed_times(self, matrix: Array, vector: Array) -> Array:
        sums = [(part * vector[:, None]).sum(axis=0) for _, part in self._blocks(matrix)]
        return self._xp.concatenate(sums)

    def _symmetric_times(self, lower: Array, vector: Array) -> Array:
        result = self._xp.zeros(self._n)
        rows = self._xp.arange(self._n)
        for span, part in self._blocks(lower):
            # Transposed, a column of the matrix is a contiguous row.
            triangle = part.T * (rows >= rows[span, None])
            result += (triangle * vector[span, None]).sum(axis=0)
            result[span] += (triangle * vector).sum(axis=1)
        return result - lower.diagonal().astype(float) * vector

    def axpy(self) -> tuple[float, int]:
        vectors = self._before["x"], self._before["y"], self._after["y"]
        errors = [
            float(abs(ALPHA * x + y - result).max())
            for (_, x), (_, y), (_, result) in zip(*map(self._blocks, vectors), strict=True)
        ]
        return float(np.max(errors)), 2

    def asum(self) -> tuple[float, int]:
        expected = sum(float(abs(part).sum()) for _, part in self._blocks(self._before["x"]))
        return abs(float(self._after["sum"][0]) - expected) / max(expected, 1), self._n

    def gemv(self) -> tuple[float, int]:
        a, x, y = (self._before[name] for name in "axy")
        error = ALPHA * self._times(a, x) + BETA * y.astype(float) - self._after["y"].astype(float)
        return self._norm(error) / math.sqrt(self._m * self._n), self._n + 1

    def gemm(self) -> tuple[float, int]:
        a, b, c = (self._before[name] for name in "abc")
        probe = self._probe()
        expected = ALPHA * self._times(a, self._times(b, probe)) + BETA * self._times(c, probe)
        error = expected - self._times(self._after["c"], probe)
        return self._norm(error) / math.sqrt(self._m * self._n * self._k), self._k + 1

    naive = gemm

    def _rank_update(self, *pairs: str) -> tuple[float, int]:
        before, probe, terms = self._before, self._probe(), len(pairs) * self._k
        update = sum(
            self._times(before[left], self._transposed_times(before[right], probe))
            for left, right in map(tuple, pairs)
        )
        expected = ALPHA * update + BETA * self._symmetric_times(before["c"], probe)
        error = expected - self._symmetric_times(self._after["c"], probe)
        # The diagonal of A Aᵀ sums squares, which do not cancel.
        size = math.sqrt(self._n**2 * terms + self._n * terms**2 * (len(pairs) == 1))
        return self._norm(error) / size, terms + 1

    def syrk(self) -> tuple[float, int]:
        return self._rank_update("aa")

    def syr2k(self) -> tuple[float, int]:
        return self._rank_update("ab", "ba")

    def gesv(self) -> tuple[float, int]:
        a, b, x = self._before["a"], self._before["b"], self._after["b"]
        error = self._times(a, x) - b.astype(float)
        return self._norm(error) / (self._norm(a) * self._norm(x) + self._norm(b)), self._n
