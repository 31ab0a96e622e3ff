"""Config files as users save them, their paths, and how a bad one ends the job."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from harness import Results, assert_identical, marlik, refused, run_job, write_csv

CONFIG = """\
# a comment
data:
  file: data.csv
  target: t
models:
  - {family: legendre, degree: 0..2}
prior: {alpha: 0.001}
replicates: 0
"""


def write_job(folder=".", text=CONFIG):
    Path(folder).mkdir(exist_ok=True)
    x = np.linspace(1, 2, 12)
    write_csv({"x": x, "t": np.cos(9 * x)}, Path(folder, "data.csv"))
    Path(folder, "job.yaml").write_text(text, encoding="utf-8")
    return Path(folder, "job.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(encoding):
    clean = run_job(write_job())
    text = CONFIG.replace("0.001", "1e-3").rstrip().replace("\n", "\r\n")
    Path("windows.yaml").write_bytes(text.encode(encoding))
    assert_identical(clean, run_job(Path("windows.yaml"), name="windows"))


def test_a_path_that_is_not_utf8_is_refused_before_computing():
    assert "data.csv' is not UTF-8" in refused("run", write_job(os.fsdecode(b"caf\xe9")))


def test_data_is_beside_the_config_and_output_in_the_working_directory():
    folder = "my #1: jobs"
    marlik("run", write_job(folder, CONFIG + "output: {file: out.h5}\n"), ranks=2)
    assert len(Results("out.h5")["label"]) == 3
    assert sorted(os.listdir(folder)) == ["data.csv", "job.yaml"]


def test_options_override_a_config():
    path = write_job("jobs")
    write_csv({"u": np.arange(9.0), "v": np.arange(9.0) % 4}, "other.csv")
    results = run_job(path, "--set", "data.file=other.csv", "--target", "v",
                      "--set", "models=[{family: gaussian, count: [3, 3, 4], width: 2}]")
    assert list(results["label"]) == ["gaussian_3_w2", "gaussian_4_w2"]
    assert results["probability"].sum() == pytest.approx(1)
    assert "gaussian_3_w2 is in the grid twice" in results.process.stdout


def test_a_piped_config_reads_from_the_working_directory():
    write_job()
    marlik("run", "/dev/stdin", input=CONFIG)
    assert Results("results.h5")["alpha"][1] == 0.001


@pytest.mark.parametrize("old, new, message", [
    ("degree", "degre", r"job.yaml:6: unknown key 'degre'; did you mean 'degree'\?"),
    ("replicates: 0", "replicates: many", "job.yaml:8: replicates must be auto or a whole.*'many'"),
    ("data.csv", "gone.csv", "job.yaml:3: cannot open .*gone.csv: No such file"),
    ("target: t", "target: y", "job.yaml:4: .*data.csv has no column 'y'; .* are 'x', 't'"),
    ("data.csv", "word.csv", ".*word.csv:4: column 't': 'six' is not a number"),
    ("data.csv", "short.csv", ".*short.csv: too few rows: 2 usable"),
    ("0..2}", "900000}\nresources: {memory: 300M}",
     "job.yaml:6: .*legendre_900000 .* needs .* [MG]B"),
    ("0..2", "0..200000", "job.yaml:6: .*limit of 100000 models"),
    ("replicates: 0", "replicates: 2e6", "job.yaml:8: replicates must be .* to 1000000"),
    ("0.001", "[" * 100000, "job.yaml:7: the nesting is past the limit of 16"),
], ids=lambda value: value[:14])
def test_bad_input_ends_every_rank_on_one_message(old, new, message):
    Path("word.csv").write_text("x,t\n1,2\n3,4\n5,six\n7,8\n")
    Path("short.csv").write_text("x,t\n1,2\n3,4\n")
    path = write_job(text=CONFIG.replace(old, new))
    files = set(os.listdir())
    no_wait = {"OMPI_MCA_odls_base_sigkill_timeout": 0}  # mpirun sleeps after a rank has failed
    assert re.match(f"marlik: {message}", refused("run", path, ranks=3, env=no_wait))
    assert set(os.listdir()) == files


@pytest.mark.parametrize("arguments, words", [
    (["data.csv"], "data.csv is not a config; if it is a data file, add --target NAME"),
    (["missing.yaml"], "cannot read missing.yaml: No such file"),
    (["."], "cannot read .: Is a directory"),
    (["job.yaml", "--set", "replicates"], "--set needs KEY=VALUE"),
    (["job.yaml", "--set", "seed="], "--set seed: seed has no value"),
    (["job.yaml", "--set", "prior.alfa=1"], "--set prior.alfa: unknown key 'alfa'; did you mean"),
    (["job.yaml", "--set", "models.degree=1"], "models is a list; set all of it"),
    (["job.yaml", "--set", "models=[{family: linear"], "--set models: bad YAML"),
    (["job.yaml", "--set", "models={family: linear, log: t}"], "not among the job's inputs: x"),
    (["job.yaml", "--inputs", "x,"], "--inputs: a name is empty"),
])
def test_bad_command_lines(arguments, words):
    write_job()
    assert words in refused("run", *arguments)


def test_a_config_past_the_size_limit():
    path = write_job(text=CONFIG + "#" * (16 << 20))
    assert "job.yaml: the config is past the limit of 16 MiB" in refused("run", path)
