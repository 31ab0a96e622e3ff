"""A job run on arrays, with its results set beside the oracle's."""

import os

import numpy as np
from numpy.testing import assert_allclose

import oracle
from bases import basis, expand, with_constant
from harness import run_job, write_hdf5

# MARLIK_SEEDS=20 makes the seeded tests twenty times as many.
SEED_FACTOR = int(os.environ.get("MARLIK_SEEDS", 1))


def seeds(count):
    return range(count * SEED_FACTOR)


def sine_rows(rows, noise, inputs=1, seed=0):
    random = np.random.default_rng([seed, rows, inputs])
    x = random.random((rows, inputs))
    return x, np.sin(2 * np.pi * x).sum(axis=1) + noise * random.standard_normal(rows)


def tolerance(log_evidence, nats=1e-6):
    """The promised accuracy."""
    return max(nats, 1e-10 * abs(log_evidence))


class Trial:
    """Runs `models` on x, t and row weights c. Other keywords are top-level keys of the config."""

    def __init__(self, x, t, models, c=None, prior=None, replicates=0, data=None, ranks=None,
                 **config):
        self.x, self.t = np.reshape(x, (len(t), -1)).astype(float), np.asarray(t, float)
        self.c = np.ones(len(t)) if c is None else c
        self.models = list(expand(models))
        self.prior = {"intercept": "flat", **(prior or {})}
        data = {"file": write_hdf5({"x": self.x, "t": self.t, "c": self.c}), "target": "/t",
                "inputs": ["/x"], "duplicates": "keep", **({} if c is None else {"weights": "/c"}),
                **(data or {})}
        self.results = run_job({"data": data, "models": models, "prior": self.prior,
                                "replicates": replicates, "calibrate": False,
                                "output": {"keep_data": True, "keep_models": "all"}, **config},
                               ranks=ranks)

    def __getitem__(self, name):
        return self.results[name]

    def phi(self, model, x=None, exact=False):
        convert = oracle.exact if exact else np.asarray
        return basis(self.models[model], convert(self.x if x is None else x),
                     convert(self.x[self.c > 0]))

    def weights(self, model):
        return self[f"posterior/{self['label'][model]}/weights"]

    def ratio(self, model):
        return self["alpha"][model] / self["beta"][model]

    def replicate_weights(self):
        return [oracle.replicate_weights(counts, self.c)
                for counts in self.results.get("data/counts", [])]

    def replicate_predictions(self, model, x=None):
        """[replicate, row], from direct weighted fits at the replicates' own alpha and beta."""
        phi, there = self.phi(model), with_constant(self.phi(model, x))
        ratios = self["replicate_alpha"][model] / self["replicate_beta"][model]
        return np.array([there @ oracle.ridge(phi, self.t, c, ratio, self.prior["intercept"])
                         for c, ratio in zip(self.replicate_weights(), ratios)])

    def check_evidence(self, exact=False, nats=1e-6):
        """Every fit, to all rows and to each replicate, is at the evidence's global maximum."""
        constant = oracle.Evidence(self.x[:, :0].astype(object if exact else float), self.t, self.c,
                                   self.prior).maximum().log_evidence
        assert_allclose(self.results.attrs["constant_log_evidence"], constant, rtol=0,
                        atol=tolerance(constant, nats))
        for model, label in enumerate(self["label"]):
            phi = self.phi(model, exact=exact)
            evidence = oracle.Evidence(phi, self.t, self.c, self.prior)
            check_fit(evidence, self.results, "", model, nats, label)
            assert_allclose(self["gamma"][model], evidence.gamma(self.ratio(model)), rtol=1e-5,
                            atol=1e-7, err_msg=label)
            for r, c in enumerate(self.replicate_weights()):
                check_fit(oracle.Evidence(phi, self.t, c, self.prior), self.results, "replicate_",
                          (model, r), nats, f"{label}, replicate {r}")
        return self

    def check_out_of_bag(self, rtol=1e-6):
        for model in range(len(self.models)):
            self.check_loss(model, oracle.held_out_terms(self.replicate_predictions(model), self.t,
                                                         self.c, self["data/counts"] == 0), rtol)
        return self

    def check_loss(self, model, terms, rtol=1e-6):
        reported = [self[name][model] for name in ("bias2_plus_noise", "variance", "expected_loss")]
        assert_allclose(reported, [*terms, sum(terms)], rtol=rtol, atol=1e-9 * sum(terms),
                        err_msg=self["label"][model])


def check_fit(evidence, results, prefix, index, nats, where):
    """The reported evidence is the maximum, and the reported alpha and beta attain it."""
    value, alpha, beta = (results[prefix + name][index]
                          for name in ("log_evidence", "alpha", "beta"))
    best = evidence.maximum()
    where = f"{where}: {value} at alpha {alpha}, beta {beta}, against {best}"
    assert abs(value - best.log_evidence) <= tolerance(value, nats), where
    assert abs(evidence.at(alpha, beta) - best.log_evidence) <= tolerance(value, nats), where
    assert_allclose(beta, evidence.prior.get("beta", beta), rtol=1e-14, err_msg=where)
    if len(evidence.s2) > 0:
        assert_allclose(alpha, evidence.prior.get("alpha", alpha), rtol=1e-14, err_msg=where)
