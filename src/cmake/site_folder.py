"""Prints the folder, from the given prefix, in which this Python would look for packages."""

import os
import site
import sys

prefix = os.path.abspath(sys.argv[1])
searched = [folder for folder in site.getsitepackages() if folder.startswith(f"{prefix}/lib")]
usual = f"{prefix}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
print(os.path.relpath((searched + [usual])[0], prefix), end="")
