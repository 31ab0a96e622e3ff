"""Times libmarlik's lasso path beside scikit-learn's lasso_path, on one thread.

Both start from the design matrix and solve for 100 values of lambda. Accuracy is the worst duality
gap along the path over |t|^2, which is what scikit-learn's `tol` bounds. It is timed at its default
and at 1e-10, with and without its Gram matrix, and the faster time counts.
"""

import argparse
import ctypes
import time
import warnings
from typing import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from threadpoolctl import threadpool_limits

from measure import MARLIK, hardware, print_table

Array = NDArray[np.float64]
MARLIK_LASSO, MARLIK_INTERCEPT_FLAT = 2, 0
CASES = [("gaussians", 25, 24), ("gaussians", 1000, 100), ("independent", 200, 20),
         ("independent", 100000, 10), ("independent", 20000, 100), ("independent", 2000, 500),
         ("independent", 100, 500), ("correlated", 2000, 500)]


class Rows(ctypes.Structure):
    _fields_ = [("count", ctypes.c_int64), ("phi", ctypes.c_void_p), ("ld", ctypes.c_int64),
                ("t", ctypes.c_void_p), ("weights", ctypes.c_void_p)]


class Estimator(ctypes.Structure):
    _fields_ = [("method", ctypes.c_int), ("ln_lambda", ctypes.c_double), ("q", ctypes.c_double),
                ("rate", ctypes.c_double), ("passes", ctypes.c_int)]


def problem(kind: str, rows: int, columns: int) -> tuple[Array, Array]:
    """A centred design matrix and target."""
    random = np.random.default_rng(1)
    if kind == "gaussians":
        x = random.random(rows)
        phi = np.exp(-((x[:, None] * (columns - 1) - np.arange(columns)) / 2.3) ** 2 / 2)
        truth = np.sin(2 * np.pi * x)
    else:
        phi = random.normal(size=(rows, columns))
        phi += (kind == "correlated") * random.normal(size=(rows, 1))
        truth = phi @ (random.normal(size=columns) * (np.arange(columns) % 5 == 0))
    t = truth + 0.3 * truth.std() * random.normal(size=rows)
    return np.asfortranarray(phi - phi.mean(axis=0)), t - t.mean()


def marlik_path(library: ctypes.CDLL, phi: Array, t: Array, lambdas: Array) -> Array:
    estimators = (Estimator * len(lambdas))(*(Estimator(MARLIK_LASSO, each)
                                              for each in np.log(lambdas)))
    weights = np.empty((len(lambdas), phi.shape[1] + 1))
    statuses = (ctypes.c_int * len(lambdas))()
    data, rows = ctypes.c_void_p(), Rows(len(t), phi.ctypes.data, 0, t.ctypes.data)
    failed = (library.marlik_data_create(phi.shape[1], ctypes.byref(data))
              or library.marlik_data_add_rows(data, ctypes.byref(rows))
              or library.marlik_estimate(data, MARLIK_INTERCEPT_FLAT, estimators, len(lambdas),
                                         weights.ctypes, statuses))
    library.marlik_data_free(data)
    if failed or any(statuses):
        raise SystemExit("libmarlik did not solve the path")
    return weights[:, 1:].T


def worst_gap(phi: Array, t: Array, lambdas: Array, weights: Array) -> float:
    residuals = t[:, None] - phi @ weights
    dual = residuals * np.minimum(1, lambdas / 2 / abs(phi.T @ residuals).max(axis=0))
    primal = (residuals ** 2).sum(axis=0) / 2 + lambdas / 2 * abs(weights).sum(axis=0)
    return float((primal - t @ dual + (dual ** 2).sum(axis=0) / 2).max() / (t @ t))


def timed(solve: Callable[[], Array]) -> tuple[float, Array]:
    """The best of up to 20 runs within a second, in CPU milliseconds, and the weights."""
    seconds: list[float] = []
    while len(seconds) < 20 and sum(seconds) < 1:
        began = time.process_time()
        weights = solve()
        seconds.append(time.process_time() - began)
    return 1e3 * min(seconds), weights


def compare(library: ctypes.CDLL, kind: str, rows: int, columns: int) -> list[object]:
    phi, t = problem(kind, rows, columns)
    lambdas = 2 * abs(phi.T @ t).max() * np.geomspace(1, 1e-3, 100)
    runs = [timed(lambda: marlik_path(library, phi, t, lambdas))]
    routes = [True, False]
    for tol in 1e-4, 1e-10:
        tried = {gram: timed(lambda: lasso_path(phi, t, alphas=lambdas / (2 * rows), tol=tol,
                                                precompute=gram, max_iter=10**4)[1])
                 for gram in routes}
        runs.append(min(tried.values(), key=lambda run: run[0]))
        # Once sweeps outweigh making the Gram matrix, more of them cannot save the other route.
        if False in tried and tried[True][0] < tried[False][0] / 2:
            routes = [True]
    cells: list[object] = [f"{kind}, {rows:,} × {columns}"]
    for milliseconds, weights in runs:
        cells += [milliseconds, f"{worst_gap(phi, t, lambdas, weights):.0e}"]
    return [*cells, runs[2][0] / runs[0][0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the smallest problems")
    cases = [case for case in CASES if case[2] < 25] if parser.parse_args().quick else CASES
    library = ctypes.CDLL(str(MARLIK.parent / "libmarlik.so"))
    warnings.simplefilter("ignore", ConvergenceWarning)  # the gap shows it
    print(f"One thread; {hardware()}\n")
    with threadpool_limits(1):
        print_table(["design", "marlik, ms", "gap", "scikit-learn, ms", "gap", "at tol 1e-10, ms",
                     "gap", "× marlik"], [compare(library, *case) for case in cases])


if __name__ == "__main__":
    main()
