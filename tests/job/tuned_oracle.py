"""Tuned models at a given theta, from their definitions and with dense matrices among the rows.

Theta is a dict by the names in the results file. Inputs are called x_1, x_2 and so on.
"""

import itertools
import re

import numpy as np

CORRELATIONS = {
    0.5: lambda r: np.exp(-r),
    1.5: lambda r: (1 + 3 ** 0.5 * r) * np.exp(-3 ** 0.5 * r),
    2.5: lambda r: (1 + 5 ** 0.5 * r + 5 * r * r / 3) * np.exp(-5 ** 0.5 * r),
    "infinite": lambda r: np.exp(-r * r / 2)}


def stored_theta(results, label):
    return dict(zip(results[f"posterior/{label}/parameter"], results[f"posterior/{label}/theta"]))


def evidence_at_theta(results, label):
    """ln p(t | theta, alpha, beta): the evidence before theta is integrated out."""
    return (results["log_evidence"][results.index(label)]
            - results.all_attrs[f"posterior/{label}@laplace_term"])


def by_input(theta, name, n_inputs):
    return np.array([theta[f"{name}(x_{d + 1})"] for d in range(n_inputs)])


def process_covariance(model, theta, u, other):
    """Between two sets of mapped inputs. A season's period is in those units."""
    delta = np.abs(u[:, None] - other[None])
    k, n_inputs = CORRELATIONS[model["smoothness"]], u.shape[1]

    def scaled(name):
        return delta / np.exp(by_input(theta, name, n_inputs))
    if model["form"] == "product":
        share = 1 / (1 + np.exp(-by_input(theta, "logit_share", n_inputs)))
        total = (1 - share + share * k(scaled("ln_length"))).prod(axis=-1)
    elif model["form"] == "isotropic":
        total = k(np.linalg.norm(delta, axis=-1) / np.exp(theta["ln_length"]))
    elif model["form"] == "oblique":
        turn = np.eye(n_inputs)
        slants = [value for name, value in theta.items() if name.startswith("slant")]
        turn[np.triu_indices(n_inputs, 1)] = np.array(slants) / 4
        y = (u[:, None] - other[None]) / np.exp(by_input(theta, "ln_length", n_inputs))
        total = k(np.linalg.norm(y @ (turn + np.triu(turn, 1).T), axis=-1))
    else:
        total = k(np.linalg.norm(scaled("ln_length"), axis=-1))
    if fine := {"two_scale": 1.5, "rough": 0.5}.get(model["form"]):
        total += np.exp(theta["ln_fine_weight"]) * CORRELATIONS[fine](
            np.linalg.norm(scaled("ln_fine_length"), axis=-1))
    if "period" in model:
        weight, width, memory = (np.exp(theta[f"ln_season_{name}(x_1)"])
                                 for name in ("weight", "width", "memory"))
        total += weight * np.exp(-2 * (np.sin(np.pi * delta[..., 0] / model["period"]) / width) ** 2
                                 - (delta[..., 0] / memory) ** 2 / 2)
    return total


def polynomial_degrees(n_inputs, degree):
    """[term, input], in the order of the weights."""
    return np.array([np.bincount(term, minlength=n_inputs) for total in range(1, degree + 1)
                     for term in itertools.combinations_with_replacement(range(n_inputs), total)])


def trait(name, degrees, parts):
    """What the theta of that name is multiplied by in each term, and its prior's mean and sd."""
    if both := re.fullmatch(r"degree (\d+) of x_(\d+)", name):
        return degrees[:, int(both[2]) - 1] == int(both[1]), 0, 1.5
    kind, number = re.fullmatch(r"([a-z ]+?)(?: (?:x_)?(\d+))?", name).groups()
    total, number = degrees.sum(axis=1), int(number or 0)
    own = degrees[:, (number - 1) % degrees.shape[1]]
    return {"decay": (total - 1, -2, 5), "degree": (total == number, 0, 1.5),
            "interactions": ((degrees > 0).sum(axis=1) - 1, 0, 2), "input": (own > 0, 0, 3),
            "decay of": (np.maximum(own - 1, 0), 0, 2), "part": (parts == number, 0, 3)}[kind]


def relevance_variances(theta, degrees, parts=1):
    v = np.exp(sum(value * trait(name, degrees, parts)[0] for name, value in theta.items()))
    return v / v.sum()


class Dense:
    """t ~ N(w0, K / alpha + diag(1 / beta c)), with K = covariance(x, x)."""

    def __init__(self, covariance, x, t, alpha, beta, c=None, intercept="flat"):
        self.prior = lambda a, b: (covariance(a, b) + (intercept == "shared")) / alpha
        self.x, self.t, self.flat = x, t, intercept == "flat"
        total = self.prior(x, x) + np.diag(1 / (beta * (np.ones(len(t)) if c is None else c)))
        self.root, self.inverse = np.linalg.cholesky(total), np.linalg.inv(total)
        self.sums = self.inverse.sum(axis=0)
        self.projector = self.inverse - self.flat * np.outer(self.sums, self.sums) / self.sums.sum()
        self.log_evidence = -(np.linalg.slogdet(total)[1] + self.flat * np.log(self.sums.sum())
                              + (len(t) - self.flat) * np.log(2 * np.pi)
                              + t @ self.projector @ t) / 2

    def kernel(self, x):
        """[point, row]: the weight of each target in the mean."""
        return self.prior(x, self.x) @ self.projector + self.flat * self.sums / self.sums.sum()

    def mean(self, x):
        return self.kernel(x) @ self.t

    def between(self, x):
        """The covariance of the function at these points."""
        cross = self.prior(x, self.x)
        unexplained = 1 - cross @ self.sums
        explained = np.linalg.solve(self.root, cross.T)  # the inverse would lose digits here
        return (self.prior(x, x) - explained.T @ explained
                + self.flat * np.outer(unexplained, unexplained) / self.sums.sum())

    def left_out_errors(self):
        return self.projector @ self.t / np.diag(self.projector)
