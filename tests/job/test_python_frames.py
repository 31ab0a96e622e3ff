"""A DataFrame reaches the job as it is, whatever its types and names, and `predict` agrees."""

import datetime as dt
import io
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import harness
from harness import Results
from package import in_process, marlik, mpi_settings  # noqa: F401

LINEAR = dict(ranks=1, replicates=0, quiet=True, effects=False, calibrate=False, overwrite=True,
              models=[{"family": "linear"}])
STEPS = range(4)
DAYS = pd.date_range("2024-03-30", periods=4)  # across a change of the clocks
BIG = [2**62 + step for step in STEPS]


def series(values, dtype=None):
    return pd.Series(list(values), dtype=dtype)


# Four values of each type. Those of numbers and dates are evenly spaced.
NUMBERS = [
    *(series(STEPS, dtype) for dtype in ("i1", "u2", "i8", "f2", "f4", "f8", object, "Int8",
                                         "UInt64", "Float32", "Sparse[float]")),
    series(2**60 + 10**15 * step + 1 for step in STEPS), series(map(Decimal, STEPS)),
    series(pd.to_timedelta(STEPS, "h")), series(map(dt.timedelta, STEPS), object)]
DATES = [
    series(DAYS), series(DAYS.tz_localize("UTC").tz_convert("Europe/Rome")), series(DAYS.date),
    series(DAYS.to_period("D")), series(DAYS.strftime("%Y-%m-%d")), series(DAYS, object),
    series(DAYS.strftime("%Y-%m-%dT%H:%M+02:00")), series(DAYS[0] + pd.to_timedelta(STEPS, "s")),
    series(dt.date(1500, 1, 1 + step) for step in STEPS),
    series(dt.time(8, step) for step in STEPS)]
WORDS = [["# 1", "#1", "@a", "=b"], ["AA", "Aa", "aa", "aA"], ["NA", "null", "?", "nan"],
         ["a", " a", "a ", ""], ["a\nb", "a b", 'a"b', "a,b"], ["é", "É", "日本", "\udc80"],
         ["x" * 300 + end for end in "aAbB"], ["2024-01-01", "later", "-", "."]]
CATEGORIES = [
    *(series(words, object) for words in WORDS),
    series(WORDS[1], "string"), series([b"a", b"b", b"\xff", b"d"]),
    series([1, "one", 2.5, DAYS[0]]), series(pd.interval_range(0, 4)),
    series([False, True] * 2), series([False, True] * 2, "boolean"),
    *(series(values).astype("category") for values in (
        BIG, ["1.1", "1.10", "01", "1"], [0.1, 1e-5, 1e20, -3.0], DAYS, DAYS.to_period("D"),
        DAYS.tz_localize("Asia/Tokyo"), DAYS[0] + pd.to_timedelta(STEPS, "h"),
        pd.to_timedelta(STEPS, "h"), WORDS[2])),
    series(pd.Categorical(list("abcd"), list("zdcba"), ordered=True))]
TYPES = [*(("number", each) for each in NUMBERS), *(("date", each) for each in DATES),
         *(("category", each) for each in CATEGORIES)]
NAMES = ["# of rooms", "mass\n(kg)", "km/h", "/", "/x", ".", "", " padded ", "a,b", '5", wide',
         "@x", "T", "t", 0, 1.5, "-1", "null", "a: b", "[m]", "%", "größe", "日本", ("a", "b"),
         "mean", "weight_1", "weight2", "'", "\\", "=1+1", "2024-01-01", "x" * 300]
N_FRAMES = 5


def frame_of(seed, part):
    """A part of the shuffled types, under random names. Also their kinds, and the truth."""
    types = np.random.default_rng(seed).permutation(len(TYPES))[part::N_FRAMES]
    random, n = np.random.default_rng([seed, part]), 300
    labels = [NAMES[i] for i in random.choice(len(NAMES), len(types) + 1, replace=False)]
    columns, truth = [], np.zeros(n)
    for kind, values in (TYPES[i] for i in types):
        steps = random.integers(0, values.nunique(), n)
        truth += np.array([0, 3, 1, 7])[steps] if kind == "category" else steps
        cells = values.take(steps).reset_index(drop=True)
        if not (isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iub"):
            missing = np.arange(n) == random.integers(n)
            cells, truth[missing] = cells.mask(missing), np.nan
        columns.append(cells)
    target = pd.Series(np.nan_to_num(truth) + 1e-3 * random.standard_normal(n))
    frame = pd.concat([*columns, target], axis=1).set_axis(random.permutation(n) // 2)
    frame.columns = pd.Index(labels, dtype=object, tupleize_cols=False)
    return frame, [TYPES[i][0] for i in types], truth


@in_process
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("part", range(N_FRAMES))
@pytest.mark.parametrize("seed", range(int(os.environ.get("MARLIK_SEEDS", 1))))
def test_every_type_and_name_is_fitted_and_predicted_as_given(seed, part):
    frame, kinds, truth = frame_of(seed, part)
    study = marlik.run(frame, frame.columns[-1], test=frame[::-1], **{**LINEAR, "replicates": 2})
    found = Results(study.path)
    assert found.attrs["n_rows"] == np.isfinite(truth).sum() and found["expected_loss"][0] < 1e-4
    assert list(found["inputs/kind"]) == kinds

    answer = study.predict(frame)
    assert_allclose(answer["mean"], truth, atol=0.01)
    assert answer.index.equals(frame.index) and not answer["extrapolated"].any()
    assert list(answer)[:frame.shape[1]] == [f"data_{each}" if each == "mean" else each
                                             for each in frame]
    drawn = study.predict(frame, draws=1)  # by the command, which reads a file
    assert_allclose(drawn["draw_1"], truth, atol=0.01)
    run = study.next(1)
    assert list(run)[:-2] == list(answer)[:len(kinds)]
    assert_allclose(study.predict(run.iloc[:, :-2].set_axis(frame.columns[:-1], axis=1))["mean"],
                    run["mean"], atol=1e-4)
    for row in 0, 1, np.isnan(truth).argmax():
        cells = [column.iloc[row] for _, column in frame.items()]
        for one in frame.iloc[[row]], dict(zip(frame, cells)), pd.Series(cells, frame.columns):
            assert_allclose(study.predict(one)["mean"], answer["mean"].iloc[row], rtol=1e-12)


def plain(n=60):
    random = np.random.default_rng(1)
    x = random.random(n)
    return pd.DataFrame({"x": x, "y": x + 0.01 * random.standard_normal(n)})


def test_names_and_order_in_the_results_and_in_settings():
    frame = pd.DataFrame(np.random.default_rng(1).random((40, 7)),
                         columns=["z", "km/h", "mass\n(kg)", 3, "# a", "left\tout", '5", wide'])
    frame.insert(2, "kind", ["p", "q"] * 20)
    study = marlik.run(frame, '5", wide', exclude="left\tout", **{
        **LINEAR, "effects": True, "models": [{"family": "linear", "log": ["mass\n(kg)", 3]}]})
    names = Results(study.path)["inputs/input"]
    assert list(names) == ["z", "km/h", "kind", "mass (kg)", "3", "# a"]
    assert set(study.effects["input"]) == set(frame.columns[:6])


@in_process
def test_the_command_reads_a_file_of_the_same_rows_alike():
    frame = plain().assign(
        day=pd.Timestamp("1969-12-25 01:02:03") + pd.to_timedelta(np.arange(60) * 7, "h"),
        flag=[True, False] * 30, gene=["AA", "Aa", "aa"] * 20, size=pd.Categorical([2.0, 0.5] * 30))
    study = marlik.run(frame, "y", **LINEAR)
    frame.to_csv("new.csv", index=False)
    expected = pd.read_csv(io.StringIO(harness.marlik("predict", study.path, "new.csv").stdout))
    assert not expected["extrapolated"].any()
    assert_allclose(study.predict(frame)["mean"], expected["mean"], rtol=1e-12)


@in_process
@pytest.mark.parametrize("key, labels", [
    ("categories", BIG), ("group_by", BIG), ("categories", DAYS), ("group_by", DAYS),
    ("group_by", [1e18, 2e18, 3e18, 4e18]), ("categories", pd.to_timedelta(STEPS, "h"))])
def test_a_setting_makes_levels_of_any_type(key, labels):
    frame = plain().assign(g=list(labels) * 15)
    frame["y"] += [0, 3, 1, 7] * 15
    answer = marlik.run(frame, "y", **{key: "g"}, **LINEAR).predict(frame)
    assert_allclose(answer["mean"], frame["y"], atol=0.05)


def test_more_groups_than_an_enum_holds_stay_apart():
    labels = [f"{word}{number}" for number in range(3000) for word in "aA"] + ["NA", "1", "01"]
    frame = plain(2 * len(labels)).assign(g=labels * 2)
    study = marlik.run(frame, "y", inputs="x", group_by="g", **LINEAR)
    assert f"the {len(labels)} groups" in Results(study.path).attrs["notes"]


def test_a_wide_table_keeps_its_order():
    frame = pd.DataFrame(np.random.default_rng(1).random((8, 2100)), columns=range(2100)[::-1])
    study = marlik.run(frame, 0, **{**LINEAR, "models": [{"family": "linear", "count": 2}]})
    assert list(Results(study.path)["inputs/input"]) == [str(name) for name in frame.columns[:-1]]


def test_columns_of_no_use_are_left_out_and_do_no_harm():
    frame = plain().assign(note=[f"row {i}" for i in range(60)], lists=[[i] for i in range(60)],
                           nothing=None, blank=pd.Categorical([None] * 60), never=pd.NaT,
                           phase=np.arange(60) * 1j)
    study = marlik.run(frame, "y", **LINEAR)
    assert list(Results(study.path)["inputs/input"]) == ["x"] and "'note'" in study.summary


@in_process
def test_targets_of_other_types():
    frame = plain()
    for y, expected in ((frame["x"] > 0.5, 0.5), (pd.to_timedelta(48 * frame["y"], "h"), 1),
                        (pd.Categorical((10 * frame["x"]).round() * 100), 500)):
        study = marlik.run(frame.assign(y=y), "y", **LINEAR)
        assert study.predict([0.5])["mean"][0] == pytest.approx(expected, rel=0.15)


@in_process
def test_unseen_and_missing_levels():
    frame = plain().assign(site=["north", "south"] * 30,
                           day=pd.date_range("2024-01-01", periods=60))
    study = marlik.run(frame, "y", **LINEAR)
    row = {"x": 0.5, "site": "south", "day": pd.Timestamp("2024-01-09")}
    with pytest.warns(UserWarning, match="no level 'suoth' of 'site'"):
        assert study.predict({**row, "site": "suoth"})["extrapolated"][0] == 1
    for name in row:
        for blank in None, np.nan, pd.NA, pd.NaT:
            assert np.isnan(study.predict({**row, name: blank})["mean"][0])


@pytest.mark.parametrize("frame, keywords, words", [
    (plain(), {"inputs": ["z"]}, "^inputs: the DataFrame has no column 'z'"),
    (plain(), {"test": plain()[["y"]]}, "^test: the test DataFrame has no column 'x'"),
    (plain(), {"test": plain().assign(x="a")}, "'x' must hold numbers, but has 'a'"),
    (plain(), {"test": [1]}, "^test must be a DataFrame or a path, not list"),
    (plain().assign(y="a"), {}, "'y' must hold numbers, but has 'a'"),
    (plain().assign(y=DAYS[0]), {}, "'y' must hold numbers"),
    (plain().assign(x=np.inf), {}, "^the DataFrame: row 1: column 'x'"),
    (plain()[["x", "x", "y"]], {}, "'x'"), (plain()[:0], {}, "no rows")])
def test_a_bad_frame_gets_a_message_in_pythons_terms(frame, keywords, words):
    with pytest.raises(marlik.BadInput, match=words) as caught:
        marlik.run(frame, "y", **keywords, **LINEAR)
    assert "marlik-" not in str(caught.value) and "--" not in str(caught.value)


def test_the_same_call_resumes_though_its_temporary_file_is_another(capsys):
    keywords = dict(ranks=1, replicates=0, effects=False)
    with pytest.raises(marlik.Stopped):
        marlik.run(plain(20), "y", resources={"time_limit": 1e-6}, **keywords)
    marlik.run(plain(20), "y", **keywords)
    marlik.run(plain(20), "y", **keywords)
    assert "already finished" in capsys.readouterr().err


def test_labels_are_never_read_as_their_codes():
    plain().to_csv("data.csv", index=False)
    with pytest.raises(marlik.BadInput, match="'x'.* numbers are needed"):
        marlik.run("data.csv", "y", test=plain().assign(x=pd.Categorical([5, 6] * 30)), **LINEAR)


@in_process
def test_the_report_has_the_rows_of_an_awkward_frame():
    frame = plain().rename(columns={"x": "# km/h\n(mean)"}).assign(land=["NA", "Na", " x"] * 20)
    frame["y"] += [0, 1, 2] * 20
    page = marlik.run(frame, "y", **{**LINEAR, "effects": True}).report()
    assert "the 60 fitted rows" in page.read_text(encoding="utf-8")
