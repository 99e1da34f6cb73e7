"""Rounds that are replayed from a tape are the rounds that Python would have played."""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl._compiled.tape import Tape, recordable
from bayes_psrl.executor.loop import Block
from bayes_psrl.models import Beta, Dirichlet, Independent, Known, Normal, NormalGamma
from tests.planning.oracles import awkward_mdp

MASKED = awkward_mdp(7, 6, 3, "sparse", masked=True)
COINS = bp.MDP(MASKED.transitions, np.full((6, 3), 0.4), noise="bernoulli")
JOBS = {
    "default": (envs.RandomMDP(3, 2, 1.0), learners.PSRL()),
    "masks": (MASKED, learners.PSRL(replan=3)),
    "sparse": (MASKED, learners.PSRL(Independent(Dirichlet(0.02), Normal()))),
    "support": (MASKED, learners.PSRL(Independent(Dirichlet(MASKED.transitions), Normal()))),
    "beta": (COINS, learners.PSRL(Independent(Dirichlet(0.2), Beta(0.5, 1)), replan="tsde")),
    "vague": (MASKED, learners.PSRL(Independent(Dirichlet(), NormalGamma(0, 1, 0.01, 0.01)))),
    "noise": (MASKED, learners.PSRL(Independent(Dirichlet(), NormalGamma()), draws="shared")),
    "known": (MASKED, learners.PSRL(Independent(Dirichlet(), Known(rewards=MASKED.rewards)))),
    "told": (envs.RandomMDP(4, 2), learners.PSRL(known_rewards=True)),
    "seeds": (envs.RandomMDP(4, 2), learners.SeedSampling()),
    "greedy": (envs.RandomMDP(4, 2), learners.Greedy()),
}


@pytest.mark.parametrize("setting", [bp.Episodic(5, 12), bp.Continuing(400)], ids=repr)
@pytest.mark.parametrize("name", JOBS)
def test_a_tape_changes_no_number(name, setting, monkeypatch):
    options = {"n_agents": [1, 9, 400, 1000], "replicates": 3, "threads": 2}
    taped = bp.run(*JOBS[name], setting, **options)
    monkeypatch.setattr(Block, "replayable", False)
    assert taped.identical(bp.run(*JOBS[name], setting, **options))


def test_only_the_first_episode_goes_through_python(monkeypatch):
    played, play_round = [], Block.play_round
    monkeypatch.setattr(Block, "play_round", lambda block: played.append(play_round(block)))
    results = bp.run(*JOBS["default"], bp.Episodic(5, 12), replicates=3)
    assert len(played) == 1
    assert (results.rounds == 12).all()


def test_data_that_a_prior_forbids_is_refused_in_a_later_round():
    p = np.array([[[0.97, 0.03]], [[1, 0]]])
    world = bp.MDP(p, [[1], [0.5]], initial=[1, 0])
    with pytest.raises(ValueError, match=r"other than 0 or 1 at \(state, action\) = \(1, 0\)"):
        learner = learners.PSRL(Independent(Dirichlet(), Beta()))
        bp.run(world, learner, bp.Episodic(2, 2000), replicates=1)


def test_work_is_done_in_full_when_its_key_or_a_result_is_new():
    log, answer = [], [0]
    ask, last = recordable(lambda: answer[0]), recordable(lambda: log.append("last"))

    def work():
        log.append(f"python {ask()}")
        last()

    tape = Tape(usable=True)
    for key in "a", "a", None, "a", "b":
        tape.run(work, key)
    answer[0] = 1
    tape.run(work, "b")
    full = ["python 0", "last"]
    assert log == [*full, "last", *full, "last", *full, "python 1", "last"]
