"""The joint covariance of every type of model, against a dense Gaussian process in NumPy.

The last inputs are categories. Training sees their levels 0 to 2, and the new rows also 3 and 4.
"""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import BUILD, Results, execute, marlik, run_job
from tuned_oracle import CORRELATIONS, Dense, stored_theta

N, LEVELS = 48, 3
LINEAR = {"family": "linear"}
TYPES = {  # the model, how many numbers and categories it takes, and a variable that it stores
    "plain": ({"family": "polynomial", "degree": 2}, 1, 2, "covariance"),
    "span": (LINEAR, 2050, 1, "span"),
    "relevance": ({**LINEAR, "shrinkage": "relevance"}, 4, 1, "covariance"),
    "wide_relevance": ({**LINEAR, "shrinkage": "relevance"}, 70, 1, "span"),
    "sparse": ({**LINEAR, "shrinkage": "sparse"}, 8, 1, "feature_factor"),
    "wide_sparse": ({**LINEAR, "shrinkage": "sparse"}, 70, 1, "feature_factor"),
    "exact": ({"family": "gp"}, 2, 1, "theta"),
    "inducing": ({"family": "gp", "centres": 12}, 2, 1, "covariance"),
}
NEW_LEVELS = np.array([[0, 1, 3, 3, 4, 2, 3, 1], [1, 3, 3, 0, 3, 2, 3, 4]]).T


def make_numbers(random, count, n_numbers, high):
    x = random.uniform(1, high, (count, n_numbers))
    return x[:, :1] + 0.1 * x if n_numbers > 100 else x  # many inputs must share their signal


def write_rows(path, x, n_numbers, **more):
    cells = {f"x{d}": [repr(value) if d < n_numbers else "abcde"[int(value)] for value in column]
             for d, column in enumerate(x.T.tolist())}
    cells.update({name: map(repr, values.tolist()) for name, values in more.items()})
    Path(path).write_text("".join(",".join(row) + "\n" for row in [cells, *zip(*cells.values())]))
    return path


def fitted(name, intercept, signal):
    """Without a signal, every row comes twice, with opposite targets."""
    model, n_numbers, n_categories, _ = TYPES[name]
    random = np.random.default_rng(1)
    codes = np.c_[np.arange(N) % LEVELS, np.arange(N) // LEVELS % LEVELS][:, :n_categories]
    x, c = np.c_[make_numbers(random, N, n_numbers, 2), codes], random.uniform(0.5, 2, N)
    t = np.sin(3 * x[:, 0]) + x[:, n_numbers] - 1 + 0.15 * random.standard_normal(N) / np.sqrt(c)
    if not signal:
        half = slice(N // 2)
        x, t, c = np.r_[x[half], x[half]], np.r_[t[half], -t[half]], np.r_[c[half], c[half]]
    data = {"file": write_rows("job.csv", x, n_numbers, t=t, c=c), "target": "t", "weights": "c",
            "duplicates": "keep"}
    noise = {"beta": 40} if n_numbers > N else {}  # or it may fit exactly, which NumPy cannot
    results = run_job({"data": data, "models": [model], "prior": {"intercept": intercept, **noise},
                       "replicates": 0, "folds": 0, "calibrate": False, "effects": False})
    new = np.c_[make_numbers(random, len(NEW_LEVELS), n_numbers, 3), NEW_LEVELS[:, :n_categories]]
    return results, x, t, c, np.r_[new, x[:2], new[2:3]]


def joint_covariance(results, new, n_numbers):
    """It must be symmetric, with the variances of `predict` on its diagonal."""
    probe = execute([BUILD / "tests" / "covariance_probe", results.path, *new.ravel().tolist()])
    found = np.loadtxt(probe.stdout.splitlines())
    predicted = marlik("predict", results.path, write_rows("new.csv", new, n_numbers)).stdout
    sd = np.array([float(row["sd_model"]) for row in csv.DictReader(predicted.splitlines())])
    assert_allclose(np.diag(found), sd ** 2, rtol=1e-7)
    assert_allclose(found, found.T, rtol=0, atol=1e-13 * found.max())
    return found


def indicators(codes):
    """Of all five levels, less the mean of the known ones' effects."""
    return (codes[:, None] == np.arange(5)) - (np.arange(5) < LEVELS) / LEVELS


def polynomial_prior(x):
    def prior(a, b):
        u = np.outer(*(2 * (rows[:, 0] - x[:, 0].min()) / np.ptp(x[:, 0]) - 1 for rows in (a, b)))
        g, h = (indicators(a[:, d]) @ indicators(b[:, d]).T for d in (1, 2))
        return u + g + h + u * (u + g + h) + g * h
    return prior


def linear_prior(name, results, x, c, new):
    """The prior covariance times alpha, and what is added to the posterior's at the new rows."""
    def phi(rows):
        numbers = (rows[:, :-1] - x[:, :-1].mean(axis=0)) / x[:, :-1].std(axis=0)
        return np.c_[numbers, indicators(rows[:, -1])]

    group, added = f"posterior/{results.best}", 0
    v = np.ones(x.shape[1] + 4)
    if name.endswith("relevance"):
        theta = stored_theta(results, results.best)
        v = np.exp([theta[f"input x{min(j, x.shape[1] - 1)}"] for j in range(len(v))])
        v /= v[:-2].sum()
    if name.endswith("sparse"):  # the prior's precision is the posterior's, less the rows'
        own = (results[f"{group}/precision_factor"][1:] ** 2).sum(axis=1)
        ratio = results["alpha"][0] / results["beta"][0]
        v = np.r_[np.where(own > 0, ratio / (own - c @ phi(x)[:, :-2] ** 2), 0), 0, 0]
        unseen = indicators(new[:, -1]) * (new[:, -1:] >= LEVELS)
        added = np.mean(results[f"{group}/weights"][-LEVELS:] ** 2) * unseen @ unseen.T
        assert added.max() > 0
        return lambda a, b: known(a, phi) * v @ known(b, phi).T, added
    return lambda a, b: phi(a) * v @ phi(b).T, added


def known(rows, phi):
    """With 0 for the indicators of an unseen level."""
    values = phi(rows)
    values[rows[:, -1] >= LEVELS, -5:] = 0
    return values


def process_prior(name, results, x, new):
    """As linear_prior."""
    theta = stored_theta(results, results.best)
    lengths = np.exp([theta.pop(f"ln_length(x{d})") for d in range(3)])
    [level_weight] = np.exp(list(theta.values()))

    def mapped(rows):
        return np.c_[(rows[:, :2] - x[:, :2].min(axis=0)) / np.ptp(x[:, :2], axis=0), rows[:, 2]]

    def k(u, other):
        delta = u[:, None] - other[None]
        delta[..., 2] = delta[..., 2] != 0
        return (CORRELATIONS[2.5](np.linalg.norm(delta / lengths, axis=-1))
                + level_weight * (1 - delta[..., 2]))

    if name == "exact":
        return lambda a, b: k(mapped(a), mapped(b)), 0
    z = Results("job.rows.h5")[f"{results.best}/u"].T
    root = np.linalg.cholesky(k(z, z) + 1e-12 * (1 + level_weight) * np.eye(len(z)))

    def prior(a, b):
        return np.linalg.solve(root, k(z, mapped(a))).T @ np.linalg.solve(root, k(z, mapped(b)))

    lack = k(mapped(new), mapped(new)) - prior(new, new)
    excess = np.diag(lack) - results.all_attrs[f"posterior/{results.best}@usual_lack"]
    assert excess.max() > 0 > excess.min()
    gains = np.sqrt(np.maximum(excess, 0) / np.abs(np.diag(lack)))
    return prior, np.outer(gains, gains) * lack / results["alpha"][0]


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
@pytest.mark.parametrize("name", TYPES)
def test_it_is_that_of_the_dense_model(name, intercept):
    model, n_numbers, _, stored = TYPES[name]
    results, x, t, c, new = fitted(name, intercept, signal=True)
    assert f"posterior/{results.best}/{stored}" in results
    prior, added = ((polynomial_prior(x), 0) if name == "plain"
                    else process_prior(name, results, x, new) if model["family"] == "gp"
                    else linear_prior(name, results, x, c, new))
    dense = Dense(prior, x, t, results["alpha"][0], results["beta"][0], c, intercept)
    expected = dense.between(new) + added
    sd = np.sqrt(np.diag(expected))
    assert_allclose((joint_covariance(results, new, n_numbers) - expected) / np.outer(sd, sd), 0,
                    atol=1e-7)


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
@pytest.mark.parametrize("name", TYPES)
def test_without_a_signal_only_a_flat_intercept_is_uncertain(name, intercept):
    results, _, _, c, new = fitted(name, intercept, signal=False)
    assert results["status"][0] == "no_signal"
    assert_allclose(joint_covariance(results, new, TYPES[name][1]),
                    (intercept == "flat") / (results["beta"][0] * c.sum()), rtol=1e-9)
