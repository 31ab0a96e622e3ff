"""marlik from Python: `run` starts the job, and `open` reads its results. See docs/python.md."""

from .errors import BadInput, Error, Stopped
from .job import run
from .locations import VERSION as __version__
from .study import Study, open

__all__ = ["BadInput", "Error", "Stopped", "Study", "__version__", "open", "run"]
