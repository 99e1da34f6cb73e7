"""The price of a wrong prior.

Worlds come from Dirichlet(0.1) rows and N(0, 1) mean rewards with noise of sd 1. PSRL gets that
prior with one number changed, and is compared, world by world, with PSRL on the right prior.
"""

import pandas as pd
from _study import main, panels, plot_intervals
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import envs, learners, models

S, A, SETTING, TEAMS = 10, 5, bp.Episodic(horizon=10, episodes=100), [1, 30]
RIGHT = {"alpha": 0.1, "mean": 0.0, "sd": 1.0}
SWEEPS: dict[str, tuple[str, str, list[float]]] = {  # the axis label and scale, and the values
    "alpha": ("Dirichlet concentration", "log", [0.001, 0.01, 0.1, 1, 10]),
    "mean": ("Prior mean of rewards", "linear", [-4, -2, 0, 2, 4]),
    "sd": ("Prior sd of rewards", "log", [0.1, 0.3, 1, 3, 10]),
}


def prior(alpha: float, mean: float, sd: float) -> models.Independent:
    """Make a member of the family of priors."""
    return models.Independent(models.Dirichlet(alpha), models.Normal(mean, sd, noise_sd=1))


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate mean regret as a multiple of that under the right prior."""
    team = {"right": learners.PSRL(prior(**RIGHT))}
    for name, (*_, values) in SWEEPS.items():
        team |= {f"{name} = {x}": learners.PSRL(prior(**RIGHT | {name: x})) for x in values}
    env = envs.FromPrior(prior(**RIGHT), S, A)
    results = bp.run(env, team, SETTING, n_agents=TEAMS, replicates=replicates, seed=seed)
    table = bp.compare(results, baseline="right").droplevel("baseline")
    table = table[["ratio", "ratio_lb", "ratio_ub", "difference", "p_better"]]

    figure, axes = panels(len(SWEEPS), sharey=True)
    for ax, (name, (label, scale, values)) in zip(axes, SWEEPS.items(), strict=True):
        for n, marker in zip(TEAMS, "os", strict=True):
            rows = table.loc[[(f"{name} = {x}", n) for x in values]]
            plot_intervals(ax, values, rows, "ratio", marker=marker, label=f"n = {n}, with 95% CI")
        ax.axvline(RIGHT[name], color="0.45", linestyle=":", label="The right prior")
        ax.set(xlabel=label, xscale=scale)
    axes[0].set(ylabel="Regret over that of the right prior", yscale="log")
    axes[0].yaxis.set_minor_formatter("{x:g}")
    return table, figure


if __name__ == "__main__":
    main(study, replicates=100)
