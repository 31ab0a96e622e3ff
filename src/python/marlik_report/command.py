"""The command line. The libraries are imported late, so that --help needs none of them."""

import argparse
import sys
from pathlib import Path
from typing import NoReturn

from .failure import BadInput, Failure
from .text import printable

INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see 'marlik-report --help'")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="marlik-report", allow_abbrev=False,
                    description="Writes a results file's answer, figures and provenance as one "
                                "self-contained HTML page.")
    parser.add_argument("results", metavar="RESULTS", type=Path,
                        help="from 'marlik run' or 'marlik update'")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path,
                        help="the page (default: RESULTS, ending in .html)")
    parser.add_argument("--data", metavar="FILE", type=Path,
                        help="the rows to plot (default: those of the job)")
    parser.add_argument("--lines", metavar="A..B",
                        help="the lines of that file that hold the header and the rows")
    parser.add_argument("--figures", metavar="FOLDER", type=Path,
                        help="also write each figure to a file in FOLDER")
    parser.add_argument("--format", choices=["pdf", "png", "svg"], action="append",
                        help="of those files (default: pdf); may be repeated")
    options = parser.parse_args(arguments)
    if options.format and not options.figures:
        parser.error("--format needs --figures FOLDER")
    if options.lines and not options.data:
        parser.error("--lines needs --data FILE")
    return options


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def run(marlik: str, options: argparse.Namespace) -> None:
    try:
        from .report import write_report
    except ImportError as error:
        raise Failure(f"{sys.executable} cannot load a package ({error}). Install matplotlib, "
                      "xarray and h5netcdf, or set MARLIK_PYTHON to a Python that has them.")
    for remark in write_report(marlik, options.results, options.data, options.output,
                               options.figures, options.format or ["pdf"], options.lines):
        say(remark)


def main(marlik: str, arguments: list[str]) -> int:
    try:
        run(marlik, parse(arguments))
    except (Failure, OSError) as error:
        say(f"marlik-report: {error}")
        return error.exit_code if isinstance(error, Failure) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
