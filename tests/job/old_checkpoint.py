"""The job of format1.checkpoint, which stands for the checkpoints of earlier versions.

Run as a program, this writes that file again. Never do so once its format has been released.
"""

import ctypes
import os
import shutil
import struct
import tempfile
from pathlib import Path
from signal import SIGKILL

import numpy as np

from harness import marlik, write_config, write_csv
from injection import CHECKPOINT, OUTPUT, inject

SAVED = Path(__file__).resolve().with_name("format1.checkpoint")
FILE_HEADER, RECORD_HEADER = 56, 48
CUTS_STAGE, DIGEST, REFIT, SCORE = -1, -2, 5, 6

# Far finer than marlik would choose, and with every stage: the lead, the number of models, grouped,
# the two fast routes, and the block sizes in the order of docs/checkpoints.md.
CUTS = [(1, 2, 0, 1, 1, 256, 256, 4, 4, 1, 256, 256), (2, 1, 0, 0, 0, 256, 0, 0, 2, 1, 256, 256)]


def write_old_job():
    """The data are exact binary fractions, so they are the same on every machine."""
    i = np.arange(330)
    x = (i * 37 % 512) / 512
    columns = {"x": x, "t": 4 * x * (1 - x) + (i * i * 11 % 61 - 30) / 128}
    write_csv({name: values[:300] for name, values in columns.items()})
    write_csv({name: values[300:] for name, values in columns.items()}, "test.csv")
    return "run", write_config({
        "data": {"file": "data.csv", "target": "t", "test": "test.csv"}, "replicates": 6,
        "models": [{"family": "legendre", "degree": "1..2"}, {"family": "gaussian", "count": 3}],
        "estimators": [{"method": "ridge", "ln_lambda": 0}], "output": {"keep_models": "all"}}), \
        "-o", OUTPUT


def record_ends(checkpoint):
    end = FILE_HEADER
    while end < len(checkpoint):
        end += RECORD_HEADER + 8 * struct.unpack_from("<q", checkpoint, end + 24)[0]
        yield end


def record_stages(checkpoint):
    starts = [FILE_HEADER, *record_ends(checkpoint)][:-1]
    return [struct.unpack_from("<h", checkpoint, start + 6)[0] for start in starts]


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return struct.pack("<Q", function(data, ctypes.c_size_t(len(data))))


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        job = write_old_job()
        marlik(*job, "--set", "resources.time_limit=1e-6", code=75)
        cuts = np.array(CUTS, "<i8").tobytes()
        header = struct.pack("<ihhqQq", -1, 0, CUTS_STAGE, 0, 0, len(cuts) // 8) + checksum(cuts)
        CHECKPOINT.write_bytes(CHECKPOINT.read_bytes()[:FILE_HEADER] + header + checksum(header)
                               + cuts)
        while REFIT not in record_stages(CHECKPOINT.read_bytes()):
            marlik(*job, "--set", "resources.time_limit=1e-6", code=75)
        marlik(*job, code=-SIGKILL, env=inject(SIGKILL, "rename", task_ms=100))
        shutil.copy(CHECKPOINT, SAVED)


if __name__ == "__main__":
    main()
