"""The job of format1.checkpoint, and the means to read and alter checkpoints.

marlik 0.1 wrote that file, with blocks far finer than it would choose and a record of every stage.
"""

import ctypes
import struct
from pathlib import Path

import numpy as np

from harness import write_config, write_csv
from injection import OUTPUT

SAVED = Path(__file__).resolve().with_name("format1.checkpoint")
FILE_HEADER, RECORD_HEADER = 56, 48
CONFIG, DIGEST, FIT, REFIT, SCORE, FEATURES, FOLD, CALIBRATE = -3, -2, 3, 5, 6, 8, 9, 10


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


def saved_tasks(checkpoint):
    """The largest model, stage and index of each task."""
    starts = [FILE_HEADER, *record_ends(checkpoint)][:-1]
    records = [struct.unpack_from("<i2xhq", checkpoint, start) for start in starts]
    return [(model, stage, index) for model, stage, index in records if stage >= 0]


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return struct.pack("<Q", function(data, ctypes.c_size_t(len(data))))


def split_config(checkpoint):
    """The stored config's text, the hash of its request, and the records that follow it."""
    end = next(record_ends(checkpoint))
    text = checkpoint[FILE_HEADER + RECORD_HEADER:end].rstrip(b"\0").decode()
    return text, checkpoint[FILE_HEADER + 16:FILE_HEADER + 24], checkpoint[end:]


def config_record(text, request):
    return origin_record(CONFIG, text.encode() + bytes(-len(text.encode()) % 8), request)


def origin_record(kind, values, request):
    header = struct.pack("<ihhq8sq", -1, 0, kind, 0, request, len(values) // 8) + checksum(values)
    return header + checksum(header) + values


def with_format(checkpoint, number):
    header = checkpoint[:8] + struct.pack("<I", number) + checkpoint[12:FILE_HEADER - 8]
    return header + checksum(header) + checkpoint[FILE_HEADER:]
