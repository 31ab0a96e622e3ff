"""`--target a,b` is a job for each, in which the other is no input."""

import signal
from pathlib import Path

import numpy as np
import pytest

from harness import Results, assert_identical, marlik, refused, write_config, write_csv
from injection import inject, tasks_found

QUICK = "--set", "models=[{family: legendre, degree: 1..3}, {family: gaussian, count: 3..6}]", \
        "--set", "replicates=10"
NAMES = "a", "b/c (kg, dry)"
FILES = "results.a.h5", "results.b_c__kg__dry_.h5"
BOTH = "run", "data.csv", "--target", ",".join(NAMES), *QUICK


@pytest.fixture(autouse=True)
def data():
    random = np.random.default_rng(1)
    x, noise, other = random.random((3, 50))
    write_csv({"x": x, NAMES[0]: np.sin(5 * x) + 0.1 * noise,
               f'"{NAMES[1]}"': x + 0.1 * other})


def assert_each_is_as_alone():
    for target, other, path in zip(NAMES, NAMES[::-1], FILES):
        marlik("run", "data.csv", "--target", target, "--exclude", other, *QUICK, "-o", "alone.h5",
               "--overwrite")
        assert_identical(path, Results("alone.h5"))
        assert list(Results(path)["inputs/input"]) == ["x"]


@pytest.mark.parametrize("ranks", [None, 2])
def test_each_target_has_its_own_results(ranks):
    printed = marlik(*BOTH, ranks=ranks).stdout
    assert all(f"{name} from x" in printed for name in NAMES)
    assert sorted(map(str, Path().glob("results*"))) == list(FILES)
    assert_each_is_as_alone()
    assert marlik("plan", *BOTH[1:]).stdout.count("replicates") == 2


@pytest.mark.parametrize("more", [(), ("--overwrite",)])
def test_a_stopped_job_resumes_where_it_was(more):
    for task in range(20, 400, 15):
        for path in Path().glob("results*"):
            path.unlink()
        marlik(*BOTH, *more, env=inject(signal.SIGUSR1, task), code=75)
        if Path(FILES[0]).exists() and Path(FILES[1] + ".checkpoint").stat().st_size > 2000:
            break
    first = Path(FILES[0]).read_bytes()
    assert tasks_found(marlik(*BOTH, *more)) > 0 and Path(FILES[0]).read_bytes() == first
    assert_each_is_as_alone()


def test_a_config_lists_them_and_may_name_them_among_its_inputs():
    write_config({"data": {"file": "data.csv", "target": list(NAMES), "inputs": ["x", *NAMES]}})
    marlik("run", "job.yaml", *QUICK, "-o", "out")
    assert list(Results("out.a.h5")["inputs/input"]) == ["x"]


def test_faults_are_found_before_any_is_computed():
    write_csv({"x": np.arange(9.) ** 2, "a": np.cos(range(9)), "b": [1, 2] + [np.nan] * 7,
               '"c,d"': np.sin(range(9))})
    for targets, words in ("a,b", "too few rows"), ("a,e", "'e'"), ("a,a", "twice"):
        assert words in refused("run", "data.csv", "--target", targets, "--inputs", "x", *QUICK)
    assert "pipe" in refused("run", "/dev/stdin", "--target", "a,x", input="a,x\n1,2\n")
    assert not list(Path().glob("results*"))
    marlik("run", "data.csv", "--target", '"c,d"', "--inputs", "x", *QUICK)
    assert Results("results.h5").attrs["target"] == "c,d"
