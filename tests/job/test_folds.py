"""cv_mse against refits by hand. With no more groups than folds, each fold is one group."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bases import basis, expand, family
from harness import assert_identical, run_job, write_csv

LAMBDA = 0.5


def subjects(n_subjects, each):
    random = np.random.default_rng(n_subjects)
    subject = random.permutation(np.repeat(np.arange(n_subjects), each))
    x = random.random(len(subject))
    level = random.standard_normal(n_subjects)[subject]
    return subject, x, np.sin(6 * x) + level + 0.1 * random.standard_normal(len(x))


def config(subject, x, t, models, **more):
    file = write_csv({"x": x, "subject": subject, "t": t})
    return {"data": {"file": file, "target": "t", "inputs": ["x"], "group_by": "subject"},
            "models": models, "replicates": 0, "output": {"keep_models": "all"}, **more}


def held_out_error(phi, t, subject):
    errors = np.empty(len(t))
    for one in np.unique(subject):
        fitted = subject != one
        z, y = phi - phi[fitted].mean(axis=0), t - t[fitted].mean()
        dual = np.linalg.solve(z[fitted] @ z[fitted].T + LAMBDA * np.eye(fitted.sum()), y[fitted])
        errors[~fitted] = y[~fitted] - z[~fitted] @ (z[fitted].T @ dual)
    return np.mean(errors ** 2)


@pytest.mark.parametrize("models", [[family("legendre", [1, 3, 6])], [family("gaussian", 2100)]],
                         ids=["nested", "spanned"])
def test_a_plain_model_is_folded_by_group(models):
    subject, x, t = subjects(8, 9)
    results = run_job(config(subject, x, t, models, prior={"alpha": LAMBDA, "beta": 1}))
    expected = [held_out_error(basis(model, x[:, None]), t, subject) for model in expand(models)]
    assert_allclose(results["cv_mse"], expected, rtol=1e-9)


def test_every_kind_of_design_is_folded_alike_on_any_ranks():
    models = [{"family": "legendre", "degree": [3, 80], "shrinkage": ["uniform", "relevance"]},
              {"family": "gp", "form": "radial"}, {"family": "gp", "form": "radial", "centres": 9}]
    job = config(*subjects(12, 6), models, folds=4)
    alone = run_job(job, name="alone")
    assert np.isfinite(alone["cv_mse"]).all() and (alone["cv_mse"] > alone["train_mse"]).all()
    assert_identical(alone, run_job(job, name="shared", ranks=3), ignore=["@rows_file"])
