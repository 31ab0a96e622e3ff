"""The HTML page. It has no script and loads nothing, and every text passes through `escaped`."""

import base64
import html
import io
from pathlib import Path
from typing import Iterable, Iterator, Union

from . import summary
from .results import CurveResults, Results, ResultsFile
from .style import WIDTH, Chart
from .text import counted, printable

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
OF_THE_ANSWER, OF_TRUST = ("fit", "effects", "shares"), ("predicted", "residuals")


def escaped(text: str) -> str:
    return html.escape(printable(text))


def element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{' ' * bool(attributes)}{attributes}>{escaped(text)}</{tag}>"


def bullets(lines: Iterable[str], kind: str) -> str:
    items = "".join(element("li", line.strip(), 'class="detail"' * line.startswith(" "))
                    for line in lines)
    return f'<ul class="{kind}">{items}</ul>' if items else ""


def cell_html(text: str, heading: str) -> str:
    """A number stays on one line, and a label breaks between its words."""
    content = escaped(text).replace(" × ", "×").replace("_", "_<wbr>")
    return f'<td data-name="{escaped(heading)}">{content}</td>'


def table_html(table: summary.Table) -> str:
    head = "".join(element("th", heading) for heading in table.columns)
    body = "\n".join("<tr>" + "".join(map(cell_html, row, table.columns)) + "</tr>"
                     for row in zip(*table.columns.values()))
    return (f"<table><thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table>"
            + element("p", table.note, 'class="note"'))


def chart_html(chart: Chart, figure_number: int) -> str:
    image = io.BytesIO()
    chart.figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return (f'<section id="{chart.name}">{element("h2", chart.title)}<figure>\n'
            f'<img alt="{escaped(chart.title)}" '
            f'style="width: {chart.figure.get_figwidth() / WIDTH:.0%}" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}">\n'
            f"<figcaption><b>Figure {figure_number}.</b> {escaped(chart.caption)}</figcaption>"
            "</figure></section>")


def opening(results: ResultsFile, notes: list[str], figures: dict[str, str]) -> Iterator[str]:
    """Up to the answer's figures, which it takes out of `figures`."""
    yield '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield element("title", f"{summary.title(results)} – marlik")
    yield f"<style>\n{Path(__file__).with_name('page.css').read_text('utf-8')}</style></head><body>"
    yield element("h1", summary.title(results))
    yield element("p", summary.answer(results), 'id="answer"')
    inputs = summary.input_table(results)
    if inputs:
        yield f'<div id="inputs">{table_html(inputs)}</div>'
    yield bullets(summary.reasons(results), "findings")
    yield bullets(notes, "note")
    yield from (figures.pop(name) for name in OF_THE_ANSWER if name in figures)


def of_curve(results: CurveResults, remarks: list[str], figures: dict[str, str]) -> Iterator[str]:
    yield from opening(results, [counted(results.attrs["n_rows"], "row"), *remarks], figures)
    yield '<section id="trust"><h2>How far to trust it</h2>'
    yield bullets(summary.cautions(results), "findings")
    yield table_html(summary.component_table(results)) + "</section>"
    yield from figures.values()


def of_target(results: Results, remarks: list[str], figures: dict[str, str]) -> Iterator[str]:
    yield from opening(results, [summary.extent(results), *remarks], figures)
    formula = summary.formula_table(results)
    if formula:
        yield f'<section id="formula"><h2>The formula</h2>{table_html(formula)}</section>'
    yield '<section id="trust"><h2>How far to trust it</h2>'
    yield bullets(summary.cautions(results), "findings") + "</section>"
    yield from (figures.pop(name) for name in OF_TRUST if name in figures)
    yield f'<section id="ranking"><h2>Ranking</h2>{table_html(summary.ranking_table(results))}'
    estimators = summary.estimator_table(results)
    yield (table_html(estimators) if estimators else "") + "</section>"
    yield from figures.values()


def closing(results: ResultsFile) -> Iterator[str]:
    yield '<section id="provenance"><h2>Provenance</h2><dl>'
    for heading, value in summary.provenance(results).items():
        yield element("dt", heading) + element("dd", value)
    config = "\n".join(map(escaped, results.attrs["config"].splitlines()))
    yield f"</dl><h3>The resolved config</h3><pre>{config}</pre></section></body></html>\n"


def page_html(results: Union[Results, CurveResults], remarks: list[str],
              charts: list[Chart]) -> str:
    figures = {chart.name: chart_html(chart, number) for number, chart in enumerate(charts, 1)}
    body = (of_curve(results, remarks, figures) if isinstance(results, CurveResults)
            else of_target(results, remarks, figures))
    return "\n".join([*body, *closing(results)])
