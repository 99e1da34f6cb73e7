"""From a results Dataset to the tables and figures of a paper.

The replicate is the unit of inference: the agents of a team share a world and their data, so they
are never counted as independent.
"""

from bayes_psrl.analysis import bounds
from bayes_psrl.analysis._compare import compare
from bayes_psrl.analysis._posterior_plot import plot_posterior
from bayes_psrl.analysis._regret_plots import (
    plot_comparison,
    plot_distribution,
    plot_regret,
    plot_scaling,
)
from bayes_psrl.analysis._report import report
from bayes_psrl.analysis._scaling import scaling
from bayes_psrl.analysis._summary import summary

__all__ = [
    "bounds",
    "compare",
    "plot_comparison",
    "plot_distribution",
    "plot_posterior",
    "plot_regret",
    "plot_scaling",
    "report",
    "scaling",
    "summary",
]
