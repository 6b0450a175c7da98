"""The calibrator's Newton solver against SciPy's optimiser, which would be less code."""

import timeit

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from automl_bench.evaluation.calibration import fit_calibrator


@pytest.mark.parametrize("rows", [200, 10_000])
def test_calibrator(benchmark, record, rows):
    random = np.random.default_rng(0)
    scores = 3 * random.standard_normal(rows)
    y = (random.random(rows) < expit(0.6 * scores - 0.5)).astype(int)

    def loss_and_gradient(line):
        logits = line[0] * scores + line[1]
        error = expit(logits) - y
        return -log_expit((2 * y - 1) * logits).mean(), [error @ scores / rows, error.mean()]

    def theirs():
        return minimize(loss_and_gradient, [1, 0], jac=True, method="L-BFGS-B", tol=1e-4).x

    assert fit_calibrator(scores, y) == pytest.approx(theirs(), abs=0.05)
    benchmark(ours := lambda: fit_calibrator(scores, y))
    seconds = [min(timeit.repeat(solve, number=20, repeat=7)) / 20 for solve in (ours, theirs)]
    record(ours_ms=1000 * seconds[0], scipy_ms=1000 * seconds[1], speed_up=seconds[1] / seconds[0])
