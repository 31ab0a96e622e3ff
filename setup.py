"""For pip: CMake installs the package, with all the rest of marlik in its folder `prefix`."""

import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent

# pip does not recognise Debian's h5py. So without build isolation, it is asked only for those of
# the report's packages that cannot be imported.
REPORT_NEEDS = [name for name in ("matplotlib", "xarray", "h5netcdf", "h5py")
                if not find_spec(name)]


class BuildWithCMake(build_ext):
    def run(self):
        prefix = Path(self.build_lib, "marlik", "prefix").resolve()
        with tempfile.TemporaryDirectory() as fresh:
            build = os.environ.get("MARLIK_PIP_BUILD") or fresh
            for arguments in (["-S", ROOT, "-B", build, f"-DMARLIK_PYTHON={sys.executable}",
                               f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DMARLIK_PACKAGE_DIR=.."],
                              ["--build", build, "--parallel", str(len(os.sched_getaffinity(0)))],
                              ["--install", build]):
                subprocess.run(["cmake", *arguments], check=True)
        self.distribution.data_files = [("bin", [str(prefix / "bin" / "marlik")])]


with tempfile.TemporaryDirectory() as scratch:
    setup(version=re.search(r"marlik VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1],
          install_requires=["numpy", "pandas", *REPORT_NEEDS],
          packages=[], ext_modules=[Extension("marlik", [])],
          cmdclass={"build_ext": BuildWithCMake}, data_files=[("bin", [])],
          options={"build": {"build_base": scratch}})
