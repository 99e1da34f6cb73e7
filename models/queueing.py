"""A queue with unknown rates: four numbers decide all S × A × S transition probabilities.

The state is the number of jobs waiting, and the action picks one of three servers. In a step, a
job arrives with probability `arrival`; if none does, one is finished with the server's
probability `service`. Waiting jobs and servers have known costs. What is learnt about a server at
one queue length holds at all the others, which a flat prior cannot know.
"""

import numpy as np
import pymc as pm

import bayes_psrl as bp
from bayes_psrl import models

SIZE = (12, 3)
SERVER_COST = np.array([0.0, 0.15, 0.4])


def dynamics(n_states, arrival, service):
    """Transitions [S, A, S], from NumPy numbers or PyMC variables alike."""
    jobs, stay = np.arange(n_states), np.eye(n_states)[:, None, :]
    longer, shorter = stay[np.minimum(jobs + 1, n_states - 1)], stay[np.maximum(jobs - 1, 0)]
    return arrival * longer + (1 - arrival) * (stay + service[:, None] * (shorter - stay))


def unknown_rates(n_states, n_actions):
    arrival = pm.Beta("arrival", 1, 1)
    service = pm.Beta("service", 1, 1, shape=n_actions)
    pm.Deterministic("transitions", dynamics(n_states, arrival, service))


rewards = -np.linspace(0, 1, SIZE[0])[:, None] - SERVER_COST
world = bp.MDP(dynamics(SIZE[0], 0.35, np.array([0.3, 0.7, 0.9])), rewards)
prior = models.Independent(models.PyMC(unknown_rates), models.Known(rewards=rewards))
