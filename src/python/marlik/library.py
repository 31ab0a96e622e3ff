"""include/marlik/results.h, through ctypes."""

import os
from ctypes import POINTER, PyDLL, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_void_p
from functools import lru_cache

from . import locations
from .errors import Error, error_for
from .keywords import for_python

# The fields of marlik_prediction. The last needs the target.
PREDICTED = ["mean", "sd", "sd_model", "lower", "upper", "extrapolated", "median", "log_density"]


class Input(Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("n_levels", c_int),
                ("levels", POINTER(c_char_p)), ("min", c_double), ("max", c_double),
                ("needed", c_bool)]


class Columns(Structure):
    _fields_ = [("n_inputs", c_int), ("inputs", POINTER(Input)), ("target", c_char_p),
                ("weights", c_char_p), ("group", POINTER(Input)), ("n_targets", c_int),
                ("targets", POINTER(c_char_p))]


@lru_cache(maxsize=None)
def library() -> PyDLL:
    """A PyDLL keeps Python's lock through a call, so threads may share a Study."""
    cores = os.sched_getaffinity(0)
    try:
        loaded = PyDLL(str(locations.LIBRARY))
    except OSError as error:
        raise Error(f"cannot load marlik's library: {error}") from None
    # muparser may load OpenMP, which under OMP_PROC_BIND pins this thread to one core.
    os.sched_setaffinity(0, cores)
    loaded.marlik_results_message.restype = c_char_p
    loaded.marlik_results_open.argtypes = [c_char_p, c_char_p, POINTER(c_void_p)]
    loaded.marlik_results_close.argtypes = [c_void_p]
    loaded.marlik_results_close.restype = None
    loaded.marlik_results_columns.argtypes = [c_void_p]
    loaded.marlik_results_columns.restype = POINTER(Columns)
    loaded.marlik_results_value.argtypes = [c_void_p, c_int, c_char_p, POINTER(c_double)]
    for predict in loaded.marlik_results_predict_groups, loaded.marlik_results_predict_curves:
        predict.argtypes = [c_void_p, c_void_p, c_int64, c_int64, *[c_void_p] * 4]
    return loaded


def check(outcome: int) -> None:
    if outcome != 0:
        message = library().marlik_results_message().decode(errors="replace")
        raise error_for(outcome, for_python(message))
