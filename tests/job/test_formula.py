"""What `show --formula` and `show --coefficients` print is evaluated as it stands, against
`predict`."""

import ast
import ctypes
import io
import math
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from harness import execute, marlik, refused, run_job

SITES = ["east", "north", "far south"]
PYTHON_NODES = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div,
                ast.UAdd, ast.USub, ast.Call, ast.Name, ast.Load, ast.Constant)


def field(count, seed, reach=0.0):
    """`reach` takes the rows that far outside the usual ranges."""
    random = np.random.default_rng(seed)
    u, v = random.uniform(-reach, 1 + reach, (2, count))
    site = np.resize(np.arange(3), count)
    return pd.DataFrame({"a": 300 + 50 * u, "b": 10 ** (2 * v), "site": np.take(SITES, site),
                         "y": 3 + np.sin(5 * u) * (1 + v) + 0.3 * site
                         + 0.1 * random.normal(size=count)})


def fit(rows, models, **data):
    rows.to_csv("data.csv", index=False)
    return run_job({"data": {"file": "data.csv", "target": "y", **data}, "models": models,
                    "replicates": 0, "effects": False, "calibrate": "sigma" not in data,
                    "output": {"keep_models": "all"}})


def predict(rows, *options):
    rows.to_csv("new.csv", index=False)
    return pd.read_csv(io.StringIO(marlik("predict", "job.h5", "new.csv", *options).stdout))


def variables_of(text, key, rows):
    """The value of each name in the expression, by reading the key as a user would."""
    values = {name: rows[name] for name in rows}
    for name, meaning in re.findall(r"^(\w+) = (.*)$", key, re.MULTILINE):
        if level := re.fullmatch(r"1 if (.*) is (.*), else 0", meaning):
            values[name] = rows[level[1]] == level[2]
        elif date := re.fullmatch(r"(.*), in days since 1970-01-01 00:00", meaning):
            values[name] = (rows[date[1]] - pd.Timestamp("1970")) / pd.Timedelta(days=1)
        else:
            values[name] = rows[meaning]
    used = set(re.findall(r"\b[A-Za-z]\w*\b(?!\()", text))
    return {name: np.asarray(values[name], float) for name in used}


def in_python(text, variables, count):
    tree = ast.parse(text, mode="eval")
    assert all(isinstance(node, PYTHON_NODES) for node in ast.walk(tree))
    code = compile(tree, "formula", "eval")
    return [eval(code, {**vars(math), "__builtins__": {}},
                 {name: float(values[row]) for name, values in variables.items()})
            for row in range(count)]


def in_c(text, variables, count, name):
    arguments = ", ".join(f"double {name}" for name in variables) or "void"
    execute(["cc", "-std=gnu11", "-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-lm", "-o",
             f"{name}.so"], input=f"#include <math.h>\ndouble f({arguments}) {{ return {text}; }}")
    function = ctypes.CDLL(str(Path(f"{name}.so").resolve())).f
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * len(variables)
    return [function(*(values[row] for values in variables.values())) for row in range(count)]


def check(rows, label="best", column="median"):
    """Returns the finished command."""
    shown = marlik("show", "job.h5", "--formula", *["--model", label] * (label != "best"))
    text, = shown.stdout.splitlines()
    variables = variables_of(text, shown.stderr, rows)
    expected = predict(rows, "--model", label)[column]
    for found in in_python(text, variables, len(rows)), in_c(text, variables, len(rows), label):
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=label)
    return shown


BASES = [
    {"family": "polynomial", "degree": [0, 3], "log": ["b"]},
    {"family": "polynomial", "degree": 2, "raw": True},
    {"family": "legendre", "degree": 8},  # more functions than rows
    {"family": "legendre", "degree": 4, "shrinkage": "relevance"},
    {"family": "legendre", "degree": 4, "shrinkage": "sparse"},
    {"family": "linear"},
    {"family": "gaussian", "count": 4, "layout": "tensor"},
    {"family": "sigmoid", "count": 5, "width": [0.001, 1]},
    {"family": "bspline", "count": [4, 9]},
    {"sum": [{"family": "fourier", "harmonics": 2, "period": 70, "inputs": ["a"]},
             {"family": "linear", "raw": True, "inputs": ["site", "b"]}]},
    {"family": "custom", "terms": [
        "1/2*b", "-(a/300)^2", "2^-ln(b)*3", "b^0.5^2", "max(0, a - 320)*min(-b, 1 - a/9)",
        "abs(sin(pi*a/40))", "erf(log10(b)) - -1e-1*atan(b)", "-2^2*sqrt(b)"]},
]
PROCESSES = [
    {"family": "gp", "form": "radial", "smoothness": [1.5, 2.5, "infinite"], "log": ["b"]},
    {"family": "gp", "form": ["product", "two_scale", "oblique", "isotropic", "rough"]},
    {"family": "gp", "period": 60, "inputs": ["a"]},
    {"family": "gp", "centres": 12},
]


@pytest.mark.parametrize("models", [BASES, PROCESSES], ids=["bases", "processes"])
def test_every_kind_of_model_inside_and_outside_the_data(models):
    for label in fit(field(45, 1), models)["label"]:
        check(field(12, 2, reach=0.2), label)


def test_a_high_degree_keeps_its_digits_and_a_long_sum_compiles():
    x = np.linspace(19000, 19400, 200)
    rows = pd.DataFrame({"x": x, "y": np.abs(x - 19150) / 100})
    fit(rows, [{"family": "legendre", "degree": 60}])
    check(rows[::20])
    assert "cancel" in refused("show", "job.h5", "--coefficients", "--model", "best")
    fit(rows, [{"family": "gaussian", "count": 3200, "width": 30}])
    shown = marlik("show", "job.h5", "--formula").stdout
    assert_allclose(in_python(shown, {"x": x[:2]}, 2), predict(rows[:2])["median"], rtol=1e-8)


@pytest.mark.parametrize("transform, bounds", [
    ("none", [2, 4]), ("none", [None, 4]), ("log", [2, None]), ("sqrt", "none")])
def test_the_transform_and_the_bounds_are_part_of_it(transform, bounds):
    rows, new = field(60, 1), field(60, 2, reach=0.5)
    rows["y"] = rows["y"].clip(2, 4)
    fit(rows, [{"family": "polynomial", "degree": 3}], transform=transform, bounds=bounds)
    check(new)
    assert {2, 4, 0} & set(predict(new)["median"])


def test_a_two_valued_target_gets_its_mean():
    rows = field(80, 1)
    rows["y"] = np.where(rows["y"] > 3.3, 7, 2)
    fit(rows, [{"family": "polynomial", "degree": 2}], bounds="auto")
    assert "the mean of y" in check(field(12, 2), column="mean").stderr


def test_the_average_is_the_weighted_mean():
    results = fit(field(45, 1), [{"family": "gp", "smoothness": [1.5, 2.5]}])
    assert results["probability"].min() > 0.01
    check(field(12, 2), "average", "mean")


def test_names_that_c_or_python_would_refuse_get_a_key():
    rows = field(60, 1).rename(columns={"a": "T [K]", "b": "lambda"})
    rows["x1"], rows["exp"], rows["site_east"] = np.random.default_rng(0).normal(size=(3, 60))
    rows["day"] = pd.Timestamp("2024") + pd.to_timedelta(np.arange(60) * 37 % 60, "D")
    rows["dose"] = np.resize([0, 0.01, 1, 100], 60)
    fit(rows, [{"family": "linear", "log": ["dose"]}])
    assert check(rows[:9]).stderr.splitlines()[1:] == [
        "x1_ = T [K]", "x2 = lambda", "site_east_ = 1 if site is east, else 0",
        "site_2 = 1 if site is far south, else 0", "site_north = 1 if site is north, else 0",
        "x5 = exp", "day = day, in days since 1970-01-01 00:00"]
    assert "no other option" in refused("show", "job.h5", "--formula", "--csv")


def test_a_group_that_is_no_input_is_a_new_one():
    rows = field(60, 1)
    rows["site"] = [f"s{k}" for k in np.arange(60) % 6]
    rows["y"] += np.arange(60) % 6
    results = fit(rows, [{"family": "polynomial", "degree": 2}, {"family": "gp"}],
                  inputs=["a", "b"], group_by="site", random_intercept=True)
    for label in results["label"]:
        assert "for a new site" in check(field(5, 2)[["a", "b"]], label).stderr


def thermistor():
    heat = np.linspace(273.15, 373.15, 21)
    ohms = 1e4 * np.exp(3900 * (1 / heat - 1 / 298.15))
    return pd.DataFrame({"T": heat, "u": 2e-4 * ohms,
                         "y": ohms * np.random.default_rng(0).normal(1, 2e-4, 21)})


@pytest.mark.parametrize("model, last, has_covariance", [
    ({"family": "polynomial", "degree": 2}, "T^2", True),
    ({"family": "polynomial", "degree": 8}, "(T-320)^8", True),
    ({"family": "legendre", "degree": 14}, "(T-320)^14", False),
    ({"family": "polynomial", "degree": 6, "log": ["T"]}, "(ln(T)-5.77)^6", True),
    ({"family": "custom", "terms": ["1/T^2", "1/T^3", "1/T^4", "1/T^5", "1/T^6", "1/T^7"]},
     "1/T^7", False)])
def test_coefficients_can_be_used_as_printed_and_as_stored(model, last, has_covariance):
    rows = thermistor()
    fit(rows, [model], sigma="u")
    table = [line.split() for line in marlik("show", "job.h5", "--coefficients").stdout.splitlines()
             if len(line.split()) == 5][1:]
    assert table[-1][0] == last
    phi = np.array([eval(term.replace("^", "**"), {"T": rows["T"], "ln": np.log}) + 0 * rows["T"]
                    for term, *_ in table]).T
    found = predict(rows[["T"]])
    with h5py.File("job.h5") as results:
        stored = results["coefficients"]
        assert ("covariance" in stored) == has_covariance
        if has_covariance:
            assert_allclose(np.sum(phi @ stored["covariance"][:] * phi, axis=1),
                            found["sd_model"] ** 2, rtol=1e-3)
    error = phi @ [float(row[1]) for row in table] - found["mean"]
    assert (abs(error) < found["sd_model"] / 4).all()
