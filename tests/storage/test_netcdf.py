"""bp.save and bp.load."""

import errno
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_psrl as bp
from tests.storage.cases import BUILT_IN, DATA, run


@pytest.fixture(scope="module")
def results():
    return run(seed=2**127 + 1, replicates=4)


def through(dataset, folder):
    bp.save(dataset, folder / "results.nc")
    return bp.load(folder / "results.nc")


def test_a_folder_is_not_taken_for_a_file(tmp_path):
    with pytest.raises(IsADirectoryError, match=r"store, call bp\.run"):
        bp.load(tmp_path)


def assert_exact(loaded, dataset):
    xr.testing.assert_identical(loaded, dataset)
    for name, variable in dataset.variables.items():
        assert loaded[name].to_numpy().dtype == variable.to_numpy().dtype, name


SHAPES = {
    "whole": lambda r: r,
    "one learner": lambda r: r.sel(learner="ucb"),
    "one number": lambda r: r.isel(learner=0, n_agents=1, replicate=2, step=-1),
    "strided": lambda r: r.isel(replicate=slice(None, None, -2)),
    "empty": lambda r: r.isel(replicate=[], learner=[]),
    "reduced": lambda r: r.mean("replicate", keep_attrs=True),
    "stacked": lambda r: r.stack(cell=("learner", "n_agents")),
    "along a new axis": lambda r: xr.concat([r, r], xr.DataArray(["a", "bc"], dims="world")),
    "with gaps": lambda r: xr.merge(
        [r.isel(learner=[0], n_agents=[0]), r.isel(learner=[1], n_agents=[1])],
        join="outer",
        compat="no_conflicts",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_slices_and_joins_come_back_exactly(results, shape, tmp_path):
    dataset = SHAPES[shape](results)
    assert_exact(through(dataset, tmp_path), dataset)


def test_what_was_loaded_can_be_changed_and_saved_over_its_file(results, tmp_path):
    loaded = through(results, tmp_path).assign_coords(learner=["a far longer name", "b"])
    assert_exact(through(loaded, tmp_path), loaded)


def test_xarray_opens_the_file_by_itself(results, tmp_path):
    bp.save(results, tmp_path / "new" / "results.nc")
    plain = xr.load_dataset(tmp_path / "new" / "results.nc")
    xr.testing.assert_equal(plain, results)
    assert plain.attrs == results.attrs | {
        "bayes_psrl_format": 1,
        "bayes_psrl_exact": plain.attrs["bayes_psrl_exact"],
    }


@pytest.mark.parametrize("name", ["<b>$x_1$ & 50%", "", " ", "a/../b\n", "π🙂", "a\0b", "\udc80"])
def test_a_learner_may_have_any_name(name, tmp_path):
    results = run({name: BUILT_IN["psrl"], "other": BUILT_IN["ucb"]}, replicates=2)
    assert_exact(through(results, tmp_path), results)


ODD = {
    "none": None, "yes": True, "seed": 2**128 - 1, "nan": float("nan"), "zero": -0.0, "empty": "",
    "one": [1], "tuple": (1, "a"), "dict": {1: {"tuple": [None]}}, "json": "null", "set": {3},
    "single": np.float32(0.1), "array": np.eye(2, dtype=np.int8), "flag": np.True_, "raw": b"\0",
    "when": np.datetime64("2022-11-28T01:02:03.000000004"), "path": Path("a/b"),
    "units": "days since 2000-01-01", "scale_factor": 2, "_FillValue": 0, "coordinates": "step",
    "a/b": 1j, 7: "seven", "bayes_psrl_format": 99, "long": "x" * 10**5,
}  # fmt: skip


def test_odd_attributes_come_back_with_their_types(results, tmp_path):
    odd = results.assign_attrs(ODD).assign(rounds=results.rounds.assign_attrs(ODD))
    loaded = through(odd, tmp_path)
    xr.testing.assert_equal(loaded, odd)
    for attrs in (loaded.attrs, loaded.rounds.attrs):
        assert {name: repr(attrs[name]) for name in ODD} == {k: repr(x) for k, x in ODD.items()}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=10, deadline=None, database=None)
@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_generated_attributes_come_back(tmp_path_factory, attrs):
    loaded = through(xr.Dataset(attrs=attrs), tmp_path_factory.getbasetemp())
    assert repr(sorted(loaded.attrs.items())) == repr(sorted(attrs.items()))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(results, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "results.nc"
    bp.save(results, path)
    with pytest.raises(TypeError, match="cannot save <object"):
        bp.save(results.assign_attrs(note=object()), path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        bp.save(results.isel(step=0), path)
    assert list(tmp_path.iterdir()) == [path]
    assert_exact(bp.load(path), results)


def test_bad_files_and_arguments_are_named(results, tmp_path):
    path = tmp_path / "results.nc"
    with pytest.raises(FileNotFoundError):
        bp.load(path)
    with pytest.raises(TypeError, match="Dataset first"):
        bp.save(path, results)
    with pytest.raises(ValueError, match="not a file"):
        bp.save(results, tmp_path)
    bp.save(results, path)
    with h5py.File(path, "a") as file:
        file.attrs["bayes_psrl_format"] = 2
    with pytest.raises(ValueError, match="format version 2"):
        bp.load(path)
    for content in (path.read_bytes()[:5000], b"", b"state,action\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"results\.nc is not a netCDF-4 file, or is damaged"):
            bp.load(path)
    xr.Dataset({"rain": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="holds no results"):
        bp.load(path)


def test_format_1_stays_readable():
    old = bp.load(DATA / "results-format-1.nc")
    assert dict(old.regret.sizes) == {"learner": 1, "n_agents": 1, "replicate": 3, "step": 2}
    assert (old.learner.item(), old.attrs["note"]) == ("psrl", {"kept": (None, True)})
    assert old.rounds.values.tolist() == [[[2, 2, 2]]]
    assert bp.summary(old)["replicates"].item() == 3
