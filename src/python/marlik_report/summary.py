"""What the page says in words and tables. All of it is plain text; page.py escapes it."""

from dataclasses import dataclass
from typing import Optional

import numpy as np

from .plot_loss import bias_name, sweeps_of
from .results import CurveResults, Results, ResultsFile
from .text import NO_VALUE, counted, fixed, number, percent

MOST_RANKED, MOST_TERMS = 10, 16
NAMED_INPUTS = 4
CLEAR_NATS = 3
OPENING = ("answer", "inputs", "effects", "model")  # topics of findings
TERM_NAMES = {"bias2": "bias²", "bias2_plus_noise": "bias² + noise", "variance": "variance",
              "expected_loss": "expected loss"}
PROVENANCE = {
    "command": "command", "created": "created (UTC)", "data_file": "data", "test_file": "test rows",
    "weights_column": "weights", "intercept": "intercept", "input_hash": "hash of the data",
    "identity": "hash with the config", "version": "marlik version", "commit": "commit",
    "mpi_library": "MPI", "blas_library": "BLAS", "hdf5_library": "HDF5",
    "vector_instructions": "vector instructions", "ranks": "ranks",
    "group_size": "largest group of ranks", "job_id": "SLURM job",
}


@dataclass
class Table:
    columns: dict[str, list[str]]
    note: str


def listed(names: list[str], noun: str) -> str:
    if len(names) > NAMED_INPUTS:
        return counted(len(names), noun)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def title(results: ResultsFile) -> str:
    return f"{results.target} from {listed(results.inputs, 'input')}"


def extent(results: Results) -> str:
    counts = [counted(results.attrs["n_rows"], "generated row" if results.generated
                      and not results.updated else "row"), counted(len(results.labels), "model")]
    counts += [counted(results.n_replicates, results.replicate_noun)] * (results.n_replicates > 0)
    return " · ".join(counts)


def sentences(results: ResultsFile, *topics: str) -> list[str]:
    findings = results.findings
    return [text for topic in topics for text in findings["text"][findings["topic"] == topic]]


def answer(results: ResultsFile) -> str:
    """How well new rows are predicted or, where that is not known, which model is best."""
    return " ".join(sentences(results, "answer") or sentences(results, "model")[:1])


def reasons(results: ResultsFile) -> list[str]:
    """What follows the answer: more on the inputs, and the best model and why it won."""
    return [text for text in sentences(results, "effects", "model") if text != answer(results)]


def cautions(results: ResultsFile) -> list[str]:
    """An indented one is a detail."""
    topics = [topic for topic in results.findings["topic"].unique() if topic not in OPENING]
    return sentences(results, *topics) + results.attrs.get("notes", "").splitlines()


def input_table(results: ResultsFile) -> Optional[Table]:
    lines = results.findings[results.findings.index == "effect"]
    if lines.empty:
        return None
    inputs, shares, nats = (lines[f"number_{k}"].values for k in range(3))
    columns = {"input": [results.inputs[int(column)] for column in inputs],
               f"effect on {results.target}": list(lines["text"])}
    note = f"The evidence is clear if the fit loses over {CLEAR_NATS} nats without the input."
    if np.isfinite(shares[0]):
        columns["share"] = ["" if np.isnan(share) else percent(share) for share in shares]
        note += (f" A share is of the variance of the fitted {results.modelled_target}, and "
                 "includes what the input does together with others.")
    columns["evidence"] = ["" if np.isnan(each) else "clear" if each > CLEAR_NATS else "weak"
                           for each in nats]
    return Table(columns, note)


def formula_table(results: Results) -> Optional[Table]:
    """Only the best model's, and only if it is short."""
    formula = results.group("coefficients")
    if (formula is None or formula.attrs["model"] != results.label
            or not 1 < formula.sizes["term"] <= MOST_TERMS):
        return None
    columns = {"term": [str(term) for term in formula["term"].values]}
    needed = int(formula.attrs.get("digits", 17))  # older files do not say
    for name, digits in (("estimate", needed), ("sd", 3), ("lower", needed), ("upper", needed)):
        columns[name] = [number(value, digits) for value in formula[name].values]
    return Table(columns, f"{results.modelled_target} is the sum of each term times its estimate. "
                 "Lower and upper hold 95%. 'marlik show --coefficients --csv' gives every digit.")


def ranking_table(results: Results) -> Table:
    models = results.ranking[:MOST_RANKED]
    columns = {"model": [results.labels[model] for model in models],
               "M": [f"{count:,}" for count in results["n_basis"][models]],
               "evidence": [fixed(value, 2) for value in results.below_best[models]]}
    for name, heading, decimals in (("probability", "probability", 3),
                                    ("selection_frequency", "selected", 3), ("gamma", "γ", 1)):
        if name in results:
            columns[heading] = [fixed(value, decimals) for value in results[name][models]]
    columns["noise sd"] = [number(value, 4) for value in results.noise_sd[models]]
    if "cv_mse" in results:
        columns["CV RMSE"] = [number(value, 4) for value in np.sqrt(results["cv_mse"][models])]
    for name in (bias_name(results.root), "variance"):
        if name in results:
            columns[TERM_NAMES[name]] = [number(value) for value in results[name][models]]
    note = ("M counts basis functions. Evidence is in nats, relative to the best model's "
            f"{fixed(results.of_best('log_evidence'), 2)}.")
    note += " γ counts the weights that the data determine." * ("gamma" in results)
    note += (" CV is the error on held-out rows: each in turn, or for a tuned model that is kept, "
             "folds that tune it again.") * ("cv_mse" in results)
    if len(models) < len(results.labels):
        note += f" 'marlik show --csv' lists all {len(results.labels):,} models."
    return Table(columns, note)


def component_table(results: CurveResults) -> Table:
    parts = results.targets
    predicted = 1 - (parts["held_out_rmse"].values / parts["baseline_rmse"].values) ** 2
    return Table({"component": [str(each) for each in parts["component"].values],
                  "best model": [str(label) for label in parts["model"].values],
                  "variance": [f"{number(100 * share)}%" for share in parts["captured"].values],
                  "predicted": [fixed(value, 3) for value in predicted]},
                 "Each component's share of the targets' variance, and the R² of its scores on "
                 "held-out rows. 'marlik show RESULTS --component K' gives the job of one.")


def estimator_table(results: Results) -> Optional[Table]:
    if results.estimators is None:
        return None
    fits = results.estimators.isel(model=results.best)
    judged = "expected_loss" in fits
    loss = np.nan_to_num(fits["expected_loss" if judged else "train_mse"].values, nan=np.inf)
    sweeps = sweeps_of(fits)
    chosen = [sweep[np.argmin(loss[sweep])] for sweep in sweeps.values()]
    ln_lambda = np.log(results.of_best("alpha")) - np.log(results.of_best("beta"))
    penalties = (ln_lambda, *fits["ln_lambda"].values[chosen])
    columns = {"method": ["evidence fit", *sweeps],
               "ln λ": [fixed(value, 2) for value in penalties],
               "nonzero weights": [NO_VALUE, *map(str, fits["n_nonzero"].values[chosen])]}
    for name, heading in {"train_mse": "training MSE", **TERM_NAMES}.items():
        if name in fits:
            columns[heading] = [number(value, 4) for value
                                in (results.of_best(name), *fits[name].values[chosen])]
    columns["status"] = [status.replace("_", " ") for status
                         in (results["status"][results.best], *fits["status"].values[chosen])]
    return Table(columns, f"Each estimator on the basis of {results.label}. A sweep is shown at "
                 + ("its λ of least expected loss." if judged else
                    "its least training error; choosing λ takes replicates."))


def provenance(results: ResultsFile) -> dict[str, str]:
    facts = {"results": str(results.path.resolve())}
    facts.update({heading: str(results.attrs[name]) for name, heading in PROVENANCE.items()
                  if name in results.attrs})
    times = [f"{name} {number(results.attrs[f'{name}_seconds'], 2)} s" for name
             in ("elapsed", "reading", "computing", "waiting", "writing")
             if f"{name}_seconds" in results.attrs]
    if times:
        facts["time"] = ", ".join(times)
    return facts
