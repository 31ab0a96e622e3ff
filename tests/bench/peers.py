"""The peers of speed.py, which runs this file under any Python with NumPy and scikit-learn:

    peers.py FOLDER PEER full|replicates SHARE N_SHARES

reads FOLDER/peer.json and rows.npz, takes its share of the design matrices, and writes
FOLDER/SHARE.npz. Making design matrices is never timed.
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import sklearn
from sklearn.linear_model import BayesianRidge, Ridge
from threadpoolctl import threadpool_info

sys.path.append(str(Path(__file__).parents[1] / "job"))
from bases import basis, expand  # noqa: E402

Array = np.ndarray[Any, Any]
GRID = np.exp(np.linspace(-26, 7, 56))  # lambda, as a share of the largest eigenvalue
CHECKED_ROWS = 1000


class Clock:
    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began


def with_ends(phi: Array, t: Array) -> Array:
    """[1 Phi t], for one data set or a stack of them."""
    return np.concatenate([np.ones_like(t)[..., None], phi, t[..., None]], axis=-1)


class NumPyPeer:
    """Weighted Gram matrices shared by nested degrees, batched eigh, and a grid over lambda."""

    def __init__(self, penalties: Array) -> None:
        self.penalties = penalties

    def solve(self, grams: Array, size: int, n: Array) -> tuple[Array, Array]:
        """From Gram matrices of [1 Phi t]: weights[replicate, weight, fit], and the evidence but
        for terms in the row weights. Fit 0 is the evidence's, and the others are ridge."""
        columns = np.r_[1:size + 1, -1]
        sums = grams[:, 0, columns]
        means = sums / grams[:, :1, 0]
        centred = grams[:, 1:size + 1, 1:size + 1] - sums[:, :-1, None] * means[:, None, :-1]
        cross = grams[:, columns, -1] - sums * means[:, -1:]
        values, vectors = np.linalg.eigh(centred)
        values = np.maximum(values, 0)
        z = (cross[:, None, :-1] @ vectors)[:, 0]
        ratios = values[:, -1:] * GRID
        shares = values[:, :, None] / ratios[:, None, :]
        shares += 1
        np.reciprocal(shares, out=shares)
        misfit = cross[:, -1:] - ((z * z)[:, None, :] @ shares)[:, 0] / ratios
        log_det = sum(np.log(shares[:, i:i + 24].prod(axis=1)) for i in range(0, size, 24))
        evidence = log_det / 2 - n[:, None] / 2 * (1 + np.log(2 * np.pi * misfit / n[:, None]))
        chosen = np.column_stack([values[:, -1] * GRID[evidence.argmax(axis=1)],
                                  np.tile(self.penalties, (len(n), 1))])
        w = vectors @ (z[:, :, None] / (values[:, :, None] + chosen[:, None, :]))
        w0 = means[:, -1:, None] - means[:, None, :-1] @ w
        return np.concatenate([w0, w], axis=1), evidence.max(axis=1)

    def full(self, phi: Array, t: Array, sizes: list[int]) -> Iterator[tuple[Array, float]]:
        z = with_ends(phi, t)
        gram = z.T @ z
        for size in sizes:
            weights, evidence = self.solve(gram[None], size, np.array([len(t) - 1]))
            yield weights[0], evidence[0] - np.log(len(t)) / 2

    @staticmethod
    def grams(z: Array, counts: Array) -> Array:
        width = z.shape[1]
        grams = np.zeros((len(counts), width, width))
        i, j = np.triu_indices(width)
        for first in range(0, len(z), 2048):
            block, c = z[first:first + 2048], counts[:, first:first + 2048].astype(float)
            if width <= 64:  # one product serves every replicate
                columns = block.T.copy()
                grams[:, i, j] += c @ (columns[i] * columns[j]).T
                continue
            for gram, row_weights in zip(grams, c):
                present = row_weights.nonzero()[0]
                scaled = block[present]
                scaled *= np.sqrt(row_weights[present, None])
                gram += scaled.T @ scaled
        grams[:, j, i] = grams[:, i, j]
        return grams

    def bootstrap(self, phi: Array, t: Array, sizes: list[int], counts: Array) -> None:
        z = with_ends(phi, t)
        grams, n = self.grams(z, counts), np.count_nonzero(counts, axis=1) - 1
        fits = [self.solve(grams, size, n)[0][:, :, 0] for size in sizes]
        sums = np.empty((len(sizes), 2, len(t)))
        for first in range(0, len(t), 1024):
            rows = slice(first, first + 1024)
            left_out = (counts[:, rows] == 0).astype(float)
            for total, size, weights in zip(sums, sizes, fits):
                y = weights @ z[rows, :size + 1].T
                y *= left_out
                total[:, rows] = y.sum(axis=0), np.einsum("ij,ij->j", y, y)

    def generated(self, phi: Array, t: Array, points: Array) -> Any:
        z = with_ends(phi, t)
        weights, _ = self.solve(z.transpose(0, 2, 1) @ z, phi.shape[2],
                                np.full(len(t), t.shape[1] - 1))
        mean = weights.mean(axis=0)
        points = np.column_stack([np.ones(len(points)), points])
        return points @ mean, ((np.linalg.qr(points, "r") @ (weights - mean)) ** 2).sum(axis=(0, 1))


class ScikitPeer:
    """A loop over BayesianRidge, and over Ridge for a sweep."""

    def __init__(self, penalties: Array) -> None:
        self.penalties = penalties

    def ridges(self, phi: Array, t: Array) -> list[Any]:
        return [Ridge(alpha=penalty).fit(phi, t) for penalty in self.penalties]

    def fits(self, phi: Array, t: Array) -> list[Any]:
        return [BayesianRidge(compute_score=True).fit(phi, t), *self.ridges(phi, t)]

    def full(self, phi: Array, t: Array, sizes: list[int]) -> Iterator[tuple[Array, float]]:
        for size in sizes:
            yield np.vstack([np.column_stack([np.ravel(fit.intercept_), np.atleast_2d(fit.coef_)])
                             for fit in self.fits(phi[:, :size], t)]).T, np.nan

    def bootstrap(self, phi: Array, t: Array, sizes: list[int], counts: Array) -> None:
        for drawn in counts:
            rows = np.repeat(np.arange(len(t)), drawn)
            resample, targets = phi[rows], t[rows]
            for size in sizes:
                for fit in self.fits(resample[:, :size], targets):
                    fit.predict(phi[:, :size])

    def generated(self, phi: Array, t: Array, points: Array) -> Any:
        for one_phi, one_t in zip(phi, t):
            for fit in self.fits(one_phi, one_t):
                fit.predict(points)


class BatchedScikitPeer(ScikitPeer):
    """Ridge takes a penalty for each target, so copies of the target make a sweep one call."""

    def ridges(self, phi: Array, t: Array) -> list[Any]:
        copies = np.tile(t[:, None], len(self.penalties))
        return [Ridge(alpha=self.penalties, solver="svd").fit(phi, copies)]


PEERS: dict[str, Any] = {"NumPy": NumPyPeer, "scikit-learn": ScikitPeer,
                         "scikit-learn, one Ridge call": BatchedScikitPeer}


def designs_of(entries: list[dict[str, Any]]) -> list[list[tuple[int, dict[str, Any]]]]:
    """The numbered models, grouped by the design matrix that they share."""
    designs = defaultdict(list)
    for index, model in enumerate(expand(entries)):
        designs["legendre" if model["family"] == "legendre" else index].append((index, model))
    return list(designs.values())


def describe() -> str:
    blas = sorted({f"{pool['internal_api']} {pool['version']} {pool.get('architecture', '')}"
                   for pool in threadpool_info() if pool["user_api"] == "blas"})
    return f"NumPy {np.__version__}, scikit-learn {sklearn.__version__}, {' and '.join(blas)}"


def main(folder: Path, name: str, task: str, share: int, n_shares: int) -> None:
    sklearn.set_config(assume_finite=True)
    job, rows = json.loads((folder / "peer.json").read_text()), np.load(folder / "rows.npz")
    peer = PEERS[name](np.array(job["penalties"]))
    x, t, sample = rows["x"], rows["t"], job["sample"]
    interval = (0, 1) if job["generated"] else (x.min(axis=0), x.max(axis=0))
    random, clock, found = np.random.default_rng(1), Clock(), {}
    if task == "replicates" and not job["generated"]:
        with (clock if share == 0 else Clock()).running():
            counts = np.array([np.bincount(random.integers(len(t), size=len(t)), minlength=len(t))
                               .astype(np.uint8) for _ in range(sample)])
    for design in designs_of(job["models"])[share::n_shares]:
        def evaluate(inputs: Array, model: dict[str, Any] = design[-1][1]) -> Array:
            return np.ascontiguousarray(basis(model, inputs, interval=interval))
        phi, sizes = evaluate(x), [evaluate(x[:1], model).shape[1] for _, model in design]
        if task == "full":
            with clock.running():
                fits = list(peer.full(phi, t, sizes))
            for (index, _), size, (weights, evidence) in zip(design, sizes, fits):
                found[f"curves_{index}"] = weights[0] + phi[:CHECKED_ROWS, :size] @ weights[1:]
                found[f"evidence_{index}"] = evidence
        elif job["generated"]:
            fresh = random.random((sample, len(t)))
            targets = np.sin(2 * np.pi * fresh) + 0.3 * random.standard_normal(fresh.shape)
            stack = evaluate(fresh.reshape(-1, 1)).reshape(sample, len(t), -1)
            points = evaluate(np.linspace(0, 1, 1000)[:, None])
            with clock.running():
                peer.generated(stack, targets, points)
        else:
            with clock.running():
                peer.bootstrap(phi, t, sizes, counts)
    np.savez(folder / f"{share}.npz", seconds=clock.seconds, libraries=describe(), **found)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4]), int(sys.argv[5]))
