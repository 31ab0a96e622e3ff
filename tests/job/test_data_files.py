"""Text data files through `run`: which rows and columns are used, and what is refused."""

from pathlib import Path

import numpy as np
import pytest

from harness import (assert_identical, marlik, refused, run_job, shared_data, write_config,
                     write_csv, Results)

MODELS = [{"family": "legendre", "degree": "1..2"}]


def columns(n=24):
    random = np.random.default_rng(5)
    x, z = random.uniform(1, 9, (2, n)).round(2)
    return {"x": x, "z": z, "t": (x - np.log(z) + random.normal(0, 0.3, n)).round(4)}


def lines_of(table):
    return [",".join(table), *(",".join(map(str, row)) for row in zip(*table.values()))]


def save(lines, path="data.csv"):
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def job(file="data.csv", models=MODELS, **data):
    return {"data": {"file": file, "target": "t", **data}, "models": models, "replicates": 3,
            "output": {"keep_data": True}}


def refusal(config, **options):
    return refused("run", write_config(config), **options)


def test_a_spreadsheet_export_gives_the_clean_results():
    lines = lines_of(columns())
    clean = run_job(job(save(lines)), name="clean")
    saved = [line.replace(",", " ; ").replace(".", ",") + ";" for line in lines]
    text = "\r\n".join(["\ufeffTrial 7;;;", ";;;", *saved[:9], "", "# again", *saved[9:], ";;;"])
    Path("saved.csv").write_bytes(text.encode())
    assert_identical(clean, run_job(job("saved.csv", target="T"), ranks=2), ignore=["@identity"])


def test_text_may_come_through_a_pipe():
    table = columns()
    config = write_config(job("/dev/stdin"))
    marlik("run", config, "-o", "piped.h5", input="\n".join(lines_of(table)))
    np.testing.assert_array_equal(Results("piped.h5")["data/t"], table["t"])


def test_useless_columns_are_left_out_and_named():
    table = columns()
    n = len(table["t"])
    clean = run_job(job(save(lines_of(table))), name="clean")
    more = {"": np.arange(n) ** 2, "ID": np.delete(np.arange(1, n + 2), 7)[::-1],
            "lot": [7, "", 7] * 8,
            "name": [f"plot {i % 13}" for i in range(n)], "blank": [""] * n,
            "lead": (["<0.5"] * 4 + [0.7, 1.2]) * 4, "check": [1, "", "", 2, "", ""] * 4,
            "gap": [0.3, 0.1 + 0.2] * 12, "%eval_id": np.arange(n) * 7 % n * 50}
    results = run_job(job(save(lines_of({**more, **table}))))
    assert_identical(clean, results, ignore=["@notes"])
    for note in ["mostly distinct: 'name'", "no values: 'blank'", "constant value: 'lot', 'gap'",
                 "row numbers: 'column_1', 'ID', '%eval_id'", "mixed with numbers: 'lead'",
                 "missing in most rows: 'check'"]:
        assert note in results.attrs["notes"] and note in results.process.stderr


@pytest.mark.parametrize("name", ["#", "# ", "#id"])
def test_row_numbers_under_a_hash_are_left_out(name):
    clean = run_job(job(save(lines_of(columns()))), name="clean")
    results = run_job(job(save(lines_of({name: range(1, 25), **columns()}))))
    assert_identical(clean, results, ignore=["@notes"])
    assert "1 column of row numbers" in results.attrs["notes"]


def test_counting_columns_and_ids_that_do_not_count_are_inputs():
    table = columns()
    table = {"day": np.arange(1, 25), "index": np.arange(24) ** 2, "t": table["t"]}
    results = run_job(job(write_csv(table)))
    np.testing.assert_array_equal(results["data/x"].T, [table["day"], table["index"]])


def test_a_column_that_is_constant_on_the_usable_rows_is_left_out():
    table = {**columns(), "lot": np.ones(24)}
    table["x"][0], table["lot"][0], table["lot"][1] = np.nan, 2, np.nan
    results = run_job(job(write_csv(table)))
    np.testing.assert_array_equal(results["data/t"], table["t"][1:])
    assert "constant value: 'lot'" in results.attrs["notes"]


def test_a_named_input_that_varies_by_rounding_alone_is_refused():
    table = {**columns(), "gap": [0.3, 0.1 + 0.2] * 12}
    assert "'gap' is constant" in refusal(job(write_csv(table), inputs=["x", "gap"]))


def test_the_only_input_stays_however_sparse():
    table = columns()
    table["x"][5:] = np.nan
    results = run_job(job(write_csv(table), exclude=["Z"]))
    np.testing.assert_array_equal(results["data/x"].T, [table["x"][:5]])


def test_a_column_that_starts_empty_is_still_numbers():
    table = columns(6000)
    table["z"] = [""] * 2900 + list(table["z"][2900:])
    results = run_job(job(save(lines_of(table))))
    np.testing.assert_array_equal(results["data/x"][:, 1], table["z"][2900:])
    assert "2900 rows with a missing value: lines 2, 3, 4, 5, 6 and later" in results.attrs["notes"]


def test_missing_and_weightless_rows_are_absent():
    table = {**columns(), "w": np.linspace(1, 2, 24)}
    lines = lines_of(table)
    clean = run_job(job(save(lines), weights="w"), name="clean")
    lines[3:3] = ["NA,1,1,1", "-500,1e6,7,0", "1,1,,1", "1,1,1,NaN"]
    results = run_job(job(save(lines), weights="w"))
    assert_identical(clean, results, ignore=["@notes"])
    assert "3 rows with a missing value: lines 4, 6, 7." in results.attrs["notes"]
    assert "Missing: 1 in 'x', 1 in 't', 1 in 'w'." in results.attrs["notes"]
    assert "1 row of weight 0: line 5." in results.attrs["notes"]


def test_the_test_file_is_matched_by_name_and_weighted_if_it_can_be():
    table = {**columns(), "w": np.linspace(1, 2, 24)}
    write_csv(table)

    def loss(test):
        return run_job(job(weights="w", test=write_csv(test, "test.csv")))["expected_loss"]
    test = {name.upper(): table[name][:3] + 0.1 for name in "tzx"}
    repeated = {name: values[[0, 1, 1, 1]] for name, values in test.items()}
    np.testing.assert_allclose(loss({**test, "w": [1, 3, 0]}), loss(repeated), rtol=1e-12)


@pytest.mark.parametrize("line, data, words", [
    ("1,oops,2", {}, ["data.csv:6:", "column 'z'", "'oops' is not a number", "--exclude",
                      "--categories"]),
    ("1,2,1e101", {}, ["data.csv:6:", "column 't'", "1e100"]),
    ('"1,234.5",2,3', {}, ["data.csv:6:", "column 'x'", "thousands"]),
    ("1,-2,3", {"weights": "z"}, ["data.csv:6:", "column 'z'", "negative"]),
    ("1,2,3", {"inputs": ["x", "T"]}, ["job.yaml:1:", "'t' is the target"]),
    ("1,2,3", {"inputs": ["x", "X"]}, ["job.yaml:1:", "twice"]),
    ("1,2,3", {"target": ["t", "T"]}, ["'T' names the target 't' again"]),
    ("1,2,3", {"weights": "t"}, ["job.yaml:1:", "'t' is the target"]),
    ("1,2,3", {"target": "y"}, ["job.yaml:1:", "no column 'y'", "'x', 'z', 't'"]),
    ("1,2,3", {"test": "gone.csv"}, ["job.yaml:1:", "gone.csv", "No such file"]),
])
def test_bad_data_is_refused_with_its_place(line, data, words):
    lines = lines_of(columns())
    save([*lines[:5], line, *lines[5:]])
    message = refusal(job(**data))
    assert all(word in message for word in words), message


@pytest.mark.parametrize("lines, cause", [
    (["x,t"], "too few rows: 0"),
    (["x,t", "1,2", "2,3", "3,NA"], "2 usable (1 more have a missing value, first in column 't')"),
    (["id,t", "1,2", "2,3", "3,5"], "no inputs"),
    (["x,x,t", "1,5,2", "2,7,3", "3,4,5"], "both column 1 ('x') and 2"),
    (["x,t", "1,1e-110", "2,0", "3,2e-110"], "'t' has an rms below 1e-100"),
    (["x,t", "1e-200,1", "2e-200,0", "3e-200,2"], "'x' varies by less than 1e-100"),
])
def test_data_that_cannot_be_fitted_is_refused(lines, cause):
    assert cause in refusal(job(save(lines)))


def test_one_row_is_enough_at_fixed_precisions():
    config = job(save(["a,b,t", "1,1,3"]), [{"family": "linear", "raw": True}], inputs=["a", "b"])
    results = run_job({**config, "prior": {"alpha": 1, "beta": 1, "intercept": "none"}})
    np.testing.assert_allclose(results[f"posterior/{results.best}/weights"], [0, 1, 1])


@pytest.mark.parametrize("rule, degree, repeated, merged", [
    ("auto", 4, False, True), ("auto", 3, False, False), ("auto", 4, True, False),
    ("keep", 4, False, False), ("merge", 1, True, True)])
def test_copied_rows_are_merged_by_the_rule(rule, degree, repeated, merged):
    table = columns()  # 24 distinct inputs; degrees 3 and 4 have 9 and 14 functions
    if repeated:
        table = {name: np.append(values, values[0] + (name == "t"))
                 for name, values in table.items()}
    models = [{"family": "legendre", "degree": degree}]
    lines = lines_of(table)
    results = run_job(job(save(lines + [lines[2]] * 2), models, duplicates=rule))
    assert ("Merged 2 copied rows" in results.attrs.get("notes", "")) == merged
    assert len(results["data/t"]) == len(table["t"]) + (0 if merged else 2)
    if merged:
        weights = np.where(np.arange(len(table["t"])) == 1, 3, 1)
        weighted = run_job(job(write_csv({**table, "w": weights}), models, weights="w"), name="w")
        findings = [name for name in results if name.startswith("finding")]
        assert_identical(results, weighted,
                         ignore=["@notes", "@weights_column", "@identity", *findings])
        assert set(results["finding_code"]) ^ set(weighted["finding_code"]) == {"weighting"}


@pytest.mark.parametrize("name, target, separator, skipped", [
    ("mcycle.csv", "accel", ",", ["Index"]), ("concrete.csv", "strength", ",", []),
    ("airfoil_self_noise.dat", "Pressure", "\t", []), ("winequality-red.csv", "quality", ";", []),
    ("Folds5x2_pp.csv", "PE", ",", []), ("co2_mm_mlo.csv", "average", ",", [])])
def test_public_files_load_as_pandas_reads_them(name, target, separator, skipped):
    pandas = pytest.importorskip("pandas")
    path = shared_data(f"real/{name}")
    frame = pandas.read_csv(path, sep=separator, comment="#", float_precision="round_trip")
    results = run_job(job(path, [{"family": "linear"}], target=target, missing=[]))
    np.testing.assert_array_equal(results["data/t"], frame[target])
    np.testing.assert_array_equal(results["data/x"], frame.drop(columns=[target, *skipped]))


def test_names_match_in_any_case_of_any_script_wherever_a_config_gives_them():
    table = columns()
    models = [{"family": "linear", "log": ["z"]}]
    clean = run_job(job(write_csv(table), models), name="clean")
    write_csv(dict(zip(["âge", "вес", "λόγος"], table.values())))
    models[0]["log"] = ["ВЕС"]
    results = run_job(job(models=models, target="ΛΌΓΟΣ", inputs=["ÂGE", "Вес"]))
    np.testing.assert_array_equal(results["log_evidence"], clean["log_evidence"])


@pytest.mark.parametrize("command", [["predict"], ["kernel", "--at", "2,3"], ["update", "--again"]])
def test_the_other_commands_read_saved_files_as_run_does(command):
    lines = lines_of(columns())
    results = run_job(job(save(lines))).path

    def arguments(path):
        return [*command, results, path, "-o", f"{path}.out"]
    saved = ["\t".join(f' "{cell}" ' for cell in line.upper().split(",")[::-1]).replace(".", ",")
             for line in lines]
    text = "\r\n".join(["\ufeffTrial 7", "# a comment", *saved[:9], "", *saved[9:]])
    Path("saved.txt").write_bytes(text.encode())
    for path in ["data.csv", "saved.txt"]:
        marlik(*arguments(path))
    if command[0] == "update":
        assert_identical("data.csv.out", "saved.txt.out")
    else:
        assert Path("data.csv.out").read_text() == Path("saved.txt.out").read_text()
    save([*lines[:5], "1,oops,2", *lines[5:]], "bad.csv")
    assert "bad.csv:6: column 'z': 'oops' is not a number" in refused(*arguments("bad.csv"))
    assert not Path("bad.csv.out").exists()
