"""marlik beside scikit-learn, an expert's NumPy and R's mgcv, on two cores. Prints Markdown.

marlik is timed as a whole process under mpirun. A peer gets its design matrices free, is timed on
a sample of the replicates and scaled up, and is credited with a perfect split over two processes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from threadpoolctl import threadpool_limits

from measure import Measurement, hardware, print_table, time_job, write_workload

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "job"))
from bases import basis, expand, family, with_constant  # noqa: E402

CORES = 2
LEFT_OUT = np.exp(-1)  # the share of the rows that a replicate does not draw
GRAMS_AT_ONCE = 5  # replicates that share one pass over the rows of `tall`; see src/linalg/gram.c
ONE_INPUT = [family("legendre", range(1, 21)), family("gaussian", range(3, 23)),
             family("sigmoid", range(3, 23))]


class Workload(NamedTuple):
    rows: int
    inputs: int
    models: list[dict[str, Any]]
    replicates: int
    samples: dict[str, int]  # how many replicates each peer is timed on
    ln_lambda: list[float] = []  # a ridge sweep, which is run on generated sets


WORKLOADS = {
    "small": Workload(200, 1, ONE_INPUT, 5000, {"scikit-learn": 100, "NumPy": 500}),
    "tall": Workload(200_000, 3, [family("legendre", range(1, 9)), family("gaussian", [4, 8, 16])],
                     200, {"scikit-learn": 1, "NumPy": 50}),
    "wide": Workload(12_000, 6, [family("legendre", 8)], 0, {"scikit-learn": 0, "NumPy": 0}),
    "medium": Workload(1000, 2,
                       [family("legendre", range(1, 13)), family("gaussian", [10, 25, 50])],
                       2000, {"scikit-learn": 40, "NumPy": 200}),
    "long": Workload(1_000_000, 1, ONE_INPUT, 100, {"scikit-learn": 1, "NumPy": 50}),
    "sweep": Workload(25, 1, [family("gaussian", 24, width=2.3)], 5000,
                      {"scikit-learn": 200, "scikit-learn, one Ridge call": 1000, "NumPy": 1000},
                      np.linspace(-3, 2.8, 30).tolist()),
}


class Bench:
    """One workload's files, and each contender's run on them."""

    def __init__(self, workload: Workload, folder: Path, options: argparse.Namespace) -> None:
        self.workload, self.folder, self.options = workload, folder, options
        self.config: dict[str, Any] = {"models": workload.models, "replicates": workload.replicates}
        if workload.ln_lambda:
            self.config |= {
                "data": {"generate": {"function": "sine", "rows": workload.rows, "noise": 0.3}},
                "estimators": [{"method": "ridge", "ln_lambda": workload.ln_lambda}]}
        else:
            self.config["data"] = write_workload(folder / "data.h5", workload.rows, workload.inputs)
        self.fit_full_data()

    def fit_full_data(self) -> None:
        """Keeps marlik's fits to compare the peers' with, and gives the peers the same rows."""
        time_job({**self.config, "replicates": 0,
                  "output": {"keep_models": "all", "keep_data": True}}, self.folder)
        with h5py.File(self.folder / "results.h5") as file:
            self.x, self.t = file["data/x"][()], file["data/t"][()]
            self.fits = {name: file[name][()]
                         for name in ("log_evidence", "alpha", "beta", "n_basis")}
            self.libraries = "{blas_library}, own kernels for {vector_instructions}".format_map(
                file.attrs)
            self.curves = []
            for index, model in enumerate(expand(self.workload.models)):
                weights = file[f"posterior/{file['label'].asstr()[index]}/weights"][()]
                if self.workload.ln_lambda:
                    weights = np.vstack([weights, file["estimators/weights"][index]])
                phi = basis(model, self.x[:1000], self.x, self.workload.ln_lambda and (0, 1))
                self.curves.append(with_constant(phi) @ np.atleast_2d(weights).T)
        np.savez(self.folder / "rows.npz", x=self.x, t=self.t)

    def run_peer(self, peer: str, task: str) -> tuple[float, dict[str, Any]]:
        """Seconds on two cores, and what the peer found."""
        (self.folder / "peer.json").write_text(json.dumps({
            "models": self.workload.models, "sample": self.workload.samples[peer],
            "penalties": np.exp(self.workload.ln_lambda).tolist(),
            "generated": bool(self.workload.ln_lambda)}))
        shares = CORES if self.workload.replicates else 1
        threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], str(CORES // shares))
        processes = [subprocess.Popen([self.options.python, HERE / "peers.py", self.folder, peer,
                                       task, str(share), str(shares)], env=os.environ | threads)
                     for share in range(shares)]
        if any([process.wait() for process in processes]):
            raise SystemExit(f"{peer} failed")
        parts = [dict(np.load(self.folder / f"{share}.npz")) for share in range(shares)]
        return (sum(float(part["seconds"]) for part in parts) / shares,
                {name: value for part in parts for name, value in part.items()})

    def check_agreement(self, peer: str, found: dict[str, Any]) -> tuple[float, float]:
        """The largest RMS gap between fitted values, in units of the noise, and the most that the
        peer's evidence falls short. The peers choose lambda more roughly, so neither is 0."""
        models = range(len(self.curves))
        squares = [np.mean((self.curves[model] - found[f"curves_{model}"]) ** 2, axis=0).max()
                   for model in models]
        gap = np.sqrt(self.fits["beta"] * squares).max()
        shortfall = self.fits["log_evidence"] - [found[f"evidence_{model}"] for model in models]
        if not gap < 0.1 or shortfall.min() < -1e-3:
            raise SystemExit(f"marlik and {peer} disagree: fits by {gap:.3g} of the noise, "
                             f"evidence by {shortfall.min():.3g} to {shortfall.max():.3g} nats")
        return gap, shortfall.max()

    def time_marlik(self, ranks: int = CORES, **changes: Any) -> Measurement:
        """The run with the median time."""
        runs = sorted(time_job({**self.config, **changes}, self.folder, ranks)
                      for _ in range(self.options.repeats))
        return runs[len(runs) // 2]


def dgemm_rate() -> float:
    """Floating-point operations a second on one core, with the BLAS that marlik links."""
    a, b, seconds = np.ones((2000, 2000)), np.ones((2000, 2000)), []
    with threadpool_limits(1):
        for _ in range(4):
            began = time.perf_counter()
            a @ b
            seconds.append(time.perf_counter() - began)
    return 2 * 2000 ** 3 / min(seconds)


def needed_flops(bench: Bench, rows_summed: float) -> float:
    """Of all replicates: half a Gram matrix of that share of the rows for each design, and a
    prediction of the rows left out for each model."""
    sizes = bench.fits["n_basis"].astype(float)
    nested = np.array([model["family"] == "legendre" for model in expand(bench.workload.models)])
    widths = np.r_[sizes[nested].max(), sizes[~nested]] + 2
    return bench.workload.replicates * bench.workload.rows * (
        rows_summed * (widths * (widths + 1)).sum() + LEFT_OUT * 2 * (sizes + 1).sum())


def scaling_notes(bench: Bench, seconds: float) -> list[str]:
    alone, limit = bench.time_marlik(ranks=1).seconds, dgemm_rate()
    own, plain = (needed_flops(bench, rows_summed) / seconds / CORES / limit
                  for rows_summed in (1 / GRAMS_AT_ONCE, 1 - LEFT_OUT))
    return [f"tall on one rank: {alone:.2f} s, so two are {alone / seconds:.2f} times as fast.",
            f"tall as a whole process runs at {own:.0%} of dgemm's {limit / 1e9:.1f} GFLOP/s a "
            f"core by the flops that its method needs, and at {plain:.0%} by those of one dsyrk a "
            "replicate."]


def mgcv_note(bench: Bench) -> str:
    """The largest polynomial of `tall` on the full data, with two BLAS threads for R."""
    model = list(expand(bench.workload.models[:1]))[-1]
    table = np.column_stack([basis(model, bench.x), bench.t])
    table.T.tofile(bench.folder / "table")
    seconds, ratio, libraries = subprocess.check_output(
        ["Rscript", HERE / "bam.R", bench.folder / "table", *map(str, table.shape)], text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": str(CORES)}).splitlines()
    index = model["degree"] - 1
    ours = bench.fits["alpha"][index] / bench.fits["beta"][index]
    if not abs(float(ratio) / ours - 1) < 1e-3:
        raise SystemExit(f"marlik and mgcv disagree: lambda is {ours} against {ratio}")
    own = bench.time_marlik(models=[family("legendre", model["degree"])], replicates=0).seconds
    return (f"One fit of tall's legendre {model['degree']}: marlik {own:.2f} s, mgcv::bam "
            f"{float(seconds):.2f} s ({libraries}), a ratio of {float(seconds) / own:.1f}. "
            f"Their lambdas differ by {abs(float(ratio) / ours - 1):.0e} of itself.")


def compare(name: str, bench: Bench, notes: list[str]) -> list[list[object]]:
    workload = bench.workload
    full = {peer: bench.run_peer(peer, "full") for peer in workload.samples}
    agreement = {peer: bench.check_agreement(peer, full[peer][1]) for peer in full}
    ours = bench.time_marlik()
    rows: list[list[object]] = []
    for peer, sample in workload.samples.items():
        seconds, found = full[peer]
        if sample:
            seconds += bench.run_peer(peer, "replicates")[0] * workload.replicates / sample
        gap, shortfall = agreement[peer]
        rows.append([name, ours.seconds, ours.peaks[0], peer, seconds, seconds / ours.seconds,
                     f"{gap:.1e}", "" if np.isnan(shortfall) else f"{shortfall:.2g}"])
        print(f"{name}: marlik {ours.seconds:.2f} s, {peer} {seconds:.2f} s", file=sys.stderr)
        notes += [f"marlik: {bench.libraries}", f"Peers: {found['libraries']}"]
    if name == "tall":
        notes += [*scaling_notes(bench, ours.seconds), mgcv_note(bench)]
    return rows


def shrunk(workload: Workload) -> Workload:
    """The same shape at a size that only shows that everything runs."""
    return workload._replace(rows=min(workload.rows, 2000), inputs=min(workload.inputs, 3),
                             replicates=min(workload.replicates, 4),
                             samples={peer: min(n, 2) for peer, n in workload.samples.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; default all")
    parser.add_argument("--python", default=sys.executable, help="the Python that runs the peers")
    parser.add_argument("--repeats", type=int, default=3, help="runs of marlik; the median counts")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, whose times mean nothing")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no workload is called {', '.join(unknown)}")
    rows, notes = [], [f"Hardware: {hardware()}"]
    for name in options.workloads or WORKLOADS:
        workload = shrunk(WORKLOADS[name]) if options.smoke else WORKLOADS[name]
        with tempfile.TemporaryDirectory() as folder:
            rows += compare(name, Bench(workload, Path(folder), options), notes)
    print_table(["workload", "marlik, s", "MB a rank", "peer", "peer, s", "ratio",
                 "gap in fit / noise", "peer's evidence short by, nats"], rows)
    print("\n".join(f"- {note}" for note in dict.fromkeys(notes)))


if __name__ == "__main__":
    main()
