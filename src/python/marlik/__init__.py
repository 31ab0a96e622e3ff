"""marlik from Python: `run` starts the job, and `open` reads its results. See docs/python.md."""

from typing import Any

from .errors import BadInput, Error, Stopped
from .job import run
from .locations import VERSION as __version__
from .study import Study, open

__all__ = ["BadInput", "Error", "Regressor", "Stopped", "Study", "__version__", "open", "run"]


def __getattr__(name: str) -> Any:
    """Only those who use Regressor wait for scikit-learn to load."""
    if name != "Regressor":
        raise AttributeError(f"module 'marlik' has no attribute '{name}'")
    from .regressor import Regressor
    return Regressor
