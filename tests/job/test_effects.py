"""`marlik effects` and `marlik show --coefficients`, against closed forms and least squares."""

import csv
import io
import re

import h5py
import numpy as np
import pytest
from harness import assert_identical, marlik, refused, run_job, write_table

ISHIGAMI_MAIN, ISHIGAMI_TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]


def job(columns, models, **settings):
    data = {"file": write_table(columns), "target": "y", **settings.pop("data", {})}
    return {"data": data, "models": models, "replicates": 0, "folds": 0, **settings}


def rows_of(*arguments):
    rows = list(csv.reader(io.StringIO(marlik(*arguments, "--csv").stdout)))
    return {row[0]: dict(zip(rows[0][1:], (float(cell or "nan") for cell in row[1:])))
            for row in rows[1:]}


def effects(config):
    run_job(config)
    return rows_of("effects", "job.h5")


def named(x, y):
    return {**{"abcdef"[d]: x[:, d] for d in range(x.shape[1])}, "y": y}


def ishigami(n):
    random = np.random.default_rng(1)
    x = (np.array([random.permutation(n) for _ in range(3)]).T + random.random((n, 3))) / n
    a, b, c = (np.pi * (2 * x - 1)).T
    return named(x, np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a))


@pytest.mark.parametrize("model", [
    {"family": "legendre", "degree": 12, "shrinkage": "sparse"},
    {"family": "legendre", "degree": 12, "shrinkage": "relevance"},
    {"family": "gp", "form": "product", "smoothness": "infinite"},
])
def test_shares_of_the_ishigami_function(model):
    found = effects(job(ishigami(150), [model]))
    assert list(found) == ["a", "b", "c"]
    for row, main, total in zip(found.values(), ISHIGAMI_MAIN, ISHIGAMI_TOTAL):
        assert row["total"] == pytest.approx(total, abs=0.01)
        assert row["main"] == pytest.approx(main, abs=0.01)
        assert row["total_lower"] < row["total"] < row["total_upper"] < row["total"] + 0.05
        assert row["evidence"] > 100


@pytest.mark.parametrize("model, tolerance", [
    ({"family": "legendre", "degree": 3}, 1e-7),
    ({"family": "gaussian", "count": 4, "layout": "tensor"}, 1e-7),
    ({"family": "legendre", "degree": 3, "shrinkage": "relevance"}, 1e-6),
    ({"family": "legendre", "degree": 9, "shrinkage": "sparse"}, 1e-6),
    ({"family": "gp", "form": "radial"}, 0.3),
])
def test_lost_evidence_is_that_of_a_job_without_the_input(model, tolerance):
    random = np.random.default_rng(2)
    x = random.random((80, 3))
    columns = named(x, np.sin(3 * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=80))
    whole = run_job(job(columns, [model]))["log_evidence"][0]
    found = rows_of("effects", "job.h5")
    summary = marlik("show", "job.h5").stdout
    assert re.search(r"^b +rises by [\d.]+ from .* clear\na .*\nc +none seen$", summary, re.M)
    for name in "bc":
        rest = job(columns, [model], data={"inputs": list("abc".replace(name, ""))}, effects=False)
        without = run_job(rest, name=name)["log_evidence"][0]
        assert found[name]["evidence"] == pytest.approx(whole - without, abs=tolerance)
    assert "effects: false" in refused("effects", "c.h5")


def test_a_process_on_centres():
    random = np.random.default_rng(9)
    x = random.random((300, 3))
    columns = named(x, np.sin(2 * np.pi * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=300))
    exact = effects(job(columns, [{"family": "gp"}]))
    found = effects(job(columns, [{"family": "gp", "centres": 40}]))
    for name, share in zip("abc", (6 / 7, 1 / 7, 0)):
        assert found[name]["total_lower"] <= share <= found[name]["total_upper"]
        assert found[name]["total"] == pytest.approx(exact[name]["total"], abs=0.01)
        assert found[name]["evidence"] == pytest.approx(exact[name]["evidence"], abs=0.3)


def curve_of(column):
    with h5py.File("job.h5") as results:
        group = results["effects"]
        own = group["curve_column"][:] == column
        return [group[name][:][own] for name in ("curve_x", "curve", "curve_lower", "curve_upper")]


def test_dependent_inputs_keep_their_curves_and_lose_their_shares():
    random = np.random.default_rng(3)
    a = random.uniform(-1, 1, 300)
    b = a**2 + 0.1 * random.normal(size=300)
    columns = {"a": a, "b": b, "y": a**3 - 2 * b + 0.01 * random.normal(size=300)}
    found = effects(job(columns, [{"family": "legendre", "degree": 3, "shrinkage": "sparse"}]))
    assert all(np.isnan(row["total"]) and row["evidence"] > 100 for row in found.values())
    assert "b can largely be predicted" in marlik("show", "job.h5").stdout
    for column, truth in enumerate([lambda v: v**3 - np.mean(a**3), lambda v: -2 * (v - b.mean())]):
        x, curve, lower, upper = curve_of(column)
        assert curve == pytest.approx(truth(x), abs=0.02)
        assert np.all(lower < curve) and np.all(upper - lower < 0.05)


def field_trial():
    random = np.random.default_rng(4)
    heat, age = random.uniform(280, 320, 150), random.lognormal(2, 0.5, 150)
    site = random.choice(["east", "north", "south"], 150)
    y = (0.01 * (heat - 295) ** 2 + 3 * np.log(age) + 2 * (site == "north") - 4 * (site == "south")
         + 0.1 * random.normal(size=150))
    return {"T": heat, "age": age, "site": site, "y": y}


FIELD_MODEL = {"sum": [{"family": "legendre", "degree": 2, "inputs": ["T"]},
                       {"family": "linear", "inputs": ["age", "site"]}], "log": ["age"]}


def test_coefficients_agree_with_least_squares():
    columns = field_trial()
    run_job(job(columns, [FIELD_MODEL]))
    found = rows_of("show", "job.h5", "--coefficients")
    heat, site = columns["T"], columns["site"]
    terms = {"1": heat**0, "T": heat, "ln(age)": np.log(columns["age"]),
             "site=north": site == "north", "site=south": site == "south", "T^2": heat**2}
    assert list(found) == list(terms)
    inverse = np.linalg.pinv(np.array(list(terms.values())).T, rcond=1e-14)
    estimates = inverse @ columns["y"]
    residuals = columns["y"] - estimates @ np.array(list(terms.values()))
    covariance = inverse @ inverse.T * (residuals @ residuals) / (150 - len(terms))
    for row, estimate, sd in zip(found.values(), estimates, np.sqrt(np.diag(covariance))):
        assert row["estimate"] == pytest.approx(estimate, abs=sd / 5)
        assert row["sd"] == pytest.approx(sd, rel=0.01)
        assert row["upper"] - row["lower"] == pytest.approx(2 * 1.976 * row["sd"], rel=1e-3)
    with h5py.File("job.h5") as results:
        assert results["coefficients/covariance"][:] == pytest.approx(covariance, rel=0.02)
    _, levels, _, _ = curve_of(2)
    contrasts = [found[f"site={level}"]["estimate"] for level in ("north", "south")]
    assert levels == pytest.approx([0, *contrasts])


@pytest.mark.parametrize("model", [
    {"family": "polynomial", "degree": 3, "raw": True},
    {"family": "legendre", "degree": 7, "shrinkage": "relevance"},
    {"family": "legendre", "degree": 7, "shrinkage": "sparse"},
])
def test_a_formula_predicts_as_its_model_does(model):
    random = np.random.default_rng(5)
    x = random.uniform(-1, 2, (30, 2))
    run_job(job(named(x, np.exp(x[:, 0]) * x[:, 1] + 0.01 * random.normal(size=30)), [model],
                calibrate=False))
    found = rows_of("show", "job.h5", "--coefficients")
    point = {"a": 1.7, "b": -0.6, "1": 1}
    powers = [[factor.partition("^") for factor in term.split("*")] for term in found]
    values = np.array([np.prod([point[name] ** int(power or 1) for name, _, power in term])
                       for term in powers])
    new = write_table({"a": [point["a"]], "b": [point["b"]]}, "new.csv")
    predicted, = csv.DictReader(io.StringIO(marlik("predict", "job.h5", new).stdout))
    assert values @ [row["estimate"] for row in found.values()] == pytest.approx(
        float(predicted["mean"]), abs=1e-8)
    with h5py.File("job.h5") as results:
        variance = values @ results["coefficients/covariance"][:] @ values
    assert variance**0.5 == pytest.approx(float(predicted["sd_model"]), rel=1e-5)


def test_custom_terms_keep_their_own_formulas():
    random = np.random.default_rng(8)
    a, b = random.uniform(1, 3, (2, 60))
    columns = {"a": a, "b": b, "y": 2 + 3 / a - 0.5 * a * b + 1e-4 * random.normal(size=60)}
    model = {"sum": [{"family": "custom", "terms": ["1/a", "a*b"]},
                     {"family": "linear", "inputs": ["b"]}]}
    assert all(row["evidence"] > 100 for row in effects(job(columns, [model])).values())
    found = rows_of("show", "job.h5", "--coefficients")
    assert {term: row["estimate"] for term, row in found.items()} == pytest.approx(
        {"1": 2, "b": 0, "1/a": 3, "a*b": -0.5}, abs=2e-3)


def test_a_model_without_a_formula_gives_way_to_the_best_with_one():
    x = np.linspace(0, 1, 40)
    columns = {"x": x, "y": np.sin(14 * x) + x + 0.02 * np.cos(977 * x)}
    results = run_job(job(columns, [{"family": "gp"}, {"family": "polynomial", "degree": [1, 2]}]))
    evidence = results["log_evidence"]
    label = f"polynomial_{np.argmax(evidence[1:]) + 1}"
    shown = marlik("show", "job.h5", "--coefficients").stdout
    assert f"{label} is {evidence[0] - max(evidence[1:]):.1f} nats behind the best model" in shown
    assert "has no coefficients" in refused("show", "job.h5", "--coefficients", "--model", "best")
    assert "only with --coefficients" in refused("show", "job.h5", "--model", "best")


def test_only_the_thirty_inputs_that_matter_most_are_listed():
    random = np.random.default_rng(6)
    columns = {f"x{d}": random.normal(size=120) for d in range(40)}
    columns["y"] = 2 * columns["x38"] + columns["x33"] + 0.1 * random.normal(size=120)
    found = effects(job(columns, [{"family": "linear"}]))
    assert len(found) == 30 and list(found)[:2] == ["x38", "x33"]
    assert found["x38"]["total_lower"] < 0.8 < found["x38"]["total_upper"]


def test_a_constant_has_no_shares():
    x = np.random.default_rng(7).random((20, 2))
    for model in [{"family": "polynomial", "degree": 0}, {"family": "linear"}, {"family": "gp"}]:
        run_job(job(named(x, np.full(20, 0.3)), [model]))
        for row in rows_of("effects", "job.h5").values():
            assert abs(row["evidence"]) < 1e-9 and np.isnan(row["total"])


def test_effects_are_the_same_on_any_number_of_ranks():
    config = job(field_trial(), [{"family": "gp"}])
    assert_identical(run_job(config), run_job(config, name="three", ranks=3))
