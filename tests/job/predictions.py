"""For the tests of predict, kernel and update: their CSV, and the same numbers the plain way."""

import csv
import io

import mpmath
import numpy as np

from bases import with_constant
from harness import marlik, run_job, write_csv
from oracle import exact


def table(*arguments, **options):
    """The CSV that a command prints, as {name: floats}. An empty cell is NaN."""
    names, *rows = csv.reader(io.StringIO(marlik(*arguments, **options).stdout))
    assert len(set(names)) == len(names)
    cells = np.array([[float(cell or "nan") for cell in row] for row in rows])
    return dict(zip(names, cells.reshape(len(rows), len(names)).T))


def predict(results, columns, *arguments):
    return table("predict", results, write_csv(columns, "new.csv"), *arguments)


def fit(columns, models, name="job", **config):
    """Runs the textbook's job, with no replicates, on columns that hold the target t and perhaps
    weights c."""
    data = {"file": write_csv(columns, f"{name}.csv"), "target": "t", "duplicates": "keep",
            **({"weights": "c"} if "c" in columns else {})}
    return run_job({"data": data, "models": models, "replicates": 0, "calibrate": False, **config},
                   name=name)


def sine_rows(count, seed=1, noise=0.3):
    random = np.random.default_rng(seed)
    x = random.random(count)
    return {"x": x, "t": np.sin(2 * np.pi * x) + noise * random.standard_normal(count)}


class Posterior:
    """[3.53, 3.54] by inverting the precision at 120 digits."""

    def __init__(self, phi, t, alpha, beta, c=None, intercept="flat"):
        self.beta = beta
        prior = np.r_[alpha if intercept == "shared" else 0, np.full(phi.shape[1], alpha)]
        free = np.isfinite(prior) & np.r_[intercept != "none", np.ones(phi.shape[1], bool)]
        design = exact(with_constant(phi))
        self.weighted = design.T * exact(np.ones(len(t)) if c is None else c) * mpmath.mpf(beta)
        self.covariance = exact(np.zeros((len(free), len(free))))
        if free.any():
            precision = self.weighted[free] @ design[:, free] + np.diag(prior[free])
            self.covariance[np.ix_(free, free)] = (mpmath.matrix(precision) ** -1).tolist()
        self.weights = self.covariance @ (self.weighted @ exact(t))

    def mean(self, phi):
        return (with_constant(phi) @ self.weights).astype(float)

    def between(self, phi):
        """The covariance of the function at these rows."""
        return (with_constant(phi) @ self.covariance @ with_constant(phi).T).astype(float)

    def variance(self, phi):
        design = with_constant(phi)
        return (design @ self.covariance * design).sum(axis=1).astype(float)

    def kernel(self, phi):
        return (with_constant(phi) @ self.covariance @ self.weighted).astype(float)
