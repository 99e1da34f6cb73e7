"""A hierarchical Dirichlet: all pairs lean towards one unknown distribution of next states.

The data decide how strongly. If the rows are alike, a pair that nobody has tried is already
well known from the others; if not, each row learns alone. The rows are collapsed, so the sampler
sees only S numbers.
"""

import numpy as np
import pymc as pm

from bayes_psrl import models

SIZE = (3, 2)


def shared_destinations(n_states, n_actions):
    centre = pm.Dirichlet("centre", np.ones(n_states))
    concentration = pm.LogNormal("concentration", np.log(n_states), 1)
    pm.Dirichlet("transitions", concentration * centre, shape=(n_states, n_actions, n_states))


prior = models.Independent(models.PyMC(shared_destinations), models.Normal(0, 1, noise_sd=1))
