"""More jobs of compare.py: every kind of model in every situation, and the default grid's routes.

Folds, calibration and effects run only for a model that wins, so each kind has jobs of its own.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Callable

import numpy as np

from compare_jobs import JOBS, KEEP_ALL, Job, Table, file_job, job, waves


@dataclass
class Kind:
    model: dict[str, Any]  # on two inputs
    rows: int
    shows: tuple[str, ...] = ()


KINDS = {
    "plain": Kind({"family": "legendre", "degree": 5}, 90),
    "overfull": Kind({"family": "gaussian", "count": 40, "width": 6}, 60),  # N < M < 2,000
    "span": Kind({"family": "gaussian", "count": 1010, "width": 150}, 48, ("*/span",)),
    "relevance": Kind({"family": "legendre", "degree": 5, "shrinkage": "relevance"}, 90),
    "sparse": Kind({"family": "legendre", "degree": 6, "shrinkage": "sparse"}, 90),
    "dual_relevance": Kind({"family": "legendre", "degree": 11, "shrinkage": "relevance"}, 60),
    "dual_sparse": Kind({"family": "legendre", "degree": 11, "shrinkage": "sparse"}, 60),
    "exact": Kind({"family": "gp", "form": "product"}, 70, ("*/t",)),
    "centres": Kind({"family": "gp", "centres": 25}, 90, ("*/u",)),
}


def rough(rows: int, inputs: int = 2, weighted: bool = False) -> Table:
    """Its noise grows along x1, so that there is something to calibrate."""
    table = waves(rows, inputs, noise=0.02, weighted=weighted)
    table["t"] += 0.4 * table["x1"] ** 3 * np.random.default_rng(rows).standard_t(4, rows)
    return table


def with_levels(table: Table, name: str, n_levels: int) -> Table:
    """Levels of unequal sizes, each of which shifts the target."""
    random = np.random.default_rng(n_levels)
    shifts = 0.3 * random.normal(size=n_levels)
    levels = (n_levels * random.random(len(table["t"])) ** 1.3).astype(int)
    return {**table, name: 1.0 * levels, "t": table["t"] + shifts[levels]}


def kind_job(kind: Kind, train: Table, test: Table | None = None, **config: Any) -> Job:
    config = {"models": [kind.model], "replicates": 3, "folds": 3, **config}
    return file_job(train, test, shows=kind.shows, **config)


def tested(kind: Kind) -> Job:
    """Weights and test rows."""
    return kind_job(kind, rough(kind.rows, weighted=True), rough(20, weighted=True))


def grouped(kind: Kind) -> Job:
    return kind_job(kind, with_levels(rough(kind.rows), "g", 12), data={"inputs": ["x1", "x2"]})


def categories(kind: Kind) -> Job:
    """A category, a logged input, a transform, restraint, no folds, and the rows in the results."""
    table = with_levels(rough(kind.rows), "c", 3)
    table["x2"], table["t"] = np.exp(3 * table["x2"]), np.exp(table["t"])
    return kind_job(kind, table, models=[{**kind.model, "log": ["x2"]}], folds=0, restrain=True,
                    data={"transform": "log"}, output=KEEP_ALL)


def shared_intercept(kind: Kind) -> Job:
    """With groups that are also an input."""
    return kind_job(kind, with_levels(rough(kind.rows), "g", 5), prior={"intercept": "shared"})


def no_intercept(kind: Kind) -> Job:
    """With a fixed beta."""
    return kind_job(kind, rough(kind.rows), rough(9), prior={"intercept": "none", "beta": 30})


def far_origin(kind: Kind) -> Job:
    """With stated errors."""
    train, test = ({**table, "t": 1e9 + table["t"], "s": 0.02 + 0.1 * table["x1"]}
                   for table in (rough(kind.rows), rough(9)))
    return kind_job(kind, train, test, data={"sigma": "s"})


def drawn(kind: Kind) -> Job:
    """Generated data, whose replicates rule out a span."""
    generate = {"function": "sine", "rows": kind.rows // 6, "noise": 0.1}
    model = {**kind.model, "centres": 8} if "centres" in kind.model else kind.model
    return Job({"data": {"generate": generate}, "models": [model], "replicates": 3, "folds": 3},
               {"new.csv": {"x": np.array([0.1, 0.6, 1.02]), "t": np.array([0.6, -0.6, 0.1])}})


def steps(kind: Kind) -> Job:
    made = kind_job(kind, rough(kind.rows), rough(9), replicates=2, folds=2)
    return replace(made, in_steps=True)


SITUATIONS: list[Callable[[Kind], Job]] = [
    tested, grouped, categories, shared_intercept, no_intercept, far_origin, drawn]
JOBS.update({f"{name}.{situation.__name__}": partial(situation, kind)
             for name, kind in KINDS.items() for situation in SITUATIONS})
JOBS.update({f"{name}.steps": partial(steps, KINDS[name])
             for name in ("span", "relevance", "dual_sparse", "exact", "centres")})


@job
def all_kinds() -> Job:
    """Side by side and averaged, on three ranks."""
    made = file_job(rough(60), rough(9), replicates=3, folds=2, output={"keep_models": "all"},
                    models=[kind.model for kind in KINDS.values()], restrain=True)
    return replace(made, ranks=3)


@job
def no_signal() -> Job:
    """Each point is measured twice, with opposite results."""
    table = {name: np.repeat(column, 2) for name, column in waves(20, 2).items()}
    table["t"] *= np.resize([1, -1], 40)
    return file_job(table, replicates=3, folds=2, output={"keep_models": "all"},
                    models=[kind.model for kind in KINDS.values()])


@job
def no_noise() -> Job:
    """With no replicates."""
    table = waves(40, 2)
    table["t"] = table["x1"] * table["x2"]
    return file_job(table, replicates=0, folds=2, output={"keep_models": "all"},
                    models=[kind.model for kind in KINDS.values()])


def many_terms(shrinkage: str) -> Job:
    """A tuned model with M > 2,000."""
    return file_job(rough(40, 4), rough(9, 4), replicates=2, folds=2,
                    models=[{"family": "legendre", "degree": 13, "shrinkage": shrinkage}])


def held_theta(model: dict[str, Any], groups: bool) -> Job:
    """N >= 200 dim theta, so replicates and folds do not tune again."""
    table = with_levels(rough(620, 1), "g", 40) if groups else rough(620, 1)
    return file_job(table, rough(30, 1), replicates=2, folds=2, models=[model],
                    data={"inputs": ["x1"]})


def tensor(shrinkage: str) -> Job:
    return file_job(rough(150, 3), replicates=2, folds=2, shows=("*effects/total",), models=[
        {"family": "bspline", "count": 4, "layout": "tensor", "shrinkage": shrinkage}])


def season(centres: int) -> Job:
    table = waves(160, 2, noise=0.1)
    table["t"] += np.sin(2 * np.pi * table["x1"] / 0.11)
    made = file_job(table, replicates=2, folds=2, shows=("*@season_length",), models=[
        {"family": "gp", "form": "two_scale", "period": "auto", "centres": centres}])
    made.tables["new.csv"] = {name: column[:12] + 0.002 for name, column in table.items()}
    return made


def process(form: str, smoothness: float | str) -> Job:
    return file_job(with_levels(rough(60, 3), "c", 4), replicates=2, folds=2,
                    models=[{"family": "gp", "form": form, "smoothness": smoothness}])


HELD = {"relevance": {"family": "gaussian", "count": 8, "shrinkage": "relevance"},
        "sparse": {"family": "legendre", "degree": 9, "shrinkage": "sparse"},
        "dual": {"family": "gaussian", "count": 630, "width": 80, "shrinkage": "relevance"},
        "exact": {"family": "gp"}}
JOBS.update({
    **{f"many_terms.{each}": partial(many_terms, each) for each in ("relevance", "sparse")},
    **{f"held_theta.{name}{'.grouped' * groups}": partial(held_theta, model, groups)
       for name, model in HELD.items() for groups in (False, True)},
    **{f"tensor.{each}": partial(tensor, each) for each in ("uniform", "relevance", "sparse")},
    "season.exact": partial(season, 200), "season.centres": partial(season, 50),
    **{f"process.{form}": partial(process, form, smoothness) for form, smoothness in
       {"radial": "infinite", "two_scale": 2.5, "oblique": 1.5}.items()}})


@job
def tuned_sum() -> Job:
    """Parts and custom terms under relevance."""
    return file_job(rough(80), replicates=2, folds=2, models=[{"shrinkage": "relevance", "sum": [
        {"family": "custom", "terms": ["x1*x2", "exp(x2)"]},
        {"family": "fourier", "harmonics": 2, "period": 1.05}]}])


@job
def default_wild() -> Job:
    """The logarithm is taken, and a row set aside."""
    table = with_levels(waves(90, 2, noise=0.1), "c", 3)
    table["t"] = np.exp(table["t"])
    table["t"][20] = -998
    return file_job(table, replicates=2, folds=3, shows=("*@set_aside", "*@transform_gain"))


@job
def default_grouped() -> Job:
    return file_job(with_levels(rough(60), "g", 8), replicates=2, folds=3)


@job
def default_long() -> Job:
    """The trial of sizes, and processes that are tuned on a sample of the rows."""
    return file_job(waves(2100, 1), replicates=0, folds=0)
