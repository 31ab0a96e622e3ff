"""Held-out rows check the evidence: a model that fits ties and spikes of the noise does not win."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import Results, marlik, run_job, write_csv
from predictions import predict

NOISES = {
    "rare events": lambda random, n: (random.random(n) < 0.04) * 1.0,
    "claims": lambda random, n: (random.random(n) < 0.15) * random.lognormal(5, 1.2, n),
    "heavy tails": lambda random, n: random.standard_t(1.5, n),
}
PROCESS = {"family": "gp", "form": "product", "smoothness": 1.5}


def noise_table(kind, seed, n_rows):
    random = np.random.default_rng(seed)
    columns = {f"x{d}": random.random(n_rows) for d in range(4)}
    return {**columns, "t": NOISES[kind](random, n_rows)}


def run(columns, name="job", **config):
    data = {"file": write_csv(columns, f"{name}.csv"), "target": "t"}
    return run_job({"data": data, "replicates": 0, **config}, name=name)


@pytest.mark.rate
@pytest.mark.parametrize("kind", NOISES)
def test_noise_that_is_not_gaussian_is_predicted_like_a_constant(kind):
    ratios, named = [], 0
    for seed in range(6):
        rows, new = noise_table(kind, seed, 150), noise_table(kind, 100 + seed, 2000)
        results = run(rows, f"job{seed}")
        named += "inputs_that_matter" in results["finding_code"]
        target = new.pop("t")
        error = predict(results.path, new)["mean"] - target
        ratios.append(np.sqrt(np.mean(error**2) / np.mean((target - rows["t"].mean())**2)))
    assert named <= 1 and np.mean(ratios) < 1.05


@pytest.fixture
def spikes():
    """Noise on which a process wins by evidence."""
    models = [{"family": "polynomial", "degree": [0, 1]}, PROCESS]
    for seed in range(40):
        rows = noise_table("rare events", seed, 100)
        results = run(rows, f"listed{seed}", models=models, effects=False)
        if "failed_check" in results["finding_code"] and results.attrs["best_model"] == 2:
            return rows, models, results
    pytest.fail("the evidence was never misled")


def test_listed_models_are_passed_over_only_on_request(spikes):
    rows, models, listed = spikes
    assert not listed["passed_over"].any() and listed["check_ratio"][2] > 0.9
    assert listed.attrs["best_model"] == np.argmax(listed["log_evidence"])

    checked = run(rows, "checked", models=models, check=True)
    assert list(checked["log_evidence"]) == list(listed["log_evidence"])
    assert checked["passed_over"][2] and checked["probability"][2] == 0
    assert "passed_over" in checked["finding_code"]
    evidence = np.where(checked["passed_over"], -np.inf, checked["log_evidence"])
    weights = np.exp(evidence - evidence.max())
    assert_allclose(checked["probability"], weights / weights.sum(), rtol=1e-12)
    assert checked.attrs["best_model"] == np.argmax(evidence)

    new = {name: values[:5] + 0.01 for name, values in rows.items() if name != "t"}
    assert np.ptp(predict(checked.path, new)["mean"]) < 0.2
    more = {**noise_table("rare events", 99, 100), "t": rows["t"]}
    marlik("update", checked.path, write_csv(more), "-o", "new.h5")
    assert Results("new.h5")["probability"].sum() == pytest.approx(1)

    unchecked = run(rows, "unchecked", models=models, check=True, folds=0)
    assert not unchecked["passed_over"].any()


def test_a_real_signal_passes():
    random = np.random.default_rng(3)
    x = random.random(120)
    results = run({"x": x, "t": np.sin(6 * x) + 0.2 * random.standard_normal(120)})
    best = results.attrs["best_model"]
    assert results["beats_constant"][best] == 1 and np.isnan(results["check_ratio"][best])
    assert "passed_over" not in results["finding_code"]


@pytest.mark.rate
def test_a_model_that_interpolates_must_do_as_well_as_one_that_does_not():
    """The noise grows with a skewed input, which a process on that input takes for detail."""
    models = [{"family": "gp", "form": "two_scale"},
              {"family": "polynomial", "degree": 3, "log": ["a", "b"]}]
    n_misled = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        a, b = random.lognormal(0, 1.2, (2, 150))
        noise = 0.3 * (a + b) * random.standard_normal(150)
        rows = {"a": a, "b": b, "t": 3 * np.log(a)**2 + noise}
        results = run(rows, f"job{seed}", models=models, check=True, effects=False)
        if results["gamma"][0] > 75 and np.argmax(results["log_evidence"]) == 0:
            n_misled += results["passed_over"][0] and results["check_rival"][0] == 1
            assert not np.isnan(results["beats_constant"][1])  # however far behind, it was examined
    assert n_misled >= 2
