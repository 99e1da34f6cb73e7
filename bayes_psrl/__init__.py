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
from .netcdf import load, save
from .models.checking import ModelCheckError, check_model
from .models.export import to_arviz
from .recommendation import recommend
from .settings import Continuing, Episodic
from .team import Team

__all__ = [
    "MDP",
    "Continuing",
    "Episodic",
    "Experience",
    "ModelCheckError",
    "Team",
    "__version__",
    "bounds",
    "check_model",
    "compare",
    "envs",
    "learners",
    "load",
    "models",
    "planning",
    "plot_comparison",
    "plot_distribution",
    "plot_posterior",
    "plot_regret",
    "plot_scaling",
    "recommend",
    "report",
    "run",
    "save",
    "scaling",
    "summary",
    "to_arviz",
]
