"""The map of the mean and of the sd, over two inputs."""

import re
from typing import Optional

import numpy as np

from . import style
from .plot_fit import label_input_axis
from .program import Program
from .results import Results
from .rows import Rows
from .style import Chart, literal

SIDE = 120  # points along each input
MOST_MARKED = 2000  # more rows would hide the map
USUAL_NEIGHBOURS = 128  # a point costs more beyond these, so there are fewer
# A word of each name, across and then up.
DEGREES = "lon long lng longitude", "lat latitude"
LENGTHS = ("east easting eastings", "north northing northings"), ("x", "y")
MOST_ASPECT = 4


def find_pair(results: Results, words: tuple[str, str]) -> Optional[list[int]]:
    """The numbers that have those words in their names, if each is the only one."""
    across, up = ([column for column, name in enumerate(results.inputs)
                   if not results.is_discrete(column)
                   and set(choices.split()) & set(re.findall("[a-z0-9]+", name.lower()))]
                  for choices in words)
    return across + up if len(across) == len(up) == 1 and across != up else None


def choose_axes(results: Results) -> tuple[Optional[list[int]], Optional[float]]:
    """The two columns, and for coordinates the length of a unit up over that of one across."""
    if pair := find_pair(results, DEGREES):
        latitude = (results.input_min[pair[1]] + results.input_max[pair[1]]) / 2
        return pair, 1 / np.cos(np.radians(latitude))
    for words in LENGTHS:
        if pair := find_pair(results, words):
            return pair, 1
    named = [column for column, name in enumerate(results.inputs) if name != results.columns.hidden]
    return named if len(named) == 2 and not any(map(results.is_discrete, named)) else None, None


def typical_point(results: Results, rows: Optional[Rows]) -> np.ndarray:
    """The median of each number and the commonest level of each category, if the rows are known."""
    point = results.point_at(0.5)
    if not rows:
        return point
    for column, values in enumerate(rows.x.T):
        seen, counts = np.unique(values, return_counts=True)
        point[column] = seen[counts.argmax()] if results.is_discrete(column) else np.median(values)
    return point


def map_chart(results: Results, program: Program, rows: Optional[Rows]) -> Optional[Chart]:
    pair, aspect = choose_axes(results)
    spans = results.input_max - results.input_min
    if not pair or not program.predicts or results.is_constant or not all(spans[pair] > 0):
        return None
    effort = max(results.posterior.attrs.get("neighbours_used", 0) / USUAL_NEIGHBOURS, 1)
    across, up = (results.along(column, np.linspace(0, 1, int(SIDE / effort))) for column in pair)
    points = np.tile(typical_point(results, rows), (len(across) * len(up), 1))
    points[:, pair] = np.reshape(np.meshgrid(across, up), (2, -1)).T
    fit = program.predict(results.inputs, points)
    figure, grid = style.panels(2, 2.8, sharey=True)
    target = literal(results.target, 28)
    for axes, values, title, colours in zip(grid, (fit.mean, fit.sd_model),
                                            (f"mean of {target}", "sd of that mean"),
                                            ("viridis", "magma")):
        mesh = axes.pcolormesh(across, up, values.reshape(len(up), -1), cmap=colours,
                               shading="nearest", rasterized=True)
        figure.colorbar(mesh, ax=axes, shrink=0.8)
        axes.set_title(title)
        label_input_axis(axes, results, pair[0])
        label_input_axis(axes, results, pair[1], upright=True)
        shape = aspect and aspect * spans[pair[1]] / spans[pair[0]]
        if shape and 1 / MOST_ASPECT < shape < MOST_ASPECT:
            axes.set_box_aspect(shape)
    grid[1].set_ylabel("")
    caption = (f"What {results.label} predicts over {results.inputs[pair[0]]} and "
               f"{results.inputs[pair[1]]}, and how uncertain that is, without the noise.")
    caption += " The other inputs are held at typical values." * (len(results.inputs) > 2)
    if rows and rows.count <= MOST_MARKED:
        grid[1].plot(*rows.x[:, pair].T, ".", color="white", markersize=1.5, scalex=False,
                     scaley=False, rasterized=True)
        caption += f" Dots are {rows.described}."
    return Chart("map", "The map", caption, figure)
