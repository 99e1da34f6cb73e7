import contextlib
import json
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from bayes_psrl.executor.describe import describe
from models.plain_numpy import prior as plain_prior

SETTINGS = [bp.Episodic(5, 6), bp.Continuing(45)]
WORLDS = envs.RandomMDP(9, 4, reward_sd=0.5)
LEARNERS = {
    "psrl": learners.PSRL(),
    "shared": learners.PSRL(draws="shared"),
    "own prior": learners.PSRL(plain_prior),
    "seeded": learners.SeedSampling(),
    "ucb": learners.UCB(),
}


def run(env=WORLDS, learner=LEARNERS, setting=SETTINGS[0], **options):
    return bp.run(env, learner, setting, progress=False, **options).drop_attrs()


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "replicates"), [([1, 6], 120), (2500, 1)])
def test_threads_change_no_bit(setting, n, replicates):
    one, two = (run(setting=setting, n_agents=n, replicates=replicates, threads=k) for k in (1, 2))
    xr.testing.assert_identical(one, two)


@pytest.mark.parametrize("setting", SETTINGS)
def test_asking_for_more_changes_no_number(setting):
    large = run(setting=setting, n_agents=[1, 4, 30], replicates=40)
    for name, learner in LEARNERS.items():
        small = run(learner={name: learner}, setting=setting, n_agents=4, replicates=3)
        xr.testing.assert_identical(
            small, large.sel(learner=[name], n_agents=[4], replicate=[0, 1, 2])
        )


def test_a_replicate_meets_one_world_and_seeds_differ():
    results = run(n_agents=[1, 3], replicates=4, seed=5)
    for replicate in range(4):
        world = WORLDS.world(replicate, seed=5)
        value = bp.planning.finite_horizon(world, 5).values[0].mean()
        np.testing.assert_allclose(results.optimum.sel(replicate=replicate), value)
    other = run(replicates=4, seed=2**100 + 5)
    assert not np.isin(other.optimum, results.optimum).any()


@pytest.mark.parametrize("setting", [bp.Episodic(3, 1001), bp.Continuing(1), bp.Continuing(70_001)])
def test_results_describe_the_run(setting):
    results = bp.run(WORLDS, learners.PSRL(), setting, n_agents=2, replicates=2, seed=None)
    assert results.regret.dims == ("learner", "n_agents", "replicate", "step")
    assert results.step[-1] == setting.steps
    assert len(results.step) <= 200
    assert not (results.step % (setting.horizon or 1)).any()
    assert json.loads(results.attrs["config"])["env"]["n_states"] == 9
    seed = json.loads(results.attrs["seed"])
    again = bp.run(WORLDS, learners.PSRL(), setting, n_agents=2, replicates=2, seed=seed)
    xr.testing.assert_identical(results, again)


class Faulty:
    def __init__(self, name, spoil):
        self.name, self.spoil = name, spoil

    def condition(self, experience):
        return self

    def sample(self, n, rng):
        draws = {"transitions": np.full((n, 9, 4, 9), 1 / 9), "rewards": np.zeros((n, 9, 4))}
        return draws | {self.name: self.spoil(draws[self.name])}


def at_pair(value):
    def spoil(array):
        array[:, 2, 1] = value
        return array

    return spoil


def psrl(*fault):
    return {"learner": learners.PSRL(Faulty(*fault))}


TRAP = bp.MDP([[[0, 1], [1, 0]], [[0, 1], [0, 1]]], [[0, 1], [0, 0]], initial=[1, 0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"n_agents": 0}, "n_agents must be at least 1"),
        ({"n_agents": [2, 2]}, "each once"),
        ({"n_agents": 2.5}, "n_agents must be an integer"),
        ({"replicates": 0}, "replicates"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"learner": {}}, "at least one"),
        ({"learner": models.Dirichlet()}, r"learners.PSRL\(prior\)"),
        ({"learner": learners.PSRL}, r"PSRL\(\)"),
        ({"learner": learners.PSRL(models.Dirichlet())}, 'draws no "rewards"'),
        ({"learner": learners.PSRL(models.Dirichlet(np.ones((3, 2, 3))))}, r"\(3, 2\).*\(9, 4\)"),
        ({"env": "RiverSwim"}, "env must be"),
        ({"setting": 100}, "setting must be"),
        ({"env": TRAP, "setting": SETTINGS[1]}, "gain depends on the start state"),
        (psrl("transitions", at_pair(0.2)), r"Faulty.sample.*sum of a row.*\(2, 1\)"),
        (psrl("transitions", at_pair([-1, 2, *[0] * 7])), r"negative.*\(2, 1\)"),
        (psrl("transitions", at_pair(np.nan)), r"NaN.*\(2, 1\)"),
        (psrl("rewards", at_pair(np.inf)), r"rewards must be finite.*\(2, 1\)"),
        (psrl("rewards", lambda array: array[0]), r'"rewards" of shape \(9, 4\)'),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        run(**change)


def test_a_drawn_row_of_a_forbidden_pair_may_hold_anything():
    world, allowed = WORLDS.sample(0), at_pair(False)(np.ones((1, 9, 4), bool))[0]
    masked = bp.MDP(world.transitions, world.rewards, allowed=allowed)
    assert np.isfinite(
        run(masked, **psrl("transitions", at_pair(np.nan)), replicates=3).regret
    ).all()


def test_importing_loads_nothing_heavy():
    code = "import sys, bayes_psrl; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pymc", "arviz", "matplotlib", "nutpie", "scipy.stats"} & set(loaded)


ENDLESS = """
import bayes_psrl as bp
job = bp.envs.RandomMDP(20, 10), bp.learners.PSRL()
bp.run(*job, bp.Continuing(10), progress=False)
bp.run(*job, bp.{setting}, n_agents=1000, replicates={replicates}, threads=2)
"""


@pytest.mark.parametrize(
    ("setting", "replicates"), [("Episodic(75, 10**7)", 1), ("Continuing(10**9)", 50)]
)
def test_long_work_shows_a_bar_and_stops_on_ctrl_c(setting, replicates):
    code = ENDLESS.format(setting=setting, replicates=replicates)
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        try:
            shown = b""
            while b"steps/s" not in shown:
                assert process.poll() is None, shown
                shown += process.stderr.read1()
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]  # the run takes days
        finally:
            process.kill()


def test_changing_one_runs_results_changes_no_other():
    def go():
        return bp.run(envs.RandomMDP(3, 2), learners.PSRL(), bp.Episodic(3, 4), replicates=3)

    earlier, changed = go(), go()
    pristine = pickle.loads(pickle.dumps(earlier))  # a deep copy would share its coordinates
    changed.regret.mean("replicate").squeeze().to_series().index.name = "Time step"
    for name, variable in changed.variables.items():
        variable.attrs["units"] = variable.encoding["source"] = "mine"
        if name in changed.dims:
            changed.get_index(name).name = "mine"
            with contextlib.suppress(ValueError):  # read-only, as pandas 3 makes every index
                variable.values[...] = 0
        else:
            variable.values[...] = 0
    for other in earlier, go():
        assert other.identical(pristine)
        assert other.regret.to_dataframe().index.names == list(other.regret.dims)
        assert not any(variable.encoding for variable in other.variables.values())


def test_a_prior_is_described_in_full_after_it_was_met_deep_in_a_learner():
    prior = nested = models.Independent(models.Dirichlet(2), models.Normal(3))
    for _ in range(11):
        nested = [nested]
    describe(nested)
    assert describe(prior)["parts"][0] == {"type": "Dirichlet", "alpha": 2}
