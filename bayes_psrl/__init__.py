"""Concurrent posterior-sampling reinforcement learning in tabular MDPs, with any prior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import envs, learners, models, planning
from ._version import __version__
from .executor.run import run
from .experience import Experience
from .mdp import MDP
from .models.checking import ModelCheckError, check_model
from .models.export import to_arviz
from .netcdf import load, save
from .recommendation import recommend
from .settings import Continuing, Episodic
from .team import Team

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """Analysis loads on first use, since SciPy's statistics would double the time to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".analysis", __name__), name)


def __dir__() -> list[str]:
    return __all__
