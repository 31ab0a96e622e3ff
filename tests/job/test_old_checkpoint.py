"""A checkpoint of an earlier version, perhaps from another CPU, resumes with all of its tasks."""

from signal import SIGKILL

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import Results, marlik
from injection import CHECKPOINT, OUTPUT, inject, tasks_found, undisturbed
from old_checkpoint import DIGEST, SAVED, record_ends, record_stages, write_old_job


def test_format_1_has_every_kind_of_record():
    assert set(record_stages(SAVED.read_bytes())) == set(range(DIGEST, 8))


@pytest.mark.parametrize("last_record, n_tasks, ranks", [(-1, 26, None), (8, 8, 3)])
def test_format_1_resumes_with_its_own_blocks(last_record, n_tasks, ranks):
    job, saved = write_old_job(), SAVED.read_bytes()
    end = list(record_ends(saved))[last_record]
    CHECKPOINT.write_bytes(saved[:end])
    no_computing = inject(SIGKILL, 1) if end == len(saved) else None
    process = marlik(*job, ranks=ranks, env=no_computing)
    assert tasks_found(process) == n_tasks and "Not using" not in process.stderr

    resumed, fresh = Results(OUTPUT), undisturbed()
    assert set(resumed) == set(fresh)
    for name, values in fresh.items():
        if name.endswith("precision_factor"):  # its signs depend on the route
            assert_allclose(abs(resumed[name]), abs(values), rtol=1e-6, atol=1e-9, err_msg=name)
        elif values.dtype.kind == "f":  # alpha is at a flat maximum, and so has half the digits
            assert_allclose(resumed[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
        else:
            assert_array_equal(resumed[name], values, err_msg=name)
