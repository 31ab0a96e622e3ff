"""What the summary opens with: the error, the inputs that suffice, and why the model won."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom, norm

from bases import family
from harness import assert_identical, marlik, refused, run_job, write_table
from oracle import Evidence
from predictions import predict

LINEAR = [{"family": "linear"}]


def job(columns, models=LINEAR, data=(), **config):
    return {"data": {"file": write_table(columns), "target": "y", **dict(data)}, "models": models,
            "replicates": 0, **config}


def said(results, code):
    return list(results["finding_text"][results["finding_code"] == code])


def lines(results):
    """The table of inputs, as {name: effect}."""
    inputs = results["finding_numbers"][results["finding_code"] == "effect", 0].astype(int)
    return dict(zip(results["inputs/input"][inputs], said(results, "effect")))


def members(results):
    return set(results["effects/input"][results["effects/in_set"] == 1])


def noise(random, n, sd):
    return sd * random.normal(size=n)


def test_the_summary_opens_with_the_answer():
    random = np.random.default_rng(1)
    dose, ph = np.linspace(0, 200, 300), random.uniform(5, 8, 300)
    site = random.choice(["hill", "south", "valley"], 300)
    y = 0.02 * dose + 1.5 * (site == "south") + 0.5 * (site == "hill") + noise(random, 300, 0.03)
    results = run_job(job({"dose": dose, "site": site, "ph": ph, "y": y}))
    text = results.process.stdout.splitlines()
    assert text[0] == "y from dose, site and ph: 300 rows"
    error, baseline, r2 = map(float, re.findall(r"\d+\.\d+", text[2]))
    assert text[2].startswith("New rows are predicted to within")
    assert_allclose([error, baseline], [0.03, y.std()], rtol=0.1)
    assert 1 - r2 == pytest.approx(0.03 ** 2 / y.var(), rel=0.3)
    share = np.var(0.02 * dose) / (np.var(0.02 * dose) + np.var(y - 0.02 * dose))
    table = [re.split(r"  +", line) for line in text[4:8]]
    assert [float(row.pop(2)[:-1]) for row in table[1:3]] == pytest.approx(
        [100 * share, 100 - 100 * share], abs=3)
    assert table == [["input", "effect on y", "share", "evidence"],
                     ["dose", "rises by 4 from 0 to 200", "clear"],
                     ["site", "south is 1.5 above valley", "clear"], ["ph", "none seen"]]
    assert text[9] == "The only model is linear (linear_3)." and "same weight" not in str(text)


@pytest.mark.parametrize("transform, function, words", [
    ("none", lambda x: -30 * x, "falls by 300 from 0 to 10"),
    ("none", lambda x: -(x - 7) ** 2, r"rises by 49 until about (6\.9|7), then falls by 9"),
    ("none", lambda x: np.sin(x - 1.5) * (1 + x / 10), r"goes up and down, and \w+ by 3\.\d from"),
    ("log", lambda x: np.exp(0.2 * x), "rises 7.4-fold from 0 to 10"),
    ("log", lambda x: np.exp(-0.05 * x), "falls by 39% from 0 to 10"),
    ("sqrt", lambda x: (2 + x) ** 2, "rises by 140 from 0 to 10")])
def test_an_effect_is_in_the_targets_own_units(transform, function, words):
    x = np.linspace(0, 10, 100)
    y = function(x) * (1 + noise(np.random.default_rng(2), 100, 1e-4))
    results = run_job(job({"x": x, "y": y}, [family("legendre", 12)], {"transform": transform}))
    assert re.match(words, lines(results)["x"])


def test_dates_and_an_input_that_acts_through_another():
    random = np.random.default_rng(3)
    days, (a, b) = np.arange(101), random.uniform(-1, 1, (2, 101))
    columns = {"day": (np.datetime64("2024-01-01") + days).astype(str), "a": a, "b": b,
               "y": 0.05 * days + 3 * a * b + noise(random, 101, 0.01)}
    found = lines(run_job(job(columns, [family("legendre", 2)])))
    assert found["day"] == "rises by 5 from 2024-01-01 to 2024-04-10"
    assert found["a"] == found["b"] == "acts mainly together with other inputs"


def test_an_input_that_acts_through_another_is_told_without_shares_too():
    random = np.random.default_rng(4)
    (a, b, c), sign = random.uniform(-1, 1, (3, 400)), random.choice([-1, 1], 400)
    columns = {"a": a, "copy": a + noise(random, 400, 0.1), "b": b, "c": c,
               "g": np.where(sign > 0, "p", "q"),
               "y": 2 * a + b + 3 * sign * c + noise(random, 400, 0.1)}
    results = run_job(job(columns, [{"family": "gp"}]))
    found = lines(results)
    assert "No shares" in results.process.stdout
    assert found["g"] == found["c"] == "acts mainly together with other inputs"
    assert found["b"].startswith("rises by") and "average" not in found["b"]


def test_an_input_that_the_model_lacks_is_not_called_idle():
    a, b = np.random.default_rng(3).random((2, 50))
    results = run_job(job({"a": a, "b": b, "y": 3 * a + b}, [{**LINEAR[0], "inputs": ["a"]}]))
    assert lines(results)["b"] == "not in the best model"


def twins(seed, n=80, n_idle=2):
    """a and b each have a near copy, c has none, and the rest are idle."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, n))
    return {"a": a, "a2": a + noise(random, n, 0.01), "b": b, "b2": noise(random, n, 0.01) - b,
            "c": c, **{f"idle{k}": random.normal(size=n) for k in range(n_idle)},
            "y": a + b + c + noise(random, n, 0.5)}


@pytest.mark.parametrize("model", [
    LINEAR[0], family("legendre", 1, shrinkage="relevance"), {"family": "gp"},
    {"family": "gp", "centres": 40}])
def test_one_of_each_pair_suffices_and_the_other_stands_in(model):
    results = run_job(job(twins(4), [model], folds=0))
    assert sorted(name[0] for name in members(results)) == ["a", "b", "c"]
    found = lines(results)
    for name in {"a", "a2", "b", "b2"} - members(results):
        twin, = (each for each in members(results) if each[0] == name[0])
        assert found[name] == f"could stand in for {twin}"
    assert "idle" not in said(results, "inputs_that_matter")[0] + said(results, "stand_ins")[0]
    assert "cannot say which is the cause" in results.process.stdout


def test_the_set_and_its_members_are_worth_what_numpy_finds():
    columns = twins(5)
    results = run_job(job(columns))

    def evidence(names):
        x = np.column_stack([columns[name] for name in names])
        return Evidence((x - x.mean(axis=0)) / x.std(axis=0), columns["y"]).maximum().log_evidence
    whole, kept = evidence(list(columns)[:-1]), members(results)
    assert results.all_attrs["effects@set_loss"] == pytest.approx(whole - evidence(kept), abs=1e-6)
    assert whole - evidence(kept) < 3
    for name, nats in zip(results["effects/input"], results["effects/set_evidence"]):
        if name in kept - {"c"}:
            assert nats == pytest.approx(evidence(kept) - evidence(kept - {name}), abs=1e-6)


def test_the_set_is_the_same_on_any_number_of_ranks():
    config = job(twins(6), [family("legendre", 2, shrinkage="relevance")], folds=0)
    assert_identical(run_job(config), run_job(config, name="three", ranks=3))


def test_what_many_idle_inputs_cost_does_not_hide_a_weak_pair():
    random = np.random.default_rng(7)
    columns = {f"x{k}": random.normal(size=200) for k in range(45)}
    columns["twin"] = columns["x0"] + noise(random, 200, 0.01)
    columns["y"] = 3 * columns["x1"] + 0.6 * columns["x0"] + noise(random, 200, 1)
    results = run_job(job(columns))
    assert members(results) in ({"x1", "x0"}, {"x1", "twin"})
    worth = np.nanmin(results["effects/set_evidence"])
    assert worth < -results.all_attrs["effects@set_loss"]  # so the set would suffice without it
    assert "The other 34 inputs are not needed." in results.process.stdout


def test_information_that_is_spread_over_many_inputs():
    random = np.random.default_rng(8)
    x = random.normal(size=(50, 150))
    results = run_job(job({**{f"x{k}": each for k, each in enumerate(x)},
                           "y": x.sum(axis=0) + noise(random, 150, 1)}))
    assert said(results, "no_small_set") and not said(results, "idle_inputs")
    assert "18 more inputs matter too" in results.process.stdout


def test_no_input_matters_to_a_model_that_does_not_beat_a_constant():
    columns = {**twins(9), "y": np.random.default_rng(1).normal(size=80)}
    results = run_job(job(columns))
    assert results["finding_code"][0] == "no_signal" and not members(results) and not lines(results)


@pytest.mark.rate
def test_idle_inputs_seldom_join_the_set():
    named = [any(name.startswith("idle") for name in members(run_job(job(twins(seed, 40, 1)))))
             for seed in range(20)]
    assert sum(named) <= binom.ppf(0.99, len(named), 0.05)


@pytest.mark.rate
def test_a_process_on_centres_judges_a_weak_input_on_the_whole_table():
    random = np.random.default_rng(10)
    a, weak = random.random((2, 40_000))
    columns = {"a": a, "weak": weak, "y": np.sin(5 * a) + 0.08 * weak + noise(random, 40_000, 0.5)}
    model = [{"family": "gp", "centres": 60}]
    results = run_job(job(columns, model, folds=0))
    without = run_job(job(columns, model, {"inputs": ["a"]}, folds=0, effects=False), name="a")
    lost = results["log_evidence"][0] - without["log_evidence"][0]
    assert lost > 20 and members(results) == {"a", "weak"}
    assert results["effects/evidence"][1] == pytest.approx(lost, rel=0.15)


@pytest.mark.parametrize("weighted, transform", [(False, "none"), (True, "none"), (False, "log")])
def test_the_evidence_is_the_fit_plus_the_occam_factor(weighted, transform):
    """Against [3.86], term by term."""
    random = np.random.default_rng(11)
    x, c = random.random(30), random.uniform(0.2, 5, 30) if weighted else np.ones(30)
    t = np.sin(5 * x) + noise(random, 30, 0.2) / np.sqrt(c)
    columns = {"x": x, "c": c, "y": np.exp(t) if transform == "log" else t}
    data = {"inputs": ["x"], "transform": transform, **({"weights": "c"} if weighted else {})}
    results = run_job(job(columns, [family("polynomial", [1, 3, 6], raw=True)], data,
                          prior={"intercept": "shared"}))
    for model, degree in enumerate([1, 3, 6]):
        alpha, beta, phi = results["alpha"][model], results["beta"][model], np.vander(x, degree + 1)
        precision = alpha * np.eye(degree + 1) + beta * phi.T * c @ phi
        mean = np.linalg.solve(precision, beta * phi.T @ (c * t))
        fit = norm.logpdf(t, phi @ mean, (beta * c) ** -0.5).sum() - t.sum() * (transform == "log")
        occam = -(alpha * mean @ mean + np.linalg.slogdet(precision / alpha)[1]) / 2
        assert_allclose([results["log_likelihood"][model], results["occam_factor"][model]],
                        [fit, occam], atol=1e-6)
    best, second = np.argsort(-results["log_evidence"])[:2]
    gain, saving = (results[name][best] - results[name][second]
                    for name in ("log_likelihood", "occam_factor"))
    if gain + saving < 1:
        assert not said(results, "trade"), "neither part explains a near tie"
        return
    trade, = said(results, "trade")
    assert f"{abs(gain):.1f} nats {'better' if gain > 0 else 'worse'} than the next" in trade
    assert f"pays {abs(saving):.1f} {'less' if saving > 0 else 'more'}" in trade


@pytest.mark.parametrize("model", [
    {"family": "gp"}, {"family": "gp", "centres": 15}, family("legendre", 8, shrinkage="sparse"),
    family("gaussian", 60)])
def test_the_fit_of_any_model_is_the_likelihood_of_its_predictions(model):
    random = np.random.default_rng(12)
    x = random.random(40)
    y = np.sin(5 * x) + noise(random, 40, 0.2)
    results = run_job(job({"x": x, "y": y}, [model], folds=0))
    fit = norm.logpdf(y, predict(results.path, {"x": x})["mean"], results["beta"] ** -0.5).sum()
    assert results["log_likelihood"][0] == pytest.approx(fit, abs=1e-6)
    assert_allclose(results["log_likelihood"] + results["occam_factor"], results["log_evidence"])


@pytest.mark.parametrize("degree, lacks_fit", [(1, True), (2, False)])
def test_a_large_chi_squared_may_be_lack_of_fit(degree, lacks_fit):
    x = np.linspace(0, 1, 40)
    columns = {"x": x, "u": np.full(40, 0.02),
               "y": x ** 2 + noise(np.random.default_rng(13), 40, 0.02)}
    results = run_job(job(columns, [family("polynomial", degree)], {"sigma": "u"}))
    assert ("lack of fit" in results.process.stdout) == lacks_fit


def test_the_advice_on_centres_can_be_followed_and_helps():
    random = np.random.default_rng(14)
    x = random.random(200)
    columns = {"x": x, "y": np.sin(60 * x) + noise(random, 200, 0.05)}
    evidences, centres = [], 16
    while centres:
        results = run_job(job(columns, [{"family": "gp", "centres": centres}], folds=0))
        evidences.append(results["log_evidence"][0])
        advice = re.search(r"'centres: (\d+)'", results.process.stdout)
        centres = advice and int(advice[1])
    assert 1 < len(evidences) < 5 and evidences[-1] > evidences[0] + 10


@pytest.mark.parametrize("keep", ["plausible", "none"])
def test_a_sparse_model_is_described_by_the_terms_that_it_keeps(keep):
    x = np.linspace(-1, 1, 80)
    for y, is_at_edge in (x ** 2, False), (np.polynomial.legendre.legval(x, np.eye(9)[8]), True):
        y = y + noise(np.random.default_rng(1), 80, 0.02)
        results = run_job(job({"x": x, "y": y}, [family("legendre", [1, 8], shrinkage="sparse")],
                              output={"keep_models": keep}))
        assert f"degree {8 if is_at_edge else 2}, keeping 1 of 8" in said(results, "best_model")[0]
        assert bool(said(results, "at_edge")) == is_at_edge


def test_rows_that_are_sorted_by_the_target_are_still_independent():
    random = np.random.default_rng(1)
    x = random.normal(size=300)
    y = x + noise(random, 300, 1.5)
    assert not said(run_job(job({"x": x[np.argsort(y)], "y": np.sort(y)})), "dependent_rows")
    growth = {"x": np.arange(300) / 7, "y": np.cumsum(random.random(300))}
    assert said(run_job(job(growth)), "dependent_rows")


def test_next_keeps_to_whole_numbers_and_solve_knows_the_target():
    random = np.random.default_rng(1)
    x, on, count = random.random(40), random.integers(0, 2, 40), random.integers(1, 5, 40)
    y = x + on + count + noise(random, 40, 0.1)
    path = run_job(job({"Y": x, "on": on, "count": count, "y": y}, [{"family": "gp"}])).path
    for aim in [], ["--maximise"]:
        printed = marlik("next", path, "-n", 8, *aim).stdout
        runs = np.loadtxt(printed.splitlines()[1:], delimiter=",")
        assert set(runs[:, 1]) <= {0, 1} and set(runs[:, 2]) <= {1, 2, 3, 4}
        assert (runs[:, 0] % 1).any()
    assert "'y' is the target" in refused("solve", path, "data.csv", "--for", "y")
