"""`family: custom` is `linear` on columns that NumPy computes."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import assert_identical, marlik, refused, run_job, write_config, write_csv
from predictions import fit, predict, table

TERMS = {
    "u": lambda u, d: u,
    "1/U": lambda u, d: 1 / u,
    "exp(-u^2)": lambda u, d: np.exp(-u ** 2),
    "-u**2 * LOG (`depth [m]`)": lambda u, d: -u ** 2 * np.log(d),
    "max(0, u - 1.5e0) / sqrt(`depth [m]`)": lambda u, d: np.maximum(0, u - 1.5) / np.sqrt(d),
    "sin(pi*u) + 2^u^.5 - 2^-u": lambda u, d: np.sin(np.pi * u) + 2 ** u ** 0.5 - 2 ** -u,
    "erf(u)": lambda u, d: np.vectorize(math.erf)(u),
}


def make_rows(count, seed=1):
    random = np.random.default_rng(seed)
    u, depth, idle = random.uniform(0.3, 3, (3, count))
    return {"idle": idle, "u": u, "depth [m]": depth,
            "t": 2 * u + 3 / u + 0.02 * random.standard_normal(count)}


def computed(rows):
    return {**{f"c{i}": term(rows["u"], rows["depth [m]"])
               for i, term in enumerate(TERMS.values())}, "t": rows["t"]}


def custom(terms, **more):
    return [{"family": "custom", "terms": list(terms), **more}]


@pytest.mark.parametrize("raw", [False, True])
def test_terms_equal_computed_columns(raw):
    rows, new = make_rows(50), make_rows(20, 2)
    own = fit(rows, custom(TERMS, raw=raw), replicates=5)
    plain = fit(computed(rows), [{"family": "linear", "raw": raw}], "plain", replicates=5)
    assert own["posterior/" + own.best + "/term"][2] == ("1/U" if raw else "z(1/U)")
    for name in "log_evidence", "loo_mse", "expected_loss":
        assert_allclose(own[name], plain[name], rtol=1e-6)
    marlik("update", own.path, write_csv(new), "-o", "own_more.h5")
    marlik("update", plain.path, write_csv(computed(new)), "-o", "plain_more.h5")
    for first, second in (own.path, plain.path), ("own_more.h5", "plain_more.h5"):
        found, expected = predict(first, new), predict(second, computed(new))
        assert_allclose([found["mean"], found["sd"]], [expected["mean"], expected["sd"]], 1e-6)


def test_sparse_finds_the_formula_and_predict_needs_only_its_columns():
    rows = make_rows(60)
    results = fit(rows, custom([*TERMS, "idle"], shrinkage="sparse"))
    assert_array_equal(np.flatnonzero(results[f"posterior/{results.best}/weights"]), [0, 1, 2])
    whole = predict(results.path, rows)
    part = predict(results.path, {"t": rows["t"], "u": rows["u"]})
    assert list(part)[:3] == ["u", "t", "mean"]
    for name in part:
        assert_array_equal(part[name], whole[name])
    assert "'u'" in refused("predict", results.path, write_csv({"idle": [1]}))


def test_sums_shrinkages_and_ranks():
    models = [{"sum": [*custom(["1/u", "u*idle"]), {"family": "linear", "inputs": "u"}],
               "shrinkage": ["uniform", "relevance"]}, *custom(["u", "1/u"]), *custom(["u", "u^2"])]
    config = {"data": {"file": write_csv(make_rows(40)), "target": "t"}, "models": models,
              "replicates": 4, "output": {"keep_models": "all"}}
    one = run_job(config)
    assert list(one["label"]) == ["custom_2+linear_1_of_u", "custom_2+linear_1_of_u_rel",
                                  "custom_2", "custom_2-2"]
    assert one.best == "custom_2" and one["log_evidence"][1] > one["log_evidence"][0]
    assert_identical(run_job(config, name="two", ranks=2), one)


def test_a_row_where_a_term_is_not_finite():
    results = fit(make_rows(30), custom(["u", "1/u", "log(u)"]) + custom(["u", "1/u"]),
                  output={"keep_models": "all"})
    new = {"idle": [1, 1, 1], "u": [1, -1, 0], "depth [m]": [1, 1, 1], "t": [5, -5, 0]}
    found = predict(results.path, new)
    assert_allclose(found["mean"], [5, -5, np.nan], atol=0.1)
    message = refused("update", results.path, "new.csv", "-o", "more.h5")
    assert "line 3" in message and "log(u)" in message


@pytest.mark.parametrize("term, words", [
    ("1/(u - 2)", "data.csv: line 9"), ("sqrt(u - 1)", "not finite"), ("u +", "does not parse"),
    ("2u", "does not parse"), ("u, u", "does not parse"), ("max(0", "quote a term"),
    ("v", "not among the job's inputs"), ("rnd(u)", "the functions are"), ("3", "constant"),
    ("u / u", "constant"), ("u = 1", "'=' is not arithmetic"), ("u > 1", "not arithmetic"),
    ("`u", "closing"), ("u * site", "category"), ("0x1 * u", "inputs"), ("u+" * 300 + "u", "500")])
def test_a_bad_term_is_named(term, words):
    rows = make_rows(20)
    rows["u"][7] = 2
    write_csv({**rows, "site": np.arange(20) % 2})
    write_config({"data": {"file": "data.csv", "target": "t", "categories": "site"},
                  "models": custom(["u", term])})
    message = refused("plan", "job.yaml")
    assert words in message and term[:100] in message and "job.yaml:" in message


def test_a_difference_is_exactly_zero_at_its_root():
    u = np.array([20, 21, 23.5, 27, 30, 41, 50, 64])
    terms = {f"sqrt((u - 20) {form})": np.sqrt((u - 20) * factor) for form, factor in
             {"/ 3": 1 / 3, "/ 7": 1 / 7, "* 0.1 / 3": 0.1 / 3, "/ pi": 1 / np.pi}.items()}
    results = fit({"u": u, "t": np.sqrt(u)}, custom(terms, raw=True))
    found = table("basis", results.path, "job.csv")
    assert_allclose(list(found.values())[-4:], list(terms.values()), rtol=1e-15)
