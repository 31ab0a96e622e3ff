"""jobs/setup.sh, on a PATH whose package tools only say how they were called."""

import os
import shutil
from pathlib import Path

from harness import ROOT, execute


def run_setup(*purposes, missing="none", tools=("apt-get", "dpkg-query", "sudo"), code=0,
              conda=""):
    scripts = {"apt-get": 'echo "apt-get $*"', "sudo": 'echo sudo; exec "$@"',
               "dpkg-query": f'[[ ${{!#}} =~ ^({missing})$ ]] || echo "installed "'}
    folder = Path("bin").resolve()
    folder.mkdir()
    for name in "bash", "env", "sort", "awk", "mktemp", "ln", "rm":
        (folder / name).symlink_to(shutil.which(name))
    for name in tools:
        (folder / name).write_text(f"#!/usr/bin/env bash\n{scripts[name]}\n")
        (folder / name).chmod(0o755)
    return execute([ROOT / "jobs/setup.sh", *purposes], code,
                   env={"PATH": folder, "MARLIK_INSTALL": "",
                        "CONDA_PREFIX": conda}).stdout.splitlines()


def test_nothing_happens_when_nothing_is_missing():
    assert run_setup("test", "lint", "bench") == []


def test_only_missing_build_packages_are_announced_and_then_installed():
    lines = run_setup(missing="cmake|libyaml-dev|python3-pytest")
    assert lines[0].startswith("Installing") and lines[0].endswith(": cmake libyaml-dev")
    assert lines[-1].endswith("--no-remove cmake libyaml-dev")
    assert ("sudo" in lines) == (os.geteuid() != 0)


def test_daemons_are_only_for_root_and_cannot_start():
    lines = run_setup("test", missing="slurmd")
    if os.geteuid() == 0:
        assert "DPkg::Path=" in lines[-1] and lines[-1].endswith(" slurmd")
    else:
        assert lines == []


def test_another_system_is_told_what_to_install():
    text = "\n".join(run_setup("build", tools=()))
    assert "ScaLAPACK" in text and "pytest" not in text


def test_a_conda_environment_with_mpi_needs_no_package_and_no_root():
    Path("env/bin").mkdir(parents=True)
    Path("env/bin/mpicc").touch(0o755)
    assert run_setup("test", missing=".*", conda=Path("env").resolve()) == []


def test_an_unknown_purpose_installs_nothing():
    assert run_setup("everything", missing=".*", code=2) == []
