"""Where the compiled parts are, in a checkout. cmake/locations.py.in is the installed form."""

import os
from pathlib import Path

VERSION = "checkout"
_ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ.get("MARLIK_PROGRAM", _ROOT / "build" / "marlik")).resolve().parent
LIBRARY = PROGRAMS / "libmarlik_results.so"
SCRIPTS = _ROOT / "jobs"
MPI_PROGRAMS = ""
