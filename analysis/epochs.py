"""The number of doubling epochs, against Lemmas B.3 and F.1 of Chen et al.

They bound it by SA·log₂(8Tn/SA) on every run, so the largest count over the replicates is shown.
"""

import pandas as pd
from _study import main, panels
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import envs, learners

S, A, T, TEAMS = 10, 5, 2000, [1, 3, 10, 30, 100, 300]


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate the mean and the largest number of epochs, and the bound."""
    team = {
        "PSRL": learners.PSRL(),
        "PSRL, shared draw": learners.PSRL(draws="shared"),
        "Optimistic PSRL": learners.OptimisticPSRL(),
    }
    env, setting = envs.RandomMDP(S, A), bp.Continuing(T)
    results = bp.run(env, team, setting, n_agents=TEAMS, replicates=replicates, seed=seed)
    counts = results["rounds"].to_series().groupby(["learner", "n_agents"], sort=False)
    table = counts.agg(["mean", "max"])
    table["bound"] = bp.bounds.epochs(S, A, T, table.index.get_level_values("n_agents"))

    figure, (ax,) = panels(1)
    for name, marker in zip(team, "os^", strict=True):
        ax.plot(table.loc[name, "max"], marker=marker, label=name)
    ax.plot(table.loc["PSRL", "bound"], "k--", lw=0.8, label="SA·log₂(8Tn/SA)")
    ax.set(xscale="log", xlabel="Agents, n", ylabel="Most epochs in any run", ylim=(0, None))
    return table, figure


if __name__ == "__main__":
    main(study, replicates=200)
