"""Concurrent posterior-sampling reinforcement learning in tabular MDPs, with any prior."""

from . import envs, learners, models, planning
from ._version import __version__
from .analysis import (
    bounds,
    compare,
    plot_comparison,
    plot_distribution,
    plot_posterior,
    plot_regret,
    plot_scaling,
    report,
    scaling,
    summary,
)
from .executor.run import run
from .experience import Experience
from .mdp import MDP
from .settings import Continuing, Episodic

__all__ = [
    "MDP",
    "Continuing",
    "Episodic",
    "Experience",
    "__version__",
    "bounds",
    "compare",
    "envs",
    "learners",
    "models",
    "planning",
    "plot_comparison",
    "plot_distribution",
    "plot_posterior",
    "plot_regret",
    "plot_scaling",
    "report",
    "run",
    "scaling",
    "summary",
]
