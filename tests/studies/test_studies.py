"""Each script in analysis/ runs small, writes its files, and finds what the docs say it does."""

import itertools
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

import bayes_psrl as bp
from bayes_psrl import envs

FOLDER = Path(__file__).parents[2] / "analysis"


@pytest.fixture(autouse=True)
def as_a_script(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(monkeypatch):
    def exit_code(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
        return ended.value.code

    return exit_code


@pytest.fixture
def study(command):
    def table(name, replicates, levels=1):
        assert command(name, "--replicates", replicates) == 0
        assert imread(f"results/{name}.png").std() > 0
        assert Path(f"results/{name}.pdf").read_bytes().startswith(b"%PDF")
        return pd.read_csv(f"results/{name}.csv", index_col=list(range(levels))).sort_index()

    return table


def test_chen_is_within_the_noise_of_both_runs(study):
    table = study("chen", 10)  # the size of theirs, so ours is no noisier
    assert (abs(table["mean"] - table["published"]) < 4 * 2**0.5 * table["published_se"]).all()
    assert (table["mean"] < table["against_optimum"]).all()


@pytest.mark.slow
def test_chen_is_within_15_percent(study):
    table = study("chen", 200)
    assert table["mean"].to_numpy() == pytest.approx([0.278, 0.097, 0.041, 0.038], rel=0.15)


def test_the_yardstick_matches_an_enumeration_of_paths():
    chen, world = runpy.run_path(str(FOLDER / "chen.py")), envs.RandomMDP(3, 2).sample(0)
    policy = bp.planning.discounted(world, 0.99).policy
    paths = np.array(list(itertools.product(range(3), repeat=4)))
    moves = world.transitions[paths[:, :-1], policy[paths[:, :-1]], paths[:, 1:]]
    chances, returns = moves.prod(1) / 3, world.rewards[paths, policy[paths]].sum(1)
    mean = chances @ returns
    assert chen["yardstick"](world, 4) == pytest.approx((mean, chances @ (returns - mean) ** 2))


def test_osband(study):
    table = study("osband", 4, levels=2)
    for setting in ("episodic", "continuing"):
        psrl, ucrl2 = table.loc[setting, "PSRL"], table.loc[setting, "UCRL2"]
        assert abs(psrl["mean"] - psrl["published"]) < 0.2 * ucrl2["published"]
        assert ucrl2["mean"] > 5 * psrl["mean"]


def test_seed_sampling_goes_under_the_floor(study):
    table = study("scaling", 2, levels=3)
    assert (table["mean"] >= table["first_episode"]).all()
    for _, largest in table.xs(300, level="n_agents").groupby("setting"):
        psrl, seeded = largest.itertuples()
        assert seeded.mean < psrl.first_episode / 2
        assert seeded.exponent < psrl.exponent


def test_a_confident_wrong_prior_costs_regret(study):
    table = study("wrong_prior", 8, levels=2)
    assert table.loc[["alpha = 0.1", "mean = 0", "sd = 1"], "ratio"].eq(1).all()
    assert table.loc["sd = 0.1", "ratio"].gt(1).all()


def test_bayesian_regret_lies_under_the_bounds(study):
    table = study("bayesian_regret", 6, levels=2)
    for _, rows in table.groupby("setting"):
        rows = rows.droplevel("setting")
        limits = rows.filter(like="Theorem", axis=0).filter(like="n = ")
        assert (limits.min() > rows.loc["mean", limits.columns]).all()
        assert rows.loc["mean", "exponent"] < -0.4


def test_epochs_lie_under_their_bound(study):
    table = study("epochs", 4, levels=2)
    assert table.loc[("PSRL", 1), "bound"] == pytest.approx(50 * np.log2(8 * 2000 / 50))
    assert table["max"].between(table["mean"], table["bound"]).all()


def test_optimism_matches_its_closed_forms(study):
    trials = 2000
    table = study("optimism", trials, levels=3)["chance"]

    def assert_near(found, chance):
        assert stats.binomtest(round(found * trials), trials, chance).pvalue > 1e-5

    for S, found in table["1/S", "Simple, N = 5"].items():  # all mass on one random state
        assert_near(found, 1 / S)
    for S, found in table["0.9", "Default Dirichlet, N = 10"].items():  # a Beta given the count
        k = np.arange(11)
        assert_near(found, stats.binom.pmf(k, 10, 0.9) @ stats.beta.sf(0.9, k + 1, 9 - k + S))


def test_the_worst_deviation_grows_as_the_root_of_the_states(study):
    table = study("concentration", 1000)
    # Z has a standard deviation of at most 0.31/√N, and the formula is good to 0.005.
    expected = np.sqrt((table.index - 1) / (2 * np.pi))
    assert table["mean"].to_numpy() == pytest.approx(expected, abs=4 * 0.31 / 1000**0.5 + 0.005)
    assert table.loc[256, "exceeded"] == 1 and table["fixed_exceeded"].max() < 0.05


def test_options(command, capsys):
    for folder, seed in [("a/b", 1), ("c", 1), ("d", 2)]:
        assert command("concentration", "--replicates", 9, "--out", folder, "--seed", seed) == 0
    first, same, other = (Path(f, "concentration.csv").read_text() for f in ("a/b", "c", "d"))
    assert first == same != other
    for option, value in [("--replicates", 1), ("--out", "c/concentration.csv/inside")]:
        assert command("concentration", option, value) == 2
        assert option in capsys.readouterr().err
    assert not Path("results").exists()
