"""A process with one length, on more inputs than could each have their own."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import SANITIZED, refused, run_job, write_config, write_csv
from predictions import fit, predict
from tuned_oracle import Dense, evidence_at_theta, process_covariance, stored_theta

MODEL = {"family": "gp", "form": "isotropic", "smoothness": 2.5}
WIDE = 300


def columns_of(x, **others):
    return {**{f"x_{d + 1}": column for d, column in enumerate(x.T)}, **others}


def spectra(count, seed):
    """Every input is a blend of three factors, and the target is curved in those."""
    random = np.random.default_rng(seed)
    z = random.uniform(-1, 1, (count, 3))
    x = z @ np.random.default_rng(0).normal(size=(3, WIDE)) + random.normal(0, 0.05, (count, WIDE))
    return x, np.sin(3 * z[:, 0]) + 2 * z[:, 1] * z[:, 2] + random.normal(0, 0.1, count)


def test_it_is_the_default_grids_process_past_the_limit():
    (x, t), (new, truth) = spectra(150, 1), spectra(200, 2)
    results = fit(columns_of(x, t=t), None, effects=False)
    assert results.best == "gp_isotropic_2.5"
    assert np.std(predict(results.path, columns_of(new))["mean"] - truth) < 0.25 * truth.std()


def test_it_is_the_dense_process_and_its_draws_have_its_spread():
    (x, t), (new, _) = spectra(70, 1), spectra(9, 2)
    results = fit(columns_of(x, t=t), [MODEL], folds=0, effects=False)
    theta = stored_theta(results, results.best)
    assert list(theta) == ["ln_length"]

    def covariance(a, b):
        return process_covariance(MODEL, theta, a / np.ptp(x, axis=0), b / np.ptp(x, axis=0))
    dense = Dense(covariance, x, t, results["alpha"][0], results["beta"][0])
    assert_allclose(evidence_at_theta(results, results.best), dense.log_evidence, 1e-8)
    found = predict(results.path, columns_of(new), "--draws", 2000)
    draws = np.array([found[f"draw_{k + 1}"] for k in range(2000)])
    assert_allclose(draws.std(axis=0), found["sd_model"], 0.15)


@pytest.mark.skipif(SANITIZED, reason="dozens of refits on 300 inputs")
@pytest.mark.parametrize("centres", [{}, {"centres": 300}], ids=["exact", "centres"])
def test_effects_find_the_inputs_that_matter(centres):
    random = np.random.default_rng(3)
    x = random.random((400, WIDE))
    t = 3 * x[:, 280] - 2 * x[:, 140] + random.normal(0, 0.1, len(x))
    results = fit(columns_of(x, t=t), [{**MODEL, **centres}], folds=0)
    assert list(results["effects/column"][:2]) == [280, 140]
    assert (results["effects/evidence"][:2] > 20).all()
    without = fit(columns_of(np.delete(x, 280, axis=1), t=t), [MODEL], "without", folds=0,
                  effects=False)
    if not centres:
        assert_allclose(results["effects/evidence"][0],
                        results["log_evidence"][0] - without["log_evidence"][0], atol=0.5)


def test_any_number_of_categories_count_as_same_or_different():
    random = np.random.default_rng(4)
    codes = random.integers(3, size=(6, WIDE))[random.integers(6, size=50)]
    codes = np.where(random.random(codes.shape) < 0.3, random.integers(3, size=codes.shape), codes)
    t = (codes[:, :40] == 0).mean(axis=1) + random.normal(0, 0.02, 50)
    lines = [",".join([*columns_of(codes), "t"])]
    lines += [",".join([*np.array(["AA", "AG", "GG"])[row], repr(float(y))])
              for row, y in zip(codes, t)]
    Path("genes.csv").write_text("\n".join(lines))
    results = run_job({"data": {"file": "genes.csv", "target": "t"}, "models": [MODEL],
                       "replicates": 0, "effects": False})
    marks = np.hstack([codes == level for level in range(3)]) / np.sqrt(2)
    covariance = partial(process_covariance, MODEL, stored_theta(results, results.best))
    dense = Dense(covariance, marks, t, results["alpha"][0], results["beta"][0])
    assert_allclose(evidence_at_theta(results, results.best), dense.log_evidence, 1e-8)


def test_the_other_forms_point_to_it():
    x, t = spectra(20, 1)
    config = {"data": {"file": write_csv(columns_of(x, t=t)), "target": "t"},
              "models": [{"family": "gp"}]}
    assert "form: isotropic" in refused("run", write_config(config))
