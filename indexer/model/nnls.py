"""Exact non-negative least squares for many small problems at once.

scipy.optimize.nnls gives the same answers, but importing it takes as long as a whole cold query.
"""

import numpy as np

from storage.arrays import Doubles

TOLERANCE = 1e-11  # relative to the largest target: above rounding error, far below float32's resolution
PATIENCE = 3  # rounds of block exchange without progress, before exchanging one variable at a time
MAX_ROUNDS = 2000  # the method ends in a handful; this bounds it on a damaged basis


def nnls(gram: Doubles, targets: Doubles) -> Doubles:
    """For each row t of `targets`, the h ≥ 0 that minimises h·gram·h / 2 − t·h.

    Block principal pivoting (Júdice and Pires, 1994). Each row is solved by its own LAPACK calls, so
    its answer does not depend on the other rows, to the last bit.
    """
    count, size = targets.shape
    solutions, free = np.zeros((count, size)), np.ones((count, size), bool)
    fewest, patience = np.full(count, size + 1), np.full(count, PATIENCE)
    slack = TOLERANCE * np.abs(targets).max(axis=1, keepdims=True)
    todo = np.arange(count)
    for _ in range(MAX_ROUNDS):
        chosen = free[todo]
        systems = np.where(chosen[:, :, None] & chosen[:, None, :], gram, np.eye(size))
        solutions[todo] = np.linalg.solve(systems, (targets[todo] * chosen)[:, :, None])[:, :, 0]
        gradients = each_times(solutions[todo], gram) - targets[todo]
        wrong = np.where(chosen, solutions[todo] < 0, gradients < -slack[todo])
        todo, wrong = todo[wrong.any(axis=1)], wrong[wrong.any(axis=1)]
        if not len(todo):
            break
        faults = wrong.sum(axis=1)
        patience[todo] = np.where(faults < fewest[todo], PATIENCE, patience[todo] - 1)
        fewest[todo] = np.minimum(faults, fewest[todo])
        last = wrong.cumsum(axis=1) == faults[:, None]
        free[todo] ^= wrong & (last | (patience[todo] >= 0)[:, None])
    return np.maximum(solutions, 0)


def each_times(rows: Doubles, matrix: Doubles) -> Doubles:
    """rows @ matrix, a row at a time: BLAS rounds a large product differently from a small one."""
    return (np.ascontiguousarray(rows)[:, None, :] @ matrix)[:, 0, :]
