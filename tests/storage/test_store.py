"""A store resumes, extends and survives damage."""

import errno
import json
import os
import shutil
import traceback

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_psrl as bp
from bayes_psrl.executor import shelf
from bayes_psrl.learners import PSRL
from tests.storage.cases import (
    BUILT_IN,
    DATA,
    Plain,
    assert_same_numbers,
    blocks,
    run,
    snapshot,
    stored_replicates,
)  # fmt: skip


def test_a_finished_store_plays_and_writes_nothing(tmp_path, played):
    first, files = run(store=tmp_path), snapshot(tmp_path)
    played.clear()
    xr.testing.assert_identical(run(store=tmp_path), first)
    assert (played, snapshot(tmp_path)) == ([], files)
    xr.testing.assert_identical(first, run())


def test_it_extends_by_replicates_team_sizes_and_learners(tmp_path, played):
    run({"psrl": PSRL()}, n_agents=3, replicates=10, store=tmp_path)
    played.clear()
    run({"psrl": PSRL()}, store=tmp_path)
    assert sorted(played) == [*((1, i) for i in range(12)), (3, 10), (3, 11)]
    played.clear()
    extended = run(store=tmp_path)
    assert len(played) == 2 * 12
    xr.testing.assert_identical(extended, run())


@settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 2), st.integers(0, 9)), max_size=3))
def test_any_history_gives_the_same_numbers(tmp_path_factory, history):
    store, options = tmp_path_factory.mktemp("store"), {"setting": bp.Continuing(20)}
    team = {"own": PSRL(Plain()), "psrl": PSRL()}
    whole = run(team, n_agents=2, replicates=30, **options)
    for replicates, threads, lost in history:
        part = run(team, n_agents=2, replicates=replicates, threads=threads, store=store, **options)
        assert_same_numbers(part, whole.isel(replicate=slice(replicates)))
        blocks(store)[lost % len(blocks(store))].unlink()


def test_one_large_team_on_two_threads(tmp_path):
    options = {"n_agents": 5000, "replicates": 1}
    assert_same_numbers(run(store=tmp_path, threads=2, **options), run(**options))


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:300] + bytes([b[300] ^ 1]) + b[301:]],
    ids=["truncated", "empty", "one bit"],
)
def test_a_damaged_block_is_played_again(tmp_path, played, damage):
    first, block = run(store=tmp_path), blocks(tmp_path)[0]
    block.write_bytes(damage(block.read_bytes()))
    played.clear()
    xr.testing.assert_identical(run(store=tmp_path), first)
    assert len(played) == 12
    assert stored_replicates(tmp_path) == 4 * 12


@pytest.mark.parametrize("writes", range(5))
def test_a_failed_write_is_raised_and_harms_nothing(tmp_path, monkeypatch, writes):
    left = iter(range(writes))

    def filling_up(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", filling_up)
        run(store=tmp_path)
    assert not list(tmp_path.rglob("*.tmp"))
    xr.testing.assert_identical(run(store=tmp_path), run())


class Flaky(Plain):
    calls_left = -1

    def sample(self, n, rng):
        if Flaky.calls_left == 0:
            raise ZeroDivisionError("in the user's prior")
        Flaky.calls_left -= 1
        return super().sample(n, rng)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_in_a_prior_surfaces_and_finished_blocks_are_kept(tmp_path, played, threads):
    options = {"n_agents": 2, "replicates": 40, "store": tmp_path}
    Flaky.calls_left = 150
    with pytest.raises(ZeroDivisionError) as error:
        run(PSRL(Flaky()), threads=threads, **options)
    assert traceback.extract_tb(error.tb)[-1].name == "sample"
    Flaky.calls_left, kept = -1, stored_replicates(tmp_path)
    played.clear()
    resumed = run(PSRL(Flaky()), **options)
    assert kept >= 3 and len(played) == 40 - kept
    assert_same_numbers(resumed, run(PSRL(Plain()), n_agents=2, replicates=40))


def test_a_prior_that_never_worked_can_be_mended_under_its_name(tmp_path):
    with pytest.raises(TypeError):
        run(PSRL(Plain("one")), store=tmp_path)
    assert_same_numbers(run(PSRL(Plain()), store=tmp_path), run(PSRL(Plain())))


def test_diagnostics_are_kept_where_they_were_reported(tmp_path):
    class Sampler(Plain):
        def sample_with_diagnostics(self, n, rng):
            return self.sample(n, rng), {"max_rhat": 1.5} if rng.random() < 0.05 else {}

    team = {"mcmc": PSRL(Sampler()), "psrl": PSRL()}
    assert 0 < run(team, replicates=30).diagnostic_max_rhat.count() < 60
    for replicates in (30, 30, 1):
        stored = run(team, replicates=replicates, store=tmp_path)
        assert_same_numbers(stored, run(team, replicates=replicates))


def test_quick_blocks_share_files(tmp_path):
    run(PSRL(Plain()), setting=bp.Episodic(1, 1), n_agents=1, replicates=2000, store=tmp_path)
    assert stored_replicates(tmp_path) == 2000
    assert len(blocks(tmp_path)) < 40


def test_learners_may_have_any_names(tmp_path, played):
    names = ["../up", "a", "A", "", "x" * 999, "a\0/π\udc80", "format"]
    team = {name: PSRL(bp.models.Independent(bp.models.Dirichlet(1 + i), bp.models.Normal()))
            for i, name in enumerate(names)}  # fmt: skip
    first = run(team, store=tmp_path / "store")
    played.clear()
    xr.testing.assert_identical(run(team, store=tmp_path / "store"), first)
    assert (played, os.listdir(tmp_path)) == ([], ["store"])


def test_a_fresh_seed_is_kept_for_the_next_run(tmp_path):
    xr.testing.assert_identical(run(seed=None, store=tmp_path), run(seed=None, store=tmp_path))


def test_what_is_no_store_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match=r"not a store.*thesis\.tex"):
        run(store=tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        run(store=tmp_path / "thesis.tex")
    with pytest.raises(NotADirectoryError):
        run(store=tmp_path / "thesis.tex" / "store")
    with pytest.raises(TypeError, match="path of a folder"):
        run(store=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("text", "message"), [("{", "is damaged"), (json.dumps({"format": 2}), "format version 2")]
)
def test_an_unreadable_manifest_is_not_replaced(tmp_path, text, message):
    run(store=tmp_path)
    (tmp_path / shelf.MANIFEST).write_text(text)
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match=message):
        run(store=tmp_path)
    assert snapshot(tmp_path) == before


def test_format_1_stays_readable(tmp_path):
    store = shutil.copytree(DATA / "store-format-1", tmp_path / "store")
    (block,) = shelf.Shelf(store).blocks([("psrl", 2)])["psrl", 2]
    saved = bp.load(DATA / "results-format-1.nc")
    assert block.replicates == range(3)
    np.testing.assert_array_equal(block.read()["regret"], saved.regret[0, 0])
    options = {"setting": bp.Episodic(3, 2), "n_agents": 2, "store": store}
    with pytest.raises(ValueError, match="different learner 'psrl'"):
        run({"psrl": PSRL(draws="shared")}, **options)
    run({"new": BUILT_IN["ucb"]}, **options)
    assert shelf.Shelf(store).manifest()["learners"].keys() == {"psrl", "new"}
