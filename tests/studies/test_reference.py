"""Mean regret of PSRL against an independent implementation, the NumPy baseline in benchmarks/.

`pytest tests/studies/test_reference.py -m slow -s` checks and prints every cell.
"""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners

SETTINGS = {
    "S5-H10": (envs.RandomMDP(5, 5), bp.Episodic(10, 20), "per_agent"),
    "S5-H75": (envs.RandomMDP(5, 5), bp.Episodic(75, 30), "per_agent"),
    "S20-H10": (envs.RandomMDP(20, 10), bp.Episodic(10, 20), "per_agent"),
    "S20-H75": (envs.RandomMDP(20, 10), bp.Episodic(75, 30), "per_agent"),
    "T1000": (envs.RandomMDP(10, 5), bp.Continuing(1000), "per_agent"),
    "T2000": (envs.RandomMDP(10, 5), bp.Continuing(2000), "per_agent"),
    "T1000-shared": (envs.RandomMDP(10, 5), bp.Continuing(1000), "shared"),
    "T2000-shared": (envs.RandomMDP(10, 5), bp.Continuing(2000), "shared"),
}
REFERENCE = {  # by team size: the baseline's mean regret per agent, and its standard error
    "S5-H10": {1: (92.03, 0.49), 10: (22.58, 0.15), 100: (12.83, 0.09)},
    "S5-H75": {1: (519.6, 3.4), 10: (113.1, 1.0), 100: (91.65, 0.76)},
    "S20-H10": {1: (249.3, 0.6), 10: (78.53, 0.20), 100: (22.15, 0.08)},
    "S20-H75": {1: (1285.6, 2.6), 10: (255.1, 0.7), 100: (122.8, 0.6)},
    "T1000": {1: (161.3, 0.7), 10: (36.49, 0.17), 100: (7.03, 0.06)},
    "T2000": {1: (190.3, 1.0), 10: (42.27, 0.23), 100: (7.91, 0.08)},
    "T1000-shared": {1: (161.3, 0.7), 10: (30.98, 0.35), 100: (13.64, 0.44)},
    "T2000-shared": {1: (190.3, 1.0), 10: (35.93, 0.62), 100: (17.69, 0.80)},
}


def z_score(name, n, replicates, **changes):
    env, setting, draws = SETTINGS[name]
    learner = learners.PSRL(draws=draws, **changes)
    results = bp.run(env, learner, setting, n_agents=n, replicates=replicates, progress=False)
    final = results["regret"].values[0, 0, :, -1]
    mean, se = final.mean(), final.std(ddof=1) / np.sqrt(replicates)
    expected, expected_se = REFERENCE[name][n]
    z = (mean - expected) / np.hypot(se, expected_se)
    print(f"\n{name}, n = {n}: {mean:.2f} ± {se:.2f} against {expected}, z = {z:+.1f}")
    return z


@pytest.mark.parametrize(
    ("name", "n"),
    [("S5-H10", 1), ("S5-H10", 100), ("S20-H10", 10), ("T1000", 10), ("T1000-shared", 10)],
)
def test_quick_cells(name, n):
    assert abs(z_score(name, n, replicates=400)) < 4


def test_a_learner_that_plans_wrongly_misses_the_reference():
    assert abs(z_score("S5-H10", 100, replicates=400, discount=0.0)) > 4


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 10, 100])
@pytest.mark.parametrize("name", REFERENCE)
def test_every_cell(name, n):
    costly = name.startswith("S20") and n == 100
    assert abs(z_score(name, n, replicates=500 if costly else 2000)) < 4
