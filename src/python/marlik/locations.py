"""Where the compiled parts are, in a checkout. cmake/locations.py.in is the installed form."""

import os
import re
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[3]
VERSION = re.findall(r"marlik VERSION (\S+)", (_ROOT / "CMakeLists.txt").read_text())[0]
PROGRAMS = Path(os.environ.get("MARLIK_PROGRAM") or _ROOT / "build" / "marlik").resolve().parent
LIBRARY = PROGRAMS / "libmarlik_results.so"
SCRIPTS = _ROOT / "jobs"
MPI_PROGRAMS = ""
