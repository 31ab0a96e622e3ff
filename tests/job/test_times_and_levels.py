"""Times as netCDF and loggers write them, and levels that differ only in their spelling."""

import h5py
import numpy as np
import pandas as pd
import pytest

from harness import marlik, refused, run_job, write_config
from test_columns import job, numbers, printed, save

STEPS = np.arange(12)
Y = 3 + STEPS / 2 + np.random.default_rng(1).normal(0, 0.01, 12)


def write_times(times, units, path="data.nc", **attributes):
    with h5py.File(path, "w") as file:
        file.update(time=times, y=Y[:len(times)])
        file["time"].attrs.update(units=units, **attributes)
    return path


def test_cf_times_are_the_instants_that_cftime_gives():
    cftime = pytest.importorskip("cftime")
    forms = [("hours since 1-1-1 00:00:0.0", "standard", 17_700_000),  # a Julian origin
             ("days since 0001-01-01", "proleptic_gregorian", 738_000.25),
             ("Minutes since 1992-10-8 15:15:42.5 -06:00", "gregorian", 0),
             ("seconds since 1970-01-01T00:00:00Z", "standard", 1_700_000_000),
             ("ms since 2020-02-29 12:00:00 UTC", "standard", -5)]
    with h5py.File("data.nc", "w") as file:
        file["y"] = Y
        for k, (units, calendar, first) in enumerate(forms):
            file[f"t{k}"] = first + 700 * STEPS
            file[f"t{k}"].attrs.update(units=units, calendar=calendar)
    results = run_job(job("data.nc"))
    assert set(results["inputs/kind"]) == {"date"}
    for found, (units, calendar, first) in zip(results["data/x"].T, forms):
        dates = cftime.num2date(first + 700 * STEPS, units, calendar)
        expected = cftime.date2num(dates, "microseconds since 1970-01-01", calendar) / 86400e6
        np.testing.assert_allclose(found, expected, rtol=1e-15)


def test_new_times_may_have_another_origin_unit_or_format():
    results = run_job(job(write_times(STEPS, "days since 2021-01-05")))
    nanoseconds = np.array(["2021-01-07T12:00:00.000000001", "NaT"], "M8[ns]").astype("i8")
    for path in (write_times([-4, np.nan], "hours since 2021-01-07 16:00", "hours.nc"),
                 write_times(nanoseconds, "nanoseconds since 1970-01-01", "nanoseconds.nc"),
                 save({"time": ["2021-01-07 12:00", "NA"]}, "new.csv")):
        new = printed("predict", results.path, path)
        assert new["time"] == ["2021-01-07T12:00:00", ""]
        assert float(new["mean"][0]) == pytest.approx(4.25, abs=0.02)


@pytest.mark.parametrize("units, attributes, cause", [
    ("days since 2000-01-01", {"calendar": "360_day"}, "calendar '360_day'"),
    ("months since 2000-01-01", {}, "units 'months since 2000-01-01'")])
def test_times_that_are_no_dates_are_refused_by_name(units, attributes, cause):
    assert cause in refused("run", write_config(job(write_times(STEPS, units, **attributes))))


def test_a_point_of_a_growing_netcdf_grid_is_a_table():
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset("data.nc", "w") as file:
        for name, size in {"time": None, "lat": 1, "depth": 2, "lon": 1}.items():
            file.createDimension(name, size)
        file.createVariable("time", "f8", "time")[:] = STEPS
        file["time"].setncatts({"units": "days since 1970-01-03", "bounds": "ends"})
        file.createVariable("ends", "f8", ("time", "depth"))[:] = np.c_[STEPS, STEPS + 1]
        file.createVariable("y", "f8", ("time", "lat", "lon"))[:] = Y
        file.createVariable("wind", "f8", ("lat", "lon", "time"))[0, 0, :] = STEPS % 7
        soil = np.c_[STEPS ** 2, STEPS % 5]
        file.createVariable("soil", "f8", ("time", "lat", "depth", "lon"))[:12, 0, :, 0] = soil
        file.createVariable("rain", "f4", "time")[:11] = STEPS[:11] % 3
    results = run_job(job("data.nc"))
    assert list(results["inputs/input"]) == ["rain", "soil_1", "soil_2", "time", "wind"]
    expected = np.c_[STEPS % 3, soil, STEPS + 2, STEPS % 7]
    np.testing.assert_array_equal(results["data/x"], expected[:11])
    assert "1 row with a missing value: row 12" in results.attrs["notes"]


def test_a_clock_time_is_a_fraction_of_a_day_and_prints_as_a_time():
    results = run_job(job(save({"time": [f"{2 * i}:10" for i in STEPS], "y": Y})))
    np.testing.assert_allclose(results["data/x"][:, 0] * 1440, 120 * STEPS + 10)
    new = printed("predict", results.path, save({"time": ["1:10 PM", "00:00:00"]}, "new.csv"))
    assert new["time"] == ["13:10:00", "00:00:00"]
    assert "from 00:10:00 to 22:10:00" in results.process.stdout
    assert float(new["mean"][0]) == pytest.approx(6.25, abs=0.02)


def test_numbers_are_dates_only_if_every_one_spells_a_date():
    stamps = [202112312300, 202112312330, -9999, 202201010000, 202201010030]
    table = {"when": stamps, "count": [20240101, 20240102, 20240103, 20240132, 20240104]}
    results = run_job(job(save({**table, "y": Y[:5]})))
    assert list(results["inputs/kind"]) == ["date", "number"]
    np.testing.assert_allclose(results["data/x"][:, 0], 18993 + np.arange(-2, 2) / 48, rtol=1e-15)
    with h5py.File("new.h5", "w") as file:
        file.update(when=[202201010015], count=[1])
    assert printed("predict", results.path, "new.h5")["when"] == ["2022-01-01T00:15:00"]


@pytest.mark.parametrize("mark", "./-")
def test_a_month_may_come_before_its_year(mark):
    months = pd.date_range("2009-06-01", periods=12, freq="MS")
    rates = [f"1.{2000 + 7 * i % 12}" for i in STEPS]
    results = run_job(job(save({"month": months.strftime(f"%m{mark}%Y"), "rate": rates, "y": Y})))
    assert list(results["inputs/kind"]) == ["date", "number"]
    np.testing.assert_array_equal(results["data/x"][:, 0], (months - pd.Timestamp(0)).days)
    new = save({"month": [f"10{mark}2010"], "rate": [1.2]}, "new.csv")
    assert printed("predict", results.path, new)["month"] == ["2010-10-01"]


def test_durations_are_read_as_pandas_and_python_print_them():
    spans = pd.to_timedelta(9 * STEPS - 30, "h")
    table = {"pandas": list(map(str, spans)), "python": list(map(str, spans.to_pytimedelta()))}
    for name, texts in table.items():
        results = run_job(job(save({"span": texts, "y": Y})), name=name)
        np.testing.assert_array_equal(results["data/x"][:, 0], (9 * STEPS - 30) / 24)


def test_a_level_is_the_same_in_single_and_double_precision():
    doses = np.tile([0.1, 0.25, 0.3], 4)
    with h5py.File("data.h5", "w") as file:
        file.update(dose=doses.astype("f4"), y=10 * doses + Y / 1000)
    results = run_job(job("data.h5", categories=["dose"]))
    new = printed("predict", results.path, save({"dose": [0.1, float(np.float32(0.3))]}, "new.csv"))
    assert new["dose"] == ["0.1", "0.3"] and new["extrapolated"] == ["0", "0"]
    np.testing.assert_allclose(numbers(new["mean"]), [1, 3], atol=0.02)


def labelled(counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    means = {label: 10 * k for k, label in enumerate(counts)}
    return {"g": labels, "y": [means[label] + i % 2 / 100 for i, label in enumerate(labels)]}


@pytest.mark.parametrize("counts, levels, note", [
    ({"AA": 24, "Aa": 15, "aa": 2}, ["AA", "Aa", "aa"], "are separate levels"),
    ({"1.1": 6, "1.10": 5, "1.9": 3}, ["1.1", "1.10", "1.9"], "are separate levels"),
    ({"north": 1, "North": 5, "b": 3}, ["b", "North"], "'north' and 'North', are one level"),
    ({"7": 60, "007": 6, "8": 3}, ["7", "8"], "'007' and '7', are one level")])
def test_common_spellings_stay_apart_and_a_rare_one_joins(counts, levels, note):
    results = run_job(job(save(labelled(counts)), categories=["g"], duplicates="keep"))
    assert list(results["inputs/levels"]) == levels and note in results.attrs["notes"]
    if len(levels) == len(counts):
        new = printed("predict", results.path, save({"g": list(counts)}, "new.csv"))
        np.testing.assert_allclose(numbers(new["mean"]), [0, 10, 20], atol=0.05)


def test_groups_are_spelled_by_the_same_rule():
    table = labelled({"s1": 3, "S1": 1, "ab": 5, "Ab": 5, "c": 4})
    results = run_job(job(save({**table, "x": range(18)}), replicates=2, inputs=["x"],
                          group_by="g"))
    assert "the 4 groups" in results.attrs["notes"] and "'S1' and 's1'" in results.attrs["notes"]


def test_a_mistyped_level_is_counted():
    results = run_job(job(save(labelled({"north": 3, "south": 3}))))
    found = marlik("predict", results.path, save({"g": ["North", "nroth", "sout"]}, "new.csv"))
    assert "'nroth' in 'g': 2 rows of new.csv, the first at line 3" in found.stderr


def write_enum(names, codes, path, **others):
    with h5py.File(path, "w") as file:
        kind = h5py.enum_dtype({name: code for code, name in enumerate(names)}, "i1")
        file.update(g=np.int8(codes).astype(kind), **others)
    return path


def test_the_members_of_an_enum_never_merge_or_go_missing():
    codes = np.repeat([0, 1, 2, 3, 4, -1], [20, 1, 4, 4, 1, 1])
    write_enum(["AA", "aa", "NA", "1", "1.0"], codes, "data.h5", y=10 * codes + Y[0] * 0.001)
    results = run_job(job("data.h5", duplicates="keep"))
    assert list(results["inputs/levels"]) == ["1", "1.0", "AA", "aa", "NA"]
    assert "1 row with a missing value: row 31" in results.attrs["notes"]
    names = ["aa", "NA", "1.0", "Aa"]
    for path in (write_enum(names, range(4), "new.h5"), save({"g": names}, "new.csv")):
        new = printed("predict", results.path, path)
        np.testing.assert_allclose(numbers(new["mean"][:3]), [10, 20, 40], atol=0.05)
        assert new["extrapolated"] == ["0", "0", "0", "1"]


def test_a_new_member_is_another_spelling_only_if_the_enum_lacks_the_jobs():
    results = run_job(job(save(labelled({"a": 3, "b": 3})), duplicates="keep"))
    new = printed("predict", results.path, write_enum(["A", "B", "b"], range(3), "new.h5"))
    assert new["extrapolated"] == ["0", "1", "0"]
