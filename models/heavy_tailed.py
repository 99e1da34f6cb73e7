"""Rewards with Student-t noise of unknown scale, so that one wild reward misleads nobody.

A Gaussian likelihood follows the sample mean wherever an outlier drags it. This one has no
sufficient statistics, so the run keeps every observation and updates slow down as they pile up.
"""

import pymc as pm

from bayes_psrl import models

SIZE = (3, 2)


def mean_rewards(n_states, n_actions):
    pm.Normal("rewards", 0, 1, shape=(n_states, n_actions))
    pm.InverseGamma("scale", 6, 5)  # near 1, and never 0 even if rewards have no noise


def student_t(variables, state, action):
    return pm.StudentT.dist(nu=3, mu=variables["rewards"][state, action], sigma=variables["scale"])


prior = models.Independent(models.Dirichlet(1.0), models.PyMC(mean_rewards, likelihood=student_t))
