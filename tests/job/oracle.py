"""marlik's mathematics again, the slow and plain way, sharing nothing with the program.

A prior is a config's `prior`. Arrays made by `exact` go through the same formulas at 120 digits.
"""

from typing import NamedTuple

import mpmath
import numpy as np
import scipy.linalg

from bases import elementwise, with_constant

mpmath.mp.dps = 120
exact = np.frompyfunc(mpmath.mpf, 1, 1)


def singular_form(a, b, scale):
    """For a = U S V': the squares of S and of U'b, and the squared error that no w removes.
    Singular values that are mere rounding of entries of size `scale` count as 0."""
    if a.size == 0:
        return [], [], b @ b
    if a.dtype != object:
        order = np.argsort(-np.linalg.norm(a, axis=0))  # or small columns drown
        r = np.linalg.qr(np.column_stack([a[:, order], b]), "r")
        u, s, _ = scipy.linalg.svd(r[:, :-1], lapack_driver="gesvd")
        squares = (u.T @ r[:, -1]) ** 2
        rank = np.count_nonzero(s > 1e-14 * scale)
        return s[:rank] ** 2, squares[:rank], squares[rank:].sum()
    values, vectors = mpmath.eigsy(mpmath.matrix([[mpmath.fdot(u, v) for u in a.T] for v in a.T]))
    projections = vectors.T * mpmath.matrix(a.T @ b)
    kept = [i for i, value in enumerate(values) if value > 1e-100 * scale ** 2]
    squares = [projections[i] ** 2 / values[i] for i in kept]
    return [values[i] for i in kept], squares, abs(b @ b - sum(squares))


class Fit(NamedTuple):
    log_evidence: float
    alpha: float
    beta: float
    gamma: float


class Evidence:
    """The evidence [3.86] of one model on rows of weight c, as a function of alpha and beta."""

    def __init__(self, phi, t, c=None, prior=None):
        self.prior = {"intercept": "flat", **(prior or {})}
        c = np.ones(len(t)) if c is None else c
        phi, t, c = phi[c > 0], t[c > 0], c[c > 0]
        flat = self.prior["intercept"] == "flat"
        self.n = len(t) - flat
        self.offset = (np.log(c).sum() - flat * np.log(c.sum())) / 2
        floor = 8 * np.finfo(float).eps * np.sqrt(c @ t ** 2 or c.sum())
        self.max_beta = floor ** -2
        if phi.dtype == object:
            t, c = exact(t), exact(c)
        if self.prior["intercept"] == "shared":
            phi = with_constant(phi)
        rows, scale = np.column_stack([phi, t]), (c @ phi ** 2).sum() ** 0.5
        if flat:
            rows = rows - c @ rows / c.sum()
        root = elementwise("sqrt", c)
        rows = rows * root[:, None]
        if flat:  # reflect the direction that centring emptied into the first row, and drop it
            mirror = root.copy()
            mirror[0] += elementwise("sqrt", c.sum())
            rows = (rows - np.outer(mirror, mirror @ rows * 2 / (mirror @ mirror)))[1:]
        parts = singular_form(rows[:, :-1], rows[:, -1], scale)
        self.s2, self.b2, self.rest = (np.array(part, float) for part in parts)

    def misfit(self, ratio):
        """The least of |t - Phi w|^2 + lambda |w|^2, at lambda = alpha / beta."""
        return self.rest + (self.b2 / (1 + self.s2 / ratio[..., None])).sum(axis=-1)

    def at(self, alpha, beta):
        ratio = np.asarray(alpha / beta)
        return (self.offset + self.n / 2 * np.log(beta / (2 * np.pi))
                - beta / 2 * self.misfit(ratio)
                - np.log1p(self.s2 / ratio[..., None]).sum(axis=-1) / 2)

    def gamma(self, ratio):
        return (self.s2 / (self.s2 + ratio)).sum()

    def precisions(self, ratio):
        """The best (alpha, beta) with this ratio that the prior allows."""
        if "beta" in self.prior:
            beta = self.prior["beta"] + np.zeros_like(ratio)
        elif "alpha" in self.prior:
            beta = np.minimum(self.prior["alpha"] / ratio, self.max_beta)
        elif self.n == 0:  # one row under a flat intercept, whose evidence is the same at any beta
            beta = np.ones_like(ratio)
        else:
            beta = self.n / np.maximum(self.misfit(ratio), self.n / self.max_beta)
        return self.prior.get("alpha", ratio * beta) + np.zeros_like(ratio), beta

    def profile(self, ln_lambda):
        return self.at(*self.precisions(np.exp(ln_lambda)))

    def peaks(self):
        """ln lambda at the highest local maxima of a dense scan, each refined."""
        grid = np.arange(-160, 160, 0.125)
        values = np.pad(self.profile(grid), 1, constant_values=-np.inf)
        tops = np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
        for centre in grid[tops[np.argsort(-values[1:-1][tops])[:3]]]:
            for step in 0.125 / 16.0 ** np.arange(1, 7):
                finer = centre + step * np.arange(-16, 17)
                centre = finer[np.argmax(self.profile(finer))]
            yield centre

    def maximum(self):
        ratio = np.exp(np.asarray(max(self.peaks(), key=self.profile)))
        alpha, beta = self.precisions(ratio)
        return Fit(float(self.at(alpha, beta)), float(alpha), float(beta), self.gamma(alpha / beta))


def ridge(phi, t, c, ratio, intercept="flat"):
    """(w0, w) that minimise sum c (t - y)^2 + lambda |w|^2."""
    design = with_constant(phi)
    penalty = np.r_[ratio if intercept == "shared" else 0, np.full(phi.shape[1], ratio)]
    free = np.isfinite(penalty) & np.r_[intercept != "none", np.ones(phi.shape[1], bool)]
    weights = np.zeros(len(free), phi.dtype)
    design, penalty = design[:, free], np.diag(penalty[free])
    if free.any() and phi.dtype == object:
        weighted = design.T * exact(c)
        weights[free] = list(mpmath.lu_solve(mpmath.matrix(weighted @ design + penalty),
                                             mpmath.matrix(weighted @ t)))
    elif free.any():
        rows = np.column_stack([design, t])[c > 0] * np.sqrt(c[c > 0, None])
        r = np.linalg.qr(np.vstack([rows, np.pad(np.sqrt(penalty), [(0, 0), (0, 1)])]), "r")
        weights[free] = scipy.linalg.solve_triangular(r[:free.sum(), :-1], r[:free.sum(), -1])
    return weights


def leave_one_out(phi, t, c, ratio, intercept="flat"):
    """The weighted mean squared error of predicting each row from a fit to all the others."""
    errors = [t[i] - with_constant(phi[[i]])[0]
              @ ridge(phi, t, c * (np.arange(len(t)) != i), ratio, intercept)
              for i in range(len(t))]
    return np.average(np.array(errors, float) ** 2, weights=c)


def replicate_weights(counts, c=1):
    """A bootstrap replicate's row weights: its counts, scaled to mean 1 over the rows present."""
    return c * (counts / counts[counts > 0].mean())


def held_out_terms(predictions, t, c, held_out):
    """(bias^2 + noise, variance) from predictions[replicate, row], where held_out is true."""
    k = held_out.sum(axis=0)
    rows = k >= 2
    y = np.ma.masked_array(predictions, ~held_out)[:, rows]
    s2 = y.var(axis=0, ddof=1)
    rest = np.average((y.mean(axis=0) - t[rows]) ** 2 - s2 / k[rows], weights=c[rows])
    return max(rest, 0), np.average(s2, weights=c[rows]) + min(rest, 0)


def best_model(log_evidence, n_basis):
    """The highest evidence; among ties the fewest functions, and then the first."""
    top = log_evidence.max()
    tied = np.flatnonzero(log_evidence >= top - max(1e-9, 1e-12 * abs(top)))
    return tied[np.argmin(n_basis[tied])]
