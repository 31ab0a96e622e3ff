"""The jobs of compare.py: each is about the smallest that takes the routes that it names."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np

from harness import execute, write_config, write_csv, write_hdf5

Table = dict[str, np.ndarray]


@dataclass
class Job:
    config: dict[str, Any]
    tables: dict[str, Table] = field(default_factory=dict)  # by file name
    ranks: int | None = None
    in_steps: bool = False  # stop and resume after every task
    shows: tuple[str, ...] = ()  # patterns of names that the reference gives if it takes the routes


JOBS: dict[str, Callable[[], Job]] = {}

RIDGE = {"method": "ridge", "ln_lambda": [-3, 1]}
GROUP_ESTIMATORS = [{"method": "least_squares"}, RIDGE, {"method": "lms", "passes": 3},
                    {"method": "lms", "rate": 0.9}]
ESTIMATORS = [*GROUP_ESTIMATORS, {"method": "lasso", "ln_lambda": [-2, 1]},
              {"method": "lq", "q": 1.5, "ln_lambda": 0}, {"method": "lq", "q": 3, "ln_lambda": 0}]
KEEP_ALL = {"keep_models": "all", "keep_data": True}


def job(make: Callable[[], Job]) -> Callable[[], Job]:
    JOBS[make.__name__] = make
    return make


@contextmanager
def in_folder_of(job: Job) -> Iterator[None]:
    """A new working directory with the job's files. Open MPI jobs would race for a shared one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        os.environ["OMPI_MCA_orte_tmpdir_base"] = os.environ["PRTE_MCA_prte_tmpdir_base"] = folder
        write_config(job.config)
        for name, table in job.tables.items():
            (write_csv if name.endswith(".csv") else write_hdf5)(table, name)
        yield


def run(program: Path, job: Job, *arguments: str) -> subprocess.CompletedProcess:
    launcher = ["mpirun", "-n", job.ranks] if job.ranks else []
    return execute([*launcher, program, "run", "job.yaml", *arguments], code=None)


def waves(rows: int, inputs: int, noise: float = 0.3, weighted: bool = False) -> Table:
    random = np.random.default_rng([rows, inputs])
    x = 0.01 + random.random((inputs, rows))
    t = (np.sin(6 * x).T / np.arange(1, inputs + 1)).sum(axis=1) + noise * random.normal(size=rows)
    weights = {"w": random.uniform(0.2, 4, rows)} if weighted else {}
    return {**{f"x{i + 1}": column for i, column in enumerate(x)}, **weights, "t": t}


def file_job(train: Table, test: Table | None = None, suffix: str = "csv",
             shows: tuple[str, ...] = (), **config: Any) -> Job:
    """Besides the target t, a table may have weights w, a category c and groups g.

    `new` is for the commands, and some of its rows are outside the training range. `unseen` has a
    new level, which only predict takes.
    """
    labels = {"c", "g"} & set(train)
    new = {name: column[:12] + (name not in labels) * 0.05 * (column[:12] - np.nanmin(column))
           for name, column in train.items()}
    tables = {f"train.{suffix}": train, f"new.{suffix}": new}
    roles = {"weights": "w", "categories": "c", "group_by": "g"}
    data = {"file": f"train.{suffix}", "target": "t", **config.pop("data", {}),
            **{key: name for key, name in roles.items() if name in train}}
    if labels:
        tables["unseen.csv"] = {**new, **{name: new[name] + np.arange(12) % 2 / 2
                                          for name in labels}}
    if test:
        data["test"] = f"test.{suffix}"
        tables[data["test"]] = test
    return Job({"data": data, **config}, tables, shows=shows)


@job
def families() -> Job:
    """Weights, the shortcut, replicates in lanes, out-of-bag scores and a condensed holdout."""
    return file_job(
        waves(300, 2, weighted=True), waves(90, 2, weighted=True), replicates=70, output=KEEP_ALL,
        models=[{"family": "legendre", "degree": "0..4"}, {"family": "linear"},
                {"family": "polynomial", "degree": [2, 3], "interactions": 1, "log": ["x1"]},
                {"family": "gaussian", "count": [3, 4], "layout": "tensor", "width": [1, 2]},
                {"family": "sigmoid", "count": 5}, {"family": "bspline", "count": [4, 7]},
                {"sum": [{"family": "linear", "inputs": ["x2"]},
                         {"family": "fourier", "harmonics": "1..2", "period": 1.05}]}])


@job
def estimators() -> Job:
    """Every estimator, with a shared intercept and a plain holdout."""
    return file_job(waves(80, 2), waves(15, 2), replicates=9, estimators=ESTIMATORS,
                    prior={"intercept": "shared"}, output=KEEP_ALL,
                    models=[{"family": "polynomial", "degree": "0..3"},
                            {"family": "gaussian", "count": 12}])


@job
def few_rows() -> Job:
    """M > N, no intercept, no shortcut, exact fits and hard leave-one-out rows."""
    return file_job(waves(14, 1, noise=0, weighted=True), replicates=11, estimators=ESTIMATORS,
                    prior={"intercept": "none"}, output=KEEP_ALL,
                    models=[{"family": "legendre", "degree": [3, 13, 20]},
                            {"family": "gaussian", "count": [14, 120]}])


@job
def odd_rows() -> Job:
    """A row that no other stands for, which defeats the shortcut; an outlier; uneven noise."""
    table = waves(400, 3, noise=1e-3)
    table["x3"] = 1.0 * (np.arange(400) == 4)
    table["t"] = (table["x1"] + 300 * table["x3"] + 0.5 * (np.arange(400) == 9)
                  + 0.03 * table["x2"] ** 2 * np.random.default_rng(0).normal(size=400))
    return file_job(table, replicates=20, models=[{"family": "linear", "count": "1..3"}])


@job
def copied_rows() -> Job:
    """Merged copies, a missing cell, and a target with no signal."""
    table = {name: np.tile(column, 2) for name, column in waves(15, 1, noise=100).items()}
    table["t"][3] = np.nan
    return file_job(table, replicates=10, models=[{"family": "legendre", "degree": [0, 1, 16]}])


@job
def raw() -> Job:
    """Columns of very different sizes: the cut to the numerical rank, and Jacobi."""
    table = waves(50, 2)
    table["x1"] = 100 + 900 * table["x1"]
    return file_job(table, replicates=10, estimators=GROUP_ESTIMATORS, output=KEEP_ALL,
                    models=[{"family": "polynomial", "degree": [1, 3, 6, 10], "raw": True},
                            {"family": "linear", "raw": True}])


@job
def fixed_alpha() -> Job:
    """With one replicate, which never takes the shortcut."""
    return file_job(waves(60, 1), replicates=1, prior={"alpha": 0.5},
                    models=[{"family": "legendre", "degree": "0..5"}])


@job
def fixed_beta() -> Job:
    return file_job(waves(60, 1), replicates=9, prior={"beta": 11},
                    models=[{"family": "sigmoid", "count": [3, 9]}])


@job
def gram() -> Job:
    """One Gram matrix is trusted and one refused; tridiagonalising."""
    return file_job(waves(24_000, 2), suffix="h5", replicates=2, estimators=[RIDGE],
                    models=[{"family": "legendre", "degree": [10, 13]},
                            {"family": "gaussian", "count": 46, "width": 4}])


@job
def past_the_lanes() -> Job:
    """The shortcut, one replicate at a time."""
    return file_job(waves(1500, 4), replicates=3, models=[{"family": "legendre", "degree": [5, 7]}])


@job
def long() -> Job:
    """Factor, resample, score and holdout, each in several blocks of rows, on three ranks."""
    made = file_job(waves(400_000, 2, weighted=True), waves(90_000, 2, weighted=True),
                    suffix="h5", replicates=12, models=[{"family": "legendre", "degree": "2..3"}])
    made.ranks = 3
    return made


@job
def wide() -> Job:
    """Thousands of columns. The best model is small, and so is the file."""
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=(2600, 2004))}
    table["t"] = table["x"][:, 0] + random.normal(size=2600)
    return file_job(table, suffix="h5", replicates=0,
                    models=[{"family": "linear", "count": [1, 2004]}])


@job
def generated() -> Job:
    return Job({"data": {"generate": {"function": "sine", "rows": 25}}, "replicates": 50,
                "estimators": ESTIMATORS, "output": KEEP_ALL, "prior": {"alpha": 2, "beta": 11},
                "models": [{"family": "polynomial", "degree": "0..4"},
                           {"family": "gaussian", "count": 24}]},
               {"new.csv": {"x": np.linspace(0, 1, 5), "t": np.linspace(1, -1, 5)}})


@job
def friedman() -> Job:
    new = waves(12, 5)
    new["t"] = 10 * np.sin(np.pi * new["x1"] * new["x2"]) + 10 * new["x4"] + 4
    return Job({"data": {"generate": {"function": "friedman", "rows": 300, "noise": 1}}, "seed": 7,
                "replicates": 10, "models": [{"family": "legendre", "degree": "1..4"}]},
               {"new.csv": new})


@job
def tuned() -> Job:
    """From the factor and among the rows, with folds."""
    return file_job(waves(60, 3, weighted=True), replicates=4, folds=3, output=KEEP_ALL, models=[
        {"family": "legendre", "degree": [3, 7], "shrinkage": ["relevance", "sparse"]},
        {"family": "gp", "form": ["radial", "product", "two_scale", "oblique"]}])


@job
def tuned_long() -> Job:
    """Theta held in the replicates, and a process on centres with a season."""
    return file_job(waves(3000, 1), replicates=4, output=KEEP_ALL, models=[
        {"family": "legendre", "degree": 9, "shrinkage": "relevance"},
        {"family": "gp", "form": "radial", "centres": 30, "period": 0.3}])


@job
def spanned() -> Job:
    """A plain model on the features that span its rows."""
    return file_job(waves(20, 2), replicates=4, estimators=[RIDGE], shows=("*/span",),
                    models=[{"family": "gaussian", "count": 1100}])


@job
def default_grid() -> Job:
    table = waves(70, 3)
    table["x2"] = np.exp(6 * table["x2"])
    table["x3"] = table["x3"].round()
    return file_job(table, replicates=8)


@job
def group() -> Job:
    made = file_job(waves(200, 2, weighted=True), waves(30, 2, weighted=True), replicates=3,
                    estimators=GROUP_ESTIMATORS, resources={"group_size": 2}, output=KEEP_ALL,
                    models=[{"family": "legendre", "degree": [2, 11]}])
    made.ranks = 2
    return made


@job
def group_raw() -> Job:
    """Jacobi, M > N and hard leave-one-out rows on a square grid of ranks."""
    table = waves(12, 1, noise=1e-9)
    table["x1"] = 30 * table["x1"]
    made = file_job(table, replicates=2, estimators=[{"method": "least_squares"}],
                    resources={"group_size": 4}, output=KEEP_ALL,
                    models=[{"family": "polynomial", "degree": [4, 13], "raw": True},
                            {"family": "gaussian", "count": 14}])
    made.ranks = 4
    return made


@job
def group_generated() -> Job:
    """With no signal."""
    return Job({"data": {"generate": {"function": "polynomial", "coefficients": [1, 1e-3]}},
                "seed": 2, "replicates": 3, "resources": {"group_size": 2}, "output": KEEP_ALL,
                "models": [{"family": "legendre", "degree": [1, 5]}]},
               {"new.csv": {"x": np.linspace(0, 1, 5), "t": np.ones(5)}}, ranks=2)


@job
def resume() -> Job:
    made = file_job(waves(100, 1), waves(20, 1), replicates=20, estimators=[RIDGE],
                    models=[{"family": "legendre", "degree": "2..3"},
                            {"family": "gaussian", "count": 45}])
    made.in_steps = True
    return made
