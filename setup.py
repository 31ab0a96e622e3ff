"""For pip: CMake installs the package, with all the rest of marlik in its folder `prefix`.

An editable install only builds, in the checkout's `build`, where src/python/marlik looks.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent

# pip does not recognise Debian's h5py. So without build isolation, it is asked only for those of
# these packages that cannot be imported.
LACKING = [name for name in ("h5py", "matplotlib", "xarray", "h5netcdf") if not find_spec(name)]


def build_in(folder: object, *settings: str) -> None:
    for arguments in (["-S", ROOT, "-B", folder, f"-DMARLIK_PYTHON={sys.executable}", *settings],
                      ["--build", folder, "--parallel", len(os.sched_getaffinity(0))]):
        subprocess.run(["cmake", *map(str, arguments)], check=True)


class BuildWithCMake(build_ext):
    def run(self):
        if self.editable_mode:  # which installs no data files
            self.distribution.scripts = [str(self.build_in_checkout())]
        else:
            self.distribution.data_files = [("bin", [str(self.build_in_package())])]

    def build_in_package(self) -> Path:
        prefix = Path(self.build_lib, "marlik", "prefix").resolve()
        build = os.environ.get("MARLIK_PIP_BUILD") or self.build_temp
        build_in(build, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DMARLIK_PACKAGE_DIR=..")
        subprocess.run(["cmake", "--install", build], check=True)
        return prefix / "bin" / "marlik"

    def build_in_checkout(self) -> Path:
        """A copy of the program would go stale at the next build, so a script stands for it."""
        build_in(ROOT / "build")
        script = Path(self.build_temp, "marlik").resolve()
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(ROOT / "build" / "marlik"))} "$@"\n')
        return script


with tempfile.TemporaryDirectory() as scratch:
    setup(version=re.search(r"marlik VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1],
          install_requires=["numpy", "pandas", *LACKING],
          packages=[], package_dir={"marlik": "src/python/marlik"},
          ext_modules=[Extension("marlik", [])],
          cmdclass={"build_ext": BuildWithCMake}, data_files=[("bin", [])],
          options={"build": {"build_base": scratch}})
