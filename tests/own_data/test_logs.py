"""Tables as people save and type them give the clean result, or an error that names the cell."""

import io
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_psrl as bp
from bayes_psrl import learners, models

CLEAN = """state,action,reward,next_state,terminated
10,wait,1.5,2,False
2,order,-1,10,False
10,wait,2.5,7,True
2,wait,0,2,False
"""


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def load(text, **options):
    return bp.Experience.from_dataframe(read(text), **options)


def assert_clean(experience):
    expected = np.zeros((3, 2, 3), int)
    expected[[1, 0, 1, 0], [1, 0, 1, 1], [0, 1, 2, 0]] = 1
    np.testing.assert_array_equal(experience.counts, expected)
    np.testing.assert_array_equal(experience.reward_mean, [[-1, 0], [0, 2], [0, 0]])
    assert list(map(str, experience.states)) == ["2", "10", "<terminal>"]
    assert experience.actions == ("order", "wait")
    assert experience.terminal.tolist() == [False, False, True]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", " , "),
        CLEAN.replace("next_state", " Next State").replace("reward", "REWARD "),
        CLEAN.replace("True", "yes").replace("False", "No"),
        CLEAN.replace("True", "1.0").replace("False", "0"),
        CLEAN.replace("True", "1").replace("False", "FALSE"),
        CLEAN.replace(",7,", ",,"),
        CLEAN.replace(",7,", ",END,"),
        CLEAN.replace("\n2,order", "\n2.0,order"),
        CLEAN.replace("\n2,order", "\n,,,,\n2,order") + " , ,,,\n",
    ],
)
@pytest.mark.parametrize("dtype", [None, str, "category", "nullable"])
def test_spellings_of_one_table(text, dtype):
    options = {"dtype_backend": "numpy_nullable"} if dtype == "nullable" else {"dtype": dtype}
    assert_clean(bp.Experience.from_dataframe(read(text, **options)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1", "", "row 1, column 'reward': the value is missing"),
        ("-1", "lots", "row 1, column 'reward': 'lots' is not a number"),
        ("-1", "inf", "row 1, column 'reward': inf is not a number"),
        ("-1", '"1,5"', "row 1, column 'reward': '1,5'.*decimal="),
        ("-1,10", "-1,", "row 1, column 'next_state': the value is missing"),
        ("-1,10", "-1,?", r"row 1, column 'next_state': '\?' looks like a missing"),
        ("order", " ", "row 1, column 'action': the value is missing"),
        ("order", "Wait", "row 1, column 'action': 'Wait'.*misspelling.*'wait'"),
        ("order", "wait.", "row 1, column 'action': 'wait.'.*misspelling"),
        ("order", "ｗａｉｔ", "row 1, column 'action'.*misspelling"),
        ("True", "maybe", "row 2, column 'terminated': 'maybe'"),
        ("True", "2", "row 2, column 'terminated': '2'"),
        ("True", "", "row 2, column 'terminated': the value is missing"),
        ("terminated", "reward", r"\['reward', 'reward.1'\] could each be the reward"),
        ("terminated", "State ", "could each be the state"),
        ("terminated", "Done", "pass terminated='Done'"),
        ("reward", "profit", "no column 'reward'.*profit.*reward="),
        (",", ";", "separator"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(old, new, message):
    with pytest.raises(ValueError, match=message):
        load(CLEAN.replace(old, new))


def test_rows_are_named_by_the_index_even_after_blank_ones():
    df = read(CLEAN.replace("\n2,order,-1", "\n,,,,\n2,order,x")).set_axis(list("abcde"))
    with pytest.raises(ValueError, match="row 'c', column 'reward'"):
        bp.Experience.from_dataframe(df)


def test_columns_by_keyword():
    text = CLEAN.replace("reward", "Profit").replace("terminated", "done")
    assert_clean(load(text, reward="profit", terminated="done"))
    assert load(text, reward="profit", terminated=None).states == (2, 7, 10)
    with pytest.raises(ValueError, match="no column 'over'"):
        load(CLEAN, terminated="over")


def test_given_labels_fix_the_order():
    logs = load(CLEAN, states=["10", 5, 2.0], actions=["wait", "order"])
    assert logs.states == ("10", 5, 2, "<terminal>")
    assert logs.counts[0, 0].tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="row 0, column 'state': 10 is not among the states"):
        load(CLEAN, states=[2])
    with pytest.raises(ValueError, match="twice"):
        load(CLEAN, states=[2, "2", 10])
    with pytest.raises(TypeError, match=r"range\(11\)"):
        load(CLEAN, states=11)


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (pd.Categorical(["high", "low"], ["low", "mid", "high"]), ("low", "mid", "high")),
        (["01", "1", "001"], ("1", "001", "01")),
        (["caf\xe9", "cafe\u0301"], ("caf\xe9",)),
        (["1.10", "1.1"], ("1.1", "1.10")),
        ([(0, 10), (0, 2)], ((0, 2), (0, 10))),
        ([3, "broken", " 3 ", 0.5], (0.5, 3, "broken")),
    ],
)
def test_inferred_labels(column, labels):
    df = pd.DataFrame({"state": column, "action": 0, "reward": 0, "next_state": column})
    assert bp.Experience.from_dataframe(df).states == labels


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4, st.booleans()), max_size=20))
def test_counts_match_a_plain_loop(rows):
    df = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "terminated"])
    logs = bp.Experience.from_dataframe(df, range(4), range(4))
    counts, paid = np.zeros((5, 4, 5)), np.zeros((5, 4))
    for s, a, reward, to, ended in rows:
        counts[s, a, 4 if ended else to] += 1
        paid[s, a] += reward
    np.testing.assert_array_equal(logs.counts, counts)
    np.testing.assert_allclose(logs.reward_sum, paid, atol=1e-12)


def test_logs_indexed_differently_never_mix():
    first, swapped = load(CLEAN), load(CLEAN, states=[10, 2])
    numbered = bp.Experience.from_arrays([0], [0], [0], [0], n_states=3, n_actions=2)
    for other in (swapped, numbered):
        with pytest.raises(ValueError, match="different labels for states"):
            first + other
    with pytest.raises(ValueError, match="different labels for states"):
        models.Dirichlet().condition(first).condition(swapped)
    later = read(CLEAN).iloc[:2].drop(columns="terminated")
    pooled = first + bp.Experience.from_dataframe(later, first.states, first.actions)
    assert (pooled.states, pooled.counts.sum()) == (first.states, 6)


def test_continuous_states_are_refused():
    values = np.linspace(0, 1, 30_000)
    df = pd.DataFrame({"state": values, "action": 0, "reward": 0, "next_state": values})
    with pytest.raises(ValueError, match="30,000 distinct values"):
        bp.Experience.from_dataframe(df)


class KeepsData:
    def __init__(self, data=None):
        self.data = data

    def condition(self, experience):
        return KeepsData(experience if self.data is None else self.data + experience)

    def sample(self, n, rng):
        return learners.PSRL().prior.condition(self.data).sample(n, rng)


@pytest.mark.parametrize("prior", [learners.PSRL().prior, KeepsData()])
def test_a_posterior_from_logs_is_the_prior_of_a_run(prior):
    rows = [("start", "go", 0, "door", 0), ("start", "stop", 0.3, None, 1)]
    rows += [("door", "go", 1, None, 1), ("door", "stop", 0, None, 1)]
    df = pd.DataFrame(rows * 2000, columns=CLEAN.split()[0].split(","))
    learner = learners.PSRL(prior.condition(bp.Experience.from_dataframe(df, ["start", "door"])))
    arrays = np.eye(3)[[[1, 2], [2, 2], [2, 2]]], [[0, 0.3], [1, 0], [0, 0]], [1, 0, 0]
    world, setting = bp.MDP(*arrays, terminal=[0, 0, 1]), bp.Episodic(2, 3)
    results = bp.run(world, {"warm": learner, "cold": learners.PSRL()}, setting, replicates=20)
    assert results.regret.sel(learner="warm").max() == 0 < results.regret.sel(learner="cold").max()
    assert bp.Team(learner, 2, 2, 9, horizon=2).act(range(9), 0).tolist() == [0] * 9
    if not isinstance(prior, KeepsData):
        with pytest.raises(ValueError, match="last state is not terminal"):
            bp.run(bp.MDP(*arrays), learner, setting)


@pytest.mark.slow
def test_ten_million_rows_load_in_seconds():
    rng, n = np.random.default_rng(0), 10_000_000
    names = pd.Index([f"level {i}" for i in range(50)])
    states = {name: names.take(rng.integers(50, size=n)) for name in ("state", "next_state")}
    others = {"action": rng.integers(5, size=n), "reward": rng.random(n)}
    df = pd.DataFrame(states | others | {"terminated": rng.random(n) < 0.05})
    start = time.process_time()
    logs = bp.Experience.from_dataframe(df)
    seconds = time.process_time() - start
    print(f"{seconds:.1f} s")
    assert seconds < 10
    assert logs.counts.sum() == n
