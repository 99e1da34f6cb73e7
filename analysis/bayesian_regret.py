"""True Bayesian regret against the bounds of Chen et al., in both settings.

Worlds are drawn from the learner's own prior, with Dirichlet(1) rows, Beta(1, 1) mean rewards and
rewards of 0 or 1, as the theorems require. The continuing bounds take the worlds' mean diameter.
"""

import numpy as np
import pandas as pd
from _study import MEAN, main, panels
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import bounds, envs, learners, models

S, A, H, T, TEAMS = 10, 5, 10, 2000, [1, 3, 10, 30, 100]


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate regret per agent, its exponent in n, and each bound per agent."""
    prior = models.Independent(models.Dirichlet(1.0), models.Beta(1, 1))
    env, team = envs.FromPrior(prior, S, A), {"PSRL": learners.PSRL(prior)}
    D = float(np.mean([bp.planning.diameter(env.world(i, seed)) for i in range(replicates)]))
    episodic = bounds.episodic, bounds.episodic_dirichlet_explicit, bounds.episodic_dirichlet
    continuing = bounds.continuing, bounds.continuing_dirichlet
    cases: dict[str, tuple[bp.Episodic | bp.Continuing, list[bounds.Bound]]] = {
        f"Episodic, H = {H}": (bp.Episodic(H, T // H), [make(S, A, H) for make in episodic]),
        f"Continuing, D = {D:.1f}": (bp.Continuing(T), [make(S, A, D) for make in continuing]),
    }

    tables, (figure, axes) = {}, panels(2, sharey=True)
    for ax, (title, (setting, limits)) in zip(axes, cases.items(), strict=True):
        results = bp.run(env, team, setting, n_agents=TEAMS, replicates=replicates, seed=seed)
        table = bp.summary(results).loc["PSRL", MEAN]
        table = table.assign(**{bound.name: bound(T, TEAMS) for bound in limits}).T
        fit = bp.scaling(results).loc["PSRL", ["exponent", "exponent_lb", "exponent_ub"]]
        tables[title] = table.add_prefix("n = ").assign(exponent=fit.set_axis(MEAN))

        bp.plot_scaling(results, ax=ax)
        for bound, dashes in zip(limits, ("-", "--", "-."), strict=False):
            color = "#D55E00" if setting.horizon else "#009E73"
            label = bound.name + " (order only)" * bound.order_only
            ax.plot(TEAMS, bound(T, TEAMS), dashes, color=color, lw=1, label=label)
        ax.axhline(T, color="black", lw=0.8, label="T, the trivial bound")
        ax.set(title=title)
    return pd.concat(tables, names=["setting", "regret"]), figure


if __name__ == "__main__":
    main(study, replicates=200)
