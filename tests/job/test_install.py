"""marlik away from its checkout: installed, unpacked from its package, and cloned."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZED, Results, assert_identical, execute, marlik, run_job

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")

USER_PROGRAM = """
#include <stdio.h>
#include <marlik/basis.h>
int main(void) {
    const marlik_part cubic = {.family = MARLIK_LEGENDRE, .size = 3};
    printf("%d\\n", (int)marlik_part_size(&cubic, 8));
}
"""
USER_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(marlik 0.3 REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE marlik::marlik)
"""


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"no {program}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards, to a path with a space."""
    folder = tmp_path_factory.mktemp("install")
    execute(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "my software")


def check_main_job(prefix, *launcher):
    execute([*launcher, prefix / "share/marlik/configs/cubic.yaml", "-o", "installed.h5"])
    assert_identical("installed.h5", run_job(ROOT / "configs/cubic.yaml"))


def test_the_installed_job_and_scripts(prefix):
    check_main_job(prefix, prefix / "share/marlik/jobs/workstation.sh", "--ranks=2")
    assert Results("installed.h5").attrs["ranks"] == 2
    scripts = {path.name: os.access(path, os.X_OK) for path in (ROOT / "jobs").iterdir()
               if path.name not in ("demo.sh", "setup.sh")}
    assert scripts == {path.name: os.access(path, os.X_OK)
                       for path in (prefix / "share/marlik/jobs").iterdir()}


def test_the_installed_report_through_a_link_and_its_man_page(prefix):
    Path("report").symlink_to(prefix / "bin/marlik-report")
    assert str(ROOT) not in Path("report").read_text()
    page = (prefix / "share/man/man1/marlik-report.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z]+", execute(["./report", "--help"]).stdout))
    assert options - set(re.findall(r"--[a-z]+", page)) == {"--help"}
    assert not list(prefix.rglob("__pycache__"))


def test_a_project_finds_the_library_with_cmake(prefix):
    Path("user.c").write_text(USER_PROGRAM)
    Path("CMakeLists.txt").write_text(USER_PROJECT)
    execute(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    execute(["cmake", "--build", "build"])
    assert execute(["build/user"]).stdout == "164\n"


def test_a_program_finds_the_library_with_pkg_config(prefix):
    if execute(["pkg-config", "--version"]).stdout < "1":  # only pkgconf escapes a space there
        Path("software").symlink_to(prefix)
        prefix = Path("software").absolute()
    folder = next(prefix.rglob("marlik.pc")).parent
    flags = execute(["pkg-config", "--cflags", "--libs", "marlik"], env={"PKG_CONFIG_PATH": folder})
    Path("user.c").write_text(USER_PROGRAM)
    execute(["cc", "-std=c11", "user.c", *shlex.split(flags.stdout), "-o", "user"])
    assert execute(["./user"], env={"LD_LIBRARY_PATH": folder.parent}).stdout == "164\n"


@pytest.mark.parametrize("name, unwanted", [("marlik", "mpi|hdf5"), ("marlik_results", "mpi")])
def test_a_library_shows_its_headers_and_nothing_else(prefix, name, unwanted):
    library = next(prefix.rglob(f"lib{name}.so"))
    headers = "".join(path.read_text() for path in (prefix / "include/marlik").iterdir()
                      if (path.name == "results.h") == (name == "marlik_results"))
    declared = re.findall(r"^MARLIK_API [^(]*?(\w+)\(", headers, re.MULTILINE)
    symbols = execute(["nm", "--dynamic", "--defined-only", library]).stdout.splitlines()
    assert {line.split()[-1] for line in symbols} == set(declared)
    assert not re.search(f"NEEDED.*({unwanted})", execute(["objdump", "-p", library]).stdout)


def check_package(python, **env):
    program = """
import marlik, pandas
study = marlik.run(pandas.DataFrame({"x": range(1, 9), "y": [2, 4, 6, 8, 10, 12, 14, 16.1]}), "y",
                   inputs=["x"], ranks=2, replicates=0, models=[{"family": "linear"}])
print(marlik.__file__, marlik.__version__, study.report().exists(), study.predict([4])["mean"][0],
      sep="\\n")
"""
    path, version, has_report, mean = execute([python, "-B", "-c", program],
                                              env={"MARLIK_PROGRAM": "", **env}).stdout.splitlines()
    assert str(ROOT) not in path and f"marlik {version} " in marlik("--version").stdout
    assert has_report == "True" and float(mean) == pytest.approx(8, abs=0.05)


def new_environment():
    execute([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env"])
    return Path("env/bin/python").absolute()


def test_the_package_in_a_moved_tree(prefix):
    check_package(sys.executable, PYTHONPATH=prefix / "share/marlik/python")


def test_the_package_is_found_where_python_searches():
    python = new_environment()
    execute(["cmake", "--install", BUILD, "--prefix", "env"])
    assert str(Path.cwd()) in execute([python, "-c", "import marlik; print(marlik)"]).stdout


def test_the_man_page_has_every_command_and_the_options_of_run(prefix):
    page = (prefix / "share/man/man1/marlik.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", marlik("--help").stdout, re.MULTILINE)
    assert set(commands) == set(re.findall(r"^\.TP\n\.BI (\w+) ", page, re.MULTILINE))
    for option in re.findall(r"--[a-z-]+", marlik("run", "--help").stdout):
        assert option in page


def test_the_debian_package():
    needs("dpkg-deb", "dpkg-shlibdeps", "file")
    if not shutil.which("mpirun").startswith(("/usr/bin/", "/bin/")):
        pytest.skip("not built on Debian's libraries")
    execute(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd()])
    package, = Path().glob("marlik_*.deb")
    depends = execute(["dpkg-deb", "--field", package, "Depends"]).stdout
    for name in ("openmpi-bin", "libopenmpi", "libscalapack", "libhdf5", "liblapacke", "libyaml",
                 "python3-xarray", "python3-matplotlib", "python3-h5netcdf"):
        assert name in depends
    assert "-dev" not in depends
    execute(["dpkg-deb", "--extract", package, "root"])
    prefix = Path("root/usr").resolve()
    check_main_job(prefix, "mpirun", "-n", 2, prefix / "bin/marlik", "run")
    link, = prefix.rglob("marlik.pth")
    assert (link.parent / link.read_text().strip() / "marlik" / "study.py").exists()
    execute([prefix / "bin/marlik-report", "installed.h5", "-o", "report.html"])
    assert "polynomial_3" in Path("report.html").read_text(encoding="utf-8")


def test_the_demo_and_pip_from_a_fresh_clone():
    """They share one build, which is most of this file's time."""
    needs("git", "taskset")
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    execute(["git", "clone", ROOT.as_uri(), "my clone"])
    settings = {"MARLIK_INSTALL": "no", "CMAKE_BUILD_TYPE": "None"}  # unoptimised builds quickest
    shown = execute(["my clone/jobs/demo.sh"], env=settings, timeout=800)
    first = Results("my clone/build/demo.h5")
    assert first.best in shown.stdout and "ScaLAPACK" in shown.stdout
    assert "RESULTS" in execute(["my clone/build/marlik-report", "--help"]).stdout
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    execute([*one_core, "./demo.sh"], cwd="my clone/jobs", env=settings)
    assert_identical(first, "my clone/build/demo.h5")

    python = new_environment()
    pip = [python, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    execute([*pip, "--editable", "./my clone"])
    program = "import marlik; print(marlik.__file__, marlik.open('my clone/build/demo.h5'))"
    shown = execute([python, "-B", "-c", program], env={"MARLIK_PROGRAM": ""}).stdout
    assert "my clone/src/python/marlik/" in shown and first.best in shown
    execute(["env/bin/marlik", "show", first.path])
    execute([python, "-c", "from setuptools.build_meta import build_sdist; build_sdist('..')"],
            cwd="my clone")
    assert execute(["git", "-C", "my clone", "status", "--porcelain"]).stdout == ""

    # The sdist takes the clone's place, so that the build is up to date if no source is lacking.
    Path("my clone").rename("old")
    Path("my clone").mkdir()
    sdist, = Path().glob("marlik-*.tar.gz")
    execute(["tar", "-xf", sdist, "-C", "my clone", "--strip-components=1"])
    Path("old/build").rename("my clone/build")
    shutil.rmtree("env")
    new_environment()
    execute([*pip, "./my clone"], env={"MARLIK_PIP_BUILD": Path("my clone/build").absolute()})
    shutil.rmtree("my clone")
    check_package(python)
    execute(["env/bin/marlik", "show", "results.h5"])
    assert "RESULTS" in execute(["env/bin/marlik-report", "--help"]).stdout
