import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

from bayes_psrl import models
from bayes_psrl.analysis import plot_posterior
from bayes_psrl.experience import Experience
from bayes_psrl.mdp import MDP

EXPERIENCE = Experience.from_arrays(
    [0, 0, 0], [1, 1, 1], [1.0, 2.0, 3.0], [1, 1, 1], n_states=2, n_actions=2
)
POSTERIOR = models.Independent(models.Dirichlet(1.0), models.Normal(0, 1, 1)).condition(EXPERIENCE)


def test_intervals_against_the_truth_are_those_of_the_closed_form():
    allowed = np.array([[True, True], [True, False]])
    mdp = MDP(np.full((2, 2, 2), 0.5), [[0, 2], [1, 3]], allowed=allowed)
    draws = 20_000
    transitions, rewards = plot_posterior(POSTERIOR, mdp, draws=draws)
    assert rewards.lines[0].get_xdata().tolist() == [0, 2, 1]
    for ax, index, law in [(rewards, 1, stats.norm(1.5, 0.5)), (transitions, 3, stats.beta(4, 1))]:
        ends = ax.collections[0].get_segments()[index][:, 1]
        assert law.cdf(ends) == pytest.approx([0.025, 0.975], abs=4 * np.sqrt(0.025 / draws))


def test_without_the_truth_and_with_half_a_model():
    _, given = pyplot.subplots()
    (ax,) = plot_posterior(models.Dirichlet(1.0).condition(EXPERIENCE), ax=given)
    assert ax is given
    assert ax.images[0].get_array()[1, 1] == pytest.approx(0.8, abs=4 * stats.beta(4, 1).std() / 20)
    assert len(plot_posterior(POSTERIOR)[1].collections[0].get_segments()) == 4


def test_mismatches_are_refused(noisy):
    with pytest.raises(ValueError, match="shape"):
        plot_posterior(POSTERIOR, MDP(np.ones((1, 2, 1)), np.zeros((1, 2))))
    with pytest.raises(ValueError, match="one axes for each"):
        plot_posterior(POSTERIOR, ax=pyplot.subplots()[1])
    with pytest.raises(TypeError, match="conditioned model"):
        plot_posterior(noisy())
