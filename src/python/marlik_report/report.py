"""From a results file to the page and the figures."""

import io
import logging
import tempfile
import warnings
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Iterator, Optional, Union

import numpy as np

from . import plot_effects, plot_evidence, plot_fit, plot_loss, plot_map, plot_textbook
from .failure import BadInput
from .output import check_output, check_page, make_folder, permissions_of, write_whole
from .page import page_html
from .plot_curves import curve_charts
from .program import Program
from .results import CurveResults, Results
from .rows import Rows, find_rows
from .style import Chart, use_style
from .text import counted


def draw_charts(results: Results, program: Program, rows: Optional[Rows]) -> list[Chart]:
    """Those that apply, in the order of the page."""
    alone = len(results.inputs) == 1
    charts = [
        plot_fit.fit_curve(results, program, rows) if alone and program.predicts
        else plot_effects.effects(results, program, rows),
        plot_map.map_chart(results, program, rows),
        plot_effects.shares(results),
        plot_fit.predicted_against_observed(results, rows) if rows and not alone else None,
        plot_fit.residuals(results, rows) if rows else None,
        plot_evidence.evidence_by_size(results),
        plot_evidence.fit_and_occam(results),
        plot_evidence.selection(results),
        plot_loss.loss_by_size(results),
        plot_loss.loss_by_lambda(results),
        plot_loss.ensemble(results),
        plot_evidence.evidence_by_alpha(results),
        plot_fit.kernel_chart(results, program) if program.predicts else None,
        *plot_textbook.textbook_charts(results, program),
    ]
    return [chart for chart in charts if chart]


def write_figures(charts: list[Chart], folder: Path, formats: list[str],
                  inputs: list[Path], limit: int) -> None:
    files = {folder / f"{chart.name}.{kind}": chart for chart in charts for kind in formats}
    for path in files:
        check_output(path, inputs)
    for path, chart in files.items():
        image = io.BytesIO()
        chart.figure.savefig(image, format=path.suffix[1:])
        write_whole(path, image.getvalue(), limit)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """For h5py, an object that cannot be opened is a KeyError, and a bad checksum has no errno."""
    try:
        yield
    except (KeyError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise BadInput(f"{path} is damaged: {error}")


def write_report(marlik: str, path: Path, data: Optional[Path], page: Optional[Path],
                 folder: Optional[Path], formats: list[str], lines: Optional[str]) -> list[str]:
    """`lines` are those of `data`. Returns what to tell the user."""
    # A letter with no font gets one remark below, and the page leaves it to the browser.
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"), refusing_damage(path):
        program = Program(marlik, path, Path(scratch))
        findings = program.findings()
        results: Union[Results, CurveResults] = (
            CurveResults(path, findings) if "components" in findings.index
            else Results(path, findings))
        named = (path, data, results.attrs.get("data_file"), results.attrs.get("test_file"))
        inputs = [Path(each) for each in named if each]
        page = page or path.with_suffix(".html")
        if folder:
            make_folder(folder)
        check_page(page, inputs)
        program.lines = {data: lines} if data and lines else {}
        lacking = use_style([results.target, *results.inputs,
                             *chain.from_iterable(results.columns.levels)])
        if isinstance(results, CurveResults):
            charts, remark = curve_charts(results, program, data)
        else:
            rows, remark = find_rows(results, program, data)
            charts = draw_charts(results, program, rows)
        remarks = [remark] if remark else []
        content = page_html(results, remarks, charts).encode()
        limit = permissions_of(path, data)
        if folder:
            write_figures(charts, folder, formats, inputs, limit)
        write_whole(page, content, limit)
    if folder and lacking and set(formats) != {"svg"}:
        remarks.append(f"No font here has the letters {lacking[:20]}, so the figure files show "
                       "boxes for them. Install one, or use --format svg.")
    also = f", and {counted(len(charts), 'figure')} in {folder}" if folder else ""
    return [*remarks, f"Wrote {page}{also}."]
