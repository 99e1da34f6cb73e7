"""Stores under real processes: killed, side by side, and with workers of their own."""

import random
import time

import pytest
import xarray as xr

import bayes_psrl as bp
from tests.storage import sweep
from tests.storage.cases import blocks, finish, start, stored_replicates


def kill_and_resume(folder, kills, replicates):
    out, store, moments = folder / "out.nc", folder / "store", random.Random(0)
    for _ in range(kills):
        before, process = len(blocks(store)), start(sweep.__file__, out, replicates, store)
        while len(blocks(store)) == before and process.poll() is None:
            time.sleep(0.005)
        time.sleep(moments.uniform(0, 0.15))
        process.kill()
        assert not process.communicate()[1]
    assert 0 < stored_replicates(store) < 4 * replicates
    finish(start(sweep.__file__, out, replicates, store))
    assert stored_replicates(store) == 4 * replicates
    xr.testing.assert_identical(bp.load(out), sweep.sweep(replicates))


def test_sigkill_loses_nothing(tmp_path):
    kill_and_resume(tmp_path, kills=1, replicates=30)


@pytest.mark.slow
def test_sigkill_again_and_again(tmp_path):
    kill_and_resume(tmp_path, kills=6, replicates=150)


def test_two_processes_share_a_store(tmp_path):
    store = tmp_path / "store"
    other = start(sweep.__file__, tmp_path / "out.nc", 25, store)
    while not blocks(store) and other.poll() is None:
        time.sleep(0.005)
    ours = sweep.sweep(30, store=store)
    finish(other)
    alone = sweep.sweep(30)
    xr.testing.assert_identical(ours, alone)
    xr.testing.assert_equal(bp.load(tmp_path / "out.nc"), alone.isel(replicate=slice(25)))
    xr.testing.assert_identical(sweep.sweep(30, store=store), alone)


@pytest.mark.parametrize("method", ["spawn", pytest.param("forkserver", marks=pytest.mark.slow)])
def test_a_prior_from_main_reaches_a_process_pool(tmp_path, method):
    finish(start(sweep.__file__, tmp_path / "out.nc", 4, tmp_path / "store", method))
    xr.testing.assert_identical(bp.load(tmp_path / "out.nc"), sweep.sweep(4))
