"""Seeded tables that break the assumption of independent Gaussian noise about a smooth function.

`draw(kind, number)` always gives the same one. Its target t depends on up to four inputs x1, x2,
..., or on none of them, and never on the input IDLE. Its test rows are new in the way that counts
for the kind: new entities, new groups, values between a sweep's runs, or later times.
"""

import math
import zlib
from typing import Callable, NamedTuple

import numpy as np
from numpy.random import Generator

from held_out import Table, rows_of

IDLE = "decoy"
TEST_ROWS = 1000
SIZES = {0: 5, 0.2: 20, 0.8: 200, 0.96: 1000, 1: 5000}  # quantiles of the number of rows
NO_SIGNAL = 0.25  # the share of tables whose target is noise alone; a sweep's never is


class Case(NamedTuple):
    train: Table
    test: Table
    units: np.ndarray  # for each training row; those of one unit belong in one fold
    settings: tuple[str, ...] = ()  # what a user would tell marlik, as KEY=VALUE


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def log_uniform(random: Generator, least: float, most: float) -> float:
    return least * (most / least) ** random.random()


def inputs(random: Generator, rows: int) -> np.ndarray:
    """One to four, each uniform, normal or skewed, with an sd of 1."""
    shapes = [random.random(rows), random.normal(size=rows), random.lognormal(0, 0.5, rows)]
    return np.array([standardised(random.permutation(shapes[shape]))
                     for shape in random.integers(3, size=random.integers(1, 5))])


def strength(random: Generator) -> float:
    """The signal's sd, where the noise's is 1."""
    return 0 if random.random() < NO_SIGNAL else log_uniform(random, 0.5, 4)


def smooth(random: Generator, x: np.ndarray) -> np.ndarray:
    """Slopes, a wave and an interaction, in random shares."""
    slopes, wave, interaction = random.normal(size=len(x)), *random.normal(0, 0.6, 2)
    return standardised(slopes @ x + wave * np.sin(random.uniform(1, 3) * x[0])
                        + interaction * np.tanh(x[0]) * np.tanh(x[-1]))


def inputs_and_signal(random: Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    x = inputs(random, rows)
    return x, strength(random) * smooth(random, x)


def table_of(random: Generator, x: np.ndarray, t: np.ndarray) -> Table:
    return {**{f"x{i + 1}": column for i, column in enumerate(x)},
            IDLE: random.normal(size=len(t)), "t": t.astype(float)}


def split(table: Table, rows: int) -> Case:
    """Its first rows are for training, and each is a unit."""
    return Case(rows_of(table, slice(rows)), rows_of(table, slice(rows, None)), np.arange(rows))


def steps(random: Generator, rows: int) -> Case:
    """One to three jumps, with noise that may be slight."""
    x = inputs(random, rows + TEST_ROWS)
    jumps = sum(random.normal() * (column > np.quantile(column, random.uniform(0.15, 0.85)))
                for column in random.choice(x, random.integers(1, 4)))
    size = strength(random) * log_uniform(random, 1, 10)
    return split(table_of(random, x, size * standardised(jumps) + random.normal(size=x.shape[1])),
                 rows)


def events(random: Generator, signal: np.ndarray) -> np.ndarray:
    """With no signal, 3% to 50% of the rows have one."""
    rate = log_uniform(random, 0.03, 0.5)
    return random.logistic(size=len(signal)) < math.log(rate / (1 - rate)) + signal


def zeros(random: Generator, rows: int) -> Case:
    """Claims or rainfall: mostly 0, and otherwise a skewed amount."""
    x, signal = inputs_and_signal(random, rows + TEST_ROWS)
    amounts = random.gamma(log_uniform(random, 0.5, 3), np.exp(0.2 * signal))
    return split(table_of(random, x, 100 * amounts * events(random, signal)), rows)


def clipped(random: Generator, rows: int) -> Case:
    """A score from 0 to 100, with up to 40% of the rows at each end."""
    x, signal = inputs_and_signal(random, rows + TEST_ROWS)
    latent = signal + random.normal(size=len(signal))
    low, high = np.quantile(latent, [random.uniform(0.1, 0.4), random.uniform(0.6, 1)])
    return split(table_of(random, x, np.clip(100 * (latent - low) / (high - low), 0, 100)), rows)


def counts(random: Generator, rows: int) -> Case:
    """Negative binomial, from nearly Poisson to far wider."""
    x, signal = inputs_and_signal(random, rows + TEST_ROWS)
    mean = log_uniform(random, 0.3, 20) * np.exp(2 * np.tanh(signal / 6))
    shape = log_uniform(random, 1, 100)
    return split(table_of(random, x, random.poisson(random.gamma(shape, mean / shape))), rows)


def binary(random: Generator, rows: int) -> Case:
    x, signal = inputs_and_signal(random, rows + TEST_ROWS)
    return split(table_of(random, x, events(random, signal)), rows)


def heavy_tails(random: Generator, rows: int) -> Case:
    """Student's noise on 2 to 4 degrees of freedom, or a skewed factor on a positive amount."""
    x, signal = inputs_and_signal(random, rows + TEST_ROWS)
    choices = [signal + random.standard_t(random.uniform(2, 4), len(signal)),
               np.exp(0.3 * signal) * random.lognormal(0, random.uniform(0.8, 1.5), len(signal)),
               np.exp(0.3 * signal) * random.gamma(random.uniform(0.3, 1), size=len(signal))]
    return split(table_of(random, x, choices[random.integers(3)]), rows)


def repeated(random: Generator, units: np.ndarray, decimals: int) -> Case:
    """Row i of the training table is a copy of entity units[i]. The test rows are new entities."""
    n_units = units.max() + 1
    x, signal = inputs_and_signal(random, n_units + TEST_ROWS)
    table = table_of(random, x, signal + random.normal(size=len(signal)))
    case = split({name: column.round(3 if name == "t" else decimals)
                  for name, column in table.items()}, n_units)
    return Case(rows_of(case.train, units), case.test, units)


def copies(random: Generator, rows: int) -> Case:
    """A table pasted up to three times. Its inputs may be so coarse that entities share them."""
    n_units = max(3, round(rows / random.choice([1.3, 2, 2, 3])))
    return repeated(random, np.arange(rows) % n_units, int(random.integers(3)))


def joins(random: Generator, rows: int) -> Case:
    """Each entity's inputs and target stand on two to six rows, which differ only in `visit`."""
    visits = min(int(random.integers(2, 7)), math.ceil(rows / 3))
    case = repeated(random, np.arange(rows) // visits, 3)
    train, test = ({"visit": 1.0 + np.arange(len(table["t"])) % visits, **table}
                   for table in (case.train, case.test))
    return Case(train, test, case.units)


def groups(random: Generator, rows: int) -> Case:
    """Sites of unequal sizes, each with its own offset and one value of the idle input."""
    n_sites = max(3, round(rows ** random.uniform(0.4, 0.7)))
    others = random.choice(n_sites, rows - n_sites, p=random.dirichlet(np.full(n_sites, 3)))
    units = np.sort(np.r_[np.arange(n_sites), others])
    site = np.r_[units, n_sites + np.arange(TEST_ROWS) // 2]
    offset, idle = random.normal(size=(2, site.max() + 1))[:, site]
    x, signal = inputs_and_signal(random, len(site))
    t = signal + log_uniform(random, 0.5, 4) * offset + random.normal(size=len(site))
    table = {**table_of(random, x, t), IDLE: idle}
    case = split({"site": np.array([f"s{each}" for each in site], dtype=object), **table}, rows)
    return Case(case.train, case.test, units,
                ("data.group_by=site", f"data.inputs=[{', '.join(list(table)[:-1])}]"))


def sweeps(random: Generator, rows: int) -> Case:
    """A few runs of a damped oscillator, at settings x1 and times x2, with little noise or none.

    Its phase changes by up to 3 radians from one run to the next, so some sweeps barely resolve it.
    """
    n_runs = min(int(random.integers(4, 9)), max(3, rows // 4))
    time, run = np.divmod(np.arange(rows), n_runs)
    gap = random.integers(n_runs - 1, size=TEST_ROWS) + random.uniform(0.1, 0.9, TEST_ROWS)
    x = np.array([np.r_[run, gap] / (n_runs - 1),
                  np.r_[time, random.integers(time.max() + 1, size=TEST_ROWS)] / time.max()])
    decay = random.uniform(0.5, 2) * log_uniform(random, 1.5, 10) ** x[0]
    frequency = random.uniform(0, 12) + random.uniform(0, 3) * (n_runs - 1) * x[0]
    noise = random.choice([0, 0, 1e-3, 0.03]) * random.normal(size=x.shape[1])
    t = np.exp(-decay * x[1]) * np.cos(frequency * x[1]) + noise
    return split(table_of(random, x, t), rows)._replace(units=run)


def time_series(random: Generator, rows: int) -> Case:
    """A trend, a season, inputs and autoregressive noise. The test is the next quarter as long."""
    time = np.arange(rows + max(5, rows // 4), dtype=float)
    x = inputs(random, len(time))
    trend, season, driven = strength(random) * random.normal(0, 0.6, 3)
    signal = (trend * standardised(time) + driven * smooth(random, x)
              + season * np.sin(2 * np.pi * (time / random.choice([7, 12, 52]) + random.random())))
    memory, noise = random.uniform(0.3, 0.95), random.normal(size=len(time))
    for i in range(1, len(noise)):
        noise[i] = memory * noise[i - 1] + math.sqrt(1 - memory ** 2) * noise[i]
    case = split({"time": time, **table_of(random, x, signal + noise)}, rows)
    return case._replace(units=np.arange(rows) * 5 // rows)


KINDS: dict[str, Callable[[Generator, int], Case]] = {kind.__name__: kind for kind in (
    steps, zeros, clipped, counts, binary, heavy_tails, copies, joins, groups, sweeps, time_series)}


def size_of(kind: str, number: int) -> int:
    """Steps of the golden ratio spread any run of numbers evenly over the sizes."""
    quantile = (zlib.crc32(kind.encode()) / 2**32 + number * (math.sqrt(5) - 1) / 2) % 1
    return round(math.exp(np.interp(quantile, list(SIZES), np.log(list(SIZES.values())))))


def draw(kind: str, number: int) -> Case:
    """A table whose target is constant, as a few rows of rare events may be, is drawn again."""
    random = np.random.default_rng([zlib.crc32(kind.encode()), number])
    while True:
        case = KINDS[kind](random, size_of(kind, number))
        if np.ptp(case.train["t"]) > 0:
            return case
