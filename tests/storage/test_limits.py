"""What cannot fit is refused at once; what can is not."""

import tracemalloc

import pytest

import bayes_psrl as bp
from bayes_psrl import envs, models
from bayes_psrl.executor import limits
from bayes_psrl.executor.run import _jobs
from bayes_psrl.learners import PSRL, UCB
from tests.storage.cases import Plain, run


class KeepsRows(Plain):
    needs_rows = True


class Sampler(Plain):
    def sample_with_diagnostics(self, n, rng):
        return self.sample(n, rng), {}


@pytest.fixture(autouse=True)
def two_gigabytes(monkeypatch):
    monkeypatch.setattr(limits, "machine_bytes", lambda: 2 * 10**9)


NOISY = bp.MDP([[[1]]], [[0]], noise=lambda state, action, rng: rng.normal(state))
TOO_LARGE = {
    "10,000 states and 100 actions": {"env": envs.RandomMDP(10_000, 100)},
    "horizon": {"env": envs.RandomMDP(50, 50), "setting": bp.Episodic(10**6, 1)},
    "the results: reduce the replicates": {"replicates": 10**8},
    "raw steps of one round": {"env": NOISY, "n_agents": 10**6, "setting": bp.Episodic(1000, 1)},
    "raw rows": {"team": PSRL(KeepsRows()), "setting": bp.Continuing(10**9)},
    "whole team's draws": {
        "team": PSRL(models.Independent(Sampler())),
        "env": envs.RandomMDP(20, 10),
        "n_agents": 10**5,
    },
}


@pytest.mark.parametrize("cause", TOO_LARGE)
def test_the_refusal_gives_the_estimate_and_the_cause(cause, tmp_path, played):
    message = rf"needs about [\d,.]+ GB of memory, but the machine has 2.0 GB; .*{cause}"
    with pytest.raises(ValueError, match=message):
        run(store=tmp_path / "store", **TOO_LARGE[cause])
    assert not played and not list(tmp_path.iterdir())


def test_sizes_past_the_fixed_limits_are_refused():
    with pytest.raises(ValueError, match="n_states is 1,000,000, past the limit"):
        envs.RandomMDP(10**6, 10**6)
    with pytest.raises(ValueError, match=r"n_agents .* past the limit"):
        run(n_agents=10**12)


def test_a_large_team_that_keeps_no_rows_fits():
    jobs = _jobs(envs.RandomMDP(20, 10), PSRL(), bp.Episodic(1000, 1), 10**6, 0)
    assert limits.fit(jobs.values(), 10, 2) == 2


def test_threads_give_way_before_a_run_is_refused():
    jobs = _jobs(envs.RandomMDP(1000, 12), PSRL(), bp.Episodic(10, 1), 1, 0)
    assert limits.fit(jobs.values(), 100, 64) == 2


@pytest.mark.parametrize(
    ("env", "learner", "n_agents", "setting"),
    [
        (envs.RandomMDP(200, 10), PSRL(), 2, bp.Episodic(5, 2)),
        (envs.RandomMDP(200, 10), UCB(), 2, bp.Episodic(5, 2)),
        (envs.RandomMDP(3, 2), PSRL(KeepsRows()), 500, bp.Episodic(50, 10)),
        (envs.RandomMDP(20, 10), PSRL(Sampler()), 300, bp.Episodic(5, 2)),
        (envs.RandomMDP(20, 10), PSRL(), 20_000, bp.Episodic(5, 1)),
    ],
)
def test_the_estimate_is_near_the_memory_used(env, learner, n_agents, setting):
    run(
        learner, setting=bp.Episodic(2, 2), n_agents=n_agents, replicates=1
    )  # compiling takes memory
    (job,) = _jobs(env, learner, setting, n_agents, 0).values()
    tracemalloc.start()
    run(learner, env, setting, n_agents=n_agents, replicates=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 / 3 < peak / sum(limits.replicate_needs(job).values()) < 1.5
