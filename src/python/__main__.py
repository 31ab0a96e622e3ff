"""Started by the launcher, as: python THIS_FOLDER MARLIK [ARGUMENT]..."""

import sys

from marlik_report.command import main

sys.exit(main(sys.argv[1], sys.argv[2:]))
