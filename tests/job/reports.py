"""Helpers for the tests of marlik-report."""

import base64
import re
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from harness import BUILD, MARLIK, ROOT, execute, run_job, write_csv

sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "src/python"))
from marlik_report import style, summary  # noqa: E402
from marlik_report.command import main  # noqa: E402
from marlik_report.program import Program  # noqa: E402
from marlik_report.report import draw_charts  # noqa: E402
from marlik_report.results import Results  # noqa: E402
from marlik_report.rows import find_rows  # noqa: E402

POLYNOMIALS = [{"family": "polynomial", "degree": "0..4"}]


def sine_columns(n_rows=40):
    random = np.random.default_rng(5)
    x = random.random(n_rows)
    return {"x": x, "t": np.sin(6 * x) + 0.2 * random.normal(size=n_rows)}


def file_job(columns, models=POLYNOMIALS, data=(), **config):
    """Runs a job on data.csv into job.h5. The last column is the target."""
    source = {"file": write_csv(columns), "target": list(columns)[-1], **dict(data)}
    return run_job({"data": source, "models": models, "replicates": 0, **config})


def launch(*arguments, **options):
    return execute([BUILD / "marlik-report", *arguments], **options)


def report(*arguments):
    """The command in this process, which saves loading its libraries. Returns the exit code."""
    return main(str(MARLIK), [str(word) for word in arguments])


class Drawn:
    """What the report would show, before the slow step of rendering it."""

    def __init__(self, path="job.h5", data=None):
        style.use_style([])
        with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
            program = Program(str(MARLIK), Path(path), Path(scratch))
            results = Results(Path(path), program.findings())
            self.rows, self.remark = find_rows(results, program, data and Path(data))
            self.charts = {each.name: each for each in draw_charts(results, program, self.rows)}
            self.estimators = summary.estimator_table(results)
        self.answer = summary.answer(results)
        self.words = " ".join([self.answer, *summary.reasons(results), *summary.cautions(results)])

    def axes(self, chart):
        return self.charts[chart].figure.axes

    def line(self, chart, label, panel=0):
        line, = (each for each in self.axes(chart)[panel].lines if each.get_label() == label)
        return line.get_xydata().T


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sections, self.links, self.text = set(), [], [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.sections += [dict(attributes)["id"]] if tag == "section" else []

    def handle_data(self, data):
        self.text += data

    def figure_texts(self):
        """Every figure must be well-formed SVG inside the page."""
        images = [re.fullmatch(r"data:image/svg\+xml;base64,(.*)", link)[1] for link in self.links]
        return {each.text for image in images for each in
                ElementTree.fromstring(base64.b64decode(image)).iterfind(".//{*}text")}
