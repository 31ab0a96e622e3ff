"""The figures that compare models by their evidence."""

from typing import Optional

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from . import style
from .results import Results
from .series import Family, families_left_out, families_of, label_size_axis, series_name
from .style import Chart, literal
from .text import counted, fixed

LINEAR_NATS = 10
MOST_BARS = 12
WITHIN_NATS = 30  # of the best; the bars of a model farther behind would dwarf the others
BLOCK_VALUES = 1 << 22


def replicate_spread(results: Results, models: np.ndarray) -> np.ndarray:
    """The 5% and 95% points for `models`, of the evidence less the best in the same replicate."""
    evidence = results.root["replicate_log_evidence"]
    step = max(1, BLOCK_VALUES // results.n_replicates)
    best = np.full(results.n_replicates, -np.inf)
    for first in range(0, len(results.labels), step):
        best = np.fmax(best, np.fmax.reduce(evidence[first:first + step].values))
    spread = np.full((2, len(results.labels)), np.nan)
    for first in range(0, len(results.labels), step):
        wanted = models[(first <= models) & (models < first + step)]
        if len(wanted):
            block = evidence[first:first + step].values[wanted - first]
            spread[:, wanted] = np.quantile(block - best, [0.05, 0.95], axis=1)
    return spread


def series_styles(results: Results, families: list[Family]) -> dict[str, dict[str, str]]:
    """By the name of a series, so that the same options look alike in every family."""
    looks = [dict(color=colour, marker=marker, linestyle=line) for line in ("-", "--")
             for colour, marker in zip(style.COLOURS, style.MARKERS)]
    names = dict.fromkeys(series_name(results, family.series[place])
                          for place in range(len(style.COLOURS)) for family in families
                          if place < len(family.series))
    return dict(zip(names, looks))


def draw_series(axes: Axes, results: Results, models: np.ndarray, look: dict[str, str],
                spread: Optional[np.ndarray]) -> None:
    sizes = results["size"][models]
    axes.plot(sizes, results.below_best[models], linewidth=1.1, markersize=2.6 * (len(models) < 60),
              label=literal(series_name(results, models) or "plain", 56), **look)
    if spread is not None and len(models) > 1:
        axes.fill_between(sizes, *spread[:, models], color=look["color"], alpha=0.16, linewidth=0)
    elif spread is not None:
        axes.vlines(sizes, *spread[:, models], color=look["color"], alpha=0.3, linewidth=4)


def draw_background(axes: Axes, results: Results, series: list[np.ndarray]) -> None:
    """The series that have no colour. There may be thousands."""
    points = np.column_stack([results["size"], results.below_best])
    models = np.concatenate(series)
    look = dict(color=style.PALE, zorder=0, rasterized=len(models) > 200)
    axes.add_collection(LineCollection([points[each] for each in series], linewidth=0.5, **look))
    axes.plot(*points[models].T, ".", label="others", **look)


def evidence_by_size(results: Results) -> Optional[Chart]:
    if len(results.labels) == 1:
        return None
    families, clear_lead = families_of(results), results.findings.at["lead", "number_2"]
    looks = series_styles(results, families)
    leading = np.concatenate([models for family in families
                              for models in family.series[:len(style.COLOURS)]])
    spread = replicate_spread(results, leading) if results.n_replicates > 1 else None
    figure, grid = style.panels(len(families), 2.1 if len(families) > 3 else 2.7, sharey=True)
    for axes, family in zip(grid, families):
        others = []
        for place, models in enumerate(family.series):
            look = place < len(style.COLOURS) and looks.get(series_name(results, models))
            if look:
                draw_series(axes, results, models, look, spread)
            else:
                others.append(models)
        if others:
            draw_background(axes, results, others)
        axes.axhline(-clear_lead, color=style.GREY, linewidth=0.6, linestyle=":")
        label_size_axis(axes, family, results["size"][np.concatenate(family.series)])
    if list(looks) != [""]:
        style.legend_above(figure, grid)
    style.mark_best(grid[0], results.of_best("size"), 0)

    lowest = min(results.below_best.min(), -clear_lead - 1)
    if spread is not None:
        lowest = max(min(lowest, np.nanmin(spread)), 2 * lowest)
    compressed = lowest < -4 * LINEAR_NATS
    if compressed:
        grid[0].set_yscale("symlog", linthresh=LINEAR_NATS)
        decades = np.log10(-lowest)
        ticks = np.outer(10.0 ** np.arange(1, decades + 1, 1 + decades // 7),
                         [1, 3] if decades < 3.5 else [1]).ravel()
        grid[0].yaxis.set_major_locator(ticker.FixedLocator([0, -5, *-ticks]))
        grid[0].yaxis.set_major_formatter(style.plain_tick)
        grid[0].set_ylim(1.25 * lowest, results.below_best.max() + 0.6 * decades)
    else:
        grid[0].set_ylim(1.05 * lowest, results.below_best.max() - 0.06 * lowest)
    figure.supylabel("log evidence relative to the best (nats)", fontsize="medium")

    caption = (f"Log evidence of each model, less that of the best, {results.label} (star). The "
               f"dotted line is {clear_lead:g} nats below it, or odds of {np.exp(clear_lead):.0f} "
               "to 1.")
    if spread is not None:
        caption += (" Bands hold the central 90% of "
                    f"{counted(results.n_replicates, results.replicate_noun)}, each taken "
                    "relative to its own best model.")
        caption += (" A replicate has about 63% of the rows, so its differences tend to be smaller."
                    * (not results.generated))
    caption += f" Below {fixed(-LINEAR_NATS, 0)} the axis is logarithmic." * bool(compressed)
    caption += families_left_out(results) + remark_on_the_book(results)
    return Chart("evidence", "Evidence against size", caption, figure)


def remark_on_the_book(results: Results) -> str:
    """For a job like that of Figure 3.14: raw powers of one generated input, at a given β."""
    if not (results.generated and len(results.inputs) == 1 and results.beta_was_given
            and results.of_parts("raw").any()):
        return ""
    return (" The peak may differ from that of Bishop's Figure 3.14, at degree 3. The noise is a "
            "fresh draw. And in raw powers, a higher degree can follow the same curve with smaller "
            "weights, which the prior may charge less for: see the Occam factors. A smaller α, or "
            "leaving out 'raw', weakens that effect.")


def fit_and_occam(results: Results) -> Optional[Chart]:
    if len(results.labels) == 1 or "occam_factor" not in results:
        return None
    ranking = results.ranking
    models = ranking[:np.clip(np.sum(results.below_best[ranking] > -WITHIN_NATS), 3, MOST_BARS)]
    places = np.arange(len(models))
    figure, (axes,) = style.panels(1, 0.7 + 0.28 * len(models))
    for name, label, offset, colour in (("log_likelihood", "fit", -0.2, style.BLUE),
                                        ("occam_factor", "Occam factor", 0.2, style.ORANGE)):
        axes.barh(places + offset, results[name][models] - results.of_best(name), 0.4,
                  color=colour, label=label)
    axes.plot(results.below_best[models], places, "D", color=style.INK, markersize=4,
              label="their sum, the evidence")
    axes.axvline(0, color=style.GREY, linewidth=0.6)
    axes.set_yticks(places, [literal(results.labels[model], 48) for model in models])
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(models) - 0.4, -0.6), xlabel=f"nats relative to {literal(results.label)}")
    axes.use_sticky_edges = False
    style.legend_above(figure, [axes])
    return Chart("occam", "Fit against flexibility",
                 "Each log evidence is the sum of two parts: the fit, which is the log likelihood "
                 "at the posterior mean, and the Occam factor, which is the price of the model's "
                 "flexibility. To the right is better. A more flexible model tends to fit better "
                 "and to pay more.", figure)


def selection(results: Results) -> Optional[Chart]:
    if len(results.labels) == 1:
        return None
    bars = {"probability": (results["probability"], style.BLUE)}
    if "selection_frequency" in results:
        bars["selection frequency"] = (results["selection_frequency"], style.ORANGE)
    ranking = results.ranking
    claim = np.max([shares for shares, _ in bars.values()], axis=0)[ranking]
    claim[0] = 1  # the best is always shown
    count = np.clip(np.sum(claim >= 0.005), 3, MOST_BARS)
    models = ranking[np.sort(np.argsort(-claim, kind="stable")[:count])]
    labels = [literal(results.labels[model], 48) for model in models]
    rest = np.setdiff1d(ranking, models)
    labels += [counted(len(rest), "other")] * bool(len(rest))

    figure, (axes,) = style.panels(1, 0.6 + (0.1 + 0.08 * len(bars)) * len(labels))
    thickness = 0.8 / len(bars)
    for i, (name, (shares, colour)) in enumerate(bars.items()):
        lengths = [*shares[models], shares[rest].sum()][:len(labels)]
        drawn = axes.barh(np.arange(len(labels)) - 0.4 + (i + 0.5) * thickness, lengths, thickness,
                          color=colour, label=name)
        axes.bar_label(drawn, fmt="%.2f", padding=2, fontsize=6.5)
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=" or ".join(bars))
    axes.margins(x=0.07)
    caption = ("The leading models, by evidence. Probability is the evidence normalised over the "
               f"{counted(len(ranking), 'model')}.")
    if len(bars) == 1:
        return Chart("selection", "Probability of each model", caption, figure)
    style.legend_above(figure, [axes])
    caption += (" The selection frequency is the share of "
                f"{counted(results.n_replicates, results.replicate_noun)} in which a model has "
                "the highest evidence.")
    return Chart("selection", "Probability and selection frequency", caption, figure)


def evidence_by_alpha(results: Results) -> Optional[Chart]:
    if "evidence_curve" not in results.posterior:
        return None
    ln_alpha, curve = (results.posterior[name].values for name in ("ln_alpha", "evidence_curve"))
    if np.ptp(curve) == 0:  # no weight is under the prior
        return None
    figure, (axes,) = style.panels(1, 2.3)
    axes.plot(ln_alpha, curve, color=style.BLUE)
    axes.set(xlabel="ln α", ylabel="log evidence (nats)", xlim=ln_alpha[[0, -1]])
    axes.ticklabel_format(axis="y", useOffset=False)
    used, evidence = np.log(results.of_best("alpha")), results.of_best("log_evidence")
    # Steep flanks would flatten the peak.
    depth = max(40, 1.5 * np.ptp(curve[np.abs(ln_alpha - ln_alpha[curve.argmax()]) <= 2]),
                1.5 * (curve.max() - evidence))
    if np.ptp(curve) > depth:
        seen = ln_alpha[curve > curve.max() - depth]
        axes.set(ylim=(curve.max() - depth, curve.max() + 0.07 * depth),
                 xlim=np.clip([seen[0] - 0.5, seen[-1] + 0.5], ln_alpha[0], ln_alpha[-1]))
    caption = (f"Log evidence of {results.label} against the precision α of the prior on its "
               "weights, at the β of the fit. ")
    if np.isfinite(used):
        style.mark_best(axes, used, evidence)
        caption += (f"The star is the fit, at ln α = {fixed(used, 2)}, where the data determine "
                    f"γ = {fixed(results.of_best('gamma'), 1)} weights.")
    else:
        axes.axhline(evidence, color=style.GREY, linewidth=0.8, linestyle="--")
        caption += "It is highest in the limit α → ∞ (dashed), which sets those weights to 0."
    return Chart("alpha", "Evidence against the prior precision", caption, figure)
