import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from bayes_psrl.analysis import compare, scaling, summary


def test_summary_of_known_values(planted):
    row = summary(planted([[np.arange(1, 11)]]), tail=0.25).loc[("a", 1)]
    assert row["replicates"] == 10
    assert row["mean"] == row["q50"] == 5.5
    assert row["sd"] == pytest.approx(np.sqrt(110 / 12))
    assert row["se"] == pytest.approx(np.sqrt(11 / 12))
    assert row["cvar"] == pytest.approx((10 + 9 + 8 / 2) / 2.5)


def test_outcomes_are_told_apart_from_the_mean(planted):
    exponential = stats.expon.ppf((np.arange(4000) + 0.5) / 4000)
    row = summary(planted([[exponential]])).iloc[0]
    assert [row["hdi_lb"], row["hdi_ub"]] == pytest.approx([0, np.log(20)], abs=0.01)
    assert row["cvar"] == pytest.approx(1 + np.log(20), abs=0.01)
    assert row["mean_ub"] - row["mean_lb"] == pytest.approx(2 * 1.96 / np.sqrt(4000), rel=0.1)


def test_interval_agrees_with_scipys_bootstrap_of_t(planted):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=60)

    def t(sample, axis):
        return (sample.mean(axis) - x.mean()) / stats.sem(sample, axis)

    resampled = stats.bootstrap([x], t, method="percentile", n_resamples=50_000, rng=rng)
    upper = summary(planted([[x]])).iloc[0]["mean_ub"]
    beyond = np.mean(resampled.bootstrap_distribution < (x.mean() - upper) / stats.sem(x))
    assert beyond == pytest.approx(0.025, abs=4 * np.sqrt(0.025 * 0.975 / 2000))


def test_total_and_step(noisy):
    results = noisy()
    final = summary(results)["mean"]
    assert summary(results, step=10)["mean"].to_numpy() == pytest.approx(final / 2)
    total = summary(results, total=True)["mean"]
    assert total.to_numpy() == pytest.approx(final * final.index.get_level_values("n_agents"))


@pytest.mark.parametrize("tabulate", [summary, compare, scaling])
def test_tables_are_deterministic_and_one_replicate_gives_no_interval(noisy, tabulate):
    results = noisy()
    pd.testing.assert_frame_equal(tabulate(results), tabulate(results), check_exact=True)
    ends = tabulate(results.isel(replicate=0)).filter(regex="_[lu]b$")
    assert ends.size and ends.isna().all(axis=None)


@pytest.mark.parametrize("value", [0.0, 0.1, -3.0])
def test_identical_replicates_give_no_interval(planted, value):
    results = planted(np.full((2, 3, 7), value))
    assert summary(results)["mean"].to_numpy() == pytest.approx(value)
    assert summary(results)[["mean_lb", "mean_ub"]].isna().all(axis=None)
    assert compare(results)[["difference_lb", "ratio_lb"]].isna().all(axis=None)
    assert (compare(results)["p_better"] == 0.5).all()
    assert scaling(results).filter(regex="_lb$|floor").isna().all(axis=None)


def test_a_rare_event_gets_a_finite_interval_that_holds_the_exact_one(planted):
    row = summary(planted([[np.arange(50) == 0]])).iloc[0]
    exact = stats.binomtest(1, 50).proportion_ci()
    assert row["mean_lb"] <= exact.low < exact.high <= row["mean_ub"] < 1


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 6).flatmap(lambda r: arrays(int, (2, 3, r), elements=st.integers(-3, 9))))
@pytest.mark.filterwarnings("error")
def test_any_regret_gives_ordered_intervals(planted, final):
    for table in (tabulate(planted(final)) for tabulate in (summary, compare, scaling)):
        assert not np.isinf(table).any(axis=None)
        for name in table.columns[[f"{name}_lb" in table for name in table]]:
            assert not (table[f"{name}_lb"] > table[name]).any()
            assert not (table[f"{name}_ub"] < table[name]).any()


def test_pairing_removes_the_world(planted):
    rng = np.random.default_rng(0)
    worlds, luck = rng.uniform(100, 1000, 40), rng.normal(1, 1, 40)
    results = planted([[worlds], [worlds + luck]])
    row = compare(results).loc[("a", "b", 1)]
    assert row["difference"] == pytest.approx(-luck.mean())
    assert row["ratio"] == pytest.approx(worlds.mean() / (worlds + luck).mean())
    assert row["difference_ub"] - row["difference_lb"] < 5 * stats.sem(luck)
    wins = stats.binomtest(int((luck > 0).sum()), 40)
    assert row.filter(like="p_better").tolist() == pytest.approx(
        [wins.statistic, *wins.proportion_ci()]
    )
    mirror = compare(results, baseline="a").loc[("b", "a", 1)]
    assert mirror["difference_lb"] == pytest.approx(-row["difference_ub"])
    assert mirror["ratio_lb"] == pytest.approx(1 / row["ratio_ub"])


def test_no_interval_for_a_ratio_whose_denominator_may_be_zero(planted):
    row = compare(planted([[[5, 6, 7, 8]], [[-4, 5, -2, 3]]])).iloc[0]
    assert row["ratio"] == 13 and np.isnan(row["ratio_ub"])


@pytest.mark.parametrize("exponent", [-1.0, -0.5, 0.0, 0.3])
def test_scaling_recovers_a_power_law_whatever_the_worlds(planted, exponent):
    n, worlds = np.array([1, 3, 10, 100]), np.random.default_rng(0).lognormal(size=20)
    results = planted([np.outer(n**exponent, worlds)], n_agents=n.tolist())
    row = scaling(results).loc["a"]
    assert row.filter(regex="^exponent").to_numpy() == pytest.approx(exponent, abs=1e-9)
    assert row.filter(like="time_exponent").to_numpy() == pytest.approx(0.5)
    assert row["speedup"] == pytest.approx(100**-exponent)
    assert np.isnan(row["floor"])
    assert scaling(results, per_n=True)["speedup"].to_numpy() == pytest.approx(1 / n**exponent)
    assert np.isnan(scaling(results.sel(n_agents=[3, 10])).loc["a", "speedup"])


@pytest.mark.parametrize(("floor", "exponent"), [(10, -0.5), (0.5, -1), (200, -0.3)])
@pytest.mark.parametrize("n", [[100, 1, 10], [2, 4, 8, 16, 64]])
def test_scaling_recovers_a_floor(planted, floor, exponent, n):
    means = floor + 80 * np.power(n, float(exponent))
    row = scaling(planted([np.outer(means, np.linspace(0.5, 1.5, 21))], n_agents=n)).loc["a"]
    assert [row["floor"], row["excess_exponent"]] == pytest.approx([floor, exponent], rel=1e-4)
    assert row["floor_lb"] < floor < row["floor_ub"]


@pytest.mark.parametrize(
    ("tabulate", "options", "message"),
    [
        (summary, {"prob": 95}, "prob"),
        (summary, {"tail": 0}, "tail"),
        (summary, {"quantiles": [5]}, "quantiles"),
        (summary, {"step": 15}, "step 15"),
        (scaling, {"variable": "reward"}, "'reward'"),
        (compare, {"baseline": "c"}, "'c'"),
    ],
)
def test_bad_arguments_are_named(noisy, tabulate, options, message):
    with pytest.raises(ValueError, match=message):
        tabulate(noisy(), **options)


def test_a_large_summary_takes_seconds_and_little_memory(planted):
    final = np.random.default_rng(0).gamma(2, size=(5, 10, 10_000))
    results = planted(final, steps=range(1, 41))
    tracemalloc.start()
    start = time.process_time()
    table = summary(results)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table["mean"].to_numpy() == pytest.approx(final.mean(axis=-1).ravel())
    assert seconds < 10 and peak < results.nbytes / 3
