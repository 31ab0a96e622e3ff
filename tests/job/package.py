"""The Python package of this checkout, for its tests."""

import sys

import pytest

import harness

sys.path.insert(0, str(harness.ROOT / "src" / "python"))
import marlik  # noqa: E402, F401

in_process = pytest.mark.skipif(harness.SANITIZED, reason="Python cannot load a sanitized library")


@pytest.fixture(autouse=True)
def mpi_settings(monkeypatch):
    for name, value in harness.environment().items():
        monkeypatch.setenv(name, value)
