"""Numbers such as -9999 that stand for a missing value."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Results, assert_identical, marlik, refused, run_job, write_csv, write_hdf5
from package import in_process, marlik as package
from predictions import predict

X = np.linspace(0, 20, 30)
T = 20 + 4 * X + np.random.default_rng(1).normal(0, 1, 30)


def job(file, **data):
    return {"data": {"file": file, "target": "t", "duplicates": "keep", **data}, "replicates": 0,
            "models": [{"family": "linear"}], "output": {"keep_data": True}}


def coded(values, codes):
    return np.r_[codes, values[len(codes):]]


@pytest.mark.parametrize("x, missing, n_missing", [
    (coded(X, [-9999, -999, -99.9]), "auto", 3),
    (coded(X, [-9999, -8888, -777]), "auto", 3),
    (coded(X - 10, [-9999, -8888]), "auto", 2),
    (np.float32(coded(X, [-999.99])), "auto", 1),
    (coded(X - 10, [-999, -9.99]), "auto", 1),  # only the first is ten ranges away
    (coded(100 * X - 1000, [-999, -9999]), "auto", 0),
    (coded(X, [-99, 9999, -998]), "auto", 0),
    (coded(X, [-9999]), [], 0),
    (np.float32(coded(X, [-0.1, 1e20, -9999])), [1e20, -0.1], 2)])
def test_which_numbers_are_missing(x, missing, n_missing):
    results = run_job(job(write_hdf5({"x": x, "t": T}), missing=missing))
    assert_array_equal(results["data/x"][:, 0], x[n_missing:])
    assert ("as missing in 'x'" in results.attrs.get("notes", "")) == (
        missing == "auto" and n_missing > 0)
    assert_array_equal(np.isnan(predict(results.path, {"x": x})["mean"]), np.arange(30) < n_missing)


def test_codes_are_missing_in_every_role_and_every_command():
    def table(code):
        rows = {"x": X.copy(), "g": np.arange(30.0) % 3, "s": 1 + X / 20, "t": T.copy()}
        for row, values in enumerate(rows.values()):
            values[row::8] = code
        return rows
    data = {"categories": ["g"], "sigma": "s"}
    blank, codes = (write_csv(table(code), f"{code}.csv") for code in (np.nan, -9999))
    expected = run_job(job(blank, test=blank, **data), name="blank")
    results = run_job(job(codes, test=codes, **data), ranks=2)
    assert list(results.attrs["missing_codes"]) == [-9999]
    assert_identical(expected, results, ignore=["@notes", "@missing_codes", "finding_text"])
    assert marlik("predict", expected.path, codes).stdout == marlik(
        "predict", expected.path, blank).stdout
    marlik("update", results.path, codes, "--again", "-o", "more.h5")
    assert Results("more.h5").attrs["n_rows"] == 2 * results.attrs["n_rows"] == 28


@in_process
def test_the_library_takes_codes_as_missing():
    pandas = pytest.importorskip("pandas")
    rows = pandas.DataFrame({"x": X, "s": 1 + X / 20, "t": T})
    study = package.Study(run_job(job(write_csv(dict(rows.items())), sigma="s")).path)
    is_gap = np.eye(30, 3, dtype=bool)
    found, expected = (study.predict(rows.mask(is_gap, code)) for code in (-9999, np.nan))
    for name in "mean", "sd", "log_density":
        assert_array_equal(found[name], expected[name])


def test_the_targets_of_a_curve_have_codes_too():
    targets = {"t1": T, "t2": coded(2 * T, [-999]), "t3": 3 * T + X ** 2}
    results = run_job({**job(write_csv({"x": X, **targets}), target="t*", together=True),
                       "output": {}})
    assert results.attrs["n_rows"] == 29 and list(results.attrs["missing_codes"]) == [-999]


def test_the_option_takes_a_list_or_none():
    config = job(write_csv({"x": coded(X, [-999, 77, 88]), "t": T}))
    for option, n_rows in ("77,88", 28), ("none", 30), ("[]", 30), ("-999", 29):
        assert run_job(config, "--missing", option).attrs["n_rows"] == n_rows
    assert "list of numbers" in refused("run", "job.yaml", "--missing", "n.d.")


def test_the_input_that_costs_most_rows_is_offered_for_exclusion():
    gaps = {"a b": coded(X ** 2, [np.nan] * 15), "c": coded(X % 3, [np.nan] * 2)}
    config = job(write_csv({"x": X, **gaps, "t": T}))
    assert "13 rows lack only 'a b'. To fit them too, use --exclude 'a b'." in run_job(
        config).attrs["notes"]
    assert run_job(config, "--exclude", "a b").attrs["n_rows"] == 15 + 13


def test_a_code_among_dates_in_digits_leaves_them_dates():
    days = np.datetime64("2024-01-20") + np.arange(30)
    stamps = [int(str(day).replace("-", "")) for day in days]
    with open("data.csv", "w") as file:
        file.write("day,t\n99999999,0\n" + "".join(f"{day},{t}\n" for day, t in zip(stamps, T)))
    assert run_job(job("data.csv", missing=[99999999]))["train_mse"][0] < 1.5


def test_a_second_code_does_not_hide_the_first():
    notes = run_job(job(write_csv({"x": coded(X, [8888, 9999]), "t": T}))).attrs["notes"]
    assert "Check 'x': it is 9999 in 1 row" in notes
    notes = run_job(job(write_csv({"x": coded(X, [-998, -999]), "t": T}))).attrs["notes"]
    assert "Took -999 as missing" in notes and "Check 'x': it is -998 in 1 row" in notes


@pytest.mark.parametrize("typo", [20241301, 2024011, 202400111])
def test_a_mistyped_date_in_digits_is_refused(typo):
    days = "".join(f"{day},{t}\n" for day, t in zip([*range(20240101, 20240111), typo], T))
    with open("data.csv", "w") as file:
        file.write("day,t\n" + days)
    assert f":12: column 'day': '{typo}' is not a date" in refused("run", "data.csv", "--target=t")
