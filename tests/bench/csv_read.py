"""Times the reading of a large CSV file by marlik and by pandas, on one core each."""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas

from measure import hardware, print_table, time_job

FORMATS = {"17 digits": "%.17g", "NumPy's default": "%.18e", "4 decimals": "%.4f"}
NAMES = ["a", "b", "c", "d", "t"]


def write_file(path: Path, number_format: str, megabytes: float) -> None:
    """One block of random rows over and over: neither reader can gain from the repeats."""
    rows = np.random.default_rng(1).normal(0, 100, (20_000, len(NAMES)))
    block = "".join(",".join(number_format % value for value in row) + "\n" for row in rows)
    with path.open("w") as file:
        file.write(",".join(NAMES) + "\n")
        for _ in range(max(1, round(megabytes * 1e6 / len(block)))):
            file.write(block)


def compare(folder: Path, number_format: str, megabytes: float, repeats: int) -> list[float]:
    path = folder / "data.csv"
    write_file(path, number_format, megabytes)
    config = {"data": {"file": path, "target": "t"}, "replicates": 0,
              "models": [{"family": "polynomial", "degree": 0}]}
    ours, theirs = [], []
    for _ in range(repeats):
        peak = time_job(config, folder, ranks=1).peaks[0]
        began = time.perf_counter()
        frame = pandas.read_csv(path, float_precision="round_trip")
        theirs.append(time.perf_counter() - began)
        with h5py.File(folder / "results.h5") as results:
            ours.append(float(np.squeeze(results.attrs["reading_seconds"])))
            np.testing.assert_allclose(results["train_mse"][0], frame["t"].var(ddof=0), rtol=1e-9)
    return [path.stat().st_size / 1e6, min(ours), min(theirs), min(theirs) / min(ours), peak,
            frame.size * 8 / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--repeats", type=int, default=3, help="the best time counts")
    options = parser.parse_args()
    print(f"{hardware()}; pandas {pandas.__version__}\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = [[name, *compare(Path(folder), number_format, options.megabytes, options.repeats)]
                for name, number_format in FORMATS.items()]
    print_table(["numbers", "file MB", "marlik s", "pandas s", "ratio", "marlik peak MB",
                 "values MB"], rows)


if __name__ == "__main__":
    main()
