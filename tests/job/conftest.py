"""Every test runs in an empty folder of its own. The shared helpers are in harness.py."""

import os
import tempfile

import numpy  # noqa: F401 (loads the BLAS that is limited below)
import pytest
from threadpoolctl import threadpool_limits

threadpool_limits(1)  # tests run side by side; marlik itself sees no such setting
pytest.register_assert_rewrite("harness")

ALL_SKIPPED = 77  # the exit code that CTest shows as a skip


@pytest.fixture(autouse=True, scope="session")
def own_mpi_folder():
    """Open MPI jobs that start and end at the same moment race to make and remove a shared one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["OMPI_MCA_orte_tmpdir_base"] = os.environ["PRTE_MCA_prte_tmpdir_base"] = folder
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(items):
    if os.environ.get("MARLIK_FIRST_CASES") == "1":
        firsts = {}
        for item in items:
            firsts.setdefault(item.function, item)
        items[:] = firsts.values()


def pytest_runtest_setup(item):
    if item.get_closest_marker("rate") and os.environ.get("MARLIK_SANITIZED") == "1":
        pytest.skip("a rate, which the sanitizers need not repeat")


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    no_failure = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if no_failure and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = ALL_SKIPPED
