import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayes_psrl.analysis import compare, plot_regret, report, scaling, summary


def concat(runs, dim):
    return xr.concat(runs, dim, data_vars="all", join="outer")


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("where", [{"learner": "b"}, {"n_agents": 4}, {"step": 20}])
def test_a_slice_gives_the_rows_of_the_whole(noisy, where, drop):
    results = noisy()
    whole = summary(results, step=where.get("step"))
    expected = whole.loc[(where.get("learner", slice(None)), where.get("n_agents", slice(None))), :]
    part = results.sel(where, drop=drop)
    assert summary(part).to_numpy() == pytest.approx(expected.to_numpy())
    assert len(scaling(part)) == len(expected.index.unique("learner"))
    if "learner" in where:
        with pytest.raises(ValueError, match="two learners"):
            compare(part)
    else:
        assert len(compare(part)) == len(expected) / 2


def test_order_and_attrs_do_not_matter(noisy):
    results = noisy()
    shuffled = results.isel(n_agents=[2, 0, 1], step=[3, 0, 2, 1]).transpose().drop_attrs()
    for tabulate in (summary, compare, scaling):
        pd.testing.assert_frame_equal(tabulate(shuffled), tabulate(results))


def test_ragged_runs_use_what_each_cell_has(noisy):
    results = noisy()
    a = results.sel(learner=["a"], n_agents=[1, 4])
    b = results.sel(learner=["b"], n_agents=[4, 16], replicate=range(12))
    merged = xr.merge([a, b], join="outer", compat="no_conflicts")
    common = results.sel(n_agents=[4], replicate=range(12))
    for joined in (merged, concat([a, b], "learner")):
        pd.testing.assert_frame_equal(summary(joined), pd.concat([summary(a), summary(b)]))
        pd.testing.assert_frame_equal(scaling(joined), pd.concat([scaling(a), scaling(b)]))
        pd.testing.assert_frame_equal(compare(joined), compare(common))


def test_runs_with_different_seeds_pool(noisy):
    joined = concat([noisy(seed=0), noisy(seed=1)], "replicate")
    for tabulate in (summary, compare, scaling):
        assert (tabulate(joined)["replicates"] == 60).all()
    assert (summary(joined.drop_vars("optimum"))["replicates"] == 60).all()


def test_copies_of_replicates_are_refused(noisy):
    results = noisy()
    joined = concat([results, results.isel(replicate=slice(5))], "replicate")
    relabelled = joined.assign_coords(replicate=range(35))
    for copied in (joined, joined.drop_vars("optimum"), relabelled):
        with pytest.raises(ValueError, match="duplicate"):
            summary(copied)
    pd.testing.assert_frame_equal(summary(joined.drop_duplicates("replicate")), summary(results))


def test_chance_ties_in_few_worlds_are_no_copies(planted):
    results = planted([[[0, 1, 0, 1, 1, 0]]]).assign(optimum=("replicate", [0, 1, 0, 1, 1, 0]))
    assert summary(results).iloc[0]["replicates"] == 6


def test_different_worlds_are_never_paired(noisy, tmp_path):
    joined = concat([noisy(["a"], [1]), noisy(["b"], [1], seed=1)], "learner")
    with pytest.raises(ValueError, match="different worlds"):
        compare(joined)
    with pytest.raises(ValueError, match="different worlds"):
        scaling(concat([noisy(n_agents=[1]), noisy(n_agents=[2], seed=1)], "n_agents"))
    with pytest.warns(UserWarning, match="comparison.*different worlds"):
        written = {path.stem for path in report(joined, tmp_path)}
    assert "summary" in written and "comparison" not in written


def test_runs_of_different_lengths_need_a_common_step(noisy):
    short, long = noisy(["a"], steps=(10, 20)), noisy(["b"], steps=(5, 20, 35))
    joined = concat([short, long], "learner")
    with pytest.raises(ValueError, match=r"'a'.*step 35"):
        summary(joined)
    expected = pd.concat([summary(short), summary(long, step=20)])
    pd.testing.assert_frame_equal(summary(joined, step=20), expected)
    lines = plot_regret(joined.sel(n_agents=1)).lines
    assert [line.get_xdata().tolist() for line in lines] == [[10, 20], [5, 20, 35]]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r: concat([r, r], "learner"), "'a' appears twice"),
        (lambda r: concat([r, r], "seed"), "unknown dimensions"),
        (lambda r: r.isel(replicate=[]), "empty along replicate"),
        (lambda r: r.drop_vars("n_agents"), "lost its coordinate"),
        (lambda r: r.sel(n_agents=4, drop=True), "needs the n_agents"),
        (lambda r: r * np.nan, "no values"),
        (lambda r: r * np.inf, "infinite"),
    ],
)
def test_unreadable_results_are_refused(noisy, spoil, message):
    with pytest.raises(ValueError, match=message):
        summary(spoil(noisy()), total=True)
