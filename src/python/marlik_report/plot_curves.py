"""The figures of targets that were fitted together, which are drawn in order and evenly spaced."""

from pathlib import Path
from typing import Optional

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style
from .failure import BadInput
from .program import Program
from .results import CurveResults
from .rows import job_table
from .style import Chart, literal
from .text import counted, number

MOST_PANELS = 6
MOST_READ_CELLS = 500_000
MOST_DOTS = 150  # of one observed curve
SETTINGS = ((0.1, style.BLUE), (0.5, style.GREY), (0.9, style.RED))  # shares of an input's range


def label_targets(axes: Axes, results: CurveResults) -> None:
    names = [literal(name, 12) for name in results.names]
    count = min(len(names), max(2, style.room(axes) // (max(map(len, names)) + 4)))
    places = np.linspace(0, len(names) - 1, count).round().astype(int)
    axes.set_xticks(places, [names[place] for place in places])


def draw_band(axes: Axes, curve: pd.DataFrame, colour: str, label: str = "_") -> None:
    places = np.arange(len(curve))
    axes.fill_between(places, curve["lower"], curve["upper"], color=colour, alpha=0.2, linewidth=0,
                      rasterized=len(curve) > style.MOST_VECTOR_POINTS)
    axes.plot(places, curve["mean"], "-" if len(curve) > 1 else "o", color=colour, label=label)


def read_curves(results: CurveResults, program: Program, table: Path,
                most: int) -> list[pd.DataFrame]:
    """What `predict` says of the table's first rows."""
    n_targets, blocks = len(results.names), []
    for block in program.blocks("predict", table, len(results.inputs), model="average",
                                unread=["target"]):
        blocks.append(block)
        if sum(map(len, blocks)) >= most * n_targets:
            break
    cells = pd.concat(blocks) if blocks else pd.DataFrame()
    return [cells.iloc[first:first + n_targets]
            for first in range(0, min(len(cells), most * n_targets), n_targets)]


def value_text(results: CurveResults, column: int, value: float) -> str:
    if column not in results.columns.of_text:
        return number(value)
    text = str(results.columns.texts(column, np.array([value]))[0])
    return literal(text.partition("T")[0] if results.columns.is_date[column] else text, 20)


def by_input(results: CurveResults, program: Program) -> Chart:
    columns = results.leading_inputs[:MOST_PANELS]
    points = np.tile(results.point_at(0.5), (len(columns), len(SETTINGS), 1))
    for own, column in zip(points, columns):
        own[:, column] = [results.point_at(share)[column] for share, _ in SETTINGS]
    table = program.write_table(results.inputs, [points.reshape(-1, len(results.inputs))])
    curves = iter(read_curves(results, program, table, len(columns) * len(SETTINGS)))
    figure, grid = style.panels(len(columns), 2.0, 2 if len(columns) == 4 else 3, sharey=True)
    for axes, column, own in zip(grid, columns, points):
        for value, (curve, colour) in {point[column]: (next(curves), colour)
                                       for point, (_, colour) in zip(own, SETTINGS)}.items():
            draw_band(axes, curve, colour, " " + value_text(results, column, value))
        axes.set_title(literal(results.inputs[column], style.room(axes)))
        axes.legend(handlelength=1)
        label_targets(axes, results)
    return Chart("effects", "How each input moves the curve",
                 "Predicted curves with their 95% bands. In each panel one input is low, middling "
                 "or high, and the others are in the middle of their ranges.", figure)


def shares_along(results: CurveResults) -> Optional[Chart]:
    targets = results.targets
    if "total" not in targets or len(results.inputs) == 1 or targets["total"].isnull().all():
        return None
    figure, (axes,) = style.panels(1, 2.6)
    for place, colour in zip(range(targets.sizes["input"]), style.COLOURS):
        shares = 100 * targets[["main", "total"]].isel(input=place)
        axes.plot(shares["total"], color=colour, label=" " + literal(str(shares["input"].item())))
        axes.plot(shares["main"], ":", color=colour)
    axes.set_ylabel("share of the variance (%)")
    axes.set_ylim(-2, 102)
    label_targets(axes, results)
    style.legend_above(figure, [axes])
    return Chart("shares", "Which inputs matter where",
                 "Each leading input's Sobol share of the variance of each fitted target: with its "
                 "interactions (solid) and alone (dotted). Where the curve hardly varies, a share "
                 "means little.", figure)


def against_observed(results: CurveResults, program: Program, table: Path) -> Chart:
    curves = read_curves(results, program, table, max(MOST_READ_CELLS // len(results.names), 6))
    curves = [curve for curve in curves
              if "observed" in curve and np.isfinite(curve["observed"] - curve["mean"]).any()]
    if not curves:
        raise BadInput(f"{table} has no row with both a target and a prediction")
    errors = np.array([np.sqrt(((curve["observed"] - curve["mean"]) ** 2).mean())
                       for curve in curves])
    ranks = np.linspace(0, len(curves) - 1, min(len(curves), MOST_PANELS)).round().astype(int)
    figure, grid = style.panels(len(ranks), 1.8, sharey=True)
    places = np.arange(0, len(results.names), 1 + len(results.names) // MOST_DOTS)
    for axes, chosen in zip(grid, np.argsort(errors)[ranks]):
        draw_band(axes, curves[chosen], style.BLUE)
        style.scatter(axes, places, curves[chosen]["observed"].values[places], faint=True)
        axes.set_title(f"RMS error {number(errors[chosen], 2)}")
        label_targets(axes, results)
    return Chart("predicted", "Predicted and observed curves",
                 f"From the best to the worst of {counted(len(curves), 'row')}: the observed curve "
                 "(dots), and the predicted one with its 95% band. Rows that were fitted are "
                 "predicted better than new ones.", figure)


def curve_charts(results: CurveResults, program: Program,
                 given: Optional[Path]) -> tuple[list[Chart], Optional[str]]:
    """Those that apply, and a remark on any that are left out."""
    charts, remark = list(filter(None, [shares_along(results)])), None
    table = given or job_table(results, program)
    try:
        charts.insert(0, by_input(results, program))
    except BadInput as error:
        return charts, f"The plots that need predictions are left out: {error}."
    try:
        if not given and not table.is_file():
            raise BadInput(f"there is no file {table}")
        charts.append(against_observed(results, program, table))
    except BadInput as error:
        if given:
            raise
        remark = (f"The job's data cannot be read ({error}), so the observed curves are left out. "
                  "--data FILE supplies them.")
    return charts, remark
