"""For pip: CMake installs the package, with all the rest of marlik in its folder `prefix`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


class BuildWithCMake(build_ext):
    def run(self):
        prefix = Path(self.build_lib, "marlik", "prefix").resolve()
        with tempfile.TemporaryDirectory() as build:
            for arguments in (["-S", ROOT, "-B", build, f"-DMARLIK_PYTHON={sys.executable}",
                               "-DMARLIK_PACKAGE_DIR=.."],
                              ["--build", build, "--parallel", str(len(os.sched_getaffinity(0)))],
                              ["--install", build, "--prefix", prefix]):
                subprocess.run(["cmake", *arguments], check=True)
        self.distribution.data_files = [("bin", [str(prefix / "bin" / "marlik")])]


with tempfile.TemporaryDirectory() as scratch:
    setup(version=re.search(r"marlik VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1],
          packages=[], ext_modules=[Extension("marlik", [])],
          cmdclass={"build_ext": BuildWithCMake}, data_files=[("bin", [])],
          options={"build": {"build_base": scratch}})
