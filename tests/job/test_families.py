"""Each family through `marlik run`, against a design matrix that NumPy or SciPy builds."""

import itertools

import numpy as np
import pytest
from numpy.polynomial import legendre
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from scipy.special import expit

import oracle
from bases import with_constant
from harness import marlik, run_job, write_csv

NAMES = ["a", "b", "c"]
RANDOM = np.random.default_rng(8)
X = RANDOM.random((150, 3)) * [2, 1e6, 40] + [-1, 1e9, 0.5]
T = np.sin(3 * X[:, 0]) + (X[:, 1] - 1e9) / 1e6 * np.log(X[:, 2]) + RANDOM.normal(0, 0.1, 150)
OUTSIDE = RANDOM.random((30, 3)) * [3, 1.4e6, 55] + [-1.5, 1e9 - 2e5, 0.1]


def column(x, name, log=False):
    values = x[:, NAMES.index(name)]
    return np.log(values) if log else values


def unit(x, name, log=False):
    training = column(X, name, log)
    return (column(x, name, log) - training.min()) / np.ptp(training)


def monomials(inputs, degree, function, interactions=3):
    powers = [p for p in itertools.product(range(degree + 1), repeat=len(inputs))
              if 0 < sum(p) <= degree and np.count_nonzero(p) <= interactions]
    powers.sort(key=lambda p: (sum(p), [-k for k in p]))
    return np.column_stack([np.prod([function(*pair) for pair in zip(inputs, p)], axis=0)
                            for p in powers])


def orthonormal(u, k):
    return np.sqrt(2 * k + 1) * legendre.Legendre.basis(k)(2 * u - 1)


def distances(u, count, width=1):
    return (u[:, None] - np.linspace(0, 1, count)) / (width / (count - 1))


def gaussians(*arguments):
    return np.exp(-distances(*arguments) ** 2 / 2)


def splines(u, count):
    spline = BSpline(np.arange(-3, count + 1) / (count - 3), np.eye(count), 3)
    inside = u.clip(0, 1)
    return spline(inside) + spline(inside, nu=1) * (u - inside)[:, None]


def waves(phases, harmonics):
    return np.column_stack([function(2 * np.pi * k * phase) for k in range(1, harmonics + 1)
                            for phase in phases for function in (np.sin, np.cos)])


def tensor(first, second):
    return np.einsum("ij,ik->ijk", first, second).reshape(len(first), -1)


def units(x):
    return [unit(x, name) for name in NAMES]


CASES = {
    "polynomial": ({"family": "polynomial", "degree": 4},
                   lambda x: monomials(units(x), 4, lambda u, k: (2 * u - 1) ** k)),
    "raw": ({"family": "polynomial", "degree": 3, "raw": True, "inputs": ["a", "c"]},
            lambda x: monomials([x[:, 0], x[:, 2]], 3, np.power)),
    "legendre": ({"family": "legendre", "degree": 5, "interactions": 2},
                 lambda x: monomials(units(x), 5, orthonormal, 2)),
    "gaussian": ({"family": "gaussian", "count": 6, "width": 0.7},
                 lambda x: np.hstack([gaussians(u, 6, 0.7) for u in units(x)])),
    "tensor": ({"family": "gaussian", "count": 4, "layout": "tensor", "inputs": ["b", "c"]},
               lambda x: tensor(gaussians(unit(x, "b"), 4), gaussians(unit(x, "c"), 4))),
    "sigmoid": ({"family": "sigmoid", "count": 5, "log": ["c"]},
                lambda x: np.hstack([expit(distances(unit(x, name, name == "c"), 5))
                                     for name in NAMES])),
    "linear": ({"family": "linear", "count": 2},
               lambda x: ((x - X.mean(axis=0)) / X.std(axis=0))[:, :2]),
    "one cubic": ({"family": "bspline", "count": 4},
                  lambda x: np.hstack([splines(u, 4) for u in units(x)])),
    "bspline": ({"family": "bspline", "count": 7, "layout": "tensor", "inputs": ["a", "c"]},
                lambda x: tensor(splines(unit(x, "a"), 7), splines(unit(x, "c"), 7))),
    "fourier": ({"family": "fourier", "harmonics": 3}, lambda x: waves(units(x), 3)),
    "sum": ({"sum": [{"family": "legendre", "degree": 2, "inputs": ["b", "c"]},
                     {"family": "fourier", "harmonics": 2, "period": 0.9, "inputs": ["a"]}]},
            lambda x: np.hstack([monomials(units(x)[1:], 2, orthonormal),
                                 waves([(x[:, 0] - X[:, 0].min()) / 0.9], 2)])),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    data = write_csv({**dict(zip(NAMES, X.T)), "t": T}, folder / "data.csv")
    return run_job({"data": {"file": data, "target": "t"}, "replicates": 0,
                    "models": [model for model, _ in CASES.values()],
                    "prior": {"alpha": 0.5, "beta": 50}, "output": {"keep_models": "all"}},
                   name=folder / "job")


@pytest.mark.parametrize("case", CASES)
def test_weights_and_predictions_match_the_definition(results, case):
    index, design = list(CASES).index(case), CASES[case][1]
    label = results["label"][index]
    weights = oracle.ridge(design(X), T, np.ones(len(T)), 0.5 / 50)
    assert_allclose(results[f"posterior/{label}/weights"], weights, atol=1e-9)
    assert len(set(results[f"posterior/{label}/term"])) == len(weights)

    rows = write_csv(dict(zip(NAMES, OUTSIDE.T)))
    lines = marlik("predict", results.path, rows, "--model", label).stdout.splitlines()
    mean = np.genfromtxt(lines, delimiter=",", names=True)["mean"]
    assert_allclose(mean, with_constant(design(OUTSIDE)) @ weights, rtol=1e-8, atol=1e-8)
