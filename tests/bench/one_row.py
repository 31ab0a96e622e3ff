#!/usr/bin/python3
"""CPU time to predict one row at a time from Python, beside scikit-learn with the same model."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from measure import print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src" / "python"))
import marlik  # noqa: E402

CALLS, ROUNDS = 500, 7


def microseconds(predict: Callable[..., Any], row: Any, **options: Any) -> str:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(CALLS):
            predict(row, **options)
        times.append(time.process_time() - start)
    return f"{1e6 * np.median(times) / CALLS:.0f}"


def main() -> None:
    random = np.random.default_rng(1)
    inputs = pd.DataFrame(random.random((1000, 8))).add_prefix("x")
    target = np.sin(inputs.sum(axis=1)) + 0.1 * random.standard_normal(len(inputs))
    lines = []
    for degree in 1, 3:
        with tempfile.TemporaryDirectory() as folder:
            study = marlik.run(inputs.assign(y=target), "y", output=f"{folder}/r.h5", ranks=1,
                               models=[{"family": "polynomial", "degree": degree}], replicates=0,
                               quiet=True)
            assert isinstance(study, marlik.Study)
            for form, rows in ("array", inputs.to_numpy()), ("DataFrame", inputs):
                peer = BayesianRidge() if degree == 1 else make_pipeline(
                    PolynomialFeatures(degree, include_bias=False), BayesianRidge())
                peer.fit(rows, target)
                lines.append([str(degree), form, microseconds(study.predict, rows[:1]),
                              microseconds(peer.predict, rows[:1], return_std=True)])
    print_table(["degree", "row", "marlik, µs", "scikit-learn, µs"], lines)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
